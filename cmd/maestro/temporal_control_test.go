//go:build linux

package main

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

func TestTemporalQueueWaitsForItsWorkerOutsideTheTimeout(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		step "plain" { shell = "echo $WORKER | tee $OUT/plain" }
		step "group" {
		  queue   = "gpu"
		  timeout = "10s"
		  step "inner" { shell = "echo $WORKER" }
		}
		output "workers" { value = [step.plain.output, step.group.output.inner] }`})
	c.worker("usual")
	submitted := c.run(0, "run", "w.hcl", "--detach", "--json")
	wantParts(t, submitted.stderr.String(), "no worker polls the queue gpu", " --queue gpu")
	c.await("plain")
	time.Sleep(11 * time.Second)
	c.worker("special", "--queue", "gpu")
	wantJSON(t, c.outcome(submitted.result().ID, sdk.StatusCompleted).Outputs, `{"workers": ["usual", "special"]}`)
}

func TestTemporalFailureWithdrawsWhatNoWorkerHasBegun(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		step "bad" { shell = "until test -e $OUT/begun; do sleep 0.1; done; touch $OUT/failing; test -e $OUT/mended" }
		step "item" {
		  for_each = range(4)
		  queue    = "narrow"
		  env      = { N = each.value }
		  shell    = "echo $N >> $OUT/begun; until test -e $OUT/go; do sleep 0.1; done"
		}`})
	c.worker("a")
	c.worker("b", "--queue", "narrow", "--parallel", "1")
	id := c.submit("w.hcl")
	c.await("failing")
	patiently(t, "the failure", func() bool {
		return stepStatuses(c.run(0, "status", id, "--json").result())["bad"] == sdk.StatusFailed
	})
	c.out.write("go", "")
	statuses, begun := stepStatuses(c.outcome(id, sdk.StatusFailed)), strings.Fields(c.out.read("begun"))
	if len(begun) != 1 || statuses["item["+begun[0]+"]"] != sdk.StatusCompleted {
		t.Errorf("the items %v have begun, and the steps are %v", begun, statuses)
	}
	c.out.write("mended", "")
	c.run(0, "resume", id)
	wantJSON(t, slices.Sorted(strings.FieldsSeq(c.out.read("begun"))), `["0", "1", "2", "3"]`)
}

const stoppable = `
step "first" { shell = "echo once >> $OUT/first" }
step "slow" {
  depends_on = [step.first]
  shell      = "echo $$ >> $OUT/pids; echo under way; until test -e $OUT/go; do sleep 0.1; done; echo at last"
}
step "after" {
  depends_on = [step.slow]
  shell      = "echo after >> $OUT/ends"
}
step "tidy" {
  depends_on = [step.after]
  always     = true
  shell      = "echo tidy >> $OUT/ends"
}`

// awaitSlow waits until the step of that name runs, and returns a test of whether it still does.
func (c *cluster) awaitSlow() (runs func() bool) {
	c.t.Helper()
	patiently(c.t, "the slow step", func() bool { return c.out.read("pids") != "" })
	process := "/proc/" + strings.TrimSpace(c.out.read("pids"))
	return func() bool { return exists(process) }
}

func TestTemporalCancelStopsStepsAndCleansUp(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": stoppable})
	c.worker("a")
	id := c.submit("w.hcl")
	runs := c.awaitSlow()
	wantJSON(t, stepStatuses(c.run(0, "cancel", id, "--json").result()), `{"first": "completed", "slow": "cancelled", "after": "skipped", "tidy": "completed"}`)
	if c.wantOut("ends", "tidy\n"); runs() {
		t.Error("the step's process is left")
	}
	c.out.write("go", "")
	c.run(0, "resume", id)
	c.wantOut("first", "once\n")
	wantParts(t, c.out.read("ends"), "after")
}

func TestTemporalRunOutlivesCtrlCAndIsFollowed(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": stoppable})
	maestro := filepath.Join(toolsDir(), "maestro")
	running := c.watched(c.dir, c.env, c.on(maestro, "run", "w.hcl")...)
	running.await(t, "no worker polls")
	c.worker("a")
	running.await(t, "slow")
	runs := c.awaitSlow()
	running.stop(syscall.SIGINT)
	_, hint, _ := strings.Cut(running.said(), "Follow it: maestro resume ")
	id, _, _ := strings.Cut(hint, " ")
	if code := running.ProcessState.ExitCode(); code != exitInterrupted || id == "" || !runs() {
		t.Fatalf("exit code %d; the step runs: %v", code, runs())
	}
	logs := c.watched(c.dir, c.env, c.on(maestro, "logs", "-f", id)...)
	logs.await(t, "under way")
	c.out.write("go", "")
	c.run(0, "resume", id)
	if <-logs.ended; !logs.ProcessState.Success() || !strings.Contains(logs.said(), "at last") {
		t.Errorf("logs -f ended with %v", logs.ProcessState)
	}
	c.wantOut("ends", "after\ntidy\n")
	wantJSON(t, c.run(0, "status", id[:len(id)-1], "--json").result().Status, `"completed"`)
}

func TestTemporalTerminatedWorkflowIsInterruptedAndResumes(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": stoppable})
	c.worker("a")
	id := c.submit("w.hcl")
	runs := c.awaitSlow()
	c.server.workflows(t, http.MethodPost, "maestro-"+id+"/terminate", new(any))
	c.outcome(id, sdk.StatusInterrupted)
	patiently(t, "the end of the step's process", func() bool { return !runs() })
	c.out.write("go", "")
	c.run(0, "resume", id)
	c.wantOut("first", "once\n")
	c.wantOut("ends", "after\ntidy\n")
}

func TestTemporalTerminatedCrewOfAnEarlierExecutionFailsItsSteps(t *testing.T) {
	t.Parallel()
	server := newTemporalServer(t, "--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=5")
	t.Cleanup(server.close)
	// The step's output makes the workflow continue as new. The other step is in a crew that no worker serves.
	c := newCluster(t, server, map[string]string{"w.hcl": `
		step "slow" { shell = "touch $OUT/begun; until test -e $OUT/go; do echo under way; sleep 0.1; done" }
		step "unserved" {
		  queue   = "gpu"
		  command = ["true"]
		}`})
	c.worker("a")
	id := c.submit("w.hcl")
	c.await("begun")
	patiently(t, "a second execution", func() bool {
		latest, first := server.executionOf(t, "maestro-"+id)
		return latest != first
	})
	var crew string
	patiently(t, "the crew of the unserved step", func() bool {
		for _, history := range server.histories(t, id) {
			if slices.ContainsFunc(history.events, func(event json.RawMessage) bool { return strings.Contains(string(event), c.taskQueue+".gpu") }) {
				crew = history.workflow
			}
		}
		return crew != ""
	})
	server.workflows(t, http.MethodPost, crew+"/terminate", new(any))
	patiently(t, "the failure", func() bool {
		return stepStatuses(c.run(0, "status", id, "--json").result())["unserved"] == sdk.StatusFailed
	})
	c.out.write("go", "")
	run := c.outcome(id, sdk.StatusFailed)
	wantJSON(t, stepStatuses(run), `{"slow": "completed", "unserved": "failed"}`)
	wantParts(t, *run.Error, "crew-"+id, "stopped from outside")
	c.worker("b", "--queue", "gpu")
	c.run(0, "resume", id)
}

func TestTemporalDeadlinePassesWithoutAClient(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		step "sure" {
		  ask               = "Sure?"
		  timeout           = "1s"
		  continue_on_error = true
		}
		step "then" {
		  shell = "cat > $OUT/why; touch $OUT/then"
		  stdin = coalesce(step.sure.error, "none")
		}`})
	c.worker("a")
	id := c.submit("w.hcl")
	c.await("then")
	c.outcome(id, sdk.StatusCompleted)
	wantParts(t, c.out.read("why"), "timed out")
}

func TestTemporalRefusesBeforeAnyStep(t *testing.T) {
	const first = `step "first" { shell = "touch $OUT/started" }` + "\n"
	c := newCluster(t, shareTemporal(t), map[string]string{
		"plain.hcl":    first,
		"agent.hcl":    first + `step "a" { prompt = "hi" }`,
		"session.hcl":  first + "step \"a\" {\n prompt = \"hi\"\n session = \"s\"\n}",
		"worktree.hcl": first + "step \"a\" {\n command = [\"true\"]\n worktree = true\n}",
		"secret.hcl":   first + `step "a" { command = ["echo", secret("TOKEN")] }`,
	})
	refused := func(why string, args ...string) {
		t.Helper()
		wantParts(t, c.run(2, append([]string{"run"}, args...)...).stderr.String(), why)
	}
	c.shell("git init -q && git add -A && git commit -qm start")
	worker := c.worker("without-the-secret")
	c.env = append(c.env, "TOKEN=only-the-submitter-has-it")
	refused("A session is kept in this machine's store", "session.hcl")
	refused("--from", "plain.hcl", "--from", "abc")
	refused("git remote add", "worktree.hcl")
	refused("TOKEN", "secret.hcl")
	worker.stop(syscall.SIGTERM)

	c.env = append(c.env, "MAESTRO_BLOBS="+tempDir(t))
	c.worker("with-another-store")
	c.env = append(c.env, "MAESTRO_BLOBS="+c.blobs)
	refused("MAESTRO_BLOBS", "plain.hcl")

	c.write("maestro.hcl", "budget { daily_usd = 5 }")
	refused("daily_usd", "agent.hcl")
	if exists(c.out.path("started")) {
		t.Error("a step has run")
	}
}
