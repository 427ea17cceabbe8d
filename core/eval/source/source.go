// Package source prepares the text of a workflow or a template for HCL's
// parser: first [Clean], then [CheckNesting]. What was parsed goes to [Adapt].
package source

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// Decode returns a text file's content as UTF-8 without a byte order mark. If CR
// alone ends its lines, LF takes its place: a first comment would else swallow the whole file.
func Decode(raw []byte) []byte {
	// Neither decoder fails: UTF-16 puts U+FFFD for what is broken.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if !bytes.Contains(text, []byte("\n")) {
		return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text
}

// EncodingOf returns what undoes [Decode].
func EncodingOf(raw []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// Clean returns what to parse for a file as it was saved: UTF-8 with LF line
// ends, protected from cty's normalisation. Invalid bytes stay, for HCL to
// report with their place.
func Clean(raw []byte) []byte {
	text := bytes.ReplaceAll(Decode(raw), []byte("\r\n"), []byte("\n"))
	if !utf8.Valid(text) {
		return text
	}
	return []byte(value.Protect(rawtext.Encode(string(text))))
}
