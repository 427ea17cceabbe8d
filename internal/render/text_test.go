package render

import (
	"strings"
	"testing"
)

func TestExcerpt(t *testing.T) {
	for _, c := range []struct {
		text  string
		limit int
		want  string
	}{
		{"", 4, ""},
		{"a\nb\nc\nd\n", 4, "a|b|c|d"},
		{"a\nb\nc\nd\ne", 4, "a|b|… 2 more lines|e"},
		{"a\nb\nc\nd", 3, "a|b|… 2 more lines"},
		{"a" + strings.Repeat("\n", 1000) + "z", 5, "a||… 997 more lines||z"},
	} {
		if got := strings.Join(excerpt(c.text, c.limit), "|"); got != c.want {
			t.Errorf("%d lines of %.20q: got %q, want %q", c.limit, c.text, got, c.want)
		}
	}
	if got := strings.Join(lastLines("a\nb", 8), "|"); got != "a|b" {
		t.Errorf("the last lines of a short text are %q", got)
	}
}
