// Package secret looks up secrets and keeps their values out of everything
// that is stored or printed. A marker that names the secret takes the value's
// place, so that a resumed run can put the value back.
package secret

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// minKeyLength tells a runner's real key from a placeholder such as "none",
// which would otherwise be masked wherever that word occurs.
const minKeyLength = 8

// Vault holds the secrets of one run. It never changes, so it is safe for concurrent use.
type Vault struct {
	names  []string
	values map[string]string
	// others are all variables, of which those that look like secrets are masked unasked.
	others map[string]string
	// forms are the ways in which the values may be spelt, longest first.
	forms  []form
	masker *strings.Replacer
	// dotenvErr is kept until a secret is missed: the file may be another program's.
	dotenvErr error
}

// Open reads a workflow's secrets and the runners' keys from the environment,
// or else from the .env file of the project at root. It also masks the other variables there that look like secrets.
func Open(root string, secrets, keys []string) *Vault { return OpenOr(root, secrets, keys, nil) }

// OpenOr is [Open] with values for the secrets that are not set.
func OpenOr(root string, secrets, keys []string, fallbacks map[string]string) *Vault {
	v := &Vault{values: map[string]string{}, names: slices.Compact(slices.Sorted(slices.Values(slices.Concat(secrets, keys))))}
	var dotenv map[string]string
	dotenv, v.dotenvErr = readDotenv(filepath.Join(root, ".env"))
	for _, name := range v.names {
		value := rawtext.Encode(cmp.Or(os.Getenv(name), dotenv[name], fallbacks[name]))
		if value == "" {
			continue
		}
		if v.values[name] = value; len(value) >= minKeyLength || slices.Contains(secrets, name) {
			v.addForms(name, value)
		}
	}
	v.others = surroundings(dotenv)
	for _, name := range slices.Sorted(maps.Keys(v.others)) {
		if v.values[name] == "" && looksSecret(name, v.others[name]) {
			v.addForms(name, v.others[name])
		}
	}
	slices.SortStableFunc(v.forms, func(a, b form) int { return len(b.text) - len(a.text) })
	v.use(v.forms)
	return v
}

func (v *Vault) use(forms []form) {
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form.text, form.marker())
	}
	v.forms, v.masker = forms, strings.NewReplacer(pairs...)
}

func readDotenv(path string) (map[string]string, error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	values, err := godotenv.UnmarshalBytes(source.Decode(raw))
	if err != nil {
		// The library's message quotes the file, secrets and all.
		return nil, fmt.Errorf("%s has a line that is not NAME=VALUE, or a quote that is not closed", path)
	}
	return values, nil
}

// addForms leaves out a spelling that is so short as to turn up by chance.
func (v *Vault) addForms(name, value string) {
	for _, spelling := range spellings(name, value) {
		known := slices.ContainsFunc(v.forms, func(f form) bool { return f.text == spelling.text })
		if !known && len(spelling.text) >= spelling.minLength {
			v.forms = append(v.forms, spelling)
		}
	}
}

// Names lists the variables that are declared to hold secrets, set or not.
func (v *Vault) Names() []string { return v.names }

// Get returns the value of a secret, or an error that says how to set it.
func (v *Vault) Get(name string) (string, error) {
	if value, ok := v.values[name]; ok {
		return value, nil
	}
	if _, known := slices.BinarySearch(v.names, name); !known {
		return "", fmt.Errorf("the secret %s is not named in the workflow: call secret(%q) there, and pass the value on", name, name)
	}
	return "", v.unset(name)
}

func (v *Vault) unset(name string) error {
	if v.dotenvErr != nil {
		return fmt.Errorf("the secret %s is not in the environment, and %w", name, v.dotenvErr)
	}
	return fmt.Errorf("the secret %s is not set: export it, or put it in the project's .env file", name)
}

// Pick returns those of the named secrets that are set.
func (v *Vault) Pick(names []string) map[string]string {
	picked := maps.Clone(v.values)
	maps.DeleteFunc(picked, func(name, _ string) bool { return !slices.Contains(names, name) })
	return picked
}

// Variables returns those of names that the environment or the project's .env file sets. They are no secrets.
func Variables(root string, names ...string) map[string]string {
	dotenv, _ := readDotenv(filepath.Join(root, ".env")) // it may be another program's
	values := map[string]string{}
	for _, name := range names {
		if value := cmp.Or(os.Getenv(name), dotenv[name]); value != "" {
			values[name] = value
		}
	}
	return values
}
