package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	opener = "[secret:"
	// forged stands for an opener that was in the text already. Without it, a
	// model could write a marker and be handed the secret after a resume.
	forged = "[secret::"
	// numeric opens a JSON string that stands for a number with a secret in it.
	numeric = "[secret:#]"
)

// Hide returns text for display, with markers in place of secrets.
func (v *Vault) Hide(text string) string {
	if !slices.ContainsFunc(v.forms, func(f form) bool { return strings.Contains(text, f.text) }) {
		return text
	}
	return v.masker.Replace(text)
}

// Mask returns text for storage, from which [Vault.Unmask] gets it back.
func (v *Vault) Mask(text string) string {
	if !strings.Contains(text, opener) {
		return v.Hide(text)
	}
	// Secrets come first, since one may overlap an opener.
	var masked strings.Builder
	plain := 0
	for at := 0; at < len(text); at++ {
		if i := slices.IndexFunc(v.forms, func(f form) bool { return strings.HasPrefix(text[at:], f.text) }); i >= 0 {
			masked.WriteString(strings.ReplaceAll(text[plain:at], opener, forged) + v.forms[i].marker())
			plain = at + len(v.forms[i].text)
			at = plain - 1
		}
	}
	return masked.String() + strings.ReplaceAll(text[plain:], opener, forged)
}

// Show turns masked text into what [Vault.Hide] would have given, with no need of the secrets.
func Show(masked string) string { return strings.ReplaceAll(masked, forged, opener) }

// ShowJSON is [Show] for each string in masked.
func ShowJSON(masked json.RawMessage) json.RawMessage {
	if !bytes.Contains(masked, []byte(opener)) {
		return masked
	}
	return json.RawMessage(Show(strings.ReplaceAll(string(masked), numeric, "")))
}

// Unmask puts the secrets back, or fails if one is no longer set.
func (v *Vault) Unmask(text string) (string, error) {
	if !strings.Contains(text, opener) {
		return text, nil
	}
	parts := strings.Split(text, opener)
	for i := 1; i < len(parts); i++ {
		if rest, ok := strings.CutPrefix(parts[i], ":"); ok {
			parts[i] = opener + rest
			continue
		}
		label, rest, _ := strings.Cut(parts[i], "]")
		value, err := v.formOf(label)
		if err != nil {
			return "", fmt.Errorf("this run needs a secret to go on, but %w", err)
		}
		parts[i] = value + rest
	}
	return strings.Join(parts, ""), nil
}

func (v *Vault) formOf(label string) (string, error) {
	name, _, _ := strings.Cut(label, ":")
	variable := strings.TrimSuffix(name, shadowed) // the environment may no longer override it
	value := cmp.Or(v.values[name], v.others[name], v.others[variable])
	if value == "" {
		return "", v.unset(variable)
	}
	for _, form := range spellings(name, value) {
		if form.label == label {
			return form.text, nil
		}
	}
	return "", fmt.Errorf("the secret %s has fewer lines or parts than it had: set it to its old value, or start a new run", variable)
}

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
	if !bytes.Contains(data, []byte(opener)) {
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

// HasMarker reports whether masked JSON may differ from what it stands for, or from how it is shown.
func HasMarker(data []byte) bool { return bytes.Contains(data, []byte(opener)) }
