package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// lookPath differs from exec.LookPath in using the child's PATH, not ours.
func lookPath(command Command) (string, error) {
	if len(command.Args) == 0 || command.Args[0] == "" {
		return "", errors.New("the command is empty: name a program")
	}
	name := command.Args[0]
	if filepath.Base(name) != name {
		return sameVersion(name), nil
	}
	for _, dir := range filepath.SplitList(lookup(command.Env, "PATH")) {
		// A relative entry would let a checked-out file stand in for a program.
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	if strings.ContainsAny(name, " \t") {
		return "", fmt.Errorf("%q: %w: give the program and each argument as items of their own, or use shell", name, exec.ErrNotFound)
	}
	return "", fmt.Errorf("%q: %w: install it, or give its path", name, exec.ErrNotFound)
}

// explainStart names the cause, since the system blames the program for all of these.
func explainStart(command Command, err error) error {
	name := command.Args[0]
	if command.Dir != "" {
		if info, statErr := os.Stat(command.Dir); statErr != nil || !info.IsDir() {
			return fmt.Errorf("cannot start %s: there is no directory %s", name, command.Dir)
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	hint := ""
	switch {
	case errors.Is(err, syscall.E2BIG):
		hint = ": pass large text through stdin, not as an argument or a variable"
	case errors.Is(err, syscall.EINVAL):
		hint = ": an argument cannot hold a NUL byte; pass it through stdin"
	case errors.Is(err, syscall.EMFILE):
		hint = ": raise the limit with `ulimit -n`, or lower parallel"
	case errors.Is(err, syscall.ENOEXEC):
		hint = ": a script needs a first line such as #!/bin/sh"
	case errors.Is(err, fs.ErrPermission):
		hint = ": make the file executable"
	}
	return fmt.Errorf("cannot start %s: %w%s", name, err, hint)
}
