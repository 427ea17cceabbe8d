package secret

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// A secret is gone from any text around it, however that is cut into pieces, and comes back from the stored form.
func FuzzMask(f *testing.F) {
	f.Add(`hun"ter<2é`, "[secret:", "K]", uint8(3))
	f.Add("abababab", "ab", "abab[secret::", uint8(1))
	f.Add("a first line of a key\na second line\xff\n", "\xf4\x8f", "48", uint8(7))
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, secret, before, after string, piece uint8) {
		core := rawtext.Encode(strings.TrimSpace(secret))
		if core == "" {
			t.Skip("it holds nothing to hide")
		}
		vault := OpenOr(root, []string{"K"}, nil, map[string]string{"K": secret})
		text := rawtext.Encode(before + secret + after)
		masked := vault.Mask(text)
		for part := range strings.SplitSeq(masked, opener) {
			if _, plain, _ := strings.Cut(part, "]"); strings.Contains(plain, core) || strings.Contains(text, core) && masked == text && !strings.Contains(text, opener) {
				t.Fatalf("the secret is left in %q", masked)
			}
		}
		if back, err := vault.Unmask(masked); back != text {
			t.Fatalf("%q came back as %q: %v", masked, back, err)
		}
		data, _ := json.Marshal([]any{text, json.Number("48151623")})
		if back, err := vault.UnmaskJSON(vault.MaskJSON(data)); string(back) != string(data) {
			t.Fatalf("%s came back as %s: %v", data, back, err)
		}
		if !utf8.ValidString(secret) {
			return // it may share a character with the text around it, which a cut there spells in another way
		}
		stream, streamed := vault.NewStream(), ""
		for rest := rawtext.Decode(text); rest != ""; {
			size := min(int(piece)+1, len(rest))
			streamed, rest = streamed+stream.Next(rawtext.Encode(rest[:size])), rest[size:]
		}
		if streamed += stream.Rest(); rawtext.Decode(streamed) != rawtext.Decode(vault.Hide(text)) {
			t.Errorf("it is streamed as %q, but hidden as %q", streamed, vault.Hide(text))
		}
	})
}

// A .env file reads the same however it was saved, and an error never quotes it.
func FuzzDotenv(f *testing.F) {
	f.Add("# keys\nexport OTHER=1\nKEY = \"a b\" # mine\n")
	f.Add("OTHER=x\nKEY=${OTHER}y\n")
	f.Add("KEY='not closed\n")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if text != strings.ToValidUTF8(text, "") || strings.ContainsAny(text, "\r\ufeff") || strings.Count(text, "$") > 20 {
			t.Skip("it is not the plain form, or its variables may double twenty times")
		}
		const canary = "c4n4ry-v4lue"
		read := func(saved string) string {
			if err := os.WriteFile(filepath.Join(root, ".env"), []byte(saved), 0o600); err != nil {
				t.Fatal(err)
			}
			value, err := Open(root, []string{"KEY"}, nil).Get("KEY")
			if err != nil && (strings.Contains(err.Error(), canary) || !strings.Contains(err.Error(), ".env")) || (err == nil) == (value == "") {
				t.Fatalf("got %q, %v", value, err)
			}
			return value
		}
		text += "\nLAST=" + canary + "\n"
		if plain, saved := read(text), read("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")); plain != saved {
			t.Errorf("it is %q, but %q with a byte order mark and CRLF", plain, saved)
		}
	})
}
