//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// markedProject finds its own processes by a variable that they inherit.
type markedProject struct {
	*project
	mark, tmp string
}

func newMarkedProject(t *testing.T, files map[string]string) *markedProject {
	t.Helper()
	p := &markedProject{project: newProject(t, files), tmp: tempDir(t)}
	p.mark = "TEST_MARK=" + p.dir
	p.env = append(p.env, p.mark, "TMPDIR="+p.tmp)
	t.Cleanup(func() { signalEach(syscall.SIGKILL, p.processes("")) })
	return p
}

// processes returns those whose arguments, joined by spaces, contain role.
func (p *markedProject) processes(role string) (pids []int) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		environ, _ := os.ReadFile(dir + "/environ")
		if !slices.Contains(strings.Split(string(environ), "\x00"), p.mark) {
			continue
		}
		if args, _ := os.ReadFile(dir + "/cmdline"); strings.Contains(strings.ReplaceAll(string(args), "\x00", " "), role) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}

func signalEach(signal syscall.Signal, pids []int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

// killAll stops every process before it kills any, so that none can clean up.
func (p *markedProject) killAll() {
	signalEach(syscall.SIGSTOP, p.processes(""))
	signalEach(syscall.SIGKILL, p.processes(""))
}

// freeze returns once every thread has stopped, which on a busy machine is well after the signal.
func freeze(pids []int) {
	signalEach(syscall.SIGSTOP, pids)
	for _, pid := range pids {
		eventually(func() bool {
			threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
			return !slices.ContainsFunc(threads, func(path string) bool {
				stat, err := os.ReadFile(path)
				return err == nil && !strings.Contains(string(stat), ") T ")
			})
		})
	}
}

func (p *markedProject) awaitLines(name string, count int) {
	p.t.Helper()
	p.until(fmt.Sprintf("%s has %d lines", name, count), func() bool { return strings.Count(p.read(name), "\n") >= count })
}

func (p *markedProject) wantFile(name, want string) {
	p.t.Helper()
	if got := p.read(name); got != want {
		p.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// latest returns the newest run, which must have this status.
func (p *markedProject) latest(status sdk.Status) sdk.Run {
	p.t.Helper()
	summary := p.listed()[0]
	run := p.run(0, "status", summary.ID, "--json").result()
	if summary.Status != status || run.Status != status {
		p.t.Fatalf("list says %s and status says %s, want %s", summary.Status, run.Status, status)
	}
	return run
}

func (p *markedProject) wantNothingLeft() {
	p.t.Helper()
	p.until("no process is left", func() bool {
		left := len(p.processes(""))
		time.Sleep(time.Duration(min(left, 1)) * 50 * time.Millisecond) // the store process lingers, and a look is dear
		return left == 0
	})
	if left, _ := os.ReadDir(p.tmp); len(left) > 0 {
		p.t.Errorf("left in the temporary folder: %v", left)
	}
}

// ageTempFiles spares a test the minute after which a resume sweeps up what a kill left.
func (p *markedProject) ageTempFiles() {
	paths, _ := filepath.Glob(filepath.Join(p.tmp, "*"))
	for _, path := range paths {
		_ = os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
	}
}

func toolTurn(name, input string) standin.Reply {
	return standin.Reply{ToolCalls: []standin.ToolCall{{Name: name, Input: json.RawMessage(input)}}}
}

func TestReadOnlyCallIsRepeatedWhenItsPluginDies(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"data": "the data", "main.hcl": `step "work" { prompt = "Work." }`})
	read := toolTurn("read_file", `{"path": "data"}`)
	turns := standin.ByTurn(read, read, standin.Reply{Text: "done"})
	server := standin.Start(t, func(request standin.Request) standin.Reply {
		if request.Number == 1 {
			freeze(p.processes(pluginRole + " files"))
		}
		return turns(request)
	})
	p.env = append(p.env, standinEnv(server)...)
	live := p.start("run", "main.hcl")
	p.awaitToolCalls(2)
	signalEach(syscall.SIGKILL, p.processes(pluginRole+" files"))
	live.expect(0)
	if got := server.Requests()[2].ToolResults()[1]; got.Text != "the data" {
		t.Errorf("the model was told %+v", got)
	}
}

func (p *markedProject) awaitToolCalls(count int) {
	p.t.Helper()
	p.until(fmt.Sprintf("%d tool calls have begun", count), func() bool {
		logs, _ := filepath.Glob(p.path(".maestro/state/runs/*.log"))
		if len(logs) == 0 {
			return false
		}
		text, _ := os.ReadFile(logs[0])
		return strings.Count(string(text), `"`+string(sdk.EventToolCall)+`"`) == count
	})
}

func TestKillDuringAnAgentsToolCall(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"data": "the data", "main.hcl": `
step "work" {
  prompt = "Work."
  runner = "anthropic"
  access = "full"
}`})
	read := toolTurn("read_file", `{"path": "data"}`)
	turns := standin.ByTurn(read, read, toolTurn("exec", `{"shell": "echo once >> effects; sleep 600"}`), standin.Reply{Text: "done"})
	server := standin.Start(t, func(request standin.Request) standin.Reply {
		if request.Number == 1 { // the second read will hang
			freeze(p.processes(pluginRole + " files"))
		}
		return turns(request)
	})
	p.env = append(p.env, standinEnv(server)...)
	live := p.start("run", "main.hcl")
	p.awaitToolCalls(2)
	p.killAll()
	live.expect(-1)
	id := p.latest(sdk.StatusInterrupted).ID
	live = p.start("resume", id)
	p.awaitLines("effects", 1)
	_ = live.Process.Kill()
	live.expect(-1)
	p.run(0, "resume", id)

	requests := server.Requests()
	if len(requests) != 4 {
		t.Fatalf("%d requests for 4 turns", len(requests))
	}
	results := requests[3].ToolResults()
	if results[1].Text != "the data" || !results[2].IsError || !strings.Contains(results[2].Text, "may have taken effect") {
		t.Errorf("want the read repeated and the command reported as interrupted, got %+v", results)
	}
	p.wantFile("effects", "once\n")
	p.wantNothingLeft()
}

const gatedWorkflow = `
step "before" { shell = "echo before >> ledger" }
step "gate" {
  depends_on = [step.before]
  shell      = "trap 'exit 0' INT TERM; echo gate >> ledger; until test -e go; do sleep 0.02; done; echo through"
}
step "tidy" {
  depends_on = [step.gate]
  always     = true
  shell      = "echo tidy >> ledger"
}
output "gate" { value = step.gate.output }`

func startGated(t *testing.T) (*markedProject, *call) {
	t.Helper()
	p := newMarkedProject(t, map[string]string{"main.hcl": gatedWorkflow})
	live := p.start("run", "main.hcl")
	p.awaitLines("ledger", 2)
	return p, live
}

func TestSignalInterruptsEvenACommandThatExitsWell(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			p, live := startGated(t)
			_ = live.Process.Signal(signal)
			live.expect(130)
			id := p.latest(sdk.StatusInterrupted).ID
			if !strings.Contains(live.stderr.String(), "maestro resume "+id) {
				t.Errorf("it does not say how to resume:\n%s", &live.stderr)
			}
			p.write("go", "")
			if got := p.run(0, "resume", id).stdout.String(); got != "through\n" {
				t.Errorf("the output is %q", got)
			}
			p.wantFile("ledger", "before\ngate\ngate\ntidy\n")
		})
	}
}

func TestSignalToEveryProcessFailsNoStep(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": `step "wait" { shell = "echo >> ledger; test -e go || sleep 600" }`})
	live := p.start("run", "main.hcl")
	p.awaitLines("ledger", 1)
	signalEach(syscall.SIGTERM, p.processes(""))
	live.expect(130)
	run := p.latest(sdk.StatusInterrupted)
	if status := run.Steps[0].Status; status != sdk.StatusInterrupted {
		t.Errorf("the step is %s", status)
	}
	p.write("go", "")
	p.run(0, "resume", run.ID)
}

func TestSignalBeforeTheFirstStepStartsNothing(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": gatedWorkflow, "go": "", "hold.hcl": `step "hold" { shell = "echo >> held; sleep 600" }`})
	holder := p.start("run", "hold.hcl")
	p.awaitLines("held", 1)
	stores := p.processes(storeRole)
	signalEach(syscall.SIGSTOP, stores)
	live := p.start("run", "main.hcl")
	p.until("its plugin has started", func() bool { return len(p.processes(pluginRole+" exec")) == 2 })
	_ = live.Process.Signal(syscall.SIGTERM)
	_ = holder.Process.Kill()
	holder.expect(-1)
	signalEach(syscall.SIGCONT, stores)
	live.expect(130)
	p.wantFile("ledger", "")
	p.run(0, "resume", p.latest(sdk.StatusInterrupted).ID)
	p.wantFile("ledger", "before\ngate\ntidy\n")
}

func TestCancelRunsOnlyAlwaysSteps(t *testing.T) {
	t.Parallel()
	for name, killed := range map[string]bool{"live": false, "interrupted": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, live := startGated(t)
			id, code := p.latest(sdk.StatusRunning).ID, 1
			if killed {
				p.killAll()
				code = -1
			}
			p.run(0, "cancel", id)
			p.wantFile("ledger", "before\ngate\ntidy\n")
			live.expect(code)
			p.latest(sdk.StatusCancelled)
			// The gate exited with 0 when it was stopped, but it did not get through.
			p.write("go", "")
			if got := p.run(0, "resume", id).stdout.String(); got != "through\n" {
				t.Errorf("after a resume, the output is %q", got)
			}
			p.wantNothingLeft()
		})
	}
}

func TestOnlyOneOfTwoResumesExecutes(t *testing.T) {
	t.Parallel()
	p, live := startGated(t)
	p.killAll()
	live.expect(-1)
	id := p.latest(sdk.StatusInterrupted).ID
	var refused atomic.Int32
	codes := make(chan int)
	for range 2 {
		resume := p.start("resume", id)
		go func() {
			code := exitCodeOfError(resume.Wait())
			if strings.Contains(resume.stderr.String(), "running in another process") {
				refused.Add(1)
			}
			codes <- code
		}()
	}
	first := <-codes
	p.write("go", "")
	if second := <-codes; first != 2 || second != 0 || refused.Load() != 1 {
		t.Errorf("exit codes %d and %d, with %d refusals", first, second, refused.Load())
	}
	p.wantFile("ledger", "before\ngate\ngate\ntidy\n")
}

func TestAnswerReachesALiveRun(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": gatedWorkflow + `
step "name" { ask = "Who?" }
step "greet" {
  shell = "echo \"$NAME\" > go"
  env   = { NAME = step.name.output }
}`})
	live := p.start("run", "main.hcl")
	p.awaitLines("ledger", 2)
	id := p.latest(sdk.StatusRunning).ID
	signalEach(syscall.SIGKILL, p.processes(storeRole)) // the run must listen to the next one
	p.run(0, "answer", id, "name", "world")
	live.expect(0)
	p.wantFile("go", "world\n")
}

// A kill between a run's last write and its clean-up leaves what its steps had put in the background.
func TestProcessesThatOutliveTheirEndedRunAreEnded(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	id := p.run(0, "run", "note", "--json").result().ID
	leave := func(run string) {
		p.command("sh", "-c", "MAESTRO_STEP_KEY="+run+"/note setsid sleep 600 > /dev/null 2>&1 &")
	}
	awaitLeft := func(count int) {
		p.until(fmt.Sprint(count, " are left"), func() bool { return len(p.processes("-c")) == 0 && len(p.processes("sleep")) == count })
	}
	leave("of-another-project")
	for _, sweep := range []func(){func() { p.run(0, "resume", id) }, func() { p.serve().stop() }} {
		leave(id)
		awaitLeft(2)
		sweep()
		awaitLeft(1)
	}
}
