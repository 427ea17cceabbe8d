package main

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

const tickWorkflow = `
	input "due" {}
	step "note" {
	  command = ["sh", "-c", "echo $0 >> ticks; while [ -e hold ]; do sleep 0.05; done", input.due]
	}`

func tickTrigger(name, schedule string) string {
	return "trigger \"" + name + "\" {\nworkflow = \"tick\"\ninputs = { due = event.time }\n" + schedule + "\n}\n"
}

func TestCronFiresEachTimeOnceAcrossKills(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"maestro.hcl": tickTrigger("often", "cron = \"@every 1s\"\ntimezone = \"Asia/Kathmandu\""), "workflows/tick.hcl": tickWorkflow, "hold": "",
	})
	ticks := func() []string { return strings.Fields(p.read("ticks")) }
	list := func() (runs []sdk.Run) {
		runs = p.listed()
		return runs
	}
	serveUntil := func(n int, then time.Duration) {
		server := p.start("serve")
		fired := eventually(func() bool { return len(slices.Compact(ticks())) >= n })
		time.Sleep(then)
		noError(t, server.Process.Kill())
		if _ = server.Wait(); !fired {
			t.Fatalf("it fired at %v:\n%s", ticks(), &server.stderr)
		}
	}
	serveUntil(1, 2500*time.Millisecond)
	if runs := list(); len(runs) != 1 || runs[0].Origin.Trigger != "often" {
		t.Fatalf("while its first run worked, the trigger had %+v", runs)
	}
	p.write("maestro.hcl", p.read("maestro.hcl")+"# An edit does not make the trigger new.\n")
	noError(t, os.Remove(p.path("hold")))
	serveUntil(2, 0)
	serveUntil(4, 0)

	var dues []time.Time
	for _, run := range slices.Backward(list()) {
		var due time.Time
		noError(t, json.Unmarshal(p.run(0, "status", run.ID, "--json").result().Inputs["due"], &due))
		if due.Format("-07:00") != "+05:45" || slices.ContainsFunc(dues, due.Equal) || run.StartedAt.Before(due) {
			t.Errorf("a run of %s was due at %s, after %v", run.StartedAt, due, dues)
		}
		dues = append(dues, due)
	}
	if dues[2].Sub(dues[0]) < 3*time.Second {
		t.Errorf("one run must make up all that were missed: %v", dues)
	}
}

func TestCronMistakesEndTheServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"workflows/tick.hcl": tickWorkflow, "maestro.hcl": tickTrigger("never", `cron = "0 0 31 4 *"`) +
		tickTrigger("short", `cron = "0 3 * *"`) + tickTrigger("lost", "cron = \"@daily\"\ntimezone = \"Paris\"")})
	for _, command := range []string{"serve", "validate"} {
		wantParts(t, p.run(2, command).stderr.String(),
			`trigger "never"`, `cron = "0 0 31 4 *": it never matches`, `trigger "short"`, `such as "30 2 * * mon-fri"`, `trigger "lost"`, `such as "Europe/Paris"`)
	}
}

func TestTriggerReportsToTheTerminalsChat(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"workflows/tick.hcl": tickWorkflow, "maestro.hcl": tickTrigger("soon", "cron = \"@every 1s\"\nsession = \"chat:default\"")})
	p.serve().awaitLog("session=chat:default")
	wantParts(t, p.pipeToChat(exitOK, "/status").stdout.String(), "tick (run ")
}
