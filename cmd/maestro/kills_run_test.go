//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// killRuns compares runs that are killed about eight times each with one that is not.
func (k *killer) killRuns(t *testing.T) {
	var want string
	k.repeat(t, func(t *testing.T, number int) {
		p, began, striker := newKilledProject(t), time.Now(), k
		if number == 0 {
			striker = &killer{}
		}
		run := striker.complete(p)
		got := fmt.Sprintf("%s\n%s", run.Outputs, p.command("sh", "-c", "git status --porcelain; tail made-* new-*"))
		if number == 0 {
			want, k.span = got, time.Since(began)/3
			wantJSON(t, run.Outputs["values"], `[true, ["007", "1e3", "12345678901234567890", "x"], 28, "w.s123zz"]`)
		} else if k.tally.add("runs in the foreground", 1); got != want {
			t.Errorf("the run came to\n%s\nand without kills to\n%s", got, want)
		}
		p.audit(1, k.tally)
	})
}

// complete does what a user would: it resumes what was killed, and answers what asks.
func (k *killer) complete(p killedProject) sdk.Run {
	start := []string{"run", "main"}
	var unborn []string // the runs that were killed before their first write
	for args := start; ; {
		live := p.start(append(args, "--json")...)
		killed, code := k.attend(p, live)
		logs, _ := filepath.Glob(p.path(".maestro/state/runs/*.log"))
		id := ""
		for _, log := range logs {
			if name := strings.TrimSuffix(filepath.Base(log), ".log"); !slices.Contains(unborn, name) {
				id = name
			}
		}
		switch {
		case code == exitOK:
			return live.result()
		case code == exitWaiting && args[0] != "answer":
			args = []string{"answer", id, "ask", killedAnswer}
		case killed && id == "":
		case killed:
			args = []string{"resume", id}
			if k.random.IntN(3) == 0 { // a look starts a store process, which the other resumes must do themselves
				p.wantNothingRunning(id)
			}
		case code == exitInvalid && strings.Contains(live.stderr.String(), "has no run") && p.out.read("ledger") == "":
			args, unborn = start, append(unborn, id)
		default:
			p.t.Fatalf("%v: exit code %d\n%.4000s", args, code, &live.stderr)
		}
	}
}

// attend strikes until the command has ended.
func (k *killer) attend(p killedProject, live *call) (killed bool, code int) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		code = exitCodeOfError(live.Wait())
	}()
	for hit := true; hit && !killed; {
		hit, killed = k.strike(p.markedProject, live.Process.Pid, done)
	}
	select {
	case <-done:
	case <-time.After(2 * time.Minute):
		p.t.Fatalf("%v hangs", live.Args[1:])
	}
	return killed, code
}

func (p killedProject) wantNothingRunning(id string) {
	status := p.start("status", id, "--json")
	if _ = status.Wait(); strings.Contains(status.stdout.String(), `"`+string(sdk.StatusRunning)+`"`) { // it may not have been stored
		p.t.Errorf("after a kill, status shows:\n%s", &status.stdout)
	}
}
