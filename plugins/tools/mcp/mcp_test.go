//go:build unix

package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sdktest"
	"github.com/maestro-workflows/maestro/sdk/wire"
)

type object = map[string]any

func TestMain(m *testing.M) {
	if os.Getenv("BE_A_SERVER") != "" {
		_ = newServer(nil).Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	sdktest.Main(m, Plugin())
}

// newServer lists two tools to a page. Its tool hang writes to hanging when it starts, and when it is cancelled.
func newServer(hanging chan<- struct{}) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 2})
	text := func(text string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: text}} }
	const long = `{"id":9007199254740993}`
	for name, result := range map[string]*mcp.CallToolResult{
		"mixed":      {Content: append(text("words"), &mcp.ImageContent{MIMEType: "image/png", Data: []byte("abc")})},
		"structured": {Content: text(long), StructuredContent: json.RawMessage(long)},
		"wrong":      {Content: text("no such ticket"), IsError: true},
		"die":        nil,
		"hang":       {},
	} {
		tool := &mcp.Tool{Name: name, InputSchema: object{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "mixed"}}
		server.AddTool(tool, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			switch name {
			case "die":
				_, _ = os.Stderr.WriteString("out of memory\n")
				os.Exit(3)
			case "hang":
				hanging <- struct{}{}
				<-ctx.Done()
				hanging <- struct{}{}
			}
			return new(*result), nil
		})
	}
	return server
}

type rig struct {
	plugin *wire.Client
	server object
}

func (r rig) ask(ctx context.Context, action, tool string) string {
	args, _ := json.Marshal(object{"server": r.server, "tool": tool, "args": object{}})
	result, err := r.plugin.Call(ctx, sdk.Call{Tool: action, Args: args}, &sdktest.Recorder{})
	if err != nil {
		return "error: " + err.Error()
	}
	return string(result.Output)
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func TestResultsOverStdio(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	r := rig{sdktest.Launch(t), object{"name": "s", "command": []string{self}, "env": object{"BE_A_SERVER": "1"}}}
	holds(t, r.ask(t.Context(), "list", ""), `"die"`, `"wrong"`, `"access":"read","read_only":true`, `"access":"full"`)
	holds(t, r.ask(t.Context(), "call", "structured"), `{"id":9007199254740993}`)
	holds(t, r.ask(t.Context(), "call", "wrong"), "error: wrong failed: no such ticket")
	holds(t, r.ask(t.Context(), "call", "die"), "exit status 3", "out of memory")
	holds(t, r.ask(t.Context(), "call", "mixed"), `"words\n[left out: image/png, 3 bytes]"`)
	r.server["idle_timeout"] = 50 * time.Millisecond
	holds(t, r.ask(t.Context(), "call", "hang"), "neither a result nor progress")
}

func TestServersThatDoNotWork(t *testing.T) {
	t.Parallel()
	plugin := sdktest.Launch(t)
	for want, server := range map[string]object{
		"other than MCP to stdout, where a server may not log: Welcome": {"command": []string{"sh", "-c", "echo Welcome; sleep 600"}},
		"(exit status 7)\nIts log ends with:\nno key":                   {"command": []string{"sh", "-c", "echo no key >&2; exit 7"}},
		"did not answer within 50ms":                                    {"command": []string{"sleep", "600"}, "start_timeout": 50 * time.Millisecond},
		"no-such-program":                                               {"command": []string{"no-such-program"}},
		"must start with http":                                          {"url": "localhost:80"},
	} {
		holds(t, rig{plugin, server}.ask(t.Context(), "list", ""), "error: ", want)
	}
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	hanging := make(chan struct{})
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	restart := func() {
		server := newServer(hanging)
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	}
	restart()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case r.URL.Path == "/endless":
			w.Header().Set("Content-Type", "application/json")
			for spaces, err := []byte(strings.Repeat(" ", 1<<20)), error(nil); err == nil; {
				_, err = w.Write(spaces)
			}
		case r.Header.Get("Authorization") != "Bearer dummy":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.Load().ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)

	r := rig{sdktest.Launch(t), object{"name": "s", "url": web.URL + "/moved"}}
	holds(t, r.ask(t.Context(), "list", ""), "redirects to")
	r.server["url"] = web.URL + "/endless"
	holds(t, r.ask(t.Context(), "list", ""), "over the limit of 32 MiB")
	r.server["url"] = web.URL
	holds(t, r.ask(t.Context(), "list", ""), "401")
	r.server["headers"] = object{"Authorization": "Bearer dummy"}
	holds(t, r.ask(t.Context(), "call", "mixed"), "words")
	restart()
	holds(t, r.ask(t.Context(), "call", "mixed"), "words")

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-hanging
		cancel()
	}()
	holds(t, r.ask(ctx, "call", "hang"), "canceled")
	select {
	case <-hanging:
	case <-time.After(time.Minute):
		t.Error("the server was not told of the cancel")
	}
}

func TestSchemasOfOtherDrafts(t *testing.T) {
	for _, c := range []struct{ name, schema, good, bad string }{
		{"none", `null`, `{"a":1}`, `[]`},
		{"draft 4", `{"$schema":"http://json-schema.org/draft-04/schema#","required":["n"],"properties":{"n":{"type":"number","minimum":0,"exclusiveMinimum":true}}}`, `{"n":1}`, `{"n":"x"}`},
		{"draft 2019", `{"$schema":"https://json-schema.org/draft/2019-09/schema","$defs":{"n":{"type":"number"}},"properties":{"n":{"$ref":"#/$defs/n"}}}`, `{"n":1}`, `{"n":"x"}`},
		{"lookahead", `{"required":["s"],"properties":{"s":{"type":"string","pattern":"^(?!x)"}}}`, `{"s":"a"}`, `{}`},
		{"remote reference", `{"properties":{"a":{"$ref":"other.json"},"n":{"type":"number"}}}`, `{"a":1}`, `{"n":"x"}`},
		{"choice at the top", `{"properties":{"n":{"type":"number"}},"anyOf":[{"required":["a"]}]}`, `{"b":1}`, `{"n":"x"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			decoded := func(text string) (v any) {
				if err := json.Unmarshal([]byte(text), &v); err != nil {
					t.Fatal(err)
				}
				return v
			}
			resolved, err := inputOf(decoded(c.schema)).Resolve(nil)
			if err != nil {
				t.Fatal(err)
			}
			if good, bad := resolved.Validate(decoded(c.good)), resolved.Validate(decoded(c.bad)); good != nil || bad == nil {
				t.Errorf("the good value gives %v, and the bad one %v", good, bad)
			}
		})
	}
}
