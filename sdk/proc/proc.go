// Package proc starts and ends every child process of Maestro and its plugins.
//
// A child gets a session of its own, so it has no terminal to read a password
// from and does not receive the user's Ctrl-C. Ending it ends all that it
// started. Those are found in three ways, since each alone can be left: by
// session, by ancestry, and by a tag that they inherit in their environment.
// On Windows, a job object holds them all.
package proc

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
)

// Command says what to start.
type Command struct {
	// Args is the program and its arguments. A bare name is looked up in Env's PATH.
	Args []string
	Dir  string
	// Env is the whole environment; see [Environ]. Of equal names the last counts.
	Env []string
	// Stdin is nil for an immediate end of file.
	Stdin io.Reader
	// Stdout and Stderr are nil to discard. Each is written from a goroutine
	// of its own, and not after Wait returns. An *os.File is handed to the child.
	Stdout, Stderr io.Writer
	// Files are handed to the child too; see [Inherited].
	Files []*os.File
}

// Exit is how a process ended.
type Exit struct {
	// Code is the exit code, or 128 plus the number of the signal that ended it.
	Code   int
	Signal string
}

func (e Exit) String() string {
	if e.Signal != "" {
		return "signal: " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Process is a started child. Its methods are safe for concurrent use.
type Process struct {
	cmd    *exec.Cmd
	tag    string
	family family //nolint:unused // used on Windows
	pipes  pipes
	waited sync.Once
	exit   Exit
}

// ownTag begins the tag of each child.
var ownTag = sync.OnceValue(rand.Text)

// Start starts a child. The caller must call Wait.
func Start(command Command) (*Process, error) { return reading(attach(command)) }

// reading takes a child's output from now on, since its Wait may come much later.
func reading(p *Process, err error) (*Process, error) {
	if err == nil {
		p.pipes.readAll()
	}
	return p, err
}

func attach(command Command) (*Process, error) {
	tag := ownTag() + rand.Text()
	command.Env = append(slices.Clip(command.Env), tagsVariable+"="+lookup(command.Env, tagsVariable)+":"+tag)
	return start(command, tag, childAttributes())
}

// Detach starts a child that outlives this process and belongs to no step.
func Detach(command Command) (*Process, error) {
	command.Env = without(command.Env, tagsVariable, ownerVariable, StepKeyVariable)
	return reading(start(command, "", detachedAttributes()))
}

func start(command Command, tag string, attributes *attributes) (_ *Process, err error) {
	path, err := lookPath(command)
	if err != nil {
		return nil, err
	}
	if command.Env == nil {
		command.Env = []string{} // to os/exec, nil means all of ours
	}
	p := &Process{
		cmd: &exec.Cmd{Path: path, Args: command.Args, Dir: command.Dir, Env: command.Env, SysProcAttr: attributes},
		tag: tag,
	}
	defer p.pipes.closeChildEnds()
	defer func() {
		if err != nil {
			p.pipes.readAll() // which closes them
		}
	}()
	handed, err := handOver(p.cmd, command.Files)
	defer handed()
	if err := cmp.Or(err, checkBatch(p.cmd), p.pipes.connect(p.cmd, command)); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", command.Args[0], err)
	}
	if err := children.start(p); err != nil {
		return nil, explainStart(command, err)
	}
	return p, nil
}

// Run starts a child and waits for it. If ctx ends first, Run ends the child
// with all that it started, and returns ctx's error.
func Run(ctx context.Context, command Command) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	p, err := attach(command)
	if err != nil {
		return Exit{}, err
	}
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(ended)
		p.End()
	})
	exit := p.Wait()
	if !stop() {
		<-ended
		return exit, ctx.Err()
	}
	return exit, nil
}

// PID is the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Wait returns once the child has exited and its output has been written.
// What it left in the background goes on, with its output discarded, until
// [Process.End] or [EndAll].
func (p *Process) Wait() Exit {
	p.waited.Do(func() {
		p.pipes.makeSpares()
		p.pipes.awaitExit(p.cmd.Process)
		p.pipes.readAll()
		_ = p.cmd.Wait() // the state says all that the error does
		children.forget(p)
		p.exit = exitOf(p.cmd.ProcessState)
		p.noteOrphans()
		p.pipes.setDeadline()
		p.pipes.wait()
	})
	return p.exit
}

// End ends the child and all that it started, and returns once they are gone.
// They get SIGTERM, and SIGKILL two seconds later. Windows ends them at once.
func (p *Process) End() { p.end() }

func exitOf(state *os.ProcessState) Exit {
	if state == nil {
		return Exit{Code: -1}
	}
	return platformExit(state)
}
