package secret

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// minRandomLength keeps a password such as "postgres" from being masked wherever that word occurs.
const minRandomLength = 12

// shadowed follows the name of a variable in .env that the environment overrides.
const shadowed = "@.env"

// keyEndings has no bare KEY, which also ends ISSUE_KEY and CACHE_KEY.
var keyEndings = []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "API_KEY", "ACCESS_KEY", "SECRET_KEY", "PRIVATE_KEY"}

// surroundings returns all that a command could print of the environment and of .env.
func surroundings(dotenv map[string]string) map[string]string {
	all := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			all[name] = rawtext.Encode(value)
		}
	}
	for name, value := range dotenv {
		if value = rawtext.Encode(value); all[name] == "" {
			all[name] = value
		} else if all[name] != value {
			all[name+shadowed] = value
		}
	}
	return all
}

// looksSecret errs towards no, since masking what is no secret spoils a result.
func looksSecret(name, value string) bool {
	if strings.ContainsAny(name, ":]") { // a marker could not name it
		return false
	}
	name = strings.ToUpper(strings.TrimSuffix(name, shadowed))
	password, _ := loginOf(value).Password()
	return looksRandom(password) || looksRandom(value) && slices.ContainsFunc(keyEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// looksRandom tells a key from a word, a number and the path of a key's file.
func looksRandom(text string) bool {
	const digits = "0123456789"
	return len(text) >= minRandomLength && !strings.ContainsAny(text[:1], "/~.") && strings.ContainsAny(text, digits) && strings.Trim(text, digits) != ""
}

// loginOf is nil unless text is a URL with a login.
func loginOf(text string) *url.Userinfo {
	if !strings.Contains(text, "@") {
		return nil
	}
	if address, err := url.Parse(strings.TrimSpace(text)); err == nil {
		return address.User
	}
	return nil
}
