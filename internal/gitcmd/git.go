// Package gitcmd runs the git program so that neither hooks nor the user's
// settings change the result, and reads and merges working trees with it.
// Worktrees on one machine and on many share it. Start with [New].
package gitcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// misleading lists the variables that would point git at other files or change
// its output. A git hook inherits several of them.
var misleading = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_CONFIG", "GIT_ATTR_SOURCE", "GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
	"GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE",
}

// invocation starts every command, and overrides the settings that would run a
// hook, hide a change, refuse a file or write beside the user's index.
var invocation = []string{
	"git", "--no-optional-locks",
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=",
	"-c", "core.ignoreStat=false",
	"-c", "core.safecrlf=false",
	"-c", "core.splitIndex=false",
	"-c", "submodule.recurse=false",
	"-c", "diff.suppressBlankEmpty=false",
	"-c", "merge.directoryRenames=false",
}

// Git runs commands in one directory.
type Git struct {
	Dir string
	env []string
}

// New returns git for the directory and the environment of scope. It commits as Maestro.
func New(scope sdk.Scope) Git {
	scope.Hidden = slices.Concat(scope.Hidden, misleading)
	return Git{Dir: scope.Dir, env: proc.Environ(scope)}.With("LC_ALL=C",
		"GIT_AUTHOR_NAME=Maestro", "GIT_AUTHOR_EMAIL=maestro@localhost",
		"GIT_COMMITTER_NAME=Maestro", "GIT_COMMITTER_EMAIL=maestro@localhost")
}

// In returns g for another directory.
func (g Git) In(dir string) Git { return Git{dir, g.env} }

// With returns g with more variables.
func (g Git) With(env ...string) Git { return Git{g.Dir, slices.Concat(g.env, env)} }

// gitError is a command that ran and failed.
type gitError struct {
	command, stderr string
	exit            proc.Exit
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: %s: %s", e.command, e.exit, rawtext.Encode(strings.TrimSpace(e.stderr)))
}

// AnsweredNo reports the exit code with which git says no without failing.
func AnsweredNo(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.exit.Code == 1
}

// NoRepository reports a command that failed for want of a working tree.
func NoRepository(err error) bool {
	return Said(err, "not a git repository") || Said(err, "must be run in a work tree")
}

// Said reports a command that failed with these words.
func Said(err error, words string) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && strings.Contains(failure.stderr, words)
}

// Stream runs a command. Either stream may be nil.
func (g Git) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr strings.Builder
	exit, err := proc.Run(ctx, proc.Command{
		Args: slices.Concat(invocation, args), Dir: g.Dir, Env: g.env, Stdin: stdin, Stdout: stdout, Stderr: &stderr,
	})
	if err == nil && exit.Code != 0 {
		return &gitError{args[0], stderr.String(), exit}
	}
	return err
}

// Run runs a command and discards its output.
func (g Git) Run(ctx context.Context, args ...string) error { return g.Stream(ctx, nil, nil, args...) }

// Text returns a command's output without its last newline, even if it failed.
func (g Git) Text(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.Stream(ctx, nil, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// List returns the items of an output in which each ends with NUL.
func (g Git) List(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.Text(ctx, args...)
	items := strings.Split(output, "\x00")
	return items[:len(items)-1], err
}

// Each runs a command that takes its paths from standard input, if there are any.
func (g Git) Each(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return g.Stream(ctx, strings.NewReader(strings.Join(paths, "\x00")+"\x00"), nil, append(args, "-z", "--stdin")...)
}

// Path returns the absolute path that an option of rev-parse asks for.
func (g Git) Path(ctx context.Context, option string) (string, error) {
	path, err := g.Text(ctx, "rev-parse", "--path-format=absolute", option)
	return filepath.Clean(path), err
}

// Commit makes a commit on no branch. It passes over a parent that is empty.
func (g Git) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return g.Text(ctx, args...)
}

// CheckVersion refuses a git that lacks merge-tree --write-tree, before any
// work is done that could then not be merged.
func (g Git) CheckVersion(ctx context.Context) error {
	version, err := g.Text(ctx, "version")
	if errors.Is(err, exec.ErrNotFound) {
		return sdk.Permanentf("a worktree needs git, which is not in PATH: install git, or take worktree off the step")
	} else if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err == nil && slices.Compare([]int{major, minor}, []int{2, 38}) < 0 {
		return sdk.Permanentf("a worktree needs git 2.38 or later, and this is %s: upgrade git, or take worktree off the step", version)
	}
	return nil
}

// Modes of the entries of a tree.
const (
	ModeAbsent     = "000000"
	ModeExecutable = "100755"
	ModeSubmodule  = "160000"
)

// Change is a path that differs between two trees.
type Change struct{ Path, OldMode, NewMode, OldID string }

// Changes lists the paths that differ between two trees.
func (g Git) Changes(ctx context.Context, from, to string) ([]Change, error) {
	items, err := g.List(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for pair := range slices.Chunk(items, 2) {
		modes := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		changes = append(changes, Change{pair[1], modes[0], modes[1], modes[2]})
	}
	return changes, nil
}
