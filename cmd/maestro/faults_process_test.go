//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// startAs is start for a maestro that another program, or another file, starts.
func (p *project) startAs(program string, args ...string) *call {
	p.t.Helper()
	c := &call{t: p.t, Cmd: exec.CommandContext(p.t.Context(), program, args...)}
	c.Dir, c.Env, c.Stdout, c.Stderr = p.dir, p.env, &c.stdout, &c.stderr
	c.WaitDelay = 10 * time.Second
	noError(p.t, c.Start())
	watchdog := time.AfterFunc(time.Minute, func() { _ = c.Process.Kill() })
	p.t.Cleanup(func() { watchdog.Stop() })
	return c
}

func TestProofFaultsASuspendedStoreOrPluginIsContinued(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": gatedWorkflow})
	live := p.startAs(filepath.Join(toolsDir(), "maestro"), "run", "main.hcl")
	p.awaitLines("ledger", 2)
	freeze(append(p.processes(storeRole), p.processes(pluginRole)...))
	p.write("go", "")
	live.expect(0)
	p.wantFile("ledger", "before\ngate\ntidy\n")
}

func TestProofFaultsASuspendedRunIsNamed(t *testing.T) {
	t.Parallel()
	p, live := startGated(t)
	freeze([]int{live.Process.Pid})
	id, cure := p.latest(sdk.StatusRunning).ID, fmt.Sprint("kill -CONT ", live.Process.Pid)
	wantParts(t, p.run(2, "resume", id).stderr.String(), "suspended", cure)
	wantParts(t, p.startAs(filepath.Join(toolsDir(), "maestro"), "cancel", id).expect(1).stderr.String(), "suspended", cure, "is stored")
	noError(t, live.Process.Signal(syscall.SIGCONT))
	live.expect(1)
	p.latest(sdk.StatusCancelled)
	p.wantFile("ledger", "before\ngate\ntidy\n")
}

func TestProofFaultsAStepThatEndsWhileItsRunIsSuspendedIsInTime(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": `
		step "warm" { command = ["true"] }
		step "quick" {
		  depends_on = [step.warm]
		  timeout    = "3s"
		  shell      = "kill -STOP $MAESTRO_OWNER_PID; sleep 0.2; echo >> ledger"
		}`})
	live := p.start("run", "main.hcl")
	p.awaitLines("ledger", 1)
	time.Sleep(5500 * time.Millisecond)
	noError(t, live.Process.Signal(syscall.SIGCONT))
	live.expect(0)
}

func TestProofFaultsTheBinaryIsReplacedUnderAServer(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	binary := filepath.Join(tempDir(t), "maestro")
	tested, err := filepath.EvalSymlinks(filepath.Join(toolsDir(), "maestro"))
	noError(t, err)
	noError(t, os.Link(tested, binary))
	server := p.startAs(binary, "serve")
	p.until("it serves", func() bool { return exists(p.path(".maestro/state/runs/server.lock")) })
	for _, next := range []string{"#!/bin/sh\necho another version; exit 1", ""} {
		if noError(t, os.Remove(binary)); next != "" {
			noError(t, os.WriteFile(binary, []byte(next), 0o700))
		}
		old := p.processes(storeRole)
		signalEach(syscall.SIGKILL, old)
		p.until("the server has started a store process", func() bool {
			now := p.processes(binary + " " + storeRole)
			return len(now) == 1 && now[0] != old[0]
		})
		p.awaitStatus(p.detach("note"), sdk.StatusCompleted)
	}
	noError(t, server.Process.Signal(syscall.SIGTERM))
	server.expect(0)
	p.wantFile("ledger", "note\nnote\n")
}

// No table can be written in a folder that is gone, and Badger would try for ever.
func TestProofFaultsAStoreProcessThatCannotWriteEnds(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, nil)
	client := p.storeClient()
	noError(t, client.Connect())
	first := p.processes(storeRole)
	noError(t, client.Append(store.Batch{Run: "early", Records: []byte("[]")}))
	err := os.RemoveAll(p.path(".maestro/state/db"))
	for number := 0; err == nil && number < 200; number++ {
		err = client.Append(store.Batch{Run: "run", Number: number, Records: make([]byte, 120_000)})
	}
	wantParts(t, fmt.Sprint(err), "is damaged", "has lost writes")
	if slices.Equal(first, p.processes(storeRole)) {
		t.Error("the store process goes on")
	}
}

func TestProofFaultsTooFewDescriptors(t *testing.T) {
	t.Parallel()
	limits, stopped := []int{8, 18, 20, 32}, 0
	if os.Getenv("MAESTRO_TEST_FULL") != "" {
		limits = nil
		for limit := range 20 { // below 8, Go itself cannot start
			limits = append(limits, 8+2*limit)
		}
	}
	for _, limit := range limits {
		p := newMarkedProject(t, map[string]string{"main.hcl": `
			step "fan" {
			  for_each = range(8)
			  command  = ["sh", "-c", "sleep 0.1; echo $0 >> ledger; echo $0", each.value]
			}
			step "sum" {
			  tool = "calculator"
			  args = { expression = join("+", step.fan.output) }
			}
			output "sum" { value = step.sum.output.result }`})
		c := p.startAs("/bin/sh", "-c", fmt.Sprintf("ulimit -n %d; exec maestro run main.hcl", limit))
		if code := exitCodeOfError(c.Wait()); code != 0 {
			if stopped++; code > 2 || code < 0 || !strings.Contains(c.stderr.String(), "too many open files") || strings.Contains(c.stderr.String(), "damaged") {
				t.Errorf("with %d descriptors: exit code %d\n%.2000s", limit, code, &c.stderr)
			}
			p.killStore()
			if runs := p.listed(); len(runs) > 0 {
				c = p.run(0, "resume", runs[0].ID)
			} else {
				c = p.run(0, "run", "main.hcl")
			}
		}
		if wantParts(t, c.stdout.String(), "28"); strings.Count(p.read("ledger"), "\n") != 8 {
			t.Errorf("with %d descriptors the items ran as %q", limit, p.read("ledger"))
		}
		p.killStore()
		p.until("no process is left", func() bool { return len(p.processes("")) == 0 })
	}
	if t.Logf("%d limits, of which %d stopped the run", len(limits), stopped); stopped == 0 {
		t.Error("no limit was low enough")
	}
}
