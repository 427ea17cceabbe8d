package rawtext_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// Any bytes come back, also when they were encoded in two pieces.
func FuzzEncode(f *testing.F) {
	f.Add("naïve \xff", "\U0010FF80")
	f.Add("\xf4\x8f", "\xbe\x80")
	f.Fuzz(func(t *testing.T, first, second string) {
		raw := first + second
		for _, text := range []string{rawtext.Encode(raw), rawtext.Encode(first) + rawtext.Encode(second)} {
			if !utf8.ValidString(text) || rawtext.Decode(text) != raw {
				t.Errorf("%q came back as %q", text, rawtext.Decode(text))
			}
			if got := rawtext.Readable(text); got != strings.ToValidUTF8(raw, "\uFFFD") {
				t.Errorf("it is shown as %q", got)
			}
		}
	})
}
