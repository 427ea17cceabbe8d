//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/internal/standin/botapi"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/conform"
)

func TestBuiltinsConform(t *testing.T) {
	t.Parallel()
	call := func(tool, args, failure string) conform.Example {
		return conform.Example{Tool: tool, Args: json.RawMessage(args), Error: failure}
	}
	examples := map[string][]conform.Example{
		"exec": {
			call("exec", `{"shell":"echo hi"}`, ""), call("exec", `{"shell":"exit 3"}`, "3"),
			{Tool: "exec", Args: json.RawMessage(`{"shell":"sleep 300"}`), Slow: true},
		},
		"files":      {call("write_file", `{"path":"a","content":"b"}`, ""), call("read_file", `{"path":"absent"}`, "absent")},
		"calculator": {call("calculator", `{"expression":"6 * 7"}`, "")},
		"bridge": {
			{Channel: "bridge", Name: "bridge", Files: map[string]string{".agent_bridge/pending/task_a.json": `{"instructions":"Do it"}`}},
			{Channel: "bridge", Error: "one bridge"},
		},
		"cli": {{Channel: "cli"}, {Channel: "chat", Name: "chat", Settings: json.RawMessage(`{"session":"chat:main"}`)}},
		"cron": {
			{Channel: "cron", Triggers: []sdk.Trigger{{Name: "nightly", Workflow: "w", Cron: "0 3 * * *"}}},
			{Channel: "cron", Triggers: []sdk.Trigger{{Name: "nightly", Workflow: "w", Cron: "never"}}, Error: "nightly"},
		},
		"editor": {{Channel: "mcp"}},
		"rest": {
			{Channel: "rest", Settings: json.RawMessage(`{"listen":"127.0.0.1:0"}`)},
			{Channel: "rest", Settings: json.RawMessage(`{"listen":"nowhere"}`), Error: "nowhere"},
		},
		"telegram": {
			{Channel: "telegram", Settings: fmt.Appendf(nil, `{"token":%q,"api_url":%q}`, botapi.Token, botapi.Start(t).URL)},
			{Channel: "telegram", Error: "TELEGRAM_BOT_TOKEN"},
		},
	}
	conforms := func(t *testing.T, p *project, name string, examples ...conform.Example) {
		var last conform.Result
		for last = range conform.Process(t.Context(), []string{filepath.Join(toolsDir(), "maestro"), pluginRole, name}, conform.Options{Examples: examples, Env: p.env}) {
			if last.Status == conform.Failed {
				t.Errorf("%s: %s", last.Check, last.Detail)
			}
		}
		if last.Check != "exit" {
			t.Errorf("the checks ended with %+v", last)
		}
	}
	for _, builtin := range wiring.Builtins {
		t.Run(builtin.Name, func(t *testing.T) {
			t.Parallel()
			for _, channel := range builtin.Plugin().Manifest().Channels {
				if !slices.ContainsFunc(examples[builtin.Name], func(e conform.Example) bool { return e.Channel == channel.Name }) {
					t.Errorf("the channel %s has no example, so its checks would be skipped", channel.Name)
				}
			}
			runners := append(slices.Clone(agentRunners), acpRunner)
			i := slices.IndexFunc(runners, func(runner agentRunner) bool { return runner.name == builtin.Name })
			if i < 0 {
				conforms(t, newProject(t, nil), builtin.Name, examples[builtin.Name]...)
				return
			}
			p := agentProject(t, runners[i], "")
			p.serveModel(func(standin.Request) standin.Reply { return standin.Reply{Text: "hi"} })
			task := conform.Example{Runner: builtin.Name, Prompt: "Say hi.", Output: json.RawMessage(`"hi"`), Secrets: map[string]string{}}
			if runners[i] == acpRunner {
				task.Settings = json.RawMessage(`{"command":["copilot","--acp"]}`)
			}
			for _, entry := range p.env {
				if name, value, _ := strings.Cut(entry, "="); slices.Contains(builtin.Plugin().Runners[0].Spec().Secrets, name) {
					task.Secrets[name] = value
				}
			}
			conforms(t, p, builtin.Name, task)
		})
	}
}

func TestOneSourceBuildsBothWays(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["seen"] = []string{r.Method, r.Header.Get("Key")}
		w.WriteHeader(http.StatusTeapot)
		_, _ = w.Write(append(body, 0xfe))
	}))
	defer server.Close()
	args, output := fmt.Sprintf(`{"url":%q}`, server.URL), `["418 POST, k 6f6e650afffe","418 POST, k fe"]`
	const failing = `{"tool":"post","args":{"url":""},"error":"there is no URL"}`
	p := newProject(t, map[string]string{
		"maestro.hcl":  fmt.Sprintf("plugin \"both\" {\n source = \"./both.wasm\"\n allow { http = [%q] }\n}", server.Listener.Addr()),
		"failing.json": "\uFEFF[" + failing + "]\r\n",
		"all.json":     `[` + failing + `,{"tool":"post","args":` + args + `,"output":` + output + `}]`,
		"typo.json":    `[{"tool":"post","arguments":{}}]`,
	})

	p.installModule("both.wasm", buildModule("testdata/bothways"))
	called := p.run(0, "tool", "call", "post", args)
	wantJSON(t, json.RawMessage(called.stdout.Bytes()), output)
	wantParts(t, called.stderr.String(), "a stray line")
	p.write("w.hcl", "step \"post\" {\n tool = \"post\"\n args = { url = \"\" }\n retry { attempts = 2 }\n}")
	failed := p.run(1, "run", "w.hcl", "--json").result().ID
	if log := p.run(0, "logs", failed, "post").stdout.String(); strings.Count(log, "a stray line") != 1 {
		t.Errorf("a permanent error must end the step at its first attempt:\n%s", log)
	}
	wantParts(t, p.run(1, "plugin", "check", "both.wasm", "--examples", "failing.json").stdout.String(),
		"passed   calls", "passed   errors", "failed   large", "panic: the URL is too long", "passed   concurrent")

	if printed, err := exec.Command("go", "build", "-buildvcs=false", "-o", p.path("both"), "./testdata/bothways").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	wantParts(t, p.run(0, "plugin", "check", "both", "--examples", "all.json").stdout.String(), "passed   calls       called post", "passed   exit")
	wantParts(t, p.run(2, "plugin", "check", "both", "--examples", "typo.json").stderr.String(), "typo.json", `unknown field "arguments"`)
	wantParts(t, p.run(2, "plugin", "check", "absent").stderr.String(), "absent is not a file")
	wantParts(t, p.run(1, "plugin", "check", "all.json", "--json").stdout.String(), `"status": "failed"`, "all.json")

	byHand := exec.Command(p.path("both"))
	byHand.Env = p.env
	printed, _ := byHand.CombinedOutput()
	wantParts(t, string(printed), "both 2.0 is a plugin for Maestro", "tool post: Post twice.")
}
