//go:build unix

package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/standin"
)

const slackSecret, slackToken = "dummy-signing-secret", "xoxb-dummy-token"

// workspace stands in for Slack.
type workspace struct {
	t      *testing.T
	events string // the app's request URL
	down   atomic.Bool
	missed atomic.Int32

	mu    sync.Mutex
	posts []string
}

func (w *workspace) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	var post struct{ Channel, Text string }
	switch err := json.NewDecoder(r.Body).Decode(&post); {
	case w.down.Load():
		w.missed.Add(1)
		out.WriteHeader(http.StatusBadGateway)
	case err != nil || r.URL.Path != "/chat.postMessage" || r.Header.Get("Authorization") != "Bearer "+slackToken || post.Text == "":
		w.t.Errorf("a wrong request: %v %+v", r.URL, post)
	case post.Channel != "D1":
		fmt.Fprint(out, `{"ok":false,"error":"channel_not_found"}`)
	default:
		w.mu.Lock()
		defer w.mu.Unlock()
		w.posts = append(w.posts, post.Text)
		fmt.Fprint(out, `{"ok":true}`)
	}
}

func (w *workspace) serve(p *project) *server {
	s := p.serve()
	s.awaitLog("/slack/events")
	w.events = regexp.MustCompile(`http://\S+/slack/events`).FindString(s.log())
	return s
}

// say delivers a direct message, and expects a status.
func (w *workspace) say(status int, secret, channel, user, ts, text string) {
	w.t.Helper()
	body := fmt.Sprintf(`{"type":"event_callback","event":{"type":"message","channel_type":"im","channel":%q,"user":%q,"ts":%q,"text":%q}}`, channel, user, ts, text)
	now, mac := fmt.Sprint(time.Now().Unix()), hmac.New(sha256.New, []byte(secret))
	fmt.Fprint(mac, "v0:", now, ":", body)
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.events, strings.NewReader(body))
	noError(w.t, err)
	request.Header = http.Header{"X-Slack-Request-Timestamp": {now}, "X-Slack-Signature": {fmt.Sprintf("v0=%x", mac.Sum(nil))}}
	response, err := http.DefaultClient.Do(request)
	noError(w.t, err)
	if response.Body.Close(); response.StatusCode != status {
		w.t.Fatalf("%q got %s, want %d", text, response.Status, status)
	}
}

// want waits for a post with each of these parts, in any order, and allows no other.
func (w *workspace) want(parts ...string) {
	w.t.Helper()
	var posts []string
	eventually(func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		posts, w.posts = slices.Concat(posts, w.posts), nil
		return len(posts) >= len(parts)
	})
	if wantParts(w.t, strings.Join(posts, "\n"), parts...); len(posts) != len(parts) {
		w.t.Fatalf("got %q, want %q", posts, parts)
	}
}

func TestExampleChannel(t *testing.T) {
	t.Parallel()
	w := &workspace{t: t}
	api := httptest.NewServer(w)
	t.Cleanup(api.Close)
	p := newProject(t, map[string]string{
		"workflows/deploy.hcl": "step \"ok\" { ask = \"Ship it?\" }\noutput \"said\" { value = \"shipped: ${step.ok.output}\" }",
	})
	example, err := filepath.Abs("../../examples/plugins/slack")
	noError(t, err)
	(&project{t: t, dir: example}).build(os.Environ(), fmt.Sprintf("go build -buildvcs=false -o '%s'", p.path("slack")))
	wantParts(t, p.run(0, "plugin", "check", "slack", "--examples", filepath.Join(example, "examples.json")).stdout.String(), "passed   restart")
	p.run(0, "plugin", "install", "./slack", "--yes")
	p.write("maestro.hcl", p.read("maestro.hcl")+fmt.Sprintf("channel \"work\" {\nplugin = \"slack\"\nallow = [\"U1\"]\nlisten = \"127.0.0.1:0\"\napi_url = %q\n}\n", api.URL))
	wantParts(t, p.run(2, "serve").stderr.String(), "channel work", "SLACK_SIGNING_SECRET")
	p.write(".env", "SLACK_SIGNING_SECRET="+slackSecret+"\nSLACK_BOT_TOKEN="+slackToken+"\nLOG_LEVEL=debug\n")
	long := strings.Repeat("word ", 700) // its run's summary has no room for it
	p.serveModel(func(request standin.Request) standin.Reply {
		return standin.Reply{Text: "<!here> " + long + newestText(request)}
	})

	s := w.serve(p)
	w.say(http.StatusUnauthorized, "another secret", "D1", "U1", "1", "forged")
	w.say(http.StatusOK, slackSecret, "D1", "U2", "2", "from a stranger")
	w.say(http.StatusOK, slackSecret, "D9", "U1", "3", "to a channel that is gone")
	w.say(http.StatusOK, slackSecret, "D1", "U1", "4", "first")
	w.say(http.StatusOK, slackSecret, "D1", "U1", "4", "first")
	w.want("&lt;!here&gt; " + long + "first")
	s.awaitLog("channel_not_found")
	w.say(http.StatusOK, slackSecret, "D1", "U1", "5", "/run deploy")
	w.want("Started deploy", "Ship it?")
	s.stop()
	wantParts(t, s.log(), "user=U2", "level=DEBUG")

	// One reply is due when the server is killed, and another message has only just been acknowledged.
	s = w.serve(p)
	w.down.Store(true)
	w.say(http.StatusOK, slackSecret, "D1", "U1", "6", "second")
	eventually(func() bool { return w.missed.Load() > 0 })
	w.say(http.StatusOK, slackSecret, "D1", "U1", "7", "third")
	s.kill()
	eventually(func() bool { // its channel has left
		response, err := http.Get(w.events)
		return err != nil || response.Body.Close() != nil
	})
	w.down.Store(false)
	w.serve(p)
	w.want("second", "third")
	w.say(http.StatusOK, slackSecret, "D1", "U1", "4", "first")
	w.say(http.StatusOK, slackSecret, "D1", "U1", "5", "/run deploy")
	w.say(http.StatusOK, slackSecret, "D1", "U1", "8", "/answer gladly")
	w.want("Answered ok", "shipped: gladly")
	wantJSON(t, len(p.listed()), "5")
}
