package proc_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// The tests in this file need no shell, so they run on every system. The test binary plays each part.
const partVariable = "PROC_TEST_PART"

func part(dir, name string) proc.Command {
	self, _ := os.Executable()
	return proc.Command{Args: []string{self, "-test.run=^TestPlayAPart$"}, Dir: dir, Env: []string{partVariable + "=" + name}}
}

func TestPlayAPart(t *testing.T) {
	switch name := os.Getenv(partVariable); name {
	case "":
		t.Skip("other tests start this one")
	case "holder": // its lock tells that it lives
		lock := flock.New("lock")
		must(t, lock.Lock())
		time.Sleep(5 * time.Minute)
		must(t, lock.Unlock())
	case "leaver", "stayer":
		holder := part(".", "holder")
		cmd := exec.Command(holder.Args[0], holder.Args[1:]...)
		cmd.Env, cmd.Stdout = holder.Env, os.Stdout
		must(t, cmd.Start())
		if awaitHeld(t, ".", true); name == "stayer" {
			must(t, cmd.Wait())
		}
		fmt.Print("left")
	case "host", "adopting host":
		if name != "host" {
			proc.Adopt()
		}
		var printed bytes.Buffer
		leaver := part(".", "leaver")
		leaver.Stdout = &printed
		if exit, err := proc.Run(t.Context(), leaver); exit.Code != 0 || err != nil || printed.String() != "left" || !held(".") {
			t.Fatalf("%v, %v, printed %q; what it left lives: %t", exit, err, &printed, held("."))
		}
		proc.EndAll()
		awaitHeld(t, ".", false)
	case "waiting host", "detaching host":
		proc.Adopt()
		if name == "waiting host" {
			_, _ = proc.Run(t.Context(), part(".", "stayer"))
			return
		}
		detached, err := proc.Detach(part(".", "holder"))
		must(t, err)
		awaitHeld(t, ".", true)
		proc.EndAll()
		fmt.Print(detached.PID())
	case "borrower":
		_, err := io.Copy(proc.Inherited(1, "out"), proc.Inherited(0, "in"))
		must(t, err)
	}
	os.Exit(0)
}

// scratch is t.TempDir, less the failure under Wine 8, where os.RemoveAll does not work.
func scratch(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "proc-test")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func held(dir string) bool {
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

func awaitHeld(t *testing.T, dir string, want bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); held(dir) != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the holder lives: %t", !want)
		}
	}
}

func play(t *testing.T, dir, name string) (*proc.Process, *bytes.Buffer) {
	t.Helper()
	command, printed := part(dir, name), new(bytes.Buffer)
	command.Stdout = printed
	p, err := proc.Start(command)
	must(t, err)
	t.Cleanup(p.End)
	return p, printed
}

func TestEndTakesTheGrandchildAndIsNoSuccess(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	p, _ := play(t, dir, "stayer")
	awaitHeld(t, dir, true)
	p.End()
	if awaitHeld(t, dir, false); p.Wait().Code == 0 {
		t.Error("an ended child looks as if it had succeeded")
	}
}

// Without Adopt, Linux treats orphans as macOS does.
func TestWhatAChildLeavesLivesUntilEndAll(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"host", "adopting host"} {
		if p, printed := play(t, scratch(t), host); p.Wait().Code != 0 {
			t.Errorf("%s: %s", host, printed)
		}
	}
}

func TestADetachedChildOutlivesItsParent(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	command, printed := part(dir, "detaching host"), new(bytes.Buffer)
	command.Stdout = printed
	host, err := proc.Detach(command)
	must(t, err)
	host.Wait()
	var pid int
	if _, err := fmt.Sscan(printed.String(), &pid); err != nil || !held(dir) {
		t.Fatalf("it is gone: %s", printed)
	}
	kill(t, pid)
	awaitHeld(t, dir, false)
}

func kill(t *testing.T, pid int) {
	t.Helper()
	process, err := os.FindProcess(pid)
	must(t, err)
	must(t, process.Kill())
}

func TestAChildGetsTheFilesInOrder(t *testing.T) {
	t.Parallel()
	in, feed, err := os.Pipe()
	must(t, err)
	defer in.Close()
	out, err := os.Create(filepath.Join(scratch(t), "out"))
	must(t, err)
	defer out.Close()
	fmt.Fprint(feed, "lent")
	must(t, feed.Close())
	borrower := part("", "borrower")
	borrower.Files = []*os.File{in, out}
	exit, err := proc.Run(t.Context(), borrower)
	if got, _ := os.ReadFile(out.Name()); exit.Code != 0 || err != nil || string(got) != "lent" {
		t.Errorf("%v, %v, and it copied %q", exit, err, got)
	}
}
