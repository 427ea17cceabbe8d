//go:build linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk"
)

// Each result is a token that is nowhere in the workflow's text, and is an argument of what depends on it.
const tracedWorkflow = `
step "first" { command = ["printf", "made-%s.", "first"] }
step "loop" {
  until          = iteration == PASSES
  max_iterations = PASSES
  command        = ["printf", "made-pass-%s.%.0s", "${iteration}", previous == null ? step.first.output : previous.output]
}
step "fan" {
  for_each = ["a", "b", "c"]
  command  = ["printf", "made-item-%s.%.0s", each.value, step.loop.output]
}
step "sub" {
  workflow = "sub.hcl"
  inputs   = { text = join("", step.fan.output) }
}
step "agent" {
  prompt = "Go on from ${step.sub.output.text}."
  access = "full"
}
step "last" { command = ["printf", "made-%s.%.0s", "last", step.agent.output] }
output "last" { value = step.last.output }`

// TestProofSyncComesFirst traces every process. Each sync is held up, so that
// whatever did not wait for it would overtake it.
func TestProofSyncComesFirst(t *testing.T) {
	t.Parallel()
	strace := testenv.Program(t, "strace")
	if exec.Command(strace, "-o", os.DevNull, "true").Run() != nil {
		testenv.Missing(t, "the right to trace processes")
	}
	passes := 3
	if os.Getenv("MAESTRO_TEST_FULL") != "" {
		passes = 100
	}
	p := newMarkedProject(t, map[string]string{
		"main.hcl":          strings.ReplaceAll(tracedWorkflow, "PASSES", fmt.Sprint(passes)),
		"workflows/ask.hcl": `step "ask" { ask = "Which?" }`,
		"sub.hcl": `
input "text" {}
step "inner" { command = ["printf", "made-%s.%.0s", "inner", input.text] }
output "text" { value = step.inner.output }`,
	})
	p.env = append(p.env, "MAESTRO_API_TOKEN="+apiToken)
	p.serveModel(standin.Script{
		{Match: "Go on from", Replies: []standin.Reply{toolTurn("exec", `{"command": ["printf", "made-%s.%.0s", "tool", "model-call"]}`), {Text: "model-answer"}}},
		{Replies: []standin.Reply{{Text: "Done."}}},
	}.Respond)
	// With -D the tracer is no parent, so that a signal reaches the server.
	server := p.startServer(strace, "-D", "-f", "-qq", "-y", "--seccomp-bpf", "--signal=none", "-s", "65536", "-o", p.path("trace"),
		"--trace=execve,read,write,fdatasync", "--inject=fdatasync:delay_enter=20ms",
		"sh", "-c", `maestro run main.hcl > printed && maestro delegate by-command > delegated && exec "$@"`, "sh")
	for pass := range passes { // each may take its time
		server.awaitLog(fmt.Sprintf("loop#%d: completed", pass+1))
	}
	api := server.api()
	api.await(strings.Fields(p.read("delegated"))[1])
	task := decode[sdk.Run](t, api.do(http.StatusAccepted, "POST /tasks", `{"instructions": "by-post"}`)).ID
	api.await(task)
	api.stream("POST /chat", `{"message": "by-chat"}`).until("done")
	asking := api.start(`{"workflow": "ask", "title": "by-name"}`)
	api.await(asking)
	api.do(http.StatusAccepted, "POST /runs/"+asking+"/answer", `{"step": "ask", "value": "by-answer"}`)
	api.await(asking)
	server.stop()
	p.wantNothingLeft()

	trace := readSystemCalls(p.read("trace"))
	tokens := []string{"made-first.", "made-item-a.", "made-item-b.", "made-item-c.", "model-call", "model-answer"}
	for pass := range passes {
		tokens = append(tokens, fmt.Sprintf("made-pass-%d.", pass+1))
	}
	for _, token := range tokens {
		trace.wantSynced(t, token, "execve(", token)
	}
	trace.wantSynced(t, "made-inner.", "write(", "POST /v1/messages")
	trace.wantSynced(t, "made-tool.", "write(", "tool_result", "POST /v1/messages")
	trace.wantSynced(t, "made-last.", "write(", "/printed>")
	trace.wantSynced(t, "by-command", "write(", "/delegated>")
	trace.wantSynced(t, "by-post", "write(", "HTTP/1.1 202", "Location: /runs/"+task)
	trace.wantSynced(t, "by-chat", "write(", "HTTP/1.1 200", "X-Run-Id")
	trace.wantSynced(t, "by-name", "write(", "HTTP/1.1 202", "Location: /runs/"+asking)
	trace.wantSynced(t, "by-answer", "write(", "HTTP/1.1 202", "by-name", `\"begun_at\"`)
	t.Logf("among %d system calls, a sync ended before each of %d execs that depend on it, 2 model calls, 1 printed output and 5 acknowledgements", len(trace), len(tokens))
}

// systemCall has the numbers of the trace's lines at which it began and ended.
type systemCall struct {
	text         string
	began, ended int
}

type systemCalls []systemCall

// readSystemCalls joins the halves of calls that others came between.
func readSystemCalls(trace string) (calls systemCalls) {
	unfinished := map[string]int{}
	for number, line := range strings.Split(trace, "\n") {
		thread, text, _ := strings.Cut(line, " ")
		text, cut := strings.CutSuffix(strings.TrimSpace(text), "<unfinished ...>")
		if _, rest, _ := strings.Cut(text, " resumed>"); strings.HasPrefix(text, "<... ") {
			call := &calls[unfinished[thread]]
			call.text, call.ended = call.text+rest, number
			continue
		}
		if cut {
			unfinished[thread] = len(calls)
		}
		calls = append(calls, systemCall{text, number, number})
	}
	return calls
}

// wantSynced wants, in this order: the store process reads token from a client;
// a sync of its write-ahead log begins, and succeeds; the first call with all these parts begins.
func (calls systemCalls) wantSynced(t *testing.T, token, name string, parts ...string) {
	t.Helper()
	stored := calls.arrival(token)
	synced := slices.IndexFunc(calls, func(c systemCall) bool {
		return c.began > stored && strings.HasPrefix(c.text, "fdatasync(") && strings.Contains(c.text, ".mem>") && strings.Contains(c.text, "= 0")
	})
	effect := slices.IndexFunc(calls, func(c systemCall) bool {
		return strings.HasPrefix(c.text, name) && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(c.text, part) })
	})
	switch {
	case stored < 0 || synced < 0 || effect < 0:
		t.Errorf("%s: the trace lacks its arrival (%d), its sync (%d) or %s%q (%d)", token, stored, synced, name, parts, effect)
	case calls[effect].began < calls[synced].ended:
		t.Errorf("%s was synced at line %d, after line %d: %.200s", token, calls[synced].ended, calls[effect].began, calls[effect].text)
	}
}

// arrival returns the line at which the store process had first read token, or -1.
func (calls systemCalls) arrival(token string) int {
	read, received := regexp.MustCompile(`^read\((\d+<socket:\[\d+\]>), +"(.*)", \d+\) += \d+$`), map[string]string{}
	for _, call := range calls {
		if found := read.FindStringSubmatch(call.text); found != nil {
			// Only a request has the name of an operation.
			received[found[1]] += found[2]
			if all := received[found[1]]; strings.Contains(all, token) && strings.Contains(all, "Store.Append") {
				return call.ended
			}
		}
	}
	return -1
}
