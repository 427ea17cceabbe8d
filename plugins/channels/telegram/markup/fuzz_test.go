package markup

import (
	"strings"
	"testing"
)

// Telegram takes every part of any reply, and the parts add up to all of it.
func FuzzMarkdown(f *testing.F) {
	f.Add("# T\n\n😀 **b `c`** _i_ [l](u \"t\")\n\n> q\n> - a\n>   1. b\n\n```go\nx\n", uint8(0))
	f.Add("| a |\n|---|\n\n`x` *👨‍👩‍👧* \xff\t", uint8(200))
	f.Fuzz(func(t *testing.T, piece string, repeats uint8) {
		source := strings.Repeat(piece, 1+min(int(repeats), 3*longestPart/(1+len(piece))))
		var text Text
		text.Markdown(source)
		var shown strings.Builder
		for _, part := range partsOf(t, source) {
			shown.WriteString(part.Text)
		}
		squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
		if squeeze(shown.String()) != squeeze(string(text.body)) || shown.Len() == 0 && squeeze(clean(source)) != "" {
			t.Errorf("%.500q is shown as %.500q", text.body, &shown)
		}
	})
}
