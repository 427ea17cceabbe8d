package secret

import (
	"slices"
	"strings"
)

// Distinctive returns a vault for text that someone goes on to work with. It
// hides only the spellings that no ordinary word or number has, and none of the secrets in except.
func (v *Vault) Distinctive(except ...string) *Vault {
	var spared []form
	for name, value := range v.Pick(except) {
		spared = append(spared, spellings(name, value)...)
	}
	fewer := *v
	fewer.use(slices.DeleteFunc(slices.Clone(v.forms), func(f form) bool {
		return len(f.text) < minKeyLength || strings.Trim(f.text, "0123456789") == "" ||
			slices.ContainsFunc(spared, func(other form) bool { return strings.Contains(other.text, f.text) })
	}))
	return &fewer
}

// MarkerIn returns the first marker in text that stands for one of the secrets, or "".
func (v *Vault) MarkerIn(text string) string {
	text = Show(text)
	if i := slices.IndexFunc(v.forms, func(f form) bool { return strings.Contains(text, f.marker()) }); i >= 0 {
		return v.forms[i].marker()
	}
	return ""
}
