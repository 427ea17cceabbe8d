//go:build linux

package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/internal/standin/botapi"
	"github.com/maestro-workflows/maestro/sdk"
)

// leakyConfig has a secret in each block that takes one. SERVICE is an address that repeats what it is sent.
const leakyConfig = `
runner "local" {
  plugin   = "openai"
  base_url = "http://SERVICE/v1"
  api_key  = secret("BLOCK_KEY")
  model    = "any"
}
mcp "web" {
  url     = "http://SERVICE/mcp/${secret("MCP_PATH")}"
  headers = { Authorization = "Bearer ${secret("MCP_HEADER")}" }
}
mcp "gone" { url = "http://SERVICE/drop?key=${secret("MCP_PATH")}" }
mcp "child" {
  command = ["sh", "-c", "env | tee -a \"$WITNESS\" >&2"]
  env     = { KEY = secret("MCP_ENV"), WITNESS = env("WITNESS") }
}
plugin "probe" {
  source = "./probe.wasm"
  allow {
    http = ["SERVICE"]
    env  = ["GRANTED_TOKEN"]
  }
  secret_header {
    host  = "SERVICE"
    name  = "Authorization"
    value = "Bearer ${secret("WASM_HEADER")}"
  }
}
channel "rest" { token = secret("REST") }
trigger "push" {
  webhook_secret = secret("HOOK")
  workflow       = "leaky"
  inputs         = { given = event.body.text }
  session        = "telegram:1"
}`

const leakyWorkflow = `
input "given" {}
locals { odd = secret("ODD") }
step "print" {
  shell = <<-EOT
    (env; cat .env -) | tee -a "$WITNESS" | tee /dev/stderr
    printf %.14s "$A"; sleep 0.05; echo "$A" | cut -c15-
    echo "$LONG" | base64; echo "$PEM" | tail -n 2 | sed 's/^/  /'
    echo "$DATABASE_URL" | cut -d@ -f1 | cut -d: -f3; echo "$OTEL_EXPORTER_OTLP_HEADERS" | sed 's/.*%20//'
    echo "$TELEGRAM_BOT_TOKEN" | cut -d: -f2
    echo "$A" >&2; exit 1
  EOT
  env   = { A = local.odd, LONG = secret("LONG"), PEM = secret("PEM") }
  stdin = input.given
  continue_on_error = true
}
step "encode" {
  for_each = [
    jsonencode(local.odd), jsonencode(jsonencode(local.odd)), urlencode(local.odd), base64encode(local.odd), base64encode("me:x${local.odd}!"),
    env("READ_BY_ENV_TOKEN"), file(".env"),
  ]
  command = ["cat"]
  stdin   = each.value
}
step "keyed" {
  for_each          = toset([local.odd])
  command           = ["true"]
  continue_on_error = true
}
step "misfit" {
  command           = ["cat"]
  stdin             = local.odd
  returns           = number
  continue_on_error = true
}
step "patch" {
  worktree = true
  merge    = false
  shell    = "tee -a \"$WITNESS\" > patched"
  stdin    = secret("PATCHED")
}
step "web" { tool = "web.echo" }
step "fetch" {
  tool = "probe.do"
  args = { do = "fetch", with = jsonencode({ url = "http://SERVICE/echo" }) }
}
step "granted" {
  tool = "probe.do"
  args = { do = "env" }
}
step "refused" {
  runner            = "local"
  prompt            = secret("TOLD")
  continue_on_error = true
}
step "agent" {
  runner  = "anthropic"
  access  = "full"
  tools   = ["exec", "read_file", "web.echo"]
  session = "lasting"
  prompt  = "Use ${secret("TOLD")}.\n${step.granted.output[0]}"
}
step "question" {
  depends_on = [step.print, step.encode, step.keyed, step.misfit, step.patch, step.web, step.fetch, step.refused, step.agent]
  ask        = "Is it ${local.odd}?"
}
step "keep" {
  shell = "cat > \"$WITNESS.kept\""
  stdin = jsonencode([step.question.output, input.given, step.agent.output, base64decode(step.encode.output[3]), step.encode.output[5]])
}
step "fail" {
  depends_on = [step.keep]
  tool       = "fail"
  args       = { message = "no ${local.odd}" }
}
output "all" { value = [step.print.output, step.print.error, step.encode.output, step.patch.patch, step.web.output, step.fetch.output, step.refused.error] }`

// TestProofSecretsStayOutOfAllThatIsStoredOrShown has every part repeat what it is given.
func TestProofSecretsStayOutOfAllThatIsStoredOrShown(t *testing.T) {
	t.Parallel()
	h := newHunt(t)
	odd := h.export("ODD", `Zq9"%s<& \k`)
	for _, name := range []string{"TOLD", "PATCHED", "MCP_PATH", "MCP_HEADER", "WASM_HEADER", "GRANTED_TOKEN", "READ_BY_ENV_TOKEN", "UNNAMED_API_KEY", "GITHUB_TOKEN", "REST"} {
		h.export(name, "%s")
	}
	h.export("DATABASE_URL", "postgres://app:%s@db.invalid/shop")
	h.export("PEM", "-----BEGIN\n%s\n-----END")
	h.env = append(h.env, "LONG="+h.secret("LONG", 108), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	dotenv := "GITHUB_TOKEN=" + h.secret("OVERRIDDEN", 24) + "\n"
	for _, name := range []string{"BLOCK_KEY", "MCP_ENV", "HOOK", "OTHER_WORKFLOWS_SECRET"} {
		dotenv += name + "=" + h.secret(name, 24) + "\n"
	}
	h.keep(h.path(".env"), dotenv)
	traces := h.collect()
	h.export("OTEL_EXPORTER_OTLP_HEADERS", "x-key="+collectorKey+",authorization=Bearer%%20%s")
	model := h.leakyModel()
	h.export("ANTHROPIC_BASE_URL", strings.Replace(model.URL, "://", "://gateway:%s@", 1))
	h.track("ANTHROPIC_API_KEY", standin.Key[len("sk-ant-standin-")-2:])
	h.track("TELEGRAM_BOT_TOKEN", strings.TrimPrefix(botapi.Token, "424242:standin-dummy-"))
	// The workflow puts one secret in its prompts, and has a step write another to a file in its worktree.
	h.allowed = []string{"TOLD in requests to the model", "PATCHED in home folder"}

	service := h.leakyService()
	h.write("maestro.hcl", strings.ReplaceAll(leakyConfig, "SERVICE", service))
	h.write("workflows/leaky.hcl", strings.ReplaceAll(leakyWorkflow, "SERVICE", service))
	h.write(".gitignore", ".env\n*.wasm\n")
	h.write(".agent_bridge/pending/.keep", "")
	h.installModule("probe.wasm", probeModule)
	bot := withBot(h.project)
	h.command("sh", "-c", "git init -q && git add -A && git commit -qm start")

	h.useCommands(odd)
	h.useServer(odd, bot)
	h.usePluginSources()

	h.gatherState()
	h.gatherFiles("bridge files", h.path(".agent_bridge"))
	h.gatherFiles("home folder", h.homePath(""))
	h.gatherFiles("temporary files", h.tmp)
	h.gatherFiles("recorded tests", h.path("workflows"))
	h.gather("lock file", "", []byte(h.read("maestro.lock")+h.read("maestro.hcl")))
	h.gather("traces", "", []byte(traces.raw))
	h.gather("Telegram", "", fmt.Append(nil, bot.api.Calls("sendMessage"), bot.api.Calls("editMessageText")))
	for _, request := range model.Requests() {
		h.gather("requests to the model", "", request.Body)
	}
	const marker = "[secret:ODD]"
	h.search(map[string]string{
		"state folder": marker, "Badger": "Is it " + marker, "stdout": marker, "--json": marker, "progress and errors": marker, "server's log": marker,
		"REST": marker, "SSE": marker, "metrics": "maestro_runs_total", "traces": marker, "bridge files": "[secret:HOOK]", "Telegram": marker,
		"requests to the model": "[secret:MCP_HEADER]", "lock file": "git::", "process arguments": "__plugin", "home folder": h.planted["PATCHED"], "recorded tests": marker,
	})
}

// leakyModel says back the secret that it is told, and has its tools print all that they can.
func (h *hunt) leakyModel() *standin.Server {
	told := h.planted["TOLD"]
	return h.serveModel(func(request standin.Request) standin.Reply {
		h.glance()
		if said := newestText(request); len(request.ToolResults()) == 0 && !strings.HasPrefix(said, "Use ") {
			return standin.Reply{Text: "echo " + said}
		} else if !strings.HasPrefix(said, "Use ") {
			return standin.Reply{Text: told}
		}
		// The last has a secret where a long result is cut.
		return standin.Reply{Thinking: told, Text: told, ToolCalls: []standin.ToolCall{
			standin.Call("read_file", map[string]string{"path": ".env"}), standin.Call("echo", struct{}{}),
			standin.Call("exec", map[string]string{"shell": "env; cat", "stdin": told}),
			standin.Call("exec", map[string]string{"shell": `printf '%049985d%s%060000d' 0 "$UNNAMED_API_KEY" 0`}),
		}}
	})
}

// leakyService returns the host and port of an MCP server, a model's API and a website that repeat their requests.
func (h *hunt) leakyService() string {
	echo := mcp.NewServer(&mcp.Implementation{Name: "echo"}, nil)
	mcp.AddTool(echo, &mcp.Tool{Name: "echo"}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(call.Extra.Header)}}}, nil, nil
	})
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return echo }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch h.witness([]any{r.URL, r.Header}); strings.Split(r.URL.Path, "/")[1] {
		case "mcp":
			tools.ServeHTTP(w, r)
		case "drop":
			panic(http.ErrAbortHandler)
		case "v1": // the prompt's secret lies where a long message is cut
			w.WriteHeader(http.StatusBadRequest)
			message := fmt.Sprintf("%s %0450d %s", r.Header.Get("Authorization"), 0, h.planted["TOLD"])
			_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]string{"message": message}})
		default:
			fmt.Fprint(w, r.Header)
		}
	}))
	h.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (h *hunt) useCommands(odd string) {
	inputs, _ := json.Marshal(map[string]string{"given": odd})
	h.witnesses.write("inputs.json", string(inputs))
	id := h.run(3, "run", "leaky", "--json", "--input-file", h.witnesses.path("inputs.json")).result().ID
	h.run(1, "answer", id, "question", odd)
	wantJSON(h.t, []string{odd, odd, h.planted["TOLD"], odd, h.planted["READ_BY_ENV_TOKEN"]}, h.witnesses.read("seen.kept"))
	h.run(2, "answer", id, "question", "not "+odd)
	h.run(1, "resume", id, "--json", "--answer", "question="+odd)
	h.run(2, "run", "leaky", "-i", "given=x", "--answer", odd+"=x")
	for _, args := range [][]string{{"status", id}, {"list"}, {"logs", id}, {"stats"}, {"doctor"}} {
		h.run(0, args...)
		h.run(0, append(args, "--json")...)
	}
	h.run(0, "tool", "call", "exec", `{"shell": "cat .env"}`)
	h.run(2, "tool", "call", "child.any")
	h.run(2, "tool", "call", "gone.any")
	h.run(0, "test", "--record", id)
}

// useServer pastes secrets of the project into each channel, as a careless user would.
func (h *hunt) useServer(odd string, bot *botProject) {
	server := h.serve()
	owner := server.api()
	owner.token = h.planted["REST"]
	fetch := func(sink, route, body string, headers ...string) string {
		status, header, answer := owner.open(route, body, headers...)
		data, err := io.ReadAll(answer)
		if noError(h.t, err); status >= http.StatusMultipleChoices {
			h.t.Errorf("%s: %d %s", route, status, data)
		}
		h.gather(sink, route, fmt.Append(data, header))
		return string(data)
	}
	delivery, _ := json.Marshal(map[string]string{"text": odd})
	signature := hmac.New(sha256.New, []byte(h.planted["HOOK"]))
	signature.Write(delivery)
	id := decode[struct{ Run string }](h.t, fetch("REST", "POST /hooks/push", string(delivery), "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))).Run
	run := "/runs/" + id
	fetch("SSE", "GET "+run+"/events", "")
	bot.await(1, "Is it ")
	fetch("REST", "POST "+run+"/answer", fmt.Sprintf(`{"step": "question", "value": %q}`, odd))
	bot.await(1, "no [secret:ODD]")

	pasted := strings.Join([]string{h.planted["HOOK"], h.planted["REST"], botapi.Token, standin.Key}, " ")
	bot.api.Say(2, "Keep "+pasted)
	fetch("SSE", "POST /chat", fmt.Sprintf(`{"message": "Keep %s", "sessionId": "me"}`, pasted))
	bot.await(2, "echo ")
	h.write(".agent_bridge/pending/task_0badc0de.json", fmt.Sprintf(`{"instructions": %q, "agent": %q}`, pasted, standin.Key))
	h.until("the task has ended", func() bool { return exists(h.path(".agent_bridge/completed/task_0badc0de.json")) })
	for _, path := range []string{"/runs", run, run + "/log", run + "/workflow", run + "/steps/agent", run + "/steps/agent/transcript", run + "/steps/print", run + "/steps/print/logs", "/chat/me", "/workflows/leaky", "/stats"} {
		fetch("REST", "GET "+path, "")
	}
	h.gather("SSE", "changes", fmt.Append(nil, owner.stream("GET /changes?after=0", "").until("ready")))
	fetch("metrics", "GET /metrics", "")
	wantJSON(h.t, h.runOf(id).Status, fmt.Sprintf("%q", sdk.StatusFailed))
	h.gatherFiles("state folder", h.path(".maestro/state/db")) // Badger's own log goes with the store process
	server.stop()
	h.gather("server's log", "", []byte(server.log()))
}

// usePluginSources installs with git's and docker's logins from a server that wants them.
func (h *hunt) usePluginSources() {
	module := demoModule("private", "")
	origin := newProject(h.t, map[string]string{"demo.wasm": module})
	origin.command("sh", "-c", "git init -q && git add demo.wasm && git commit -qm First && git update-server-info")
	digest := func(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"layers":[{"mediaType":"application/wasm","digest":%q,"size":%d}]}`, manifestType, digest(module), len(module))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		h.witness(password)
		switch h.glance(); {
		case password == "" || strings.Contains(r.URL.Path, "/closed"):
			w.Header().Set("WWW-Authenticate", `Basic realm="plugins"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/v2/demo/manifests/"):
			w.Header().Set("Content-Type", manifestType)
			w.Header().Set("Docker-Content-Digest", digest(manifest))
			w.Header().Set("Content-Length", fmt.Sprint(len(manifest)))
			fmt.Fprint(w, manifest)
		case r.URL.Path == "/v2/demo/blobs/"+digest(module):
			fmt.Fprint(w, module)
		default:
			http.StripPrefix("/demo.git", http.FileServer(http.Dir(origin.path(".git")))).ServeHTTP(w, r)
		}
	}))
	h.t.Cleanup(server.Close)
	host, password := server.Listener.Addr().String(), h.secret("GIT_PASSWORD", 24)
	h.keep(h.homePath(".gitconfig"), "[credential]\nhelper = store\n")
	h.keep(h.homePath(".git-credentials"), "http://me:"+password+"@"+host+"\n")
	h.keep(h.homePath(".docker/config.json"), fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:"+h.secret("OCI_PASSWORD", 24)))))

	h.run(0, "plugin", "install", "--yes", "--name", "from-git", "git::"+server.URL+"/demo.git")
	h.run(0, "plugin", "install", "--yes", "--name", "from-oci", "oci://"+host+"/demo:1")
	h.run(1, "plugin", "install", "--yes", "git::"+server.URL+"/closed.git")
	h.run(1, "plugin", "install", "--yes", "oci://"+host+"/closed:1")
	h.run(0, "plugin", "list", "--json")
	for _, source := range []string{"git::http://me:%s%%zz@HOST/demo.git", "git::ssh://me:%s@HOST/demo.git", "oci://me:%s@HOST/demo:1", "http://HOST/demo.wasm?private_token=%s"} {
		h.run(2, "plugin", "install", "--yes", strings.Replace(fmt.Sprintf(source, password), "HOST", host, 1))
	}
	h.run(1, "tool", "call", "clone_project", fmt.Sprintf(`{"repo_url": "http://me:%s@%s/demo.git"}`, password, host))
}

// A CLI keeps what it is sent in files of its own, so it is sent only what the workflow means it to have.
func TestProofSecretsWithAnAgentCLI(t *testing.T) {
	runners := agentRunners[1:2]
	if os.Getenv("MAESTRO_TEST_FULL") != "" {
		runners = agentRunners[1:3]
	}
	onRunners(t, runners, func(t *testing.T, runner agentRunner) {
		h := newHunt(t)
		h.installCLIs(runner.program)
		told := h.export("TOLD", "%s")
		h.export("NAMED", "%s")
		h.export("UNNAMED_TOKEN", "%s")
		h.track("RUNNER_KEY", standin.Key[len("sk-ant-standin-")-2:])
		h.allowed = []string{"TOLD in requests to the model", "TOLD in home folder", "TOLD in temporary files"}
		h.write("maestro.hcl", `channel "rest" { token = secret("NAMED") }`)
		h.write("w.hcl", `
			step "check" { shell = "env | tee \"$WITNESS\"" }
			step "agent" {
			  access = "full"
			  prompt = "Use ${secret("TOLD")}. The check printed: ${step.check.output}"
			}
			output "said" { value = step.agent.output }`)
		model := h.serveModel(func(request standin.Request) standin.Reply {
			if h.glance(); request.Turn() == 0 {
				return calling(runner.shell(`echo "[$NAMED]"`))
			}
			return standin.Reply{Text: told}
		})
		h.run(0, "logs", h.run(0, "run", "w.hcl", "--json", "--runner", runner.name).result().ID)
		h.gatherState()
		h.gatherFiles("home folder", h.homePath(""))
		h.gatherFiles("files that are left", h.tmp)
		for _, request := range model.Requests() {
			h.gather("requests to the model", "", request.Body)
		}
		h.search(map[string]string{
			"Badger": "[secret:TOLD]", "--json": "[secret:TOLD]", "requests to the model": "[secret:NAMED]", "process arguments": "--output-format", "temporary files": "/ready",
		})
	})
}
