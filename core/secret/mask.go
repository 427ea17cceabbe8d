package secret

import (
	"cmp"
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
	found := slices.DeleteFunc(slices.Clone(v.forms), func(f form) bool { return !strings.Contains(text, f.text) })
	plain := 0
	for at := 0; at < len(text) && len(found) > 0; at++ {
		if i := slices.IndexFunc(found, func(f form) bool { return strings.HasPrefix(text[at:], f.text) }); i >= 0 {
			masked.WriteString(strings.ReplaceAll(text[plain:at], opener, forged) + found[i].marker())
			plain = at + len(found[i].text)
			at = plain - 1
		}
	}
	return masked.String() + strings.ReplaceAll(text[plain:], opener, forged)
}

// Show turns masked text into what [Vault.Hide] would have given, with no need of the secrets.
func Show(masked string) string { return strings.ReplaceAll(masked, forged, opener) }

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
