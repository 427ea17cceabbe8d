package service

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// worktrees implements [engine.Worktrees] with the worktree plugin.
type worktrees struct{ plugins *plughost.Host }

type arguments map[string]any

func (w worktrees) Open(ctx context.Context, _ *workflow.Step, scope sdk.Scope, name string) (tree engine.Worktree, err error) {
	err = w.call(ctx, scope, "worktree.worktree_open", arguments{"name": name}, &tree)
	return tree, err
}

func (w worktrees) Reopen(ctx context.Context, _ *workflow.Step, scope sdk.Scope, name string) (tree engine.Worktree, err error) {
	err = w.call(ctx, scope, "worktree.worktree_open", arguments{"name": name, "again": true}, &tree)
	return tree, err
}

func (w worktrees) Finish(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (tree engine.Worktree, err error) {
	err = w.call(ctx, scope, "worktree.worktree_finish", arguments{"name": name, "merge": step.Merge}, &tree)
	return tree, err
}

func (w worktrees) Release(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (tree engine.Worktree, err error) {
	// A resume that goes on halfway needs what was installed or built before.
	halfway := step.Inner() != nil || step.Attrs["until"] != nil || step.Kind == workflow.KindAgent
	err = w.call(ctx, scope, "worktree.worktree_release", arguments{"name": name, "keep_ignored": halfway}, &tree)
	return tree, err
}

// call tries again if the plugin dies, since each of its tools can be repeated.
func (w worktrees) call(ctx context.Context, scope sdk.Scope, tool string, args arguments, output any) error {
	scope.Access = sdk.AccessFull
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	return plughost.Persist(func(error) error {
		result, err := w.plugins.Call(ctx, sdk.Call{Scope: scope, Tool: tool, Args: encoded}, noEvents)
		if err != nil {
			return err
		}
		return json.Unmarshal(result.Output, output)
	})
}

func inRepository(dir string) bool { return nearest(dir, ".git") != "" }

// nearest returns the first folder from dir upward that holds one of names, or "".
func nearest(dir string, names ...string) string {
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return dir
			}
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func (x *execution) checkWorktrees() {
	if inRepository(x.run.Dir) {
		return
	}
	sound := x.Err() == nil
	x.walk(func(_ addr.Addr, step *workflow.Step) bool {
		// A step that waits for others may find that they have made a repository.
		if step.Worktree && len(step.Needs) == 0 && (sound && !x.run.Foresee(step).Idle || !sound && step.Attrs["when"] == nil) {
			x.Errorf(step.Range, "Not a git repository", "worktree needs one, and %s is not inside any. Run git init there, or remove worktree.", x.run.Dir)
		}
		return len(step.Needs) == 0
	})
}
