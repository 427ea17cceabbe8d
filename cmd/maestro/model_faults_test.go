//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/standin"
)

const faultWorkflow = `
	step "before" { shell = "echo ran >>before" }
	step "agent" {
	  depends_on = [step.before]
	  prompt     = "Read the note."
	}
	output "answer" { value = step.agent.output }`

const wholeAnswer = "the whole answer"

// modelFault is what a model does in place of its second reply.
type modelFault struct {
	name  string
	reply standin.Reply
	// cause must be in the message of an API runner, and cliCause in that of a CLI.
	cause, cliCause string
	// idle is the runner's idle_timeout, where the default would take minutes.
	idle string
	// backsOff says that the retries take 15 seconds. In the quick form the first one succeeds.
	backsOff bool
	// heavy leaves it out of the quick form.
	heavy bool
}

func modelFaults() []modelFault {
	const events = "text/event-stream"
	broken := func(fault standin.Fault) standin.Reply { return standin.Reply{Text: "three words only", Fault: fault} }
	raw := func(status int, contentType, body, endless string) standin.Reply {
		return standin.Reply{Status: status, Raw: &standin.Raw{ContentType: contentType, Body: body, Endless: endless}}
	}
	// Both APIs find their text in these.
	const opening = "event: message_start\ndata: {\"type\":\"message_start\",\"message\":{\"content\":[]}}\n\n" +
		"event: content_block_start\ndata: {\"type\":\"content_block_start\",\"index\":0,\"content_block\":{\"type\":\"text\",\"text\":\"\"}}\n\n"
	words := fmt.Sprintf("event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":0,"+
		`"delta":{"type":"text_delta","text":%[1]q},"choices":[{"delta":{"content":%[1]q}}]}`+"\n\n", strings.Repeat("again ", 200)+"\n")
	return []modelFault{
		{name: "stall before headers", reply: standin.Reply{DelayMS: 3_600_000}, cause: "sent nothing for 1s", cliCause: "timed out", idle: "1s", backsOff: true},
		{name: "stall in mid-stream", reply: broken(standin.Hang), cause: "sent nothing for 1s", cliCause: "timed out", idle: "1s", backsOff: true},
		{name: "pings for ever", reply: broken(standin.Pings), cause: "only keep-alives for 9s", cliCause: "timed out", idle: "750ms"},
		{name: "reset in mid-stream", reply: broken(standin.Reset), cause: "connection reset", cliCause: "failed", backsOff: true},
		{name: "close in mid-stream", reply: broken(standin.Close), cause: "ended before the reply did", cliCause: "failed", backsOff: true},
		{name: "overload in mid-stream", reply: broken(standin.Overloaded), cause: "answered 5", cliCause: "failed", backsOff: true},
		{name: "429", reply: standin.Reply{Status: 429, RetryAfter: "0.05"}, cause: "429 rate_limit", cliCause: "429"},
		{name: "529", reply: standin.Reply{Status: 529, RetryAfter: "0.05"}, cause: "answered 529", cliCause: "529"},
		{name: "HTML", reply: raw(200, "text/html", "<h1>Sign in</h1>", ""), cause: "Sign in", cliCause: "failed"},
		{name: "HTML 502", reply: raw(502, "text/html", "<h1>Bad Gateway</h1>", ""), cause: "Bad Gateway", cliCause: "502", backsOff: true},
		{name: "broken JSON", reply: raw(200, "application/json", `{"id":"cut`, ""), cause: "not a stream of events", cliCause: "200"},
		{name: "broken event", reply: raw(200, events, "event: message_start\ndata: {oops\n\n", ""), cause: "invalid character", cliCause: "failed", backsOff: true},
		{name: "endless error", reply: raw(400, "text/html", "", "<p> "), cause: "answered 400"},
		{name: "endless page", reply: raw(200, "text/html", "", "<p> "), cause: "not a stream of events", heavy: true},
		{name: "endless line", reply: raw(200, events, "data: ", "x"), cause: "too long", backsOff: true, heavy: true},
		{name: "endless junk", reply: raw(200, events, "", strings.Repeat("x", 999)+"\n"), cause: "did not end within 128 MiB", heavy: true},
		{name: "endless words", reply: raw(200, events, opening, words), cause: "did not end within 128 MiB", heavy: true},
	}
}

func (p *project) configureRunner(runner agentRunner, settings ...string) {
	if runner == acpRunner && !strings.Contains(strings.Join(settings, ""), "command") {
		settings = append(settings, `command = ["copilot", "--acp"]`)
	}
	p.write("maestro.hcl", fmt.Sprintf("default_runner = %[1]q\nrunner %[1]q {\n%s\n}\n", runner.name, strings.Join(settings, "\n")))
}

// failAndResume wants the run to fail for cause, and to give the right answer after mend.
func (p *project) failAndResume(cause string, mend func()) {
	p.t.Helper()
	began := time.Now()
	run := p.startWatched("run", "w.hcl", "--json").expect(1).result()
	wantParts(p.t, *run.Error, cause)
	p.t.Logf("failed after %s: %.400s", time.Since(began).Round(100*time.Millisecond), *run.Error)
	mend()
	p.wantWholeAnswer(p.startWatched("resume", run.ID, "--json"))
}

// startWatched kills a command that hangs.
func (p *project) startWatched(args ...string) *call {
	c := p.start(args...)
	watch := time.AfterFunc(10*time.Minute, func() { _ = c.Process.Kill() })
	p.t.Cleanup(func() { watch.Stop() })
	return c
}

func (p *project) wantWholeAnswer(c *call) {
	p.t.Helper()
	wantJSON(p.t, []any{c.expect(0).result().Outputs["answer"], p.read("before")}, `["`+wholeAnswer+`","ran\n"]`)
}

func (fault modelFault) try(t *testing.T, runner agentRunner, lasting bool) {
	p := agentProject(t, runner, faultWorkflow)
	p.write("note", "text")
	cause := fault.cause
	if runner.program != "" {
		if cause = fault.cliCause; fault.idle != "" {
			fault.idle = "20s" // it must also start in that time
		}
	}
	if fault.idle != "" {
		p.configureRunner(runner, fmt.Sprintf("idle_timeout = %q", fault.idle))
	}
	var met, mended atomic.Bool
	p.serveModel(func(request standin.Request) standin.Reply {
		switch {
		case !strings.Contains(string(request.Body), "_standin_"): // which the id of a call has
			if met.Load() {
				t.Error("the first turn was paid for again")
			}
			return calling(runner.read(p.path("note")))
		case mended.Load():
			return standin.Reply{Text: wholeAnswer}
		}
		met.Store(true)
		mended.Store(!lasting)
		return fault.reply
	})
	if lasting {
		p.failAndResume(cause, func() { mended.Store(true) })
		return
	}
	c := p.startWatched("run", "w.hcl", "--json")
	p.wantWholeAnswer(c)
	wantParts(t, c.stderr.String(), cause, "trying again")
}

func TestProofModelFaults(t *testing.T) {
	t.Parallel()
	full := os.Getenv("MAESTRO_TEST_FULL") != ""
	// They mostly wait, so they do not queue for the slots of t.Parallel.
	var cases sync.WaitGroup
	count := 0
	for _, runner := range agentRunners {
		for _, fault := range modelFaults() {
			if runner.program == "" && (full || !fault.heavy) {
				count++
				cases.Go(func() {
					t.Run(runner.name+"/"+fault.name, func(t *testing.T) { fault.try(t, runner, full || !fault.backsOff) })
				})
			}
		}
	}
	cases.Wait()
	t.Logf("%d faults on the API runners", count)
}

func cliRunners() []agentRunner {
	return append(slices.DeleteFunc(slices.Clone(agentRunners), func(r agentRunner) bool { return r.program == "" }), acpRunner)
}

// What a CLI makes of endless bytes is a matter of its own memory, so those are left out.
func TestProofModelFaultsBehindACLI(t *testing.T) {
	if os.Getenv("MAESTRO_TEST_FULL") == "" {
		t.Log("only the long form has these: each takes a CLI several starts")
		return
	}
	onRunners(t, cliRunners(), func(t *testing.T, runner agentRunner) {
		for _, fault := range modelFaults() {
			if fault.cliCause != "" {
				t.Run(fault.name, func(t *testing.T) {
					t.Parallel()
					fault.try(t, runner, true)
				})
			}
		}
	})
}

// scriptedCLI says in a runner's own words how to begin, to call a tool and to answer.
type scriptedCLI struct{ begin, call, answer string }

func scriptOf(runner agentRunner) scriptedCLI {
	update := func(fields string) string {
		return `echo '{"method":"session/update","params":{"sessionId":"s","update":{` + fields + `}}}'`
	}
	return map[string]scriptedCLI{
		"claude-code": {
			call:   `echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Read"}]}}'`,
			answer: `echo '{"type":"result","subtype":"success","result":"` + wholeAnswer + `"}'`,
		},
		"copilot": {
			call:   `echo '{"type":"tool.execution_start","data":{"toolCallId":"1","toolName":"view"}}'`,
			answer: `echo '{"type":"assistant.message","data":{"content":"` + wholeAnswer + `"}}'; echo '{"type":"result"}'`,
		},
		"acp": {
			begin: `read -r l; echo '{"id":1,"result":{"protocolVersion":1}}'; read -r l; echo '{"id":2,"result":{"sessionId":"s"}}'; read -r l`,
			call:  update(`"sessionUpdate":"tool_call","toolCallId":"1","title":"Think","kind":"think"`),
			answer: update(`"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"`+wholeAnswer+`"}`) +
				`; echo '{"id":3,"result":{"stopReason":"end_turn"}}'`,
		},
	}[runner.name]
}

type cliFault struct{ name, script, cause, idle string }

func TestProofCLIFaults(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	for _, runner := range cliRunners() {
		cli := scriptOf(runner)
		faults := []cliFault{
			{"silent", "sleep 600", "timed out", "1s"},
			{"waits for a login", "while echo 'Waiting for the login'; do sleep 0.2; done", "last printed: Waiting for the login", "5s"},
			{"hangs in a tool", cli.call + "; sleep 600", "for 12s while its tool", "1s"},
		}
		if runner.name == "claude-code" { // only it passes pings on, and all share the costly code for lines
			faults = append(faults, cliFault{"endless line", "cat /dev/zero", "a line of over 128 MiB", "10m"},
				cliFault{"pings for ever", `while echo '{"type":"stream_event","event":{"type":"ping"}}'; do sleep 0.2; done`, "only keep-alives", "1s"})
		}
		for _, fault := range faults {
			cases.Go(func() {
				t.Run(runner.name+"/"+fault.name, func(t *testing.T) {
					p := newProject(t, map[string]string{"w.hcl": faultWorkflow, "cli": cli.begin + "\n" + fault.script})
					settings := []string{`command = ["sh", "cli"]`, fmt.Sprintf(`idle_timeout = env("IDLE", %q)`, fault.idle)}
					if runner == acpRunner {
						settings = append(settings, "trust = true")
					}
					p.configureRunner(runner, settings...)
					p.failAndResume(fault.cause, func() {
						p.write("cli", cli.begin+"\n"+cli.answer)
						p.env = append(p.env, "IDLE=10m")
					})
				})
			})
		}
	}
	cases.Wait()
}

func TestProofCLINotLoggedIn(t *testing.T) {
	runners := cliRunners()
	if os.Getenv("MAESTRO_TEST_FULL") == "" {
		runners = runners[:1]
	}
	onRunners(t, runners, func(t *testing.T, runner agentRunner) {
		p := agentProject(t, runner, faultWorkflow)
		server := p.serveModel(standin.ByTurn(standin.Reply{Text: wholeAnswer}))
		loggedIn := p.env
		p.env = slices.DeleteFunc(slices.Clone(p.env), func(entry string) bool {
			return strings.HasPrefix(entry, "COPILOT_") || strings.Contains(entry, "_API_KEY=")
		})
		// Whatever a CLI would ask of its vendor ends at the stand-in.
		p.env = append(p.env, "HTTPS_PROXY="+server.URL, "HTTP_PROXY="+server.URL)
		p.failAndResume("is not logged in", func() { p.env = loggedIn })
	})
}
