//go:build linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// newQueueProject has the workflows note, which adds its prompt to the file
// ledger; gated, which is [gatedWorkflow]; and ask, which notes an answer.
func newQueueProject(t *testing.T, config string) *markedProject {
	t.Helper()
	return newMarkedProject(t, map[string]string{
		"maestro.hcl": config, "workflows/gated.hcl": gatedWorkflow,
		"workflows/note.hcl": `
input "prompt" { default = "note" }
step "note" { command = ["sh", "-c", "echo \"$0\" >> ledger", input.prompt] }`,
		"workflows/ask.hcl": `
input "timeout" { default = "1h" }
step "ask" {
  ask     = "Which?"
  timeout = input.timeout
}
step "note" { command = ["sh", "-c", "echo \"$0\" >> ledger", step.ask.output] }`,
	})
}

func (p *project) detach(args ...string) string {
	p.t.Helper()
	return p.enqueue(append([]string{"run", "--detach"}, args...)...)
}

// doTasks answers each task, but refuses "fail" and never ends "hang".
func doTasks(request standin.Request) standin.Reply {
	switch taskOf(request) {
	case "fail":
		return standin.Reply{Status: 400, Error: "not today"}
	case "hang":
		return standin.Reply{Fault: standin.Hang}
	}
	return standin.Reply{Text: "Did " + taskOf(request) + "\nin two lines"}
}

func TestQueueGoesByPriorityThenAge(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	model := p.serveModel(doTasks)
	first := p.run(0, "delegate", "last", "--priority", "-1", "-f", "a.go", "b.go")
	wantParts(t, first.stderr.String(), "maestro serve")
	last := strings.TrimSpace(strings.TrimPrefix(first.stdout.String(), "ID:"))
	for _, task := range [][2]string{{"third", "0"}, {"first", "5"}, {"fourth", "0"}, {"second", "5"}} {
		p.enqueue("delegate", task[0], "--priority", task[1])
	}
	for _, shown := range []*call{p.run(0, "status", last), p.run(0, "list")} {
		wantParts(t, shown.stdout.String(), "pending", " last", " -1")
		wantParts(t, shown.stderr.String(), "No server is running")
	}
	wantParts(t, p.run(0, "stats", "--since", "0s").stdout.String(), "5 runs: 5 pending")

	p.serve()
	run := p.awaitStatus(last, sdk.StatusCompleted)
	var order []string
	for _, request := range model.Requests() {
		order = append(order, taskOf(request))
	}
	wantJSON(t, order, `["first", "second", "third", "fourth", "last"]`)
	if !run.BegunAt.After(model.Requests()[3].Time) {
		t.Errorf("it began at %v, before the task ahead of it", run.BegunAt)
	}
	status := p.run(0, "status", last).stdout.String()
	if wantParts(t, status, "Files:    a.go, b.go\n", "and waited", "Result:\n  Did last\n  in two lines\n"); strings.Contains(status, "skipped") {
		t.Errorf("the workflow's insides show:\n%s", status)
	}
	waited := p.run(0, "delegate", "more", "--wait")
	if got := waited.stdout.String(); got != "Did more\nin two lines\n" || strings.Contains(waited.stderr.String(), "skipped") {
		t.Errorf("--wait prints %q after:\n%s", got, &waited.stderr)
	}
}

func TestDelegateTakesAnEmptyListOfFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	inputs := p.runOf(p.run(0, "-p", p.dir, "delegate", "Cover it", "--json", "-f", "-a", "test", "--files").result().ID).Inputs
	if files := string(inputs["files"]); string(inputs["action"]) != `"test"` || strings.Contains(files, `"`) {
		t.Errorf("the action is %s, and the files are %s", inputs["action"], files)
	}
}

func TestQueueRunsAsManyAsItHasWorkers(t *testing.T) {
	t.Parallel()
	for workers, config := range map[int]string{1: "", 2: "queue { workers = 2 }"} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			t.Parallel()
			p := newQueueProject(t, config)
			ids := []string{p.detach("gated"), p.detach("gated"), p.detach("gated")}
			p.serve()
			p.awaitLines("ledger", 2*workers)
			if status := p.runOf(ids[workers]).Status; status != sdk.StatusPending {
				t.Errorf("run number %d is %s", workers+1, status)
			}
			p.write("go", "")
			for _, id := range ids {
				p.awaitStatus(id, sdk.StatusCompleted)
			}
			if workers == 1 {
				p.wantFile("ledger", strings.Repeat("before\ngate\ntidy\n", 3))
			}
		})
	}
}

func TestQueuedTaskHasItsAccessAndItsWorktree(t *testing.T) {
	t.Parallel()
	p, _ := newRepository(t, nil)
	var leaked atomic.Bool
	model := p.serveModel(func(request standin.Request) standin.Reply {
		if request.Turn() == 0 && slices.Contains(request.ToolNames(), "write_file") {
			return calling(agentRunners[0].write(taskOf(request)))
		}
		leaked.CompareAndSwap(false, taskOf(request) == "apart" && exists(p.path("apart")))
		return standin.Reply{Text: "done"}
	})
	p.serve()
	p.run(0, "delegate", "apart", "--worktree", "--wait")
	p.run(0, "delegate", "plain", "--wait")
	p.write("maestro.hcl", `queue { access = "read" }`)
	p.run(0, "delegate", "reader", "--wait")
	p.run(0, "delegate", "allowed", "--access", "edit", "--wait")
	for name, want := range map[string]string{"apart": "written", "plain": "written", "reader": "", "allowed": "written"} {
		p.wantFile(name, want)
	}
	if p.wantNoWorktree(); leaked.Load() {
		t.Error("a task with a worktree wrote to the project before it ended")
	}
	if tools := model.Requests()[0].ToolNames(); slices.Contains(tools, "exec") {
		t.Errorf("by default a task has %v", tools)
	}
}

func TestQueuedQuestionFreesItsWorker(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	server := p.serve()
	asking, expiring := p.detach("ask"), p.detach("ask", "-i", "timeout=300ms")
	p.awaitStatus(p.detach("note"), sdk.StatusCompleted)
	wantParts(t, *p.awaitStatus(expiring, sdk.StatusFailed).Error, "timed out")
	wantParts(t, p.run(0, "answer", asking, "ask", "this").stderr.String(), "in the queue", "maestro logs -f "+asking)
	p.awaitStatus(asking, sdk.StatusCompleted)
	p.wantFile("ledger", "note\nthis\n")
	if starts := strings.Count(server.log(), `"run started" run=`+asking); starts != 2 {
		t.Errorf("the server took the run up %d times", starts)
	}
}

func TestQueuedAnswerCountsFromWhenItWasGiven(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	late := p.detach("ask", "-i", "timeout=1s")
	p.run(3, "resume", late)
	var id string
	var deadline time.Time
	for timeout := time.Second; ; timeout *= 3 { // a busy machine may need longer to answer
		id = p.detach("ask", "-i", "timeout="+timeout.String())
		deadline = p.run(3, "resume", id, "--json").result().Deadline
		answer := p.start("answer", id, "ask", "in time")
		if answer.Wait() == nil && time.Now().Before(deadline) {
			wantParts(t, answer.stderr.String(), "No server is running")
			break
		} else if timeout > time.Minute {
			t.Fatal(&answer.stderr)
		}
		p.run(0, "cancel", id)
	}
	if status := p.run(0, "status", id).stdout.String(); strings.Contains(status, "maestro answer") {
		t.Errorf("an answered question is asked again:\n%s", status)
	}
	time.Sleep(time.Until(deadline))
	wantParts(t, p.run(1, "answer", late, "ask", "late").stderr.String(), "deadline has passed")
	p.serve()
	p.awaitStatus(late, sdk.StatusFailed)
	p.awaitStatus(id, sdk.StatusCompleted)
	p.wantFile("ledger", "in time\n")
}

func TestQueuedRunsAreCancelledInAnyState(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	p.serve()
	answered, waiting, running, pending, next := p.detach("ask"), p.detach("ask"), p.detach("gated"), p.detach("note", "--prompt", "never"), p.detach("note")
	p.awaitLines("ledger", 2)
	p.run(0, "answer", answered, "ask", "never")
	for _, id := range []string{pending, answered, waiting, running} {
		if status := p.run(0, "cancel", id, "--json").result().Status; status != sdk.StatusCancelled {
			t.Errorf("a cancelled run is %s", status)
		}
	}
	p.awaitStatus(next, sdk.StatusCompleted)
	p.wantFile("ledger", "before\ngate\ntidy\nnote\n")
}

func TestQueuedTaskTimesOutAndIsRetried(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, `queue { timeout = "200ms" }`)
	p.serveModel(doTasks)
	server := p.serve()
	hung := p.run(1, "delegate", "hang", "--priority", "3", "-t", "reviewer", "-c", "by Friday", "--wait", "--json").result()
	wantParts(t, *hung.Error, "timed out after 200ms")
	wantParts(t, p.run(0, "status", hung.ID).stdout.String(), "maestro retry "+hung.ID)
	server.stop()

	p.write("maestro.hcl", "")
	p.serve()
	p.run(2, "retry", hung.ID)
	again := p.run(0, "retry", hung.ID, "-i", "less", "--wait", "--json").result()
	task, err := sdk.DelegationOf(again)
	noError(t, err)
	wantJSON(t, []any{task, again.Priority, again.Title, again.Origin.Labels["retry_of"] == hung.ID, p.runOf(hung.ID).Status},
		`[{"instructions": "less", "action": "implement", "agent_type": "reviewer", "context": "by Friday"}, 3, "less", true, "failed"]`)
	wantParts(t, p.run(1, "retry", again.ID, "-i", "more").stderr.String(), "is completed")
}

func TestQueuedRunIsResumedInTheForeground(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	gated, next := p.detach("gated"), p.detach("note", "--priority", "9")
	live := p.start("resume", gated)
	p.awaitLines("ledger", 2)
	p.serve()
	if status := p.runOf(next).Status; status != sdk.StatusPending {
		t.Errorf("beside a run in the foreground, the next one is %s", status)
	}
	p.write("go", "")
	live.expect(0)
	p.awaitStatus(next, sdk.StatusCompleted)
	p.wantFile("ledger", "before\ngate\ntidy\nnote\n")
}

func TestQueueTellsOfAMissingAgentOrRunner(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	unknown := p.run(2, "delegate", "look", "-t", "reviwer").stderr.String()
	wantParts(t, unknown, `"reviwer"`, `"reviewer"`)
	server := p.serve()
	id := p.run(1, "delegate", "look", "--wait", "--json").result().ID
	failure := *p.runOf(id).Error
	wantParts(t, failure, "No usable runner: This task needs a model", "ANTHROPIC_API_KEY")
	if said := unknown + failure + p.run(2, "resume", id).stderr.String(); regexp.MustCompile(`task\.hcl|step `).MatchString(said) {
		t.Errorf("the built-in workflow shows in:\n%s", said)
	}
	server.stop()
	p.serveModel(doTasks)
	wantParts(t, p.run(0, "resume", id).stdout.String(), "Did look")
	if runs := p.listed(); len(runs) != 1 {
		t.Errorf("there are %d runs", len(runs))
	}
}

func TestPruneSparesTheQueue(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	server := p.serve()
	p.detach("note", "--prompt", "old")
	waiting, _, dropped, kept := p.detach("ask"), p.detach("gated"), p.detach("note", "--prompt", "dropped"), p.detach("note", "--prompt", "kept")
	p.awaitLines("ledger", 3)
	p.run(0, "prune", "--older-than", "0")
	if runs := p.listed(); len(runs) != 4 {
		t.Errorf("%d runs are left of the four that have not ended", len(runs))
	}
	// A server that is held up finds no word of the pruning in the feed.
	freeze([]int{server.Process.Pid})
	p.detach("note", "--priority", "1")
	p.run(0, "prune", dropped)
	signalEach(syscall.SIGCONT, []int{server.Process.Pid})
	p.write("go", "")
	p.awaitStatus(kept, sdk.StatusCompleted)
	p.run(0, "answer", waiting, "ask", "answer")
	p.awaitStatus(waiting, sdk.StatusCompleted)
	p.wantFile("ledger", "old\nbefore\ngate\ntidy\nnote\nkept\nanswer\n")
	if strings.Contains(server.log(), "ERROR") {
		t.Error("the server logs an error")
	}
}

func TestServerLogsNoSecret(t *testing.T) {
	t.Parallel()
	const token = "dummy-token-of-the-queue"
	p := newQueueProject(t, "")
	p.write("workflows/leak.hcl", `step "leak" { command = ["sh", "-c", "echo \"$0\" >&2; exit 1", secret("TOKEN")] }`)
	p.write(".env", "TOKEN="+token)
	p.serveModel(func(standin.Request) standin.Reply {
		return standin.Reply{Status: 400, Error: "what is " + standin.Key}
	})
	p.env = append(p.env, "LOG_LEVEL=debug", "LOG_FORMAT=json")
	server := p.serve()
	leak, task := p.detach("leak"), p.enqueue("delegate", "use "+standin.Key)
	p.awaitStatus(task, sdk.StatusFailed)
	server.stop()
	said := server.log() + p.run(0, "list").stdout.String() + p.run(0, "status", task).stdout.String() + p.run(0, "logs", leak).stdout.String()
	wantParts(t, server.log(), `"msg":"run failed"`, "[secret:TOKEN]", "ANTHROPIC_API_KEY]")
	if strings.Contains(said, token) || strings.Contains(said, standin.Key) {
		t.Errorf("a secret is in:\n%s", said)
	}
}

func TestServerOutlivesABrokenConfig(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	model := p.serveModel(doTasks)
	server := p.serve()
	p.detach("gated")
	queued := p.detach("note")
	p.write("maestro.hcl", "queue {")
	noError(t, os.Remove(p.path("workflows/note.hcl")))
	refusal := p.run(2, "delegate", "more").stderr.String()
	if wantParts(t, refusal, "maestro.hcl:1"); strings.Contains(refusal, "worktree") {
		t.Errorf("a task without a worktree is told:\n%s", refusal)
	}
	p.write("go", "")
	p.awaitStatus(queued, sdk.StatusCompleted)

	p.write("maestro.hcl", `agent "late" { instructions = "You came late." }`)
	p.run(0, "delegate", "more", "-t", "late", "--wait")
	wantParts(t, model.Requests()[0].SystemText(), "You came late.")
	server.stop()

	p.write("maestro.hcl", "queue { workers = 0 }")
	wantParts(t, p.run(2, "serve").stderr.String(), "maestro.hcl:1")
}
