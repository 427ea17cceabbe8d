//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk"
)

// inOwnMounts reports whether the test may mount. If not, it has run again in a namespace where it may.
func inOwnMounts(t *testing.T) bool {
	t.Helper()
	const variable = "MAESTRO_TEST_OWN_MOUNTS"
	if os.Getenv(variable) != "" {
		return true
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.parallel=8")
	again.Env = append(os.Environ(), variable+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := again.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%v\n%s", err, output)
	} else if err != nil {
		testenv.Missing(t, "user and mount namespaces")
	}
	return false
}

// smallDisk is a project whose folder .maestro is a disk of its own.
type smallDisk struct{ *markedProject }

func newSmallDisk(t *testing.T) smallDisk {
	t.Helper()
	t.Parallel()
	p := smallDisk{newQueueProject(t, "")}
	noError(t, os.Mkdir(p.path(".maestro"), 0o700))
	noError(t, syscall.Mount("tmpfs", p.path(".maestro"), "tmpfs", 0, "size=16m"))
	t.Cleanup(func() { _ = syscall.Unmount(p.path(".maestro"), syscall.MNT_DETACH) })
	return p
}

// fill leaves so many bytes free.
func (p smallDisk) fill(left int64) {
	p.t.Helper()
	p.free()
	var disk syscall.Statfs_t
	noError(p.t, syscall.Statfs(p.path(".maestro"), &disk))
	_ = os.WriteFile(p.path(".maestro/filler"), make([]byte, int64(disk.Bfree)*disk.Bsize-left), 0o600) // it may not all fit by now
}

func (p smallDisk) free() { _ = os.Remove(p.path(".maestro/filler")) }

func (p *markedProject) killStore() {
	signalEach(syscall.SIGKILL, p.processes(storeRole))
	p.awaitNoStore()
}

func (p *markedProject) awaitNoStore() {
	p.until("the store process is gone", func() bool { return len(p.processes(storeRole)) == 0 })
}

func TestProofFaultsOfTheDisk(t *testing.T) {
	if t.Parallel(); !inOwnMounts(t) {
		return
	}
	const full = "the disk is full"
	t.Run("full before the first run", func(t *testing.T) {
		p := newSmallDisk(t)
		for _, left := range []int64{0, 4 << 10, 64 << 10} {
			p.fill(left)
			wantParts(t, p.run(1, "run", "note").stderr.String(), full)
		}
		p.free()
		p.run(0, "run", "note")
		p.wantFile("ledger", "note\n")
		p.wantFile(".maestro/state/.gitignore", "*\n")
	})
	t.Run("full in mid-run", func(t *testing.T) {
		p := newSmallDisk(t)
		live := p.start("run", "gated")
		p.awaitLines("ledger", 2)
		p.fill(0)
		p.write("go", "")
		said := live.expect(1).stderr.String()
		p.killStore()
		wantParts(t, p.run(1, "list").stderr.String(), full)
		p.free()
		id := p.latest(sdk.StatusInterrupted).ID
		wantParts(t, said, full, "maestro resume "+id)
		p.run(0, "resume", id)
		p.wantFile("ledger", "before\ngate\ngate\ntidy\n")
	})
	t.Run("filled by the journal, and pruned", func(t *testing.T) {
		p := newSmallDisk(t)
		p.write("many.hcl", `
			step "many" {
			  for_each = range(12)
			  parallel = 1
			  command  = ["sh", "-c", "echo $0 >> ledger; yes | head -c 60000", each.value]
			}`)
		p.fill(3 << 20)
		wantParts(t, p.run(1, "run", "many.hcl").stderr.String(), full, "maestro prune")
		first := p.latest(sdk.StatusInterrupted).ID
		p.awaitNoStore()
		p.run(0, "prune", first)
		p.write("ledger", "")
		wantParts(t, p.run(1, "run", "many.hcl").stderr.String(), full)
		begun := strings.Count(p.read("ledger"), "\n")
		p.free()
		p.run(0, "resume", p.latest(sdk.StatusInterrupted).ID)
		if all := strings.Count(p.read("ledger"), "\n"); begun < 3 || all != 13 {
			t.Errorf("%d items had begun and %d did in all, want only the one in flight again", begun, all)
		}
	})
	t.Run("filled by a log", func(t *testing.T) {
		p := newSmallDisk(t)
		p.write("loud.hcl", `
			step "loud" { shell = "head -c 34000000 /dev/zero | tr '\\0' x" }
			step "next" {
			  depends_on = [step.loud]
			  command    = ["echo", "through"]
			}
			output "next" { value = step.next.output }`)
		done := p.run(0, "run", "loud.hcl")
		wantParts(t, done.stdout.String(), "through")
		wantParts(t, done.stderr.String(), "the log is incomplete: the disk is nearly full")
		wantParts(t, p.read(".maestro/state/runs/"+p.latest(sdk.StatusCompleted).ID+".log"), "output is not logged")
	})
	t.Run("full while pruning", func(t *testing.T) {
		p := newSmallDisk(t)
		gone := p.run(0, "run", "note", "--json").result().ID
		waits := p.run(3, "run", "ask", "--json").result().ID
		p.fill(0)
		wantParts(t, p.run(1, "prune", gone).stderr.String(), full)
		p.fill(512 << 10)
		p.run(0, "prune", gone)
		p.free()
		p.run(0, "answer", waits, "ask", "kept")
		if runs := p.listed(); len(runs) != 1 || exists(p.path(".maestro/state/runs/"+gone+".log")) {
			t.Errorf("the pruned run is left among %+v", runs)
		}
	})
	t.Run("full under a server", func(t *testing.T) {
		p := newSmallDisk(t)
		s, id, next := p.serve(), p.detach("gated"), p.detach("note")
		p.awaitLines("ledger", 2)
		p.fill(0)
		p.write("go", "")
		s.awaitLog(full)
		wantParts(t, p.run(1, "run", "--detach", "note", "--prompt", "refused").stderr.String(), full)
		if p.free(); os.Getenv("MAESTRO_TEST_FULL") == "" { // it would try again by itself after 30 s
			s.stop()
			p.serve()
		}
		p.awaitStatus(id, sdk.StatusCompleted)
		p.awaitStatus(next, sdk.StatusCompleted)
		if ledger := p.read("ledger"); strings.Replace(ledger, "note\n", "", 1) != "before\ngate\ngate\ntidy\n" {
			t.Errorf("the ledger is %q", ledger)
		}
	})
	t.Run("read-only", func(t *testing.T) {
		p := newSmallDisk(t)
		remount := func(flags uintptr) {
			noError(t, syscall.Mount("", p.path(".maestro"), "", syscall.MS_REMOUNT|flags, ""))
		}
		remount(syscall.MS_RDONLY)
		wantParts(t, p.run(1, "run", "note").stderr.String(), "read-only file system", "writable")
		remount(0)
		id := p.run(3, "run", "ask", "--json").result().ID
		p.killStore()
		p.until("its files are closed", func() bool {
			return syscall.Mount("", p.path(".maestro"), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") == nil
		})
		for _, args := range [][]string{{"list"}, {"run", "note"}, {"answer", id, "ask", "refused"}, {"serve"}, {"prune", id}} {
			wantParts(t, p.run(1, args...).stderr.String(), filepath.Join(".maestro", "state"), "read-only file system", "writable")
		}
		remount(0)
		p.run(0, "answer", id, "ask", "taken")
		p.wantFile("ledger", "taken\n")
	})
}
