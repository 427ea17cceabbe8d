package worker

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/trees"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// The journal names a folder as treesDir/TREE/PATH, which is on no machine. The run's own tree is ownTree.
const treesDir, ownTree = "/maestro-trees/", "run"

// files implements [service.Files] with the trees of a git remote.
type files struct {
	*trees.Run
	origin trees.Origin
	// home is the top of this worker's own copy of the repository.
	home string
}

func (w *worker) filesOf(about flow.Run) *files {
	up, _ := filepath.Rel(filepath.FromSlash(cmp.Or(about.Origin.Root, ".")), ".") // both are relative
	return &files{trees.Open(w.CacheDir, about.ID, *about.Origin), *about.Origin, filepath.Join(w.Service.Root, up)}
}

// locate splits the name of a folder. One that a step's dir has led out of its tree is this machine's own.
func locate(dir string) (tree, within string, ok bool) {
	rest, ok := strings.CutPrefix(filepath.ToSlash(dir), treesDir)
	if tree, within, _ = strings.Cut(rest, "/"); tree == ownTree {
		tree = ""
	}
	return tree, within, ok
}

func nameOf(tree, within string) string { return path.Join(treesDir, cmp.Or(tree, ownTree), within) }

func (f *files) Root() string { return nameOf("", f.origin.Root) }

func (f *files) View(dir string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), flow.Patience)
	defer cancel()
	tree, within, _ := locate(dir)
	top, err := f.Run.View(ctx, tree)
	return filepath.Join(top, within), err
}

func (f *files) Open(ctx context.Context, _ *workflow.Step, scope sdk.Scope, name string) (engine.Worktree, error) {
	from, within, _ := locate(scope.Dir)
	return engine.Worktree{Dir: nameOf(name, within), Path: nameOf(name, ""), From: nameOf(from, "")}, f.Fork(ctx, name, from)
}

func (f *files) Reopen(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (engine.Worktree, error) {
	return f.Open(ctx, step, scope, name)
}

func (f *files) Finish(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (tree engine.Worktree, err error) {
	into, _, _ := locate(scope.Dir)
	tree.Patch, err = f.Run.Finish(ctx, name, into, step.Merge)
	return tree, err
}

func (f *files) Release(ctx context.Context, _ *workflow.Step, _ sdk.Scope, name string) (tree engine.Worktree, err error) {
	tree.Kept, err = f.Run.Release(ctx, name)
	return tree, err
}

func (f *files) Around(inner engine.Executor) engine.Executor { return checkingOut{f, inner} }

// checkingOut gives each step a checkout of its tree, and saves what it changes.
type checkingOut struct {
	*files
	inner engine.Executor
}

func (c checkingOut) Execute(ctx context.Context, work engine.Work, progress engine.Progress) engine.Outcome {
	tree, _, _ := locate(work.Root)
	checkout, err := c.Enter(ctx, tree)
	if err != nil {
		return engine.Outcome{Err: err}
	}
	defer checkout.Close()
	for _, dir := range []*string{&work.Dir, &work.Root} {
		if in, within, ok := locate(*dir); ok && in == tree {
			*dir = filepath.Join(checkout.Top(), within)
		}
	}
	work.Worktree, work.Original = checkout.Top(), c.home
	// A step that fails or is stopped leaves its changes too, as it does on one machine.
	save := func() error {
		if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, errStopped) {
			return cause // another worker has the step now
		}
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), flow.Patience)
		defer cancel()
		return checkout.Save(lasting)
	}
	outcome := c.inner.Execute(ctx, work, saving{progress, save})
	if err := save(); err != nil {
		outcome.Err = errors.Join(outcome.Err, err)
	}
	return outcome
}

// saving keeps an agent's files as far on as its conversation, for the worker that may have to go on with it.
type saving struct {
	engine.Progress
	save func() error
}

func (s saving) Record(talk journal.Talk) error {
	var err error
	if talk.Calling == "" {
		err = s.save()
	}
	return cmp.Or(s.Progress.Record(talk), err) // what was spent counts in any case
}
