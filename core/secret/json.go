package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// HasMarker reports whether masked JSON may differ from what it stands for, or from how it is shown.
func HasMarker(data []byte) bool { return bytes.Contains(data, []byte(opener)) }

// MaskJSON masks each string in data, keys too. A number that holds a secret becomes a string.
func (v *Vault) MaskJSON(data json.RawMessage) json.RawMessage {
	masked, _ := rewriteScalars(data, func(text string, isNumber bool) ([]byte, error) {
		switch masked := v.Mask(text); {
		case masked == text:
			return nil, nil
		case isNumber:
			return json.Marshal(numeric + masked)
		default:
			return json.Marshal(masked)
		}
	})
	return masked
}

// UnmaskJSON undoes [Vault.MaskJSON].
func (v *Vault) UnmaskJSON(data json.RawMessage) (json.RawMessage, error) {
	if !HasMarker(data) {
		return data, nil
	}
	return rewriteScalars(data, func(masked string, _ bool) ([]byte, error) {
		masked, wasNumber := strings.CutPrefix(masked, numeric)
		switch text, err := v.Unmask(masked); {
		case err != nil || text == masked:
			return nil, err
		case wasNumber:
			number, err := json.Marshal(json.Number(text))
			if err != nil { // it quotes the text
				return nil, fmt.Errorf("this run needs %s to be a number, as it was", masked)
			}
			return number, nil
		default:
			return json.Marshal(text)
		}
	})
}

// ShowJSON is [Show] for each string in masked.
func ShowJSON(masked json.RawMessage) json.RawMessage {
	if !HasMarker(masked) {
		return masked
	}
	return json.RawMessage(Show(strings.ReplaceAll(string(masked), numeric, "")))
}

// rewriteScalars gives rewrite the numbers and the decoded strings of valid
// JSON, since one text has many encodings. Where it returns nil, and everywhere
// else, the data stays byte for byte.
func rewriteScalars(data []byte, rewrite func(text string, isNumber bool) ([]byte, error)) ([]byte, error) {
	var out []byte
	copied := 0
	for start, end := 0, 0; start < len(data); start = end {
		var text string
		switch first := data[start]; {
		case first == '"':
			text, end = stringAt(data, start)
		case first == '-' || '0' <= first && first <= '9':
			end = len(data) - len(bytes.TrimLeft(data[start:], "0123456789+-.eE"))
			text = string(data[start:end])
		default:
			end = start + 1
			continue
		}
		changed, err := rewrite(text, data[start] != '"')
		if err != nil {
			return nil, err
		}
		if changed != nil {
			out, copied = append(append(out, data[copied:start]...), changed...), end
		}
	}
	if out == nil {
		return data, nil
	}
	return append(out, data[copied:]...), nil
}

func stringAt(data []byte, start int) (text string, end int) {
	escaped := false
	for end = start + 1; data[end] != '"'; end++ {
		if data[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if !escaped {
		return string(data[start+1 : end]), end + 1
	}
	_ = json.Unmarshal(data[start:end+1], &text) // it is valid
	return text, end + 1
}
