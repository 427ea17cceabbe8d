package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// project is a folder, with a home of its own, in which one tool runs one workload.
type project struct {
	tool      tool
	dir       string
	args, env []string
	steps     int
}

func (b *bench) newProject(t tool, w workload) (*project, error) {
	dir, err := os.MkdirTemp(b.root, "")
	if err != nil {
		return nil, err
	}
	files, args := t.setUp(w)
	for _, sub := range []string{"home", "work"} {
		if err := os.Mkdir(filepath.Join(dir, sub), 0o700); err != nil {
			return nil, err
		}
	}
	env := []string{"PATH=/usr/bin:/bin", "HOME=" + filepath.Join(dir, "home"), b.marker()}
	p := &project{tool: t, dir: dir, args: args, env: env, steps: len(w.steps())}
	return p, p.write(files)
}

func (p *project) write(files map[string]string) error {
	for name, text := range files {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(p.path(name)), 0o700), os.WriteFile(p.path(name), []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// cost is what a process took, with the children that it waited for.
type cost struct{ wall, cpu time.Duration }

// path is that of a file in the folder where the tool works.
func (p *project) path(names ...string) string {
	return filepath.Join(p.dir, "work", filepath.Join(names...))
}

func (p *project) command(ctx context.Context, args ...string) *exec.Cmd {
	return p.commandOf(ctx, p.tool.path, args)
}

func (p *project) commandOf(ctx context.Context, program string, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = p.path(), slices.Clip(p.env)
	return command
}

// run times the workload, and checks that every step ran.
func (p *project) run(ctx context.Context) (cost, error) {
	took, out, err := p.execute(ctx, p.tool.path, p.args...)
	if err != nil {
		return took, err
	}
	if ran, err := p.tool.ran(out); err != nil {
		return took, fmt.Errorf("reading the output of %s: %w", p.tool.name, err)
	} else if ran != p.steps {
		return took, fmt.Errorf("%s completed %d of %d steps", p.tool.name, ran, p.steps)
	}
	return took, nil
}

// expect times a command of the tool, which must print want. It may end with a run that waits only if want says so.
func (p *project) expect(ctx context.Context, want string, args ...string) (cost, error) {
	const waiting = 3
	took, out, err := p.execute(ctx, p.tool.path, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == waiting && want == `"waiting"` {
		err = nil
	}
	if err == nil && !bytes.Contains(out, []byte(want)) {
		err = fmt.Errorf("%v did not print %s:\n%s", args, want, ending(out))
	}
	return took, err
}

// execute times a program from start to exit. It returns the output after a failure too.
func (p *project) execute(ctx context.Context, program string, args ...string) (took cost, out []byte, _ error) {
	// Files, not pipes: no reader competes for a core or waits for a lingering process.
	stdout, err := os.Create(filepath.Join(p.dir, "stdout"))
	if err != nil {
		return took, nil, err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(p.dir, "stderr"))
	if err != nil {
		return took, nil, err
	}
	defer stderr.Close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	command := p.commandOf(ctx, program, args)
	command.Stdout, command.Stderr = stdout, stderr

	start := time.Now()
	failure := command.Run()
	if took.wall = time.Since(start); command.ProcessState != nil {
		took.cpu = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	if out, err = os.ReadFile(stdout.Name()); failure != nil {
		said, _ := os.ReadFile(stderr.Name())
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(program), failure, ending(said))
	}
	return took, out, err
}

func (p *project) newestRun(ctx context.Context) (string, error) {
	_, out, err := p.execute(ctx, p.tool.path, "list", "--json")
	var runs []sdk.Run
	if err := cmp.Or(err, json.Unmarshal(out, &runs)); err != nil || len(runs) == 0 {
		return "", cmp.Or(err, errors.New("the project has no run"))
	}
	return runs[0].ID, nil
}
