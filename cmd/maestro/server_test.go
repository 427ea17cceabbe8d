package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// server is a `maestro serve` process, whose log may be read while it runs.
type server struct {
	*exec.Cmd
	t       *testing.T
	logPath string
	exited  chan struct{}
}

// serve returns once the server works the queue. Its channels may still be starting.
func (p *project) serve() *server {
	p.t.Helper()
	s := p.startServer()
	s.awaitLog("serving")
	return s
}

// startServer returns at once. The server is stopped when the test ends, and its log is shown if that failed.
// wrapper is a command that ends by executing its last arguments.
func (p *project) startServer(wrapper ...string) *server {
	p.t.Helper()
	log, err := os.CreateTemp(p.t.TempDir(), "log")
	noError(p.t, err)
	defer log.Close()
	args := slices.Concat(wrapper, []string{filepath.Join(toolsDir(), "maestro"), "serve"})
	s := &server{exec.Command(args[0], args[1:]...), p.t, log.Name(), make(chan struct{})}
	s.Dir, s.Env, s.Stdout, s.Stderr = p.dir, p.env, log, log
	noError(p.t, s.Start())
	go func() {
		_ = s.Wait() // ProcessState has the outcome
		close(s.exited)
	}()
	p.t.Cleanup(func() {
		for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} { // two of a kind might merge
			_ = s.Process.Signal(signal)
		}
		select {
		case <-s.exited:
		case <-time.After(30 * time.Second):
			p.t.Error("the server does not stop at two signals")
			s.kill()
		}
		if p.t.Failed() {
			log := s.log()
			p.t.Logf("the server's log:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return s
}

func (s *server) log() string {
	text, _ := os.ReadFile(s.logPath)
	return string(text)
}

// awaitLog waits until the log has text.
func (s *server) awaitLog(text string) {
	s.t.Helper()
	if eventually(func() bool { return !s.alive() || strings.Contains(s.log(), text) }); !strings.Contains(s.log(), text) {
		s.t.Fatalf("the server does not log %q", text)
	}
}

func (s *server) alive() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

// expect waits for the server, which must exit with code. That of a killed one is -1.
func (s *server) expect(code int) {
	s.t.Helper()
	if !eventually(func() bool { return !s.alive() }) {
		s.t.Fatal("the server does not exit")
	}
	if got := s.ProcessState.ExitCode(); got != code {
		s.t.Fatalf("serve: exit code %d, want %d", got, code)
	}
}

// stop lets the server drain, as SIGTERM does.
func (s *server) stop() {
	s.t.Helper()
	noError(s.t, s.Process.Signal(syscall.SIGTERM))
	s.expect(0)
}

// kill is kill -9.
func (s *server) kill() {
	_ = s.Process.Kill() // it may have exited
	<-s.exited
}

// enqueue runs a command that adds to the queue, such as delegate, and returns the run's id.
func (p *project) enqueue(args ...string) string {
	p.t.Helper()
	return p.run(0, append(args, "--json")...).result().ID
}

// runOf reads a run as it is now.
func (p *project) runOf(id string) sdk.Run {
	p.t.Helper()
	c := p.start("status", id, "--json")
	if err := c.Wait(); !json.Valid(c.stdout.Bytes()) {
		p.t.Fatalf("status %s: %v\n%s", id, err, &c.stderr)
	}
	return c.result()
}

// awaitStatus waits until the run has this status.
func (p *project) awaitStatus(id string, status sdk.Status) (run sdk.Run) {
	p.t.Helper()
	if !eventually(func() bool {
		if run = p.runOf(id); run.Status != status {
			time.Sleep(50 * time.Millisecond) // each look costs a process
		}
		return run.Status == status
	}) {
		shown, _ := json.Marshal(run)
		p.t.Fatalf("run %s does not become %s: %.3000s", id, status, shown)
	}
	return run
}
