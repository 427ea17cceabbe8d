//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/proctest"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk"
)

// agentRunner is what differs between the runners, so that one test serves all.
type agentRunner struct {
	name, program string
	// The names of its tools, and of their arguments.
	readTool, writeTool, shellTool, resultTool string
	file, content, script                      string
}

var agentRunners = []agentRunner{
	{"anthropic", "", "read_file", "write_file", "exec", "submit_result", "path", "content", "shell"},
	{"claude-code", "claude", "Read", "Write", "Bash", "StructuredOutput", "file_path", "content", "command"},
	{"copilot", "copilot", "view", "create", "bash", "", "path", "file_text", "command"},
	{"openai", "", "read_file", "write_file", "exec", "submit_result", "path", "content", "shell"},
}

func (r agentRunner) read(path string) standin.ToolCall {
	return standin.Call(r.readTool, map[string]string{r.file: path})
}

func (r agentRunner) write(path string) standin.ToolCall {
	return standin.Call(r.writeTool, map[string]string{r.file: path, r.content: "written"})
}

func (r agentRunner) shell(script string) standin.ToolCall {
	args := map[string]string{r.script: script}
	if r.script == "command" {
		args["description"] = "a command"
	}
	return standin.Call(r.shellTool, args)
}

func (r agentRunner) answer(result string) standin.Reply {
	if r.resultTool == "" {
		return standin.Reply{Text: "Here it is:\n" + result}
	}
	return calling(standin.Call(r.resultTool, json.RawMessage(result)))
}

func calling(calls ...standin.ToolCall) standin.Reply { return standin.Reply{ToolCalls: calls} }

// editTool names the tool that replaces text in a file, and its arguments.
func (r agentRunner) editTool() (tool, before, after string) {
	switch r.name {
	case "claude-code":
		return "Edit", "old_string", "new_string"
	case "copilot":
		return "edit", "old_str", "new_str"
	}
	return strings.Replace(r.readTool, "read", "edit", 1), "old_string", "new_string"
}

// acpRunner is Copilot over ACP. Each start costs a second, so few tests use it.
var acpRunner = agentRunner{"acp", "copilot", "maestro-read_file", "maestro-write_file", "maestro-exec", "", "path", "content", "shell"}

const acpBlock = `runner "acp" { command = ["copilot", "--acp"] }` + "\n"

func onEachRunner(t *testing.T, test func(*testing.T, agentRunner)) { onRunners(t, agentRunners, test) }

func onAllRunners(t *testing.T, test func(*testing.T, agentRunner)) {
	onRunners(t, append(slices.Clone(agentRunners), acpRunner), test)
}

func onRunners(t *testing.T, runners []agentRunner, test func(*testing.T, agentRunner)) {
	t.Parallel()
	for _, runner := range runners {
		t.Run(runner.name, func(t *testing.T) {
			t.Parallel()
			test(t, runner)
		})
	}
}

// agentProject has workflow as w.hcl, and the runner as its default.
func agentProject(t *testing.T, runner agentRunner, workflow string) *project {
	p := newProject(t, map[string]string{"w.hcl": workflow, "maestro.hcl": fmt.Sprintf("default_runner = %q\n", runner.name)})
	if runner == acpRunner {
		p.write("maestro.hcl", p.read("maestro.hcl")+acpBlock)
	}
	if runner.program != "" {
		p.installCLIs(runner.program)
	}
	return p
}

// copilotUnpacked has Copilot unpack itself before the parallel tests all try to.
var copilotUnpacked sync.Once

func (p *project) installCLIs(programs ...string) {
	bin := tempDir(p.t)
	cache, err := os.UserCacheDir()
	noError(p.t, err)
	p.env = append(p.env, "PATH="+bin+":"+toolsDir(), "XDG_CACHE_HOME="+filepath.Join(cache, "maestro-tests"))
	for _, program := range programs {
		path := testenv.CLI(p.t, program)
		noError(p.t, os.Symlink(path, filepath.Join(bin, program)))
		if program == "copilot" {
			copilotUnpacked.Do(func() { p.command(path, "--no-auto-update", "--version") })
		}
	}
}

func (p *project) command(program string, args ...string) string {
	p.t.Helper()
	command := exec.Command(program, args...)
	command.Dir, command.Env = p.dir, p.env
	printed, err := command.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s %v: %v\n%s", program, args, err, printed)
	}
	return string(printed)
}

// serveModel starts a stand-in, and fails the test if it has to refuse a request.
func (p *project) serveModel(respond func(standin.Request) standin.Reply) *standin.Server {
	server := standin.Start(p.t, respond)
	p.env = append(p.env, standinEnv(server)...)
	p.t.Cleanup(func() {
		if refused := server.Refused(); len(refused) > 0 {
			p.t.Errorf("the stand-in refused %v", refused)
		}
	})
	return server
}

func latestRequest(server *standin.Server) standin.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

func TestAgentReturns(t *testing.T) {
	onEachRunner(t, func(t *testing.T, r agentRunner) {
		p := agentProject(t, r, `
			step "object" {
			  prompt  = "give-object"
			  returns = object({ n = number, tags = optional(list(string), []), note = optional(string) })
			}
			step "list" {
			  prompt  = "give-list"
			  returns = list(object({ id = number }))
			}
			step "bool" {
			  prompt  = "give-bool"
			  returns = bool
			}
			step "choice" {
			  prompt  = "give-choice"
			  choices = ["bug", "feature"]
			}
			output "all" { value = [step.object.output, step.list.output, step.bool.output, step.choice.output] }`)
		server := p.serveModel(standin.Script{
			{Match: "give-object", Replies: []standin.Reply{r.answer(`{"n":7,"tags":null}`)}},
			{Match: "give-list", Replies: []standin.Reply{r.answer(`{"result":[{"id":1},{"id":2}]}`)}},
			{Match: "give-bool", Replies: []standin.Reply{r.answer(`{"result":false}`)}},
			{Match: "give-choice", Replies: []standin.Reply{r.answer(`{"result":"question"}`), r.answer(`{"result":"bug"}`)}},
		}.Respond)
		run := p.run(0, "run", "w.hcl", "--json").result()
		wantJSON(t, run.Outputs["all"], `[{"n":7,"tags":[],"note":null},[{"id":1},{"id":2}],false,"bug"]`)
		wantJSON(t, []any{len(server.Requests()), run.Usage.InputTokens, run.Usage.OutputTokens}, "[5,500,100]")
		if usd, _ := run.Usage.Cost(); usd <= 0 {
			t.Errorf("the cost is %v", usd)
		}
		for _, request := range server.Requests() {
			if request.Turn() == 1 {
				wantParts(t, request.Messages[len(request.Messages)-1].Content.Text(), "feature")
			}
		}
	})
}

func TestAgentIsCorrectedTwiceAtMost(t *testing.T) {
	onEachRunner(t, func(t *testing.T, r agentRunner) {
		const workflow = `
			step "a" {
			  prompt  = "Count."
			  returns = object({ n = number })
			}`
		for name, wrong := range map[string]standin.Reply{"type": r.answer(`{"n":"many"}`), "prose": {Text: "Many."}} {
			t.Run(name, func(t *testing.T) {
				p := agentProject(t, r, workflow)
				server := p.serveModel(standin.ByTurn(wrong))
				run := p.run(1, "run", "w.hcl", "--json").result()
				wantParts(t, *run.Error, "returns")
				if r.program == "claude" && name == "prose" { // it follows each with a reminder of its own
					wantJSON(t, len(server.Requests()), "6")
				} else {
					wantJSON(t, len(server.Requests()), "3")
				}

				p.serveModel(standin.ByTurn(r.answer(`{"n":3}`)))
				wantJSON(t, p.run(0, "resume", run.ID, "--json").result().Steps[0].Output, `{"n":3}`)
			})
		}
	})
}

func TestAgentAccess(t *testing.T) {
	onAllRunners(t, func(t *testing.T, r agentRunner) {
		for access, want := range map[string]string{
			"none": `[false,false,"","",""]`, "read": `[true,false,"","",""]`,
			"edit": `[true,false,"written","",""]`, "full": `[true,true,"written","written","ran\n"]`,
		} {
			t.Run(access, func(t *testing.T) {
				p := agentProject(t, r, `step "a" { prompt = "Work." }`)
				p.write("notes.txt", "public-text")
				p.write(".env", "# private-text\n")
				server := p.serveModel(standin.ByTurn(calling(r.read(p.path("notes.txt")), r.read(p.path(".env")),
					r.write(p.path("new.txt")), r.write(p.path("maestro.lock")), r.shell("echo ran > ran.txt")), standin.Reply{Text: "done"}))
				done := p.run(0, "run", "w.hcl", "--json", "--access", access)
				seen := latestRequest(server).Text()
				wantJSON(t, []any{
					strings.Contains(seen, "public-text"), strings.Contains(seen, "private-text"),
					p.read("new.txt"), p.read("maestro.lock"), p.read("ran.txt"),
				}, want)
				denied := done.result().Steps[0].Denied
				if access == "full" {
					wantJSON(t, denied, "null")
					return
				}
				wantParts(t, strings.Join(denied, "\n"), `access = "full"`)
				wantParts(t, done.stderr.String(), "Denied calls")
			})
		}
	})
}

func TestAgentGetsEveryByteOfALargePrompt(t *testing.T) {
	onEachRunner(t, func(t *testing.T, r agentRunner) {
		p := agentProject(t, r, `
			step "a" {
			  prompt       = file("prompt.txt")
			  instructions = file("instructions.txt")
			  model        = "claude-sonnet-4-5"
			}`)
		prompt, instructions := strings.Repeat("/help @é \"word\"\n", 3<<20/17)+"end", strings.Repeat("Be brief.\n", 30_000)+"end"
		p.write("prompt.txt", prompt)
		p.write("instructions.txt", instructions)
		server := p.serveModel(standin.ByTurn(standin.Reply{Text: "done"}))
		p.run(0, "run", "w.hcl")
		request := latestRequest(server)
		wantParts(t, request.Text(), prompt)
		wantParts(t, request.SystemText()+request.Text(), instructions)
	})
}

func TestAgentPromptThatClaudeCodeRefusesIsNotRetried(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[1], strings.Replace(retriedAgent, `"Work."`, `file("prompt.txt")`, 1))
	p.write("prompt.txt", strings.Repeat("word ", 1<<20))
	p.serveModel(standin.ByTurn(standin.Reply{Text: "done"}))
	step := p.run(1, "run", "w.hcl", "--json").result().Steps[0]
	wantParts(t, *step.Error, "context window", "shorten the prompt")
	wantJSON(t, step.Attempts, "1")
}

// lingering starts a command that has a child in a session of its own, where there is setsid.
const lingering = `$(command -v setsid) sh -c 'echo $$ > child; exec sleep 300' & echo $$ > parent; exec sleep 300`

func TestAgentStopsWithAllItStarted(t *testing.T) {
	onAllRunners(t, func(t *testing.T, r agentRunner) {
		for _, how := range []string{"kill", "cancel"} {
			t.Run(how, func(t *testing.T) {
				p := agentProject(t, r, `
					step "a" {
					  prompt = "Work."
					  access = "full"
					}`)
				server := p.serveModel(standin.InOrder(calling(r.shell(lingering)), standin.Reply{Text: "done"}))
				running := p.start("run", "w.hcl")
				eventually(func() bool { return exists(p.path("parent")) })
				pids := []int{proctest.PID(t, p.dir, "parent"), proctest.PID(t, p.dir, "child")}
				runs := p.listed()
				id := runs[0].ID
				if how == "kill" {
					noError(t, running.Process.Kill())
					running.expect(-1)
				} else {
					_ = p.start("cancel", id).Wait()
					running.expect(1)
				}
				proctest.Eventually(t, "all of the step's processes have ended", func() bool {
					return !slices.ContainsFunc(pids, proctest.Running) && !anyProcessHas("MAESTRO_STEP_KEY="+id)
				})
				if how == "cancel" {
					wantParts(t, p.run(0, "list", "--json", "-s", "cancelled").stdout.String(), id)
					return
				}
				wantJSON(t, p.run(0, "resume", id, "--json").result().Steps[0].Output, `"done"`)
				wantJSON(t, len(server.Requests()), "2")
				wantParts(t, latestRequest(server).Text(), "Work.", "interrupted")
			})
		}
	})
}

func anyProcessHas(variable string) bool {
	environs, _ := filepath.Glob("/proc/[0-9]*/environ")
	return slices.ContainsFunc(environs, func(path string) bool {
		environ, _ := os.ReadFile(path)
		return strings.Contains(string(environ), variable)
	})
}

func TestAgentTimeout(t *testing.T) {
	onEachRunner(t, func(t *testing.T, r agentRunner) {
		p := agentProject(t, r, `
			step "a" {
			  prompt  = "Work."
			  timeout = "2s"
			}`)
		p.serveModel(standin.ByTurn(standin.Reply{Text: "a fragment", Fault: standin.Hang}))
		run := p.run(1, "run", "w.hcl", "--json").result()
		wantParts(t, *run.Steps[0].Error, "2s")
		wantJSON(t, []any{run.Steps[0].Output, anyProcessHas("MAESTRO_STEP_KEY=" + run.ID)}, "[null,false]")
	})
}

const retriedAgent = `
	step "a" {
	  prompt = "Work."
	  retry {
	    attempts = 3
	    backoff  = "1ms"
	  }
	}`

func TestAgentRateLimitsDoNotMultiply(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], retriedAgent)
	server := p.serveModel(standin.ByTurn(standin.Reply{Status: 429, RetryAfter: "1"}))
	wantJSON(t, p.run(1, "run", "w.hcl", "--json").result().Steps[0].Attempts, "1")
	requests := server.Requests()
	wantJSON(t, len(requests), "5")
	for i, request := range requests[1:] {
		if gap := request.Time.Sub(requests[i].Time); gap < time.Second {
			t.Errorf("a request came after only %v", gap)
		}
	}

	server = p.serveModel(standin.ByTurn(standin.Reply{Status: 429, RetryAfter: "500"}))
	waiting := p.start("run", "w.hcl")
	eventually(func() bool { return len(server.Requests()) > 0 })
	noError(t, waiting.Process.Signal(os.Interrupt))
	waiting.expect(130)
	wantJSON(t, len(server.Requests()), "1")
}

func TestAgentWithARefusedKeyIsNotRetried(t *testing.T) {
	onEachRunner(t, func(t *testing.T, r agentRunner) {
		p := agentProject(t, r, retriedAgent)
		server := p.serveModel(standin.ByTurn(standin.Reply{Status: 401}))
		step := p.run(1, "run", "w.hcl", "--json").result().Steps[0]
		wantJSON(t, []int{step.Attempts, len(server.Requests())}, "[1,1]")
	})
}

func TestAgentIsToldOfItsMistakes(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], `
		step "a" {
		  prompt = "Work."
		  access = "full"
		}`)
	server := p.serveModel(standin.ByTurn(calling(
		standin.Call("read_fil", map[string]string{"path": "w.hcl"}),
		standin.Call("read_file", map[string]int{"path": 7}),
		agentRunners[0].shell(`echo "key=$ANTHROPIC_API_KEY."; exit 3`),
	), standin.Reply{Text: "done"}))
	p.run(0, "run", "w.hcl")
	for i, want := range []string{`Did you mean "read_file"?`, "do not fit the schema", "key=.\nexit_code: 3"} {
		result := latestRequest(server).ToolResults()[i]
		wantParts(t, result.Text, want)
		wantJSON(t, result.IsError, "true")
	}
}

func TestAgentCommandHasNoTerminal(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], `
		step "step" { command = ["sh", "ask.sh", "step"] }
		step "agent" {
		  prompt = "Work."
		  access = "full"
		}`)
	p.write("ask.sh", "{ read password || echo end-of-file; (: </dev/tty) 2>/dev/null || echo no-terminal; } > $1\n")
	p.serveModel(standin.ByTurn(calling(agentRunners[0].shell("sh ask.sh agent")), standin.Reply{Text: "done"}))
	const inTerminal = "test -t 0 && : </dev/tty && maestro run w.hcl"
	args := []string{"-qec", inTerminal, os.DevNull}
	if runtime.GOOS != "linux" {
		args = []string{"-q", os.DevNull, "sh", "-c", inTerminal}
	}
	terminal := exec.CommandContext(t.Context(), testenv.Program(t, "script"), args...)
	terminal.Dir, terminal.Env = p.dir, p.env
	keys, err := terminal.StdinPipe()
	noError(t, err)
	fmt.Fprint(keys, "typed\ntyped\n")
	if printed, err := terminal.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	wantJSON(t, p.read("step")+p.read("agent"), `"end-of-file\nno-terminal\nend-of-file\nno-terminal\n"`)
}

func TestAgentTools(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], `
		plugin "words" { source = "./words.wasm" }
		plugin "other" { source = "./words.wasm" }
		input "tools" { type = list(string) }
		step "a" {
		  prompt = "Work."
		  tools  = input.tools
		}`)
	p.installModule("words.wasm", wordsModule)
	count := map[string]string{"text": "one two three"}
	server := p.serveModel(standin.ByTurn(calling(standin.Call("count", count)), standin.Reply{Text: "done"}))
	for tools, offered := range map[string]string{
		`[]`:                        `null`,
		`["words.*", "calculator"]`: `["count","calculator"]`,
		`["words.count", "other.*", "other.count"]`: `["count","other__count"]`,
	} {
		p.run(0, "run", "w.hcl", "-i", "tools="+tools)
		request := latestRequest(server)
		wantJSON(t, request.ToolNames(), offered)
		wantJSON(t, strings.Contains(request.ToolResults()[0].Text, `"words":3`), fmt.Sprint(tools != "[]"))
	}
	wantParts(t, p.run(2, "run", "w.hcl", "-i", `tools=["count"]`).stderr.String(), "words.count", "other.count")

	withheld := p.run(0, "run", "w.hcl", "-i", `tools=["read_file", "exec"]`)
	wantJSON(t, latestRequest(server).ToolNames(), `["read_file"]`)
	wantParts(t, withheld.stderr.String(), "Denied calls", "exec", `access = "full"`)
}

func TestAgentCannotReachProtectedFilesThroughAModule(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], `
		plugin "probe" {
		  source = "./probe.wasm"
		  allow { write = ["."] }
		}
		input "access" { default = "edit" }
		step "agent" {
		  prompt = "Work."
		  tools  = ["probe.*"]
		  access = input.access
		}
		step "least" {
		  tool              = "probe.do"
		  args              = { do = "read", with = ".env" }
		  continue_on_error = true
		}
		step "full" {
		  tool   = "probe.do"
		  args   = { do = "read", with = ".env" }
		  access = "full"
		}
		output "read" { value = [step.least.output, step.full.output] }
		output "why" { value = step.least.error }`)
	p.installModule("probe.wasm", probeModule)
	p.write(".env", "# private-text")
	p.write(".git/config", "kept")
	do := func(what, with string) standin.ToolCall {
		return standin.Call("do", map[string]string{"do": what, "with": with})
	}
	server := p.serveModel(standin.ByTurn(
		calling(do("read", ".env"), do("list", ".maestro"), do("write", ".git/config"), do("write", "new")), standin.Reply{Text: "done"}))
	run := p.run(0, "run", "w.hcl", "--json").result()
	wantJSON(t, run.Outputs["read"], `[null,"# private-text"]`)
	wantParts(t, string(run.Outputs["why"]), `set access = \"full\" on the step`)
	for _, result := range latestRequest(server).ToolResults()[:3] {
		wantParts(t, result.Text, `set access = "full"`)
	}
	agent := run.Steps[slices.IndexFunc(run.Steps, func(step sdk.StepState) bool { return step.ID == "agent" })]
	wantJSON(t, []any{len(agent.Denied), p.read(".git/config"), p.read("new")}, `[3,"kept","written"]`)
}
