// Package endpoint decides where a runner of a vendor's API sends its
// requests, and with which key. Start with [Vendor.Resolve].
package endpoint

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/joho/godotenv"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// Vendor describes the service that a runner uses unless it is told otherwise.
type Vendor struct {
	BaseURL, BaseURLVariable string
	// KeyVariable holds the key, which is made at KeyPage.
	KeyVariable, KeyPage string
}

// Endpoint is an address and the key that may go there. Messages name it by
// Host and KeySource alone, since the address may have a password in it.
type Endpoint struct {
	URL  *url.URL
	Host string
	// Key is empty if none is sent.
	Key, KeySource string
	// Official says that the address is the vendor's own.
	Official bool
	// Foreign says that a runner block chose a server other than the user's,
	// which therefore does not get the key in the vendor's variable.
	Foreign bool

	vendor Vendor
	// chosen says that a block or a variable gave the address.
	chosen bool
}

// Resolve applies a runner block's base_url and api_key, which may be empty.
func (v Vendor) Resolve(baseURL, apiKey string, secrets map[string]string) (Endpoint, error) {
	variable := strings.TrimSpace(os.Getenv(v.BaseURLVariable))
	users := cmp.Or(variable, v.BaseURL)
	address, err := url.Parse(cmp.Or(baseURL, users))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return Endpoint{}, sdk.Permanentf("the runner's base_url or %s is not an address such as %s", v.BaseURLVariable, v.BaseURL)
	}
	e := Endpoint{
		URL: address, Host: address.Host, Key: strings.TrimSpace(apiKey), KeySource: "the runner's api_key",
		Official: sameServer(address, v.BaseURL), Foreign: !sameServer(address, users),
		vendor: v, chosen: baseURL != "" || variable != "",
	}
	if e.Key == "" && !e.Foreign {
		e.Key, e.KeySource = strings.TrimSpace(secrets[v.KeyVariable]), v.KeyVariable
	}
	if e.Key == "" && e.Official {
		return e, e.NoKey()
	}
	return e, nil
}

func sameServer(address *url.URL, other string) bool {
	parsed, err := url.Parse(other)
	return err == nil && parsed.Scheme == address.Scheme && strings.EqualFold(parsed.Host, address.Host)
}

// NoKey is the error for a server that is known to need a key.
func (e Endpoint) NoKey() error {
	if e.Foreign {
		return sdk.Permanentf("%s needs a key: %s", e.Host, e.KeyAdvice())
	}
	return sdk.Permanentf("%s is not set: create a key at %s, and put it in the environment or in .env", e.vendor.KeyVariable, e.vendor.KeyPage)
}

// KeyAdvice is the cure for a server that does not accept the request's key.
func (e Endpoint) KeyAdvice() string {
	switch {
	case e.Key != "":
		return "check " + e.KeySource
	case e.Foreign:
		return fmt.Sprintf(`%s is not sent to a runner block's base_url, so give the block api_key = secret("NAME")`, e.vendor.KeyVariable)
	}
	return "set " + e.vendor.KeyVariable
}

// String says what a probe found.
func (e Endpoint) String() string {
	switch {
	case e.Key == "":
		return e.Host + " without a key"
	case e.Official:
		return e.KeySource + " is set"
	}
	return e.KeySource + " is set, for " + e.Host
}

// CheckDotenv refuses to send the vendor what the .env in root means for
// another server. An address is not taken from there: the file may be cloned.
func (e Endpoint) CheckDotenv(root string) error {
	if e.chosen {
		return nil
	}
	// A file that is missing or unreadable names no address.
	text, _ := os.ReadFile(filepath.Join(root, ".env"))
	values, _ := godotenv.UnmarshalBytes(bytes.TrimPrefix(text, []byte("\ufeff")))
	if meant := values[e.vendor.BaseURLVariable]; meant != "" && !sameServer(e.URL, meant) {
		return sdk.Permanentf("%s is in .env, which is read only for secrets, so the prompt would go to %s: set it in the environment, or give a runner block a base_url",
			e.vendor.BaseURLVariable, e.Host)
	}
	return nil
}

// Quote makes a server's words fit to show: a proxy may echo the key, or send
// a whole page.
func (e Endpoint) Quote(text string) string {
	const shortestKey = 8 // anything shorter is a placeholder, and may be part of a word
	if len(e.Key) >= shortestKey {
		text = strings.ReplaceAll(text, e.Key, "["+e.KeySource+"]")
	}
	return strings.TrimSuffix(rawtext.Head(strings.Join(strings.Fields(text), " "), 500), ".")
}

// Client is shared by all tasks, so that a fan-out reuses its connections.
var Client = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	// Without pings, every retry would go to a connection that died unnoticed.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &http.Client{Transport: transport, CheckRedirect: stayOnServer}
})

// stayOnServer keeps a redirect from taking the key and the prompt elsewhere.
func stayOnServer(next *http.Request, before []*http.Request) error {
	const mostRedirects = 10
	if len(before) >= mostRedirects || !sameServer(next.URL, before[0].URL.String()) {
		return http.ErrUseLastResponse
	}
	return nil
}
