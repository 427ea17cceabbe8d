package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// minLineLength keeps the lines of a secret that are only syntax from being masked.
const minLineLength = 16

// form is one way to spell a secret, or a part that gives it away.
type form struct {
	label, text string
	minLength   int
}

func (f form) marker() string { return opener + f.label + "]" }

// spellings lists the forms of a value, some of which may be the same text.
func spellings(name, value string) []form {
	// A command's output loses its trailing newlines, and must still match.
	trimmed := cmp.Or(strings.TrimSpace(value), value)
	raw := rawtext.Decode(value)
	forms := []form{
		{name, trimmed, 1},
		{name + ":json", insideQuotes(trimmed, false), 1},
		{name + ":json-html", insideQuotes(trimmed, true), 1},
		{name + ":url", url.QueryEscape(rawtext.Decode(trimmed)), 1},
		{name + ":base64", base64.StdEncoding.EncodeToString([]byte(raw)), minKeyLength},
	}
	// Inside longer text, such as "user:password", base64 spells a value in one
	// of three ways. The characters at either end also depend on its neighbours.
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), raw...))
		start, end := (shift*8+5)/6, (shift+len(raw))*8/6
		forms = append(forms, form{fmt.Sprintf("%s:base64-%d", name, shift), encoded[start:end], minKeyLength})
	}
	// A key of many lines gets indented, numbered, or cut to its last few.
	for i, line := range strings.Split(trimmed, "\n") {
		forms = append(forms, form{fmt.Sprintf("%s:line-%d", name, i+1), strings.TrimSpace(line), minLineLength})
	}
	return slices.Concat(forms, rarerSpellings(name, trimmed), parts(name, trimmed))
}

func rarerSpellings(name, value string) []form {
	raw := rawtext.Decode(value)
	encoded := base64.RawStdEncoding.EncodeToString([]byte(raw))[:len(raw)*8/6]
	forms := []form{
		{name + ":json-twice", insideQuotes(insideQuotes(value, false), false), 1},
		{name + ":json-html-twice", insideQuotes(insideQuotes(value, true), false), 1},
		{name + ":url-path", url.PathEscape(raw), 1},
		{name + ":html", html.EscapeString(value), 1},
		{name + ":base64-url", base64.RawURLEncoding.EncodeToString([]byte(raw))[:len(encoded)], minKeyLength},
		{name + ":inner", rawtext.Encode(withoutLooseEnds(raw)), 1},
	}
	// The base64 command wraps its lines, and so cuts a long key.
	const width = 76
	for at := 0; len(encoded) > width && at < len(encoded); at += width {
		forms = append(forms, form{fmt.Sprintf("%s:base64-line-%d", name, at/width+1), encoded[at:min(at+width, len(encoded))], minLineLength})
	}
	return forms
}

// withoutLooseEnds drops the bytes at either end that the text around raw may make
// a character of. They are then spelt as that character, and the whole no longer matches.
func withoutLooseEnds(raw string) string {
	for range utf8.UTFMax - 1 {
		if raw != "" && !utf8.RuneStart(raw[0]) {
			raw = raw[1:]
		}
	}
	for at := max(len(raw)-(utf8.UTFMax-1), 0); at < len(raw); at++ {
		if !utf8.FullRuneInString(raw[at:]) {
			return raw[:at]
		}
	}
	return raw
}

// parts lists the keys inside a value, which a program takes out and prints alone: the
// password of a URL, and the last word of "Bearer KEY", "id:KEY" or each of "name=KEY,...".
func parts(name, value string) (forms []form) {
	login := loginOf(value)
	if password, ok := login.Password(); ok {
		if looksRandom(password) {
			basic := base64.StdEncoding.EncodeToString([]byte(login.Username() + ":" + password))
			forms = []form{{name + ":password", rawtext.Encode(password), 1}, {name + ":password-url", url.QueryEscape(password), 1}, {name + ":login", basic, 1}}
		}
		return forms
	}
	if strings.Contains(value, "\n") || strings.Contains(value, "://") { // their other words are no secret
		return nil
	}
	for i, pair := range strings.Split(value, ",") {
		pair = strings.TrimRight(strings.ReplaceAll(pair, "%20", " "), "= ")
		if word := pair[strings.LastIndexAny(pair, "=: ")+1:]; looksRandom(word) {
			forms = append(forms, form{fmt.Sprintf("%s:part-%d", name, i+1), word, minLineLength})
		}
	}
	return forms
}

func insideQuotes(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}
