package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// Worktrees makes and ends the worktrees of a run. A call may be repeated after a crash.
type Worktrees interface {
	// Open makes the worktree from the tree at scope.Dir, unless it exists.
	Open(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (Worktree, error)
	// Reopen is like Open, but fails if the worktree has been deleted with work in it.
	Reopen(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (Worktree, error)
	// Finish gives its Patch, and merges that into scope.Dir if the step says so.
	Finish(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (Worktree, error)
	// Release removes it, unless it holds work.
	Release(ctx context.Context, step *workflow.Step, scope sdk.Scope, name string) (Worktree, error)
}

// Worktree is what a call of [Worktrees] came to.
type Worktree struct {
	// Dir is the folder that matches the one that it was made from.
	Dir string `json:"dir,omitempty"`
	// Path is its top, and From that of the tree that it was made from.
	Path string `json:"path,omitempty"`
	From string `json:"from,omitempty"`
	// Patch is nil if it is too large for a value.
	Patch *string `json:"patch,omitempty"`
	// Kept is its path, if it still holds work that was not carried back.
	Kept string `json:"kept,omitempty"`
}

// worktree is the state of an instance's worktree.
type worktree struct {
	name, dir, kept string
	path, from      string
	patch           cty.Value
	fingerprint     string
	// decided says that reused is settled: either all inside comes from the earlier run, or nothing.
	decided, reused bool
	// unmerged is the instance's result while only its merge has failed.
	unmerged *sdk.ToolResult
}

// worktreeName is readable, and differs when an address starts over with another tree.
func worktreeName(run string, at addr.Addr, generation int) string {
	const maxReadable = 40
	readable := strings.Join(strings.FieldsFunc(string(at), func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", r)
	}), "-")
	hash := sha256.Sum256(fmt.Append(nil, at, " ", generation))
	return fmt.Sprintf("%s-%.*s-%x", run, maxReadable, readable, hash[:5])
}

func isAboutWorktree(query schedule.Query) bool {
	return query == schedule.Prepare || query == schedule.Conclude || query == schedule.Release
}

func (f *frame) noteTreeFailure(query schedule.Query) {
	if query == schedule.Prepare {
		f.tree.kept = ""
	} else if query == schedule.Conclude && f.tree.unmerged == nil {
		f.tree.unmerged = new(f.result.ToolResult)
	}
}

// hasDoneWork reports whether going on at f rests on what has been done in its files.
func (f *frame) hasDoneWork() bool {
	for _, child := range f.children {
		if child.ending.Status == schedule.Completed || child.pass > 0 && child != f.last || child.hasDoneWork() {
			return true
		}
	}
	return len(f.talk) > 1 || f.tree != nil && f.tree.unmerged != nil
}

func (f *frame) absorbTree(query schedule.Query, result journal.Result) {
	t := f.tree
	if query == schedule.Conclude && t.unmerged != nil {
		f.result.ToolResult = *t.unmerged
	}
	var got Worktree
	_ = json.Unmarshal(result.Values, &got) // a failed release has none
	switch t.kept = got.Kept; {
	case query == schedule.Prepare:
		t.dir, t.fingerprint, t.decided, t.reused = got.Dir, result.Fingerprint, true, result.Reused
		t.path, t.from = got.Path, got.From
	case query == schedule.Conclude && got.Patch == nil:
		t.patch = cty.DynamicVal
	case query == schedule.Conclude:
		t.patch = value.String(*got.Patch)
	}
}

// fields are an instance's patch and worktree.
func (t *worktree) fields() (patch, kept cty.Value) {
	patch, kept = cty.NullVal(cty.String), cty.NullVal(cty.String)
	if t != nil && t.patch.Type() != cty.NilType {
		patch = t.patch
	}
	if t != nil && t.kept != "" {
		kept = value.String(t.kept)
	}
	return patch, kept
}

// dirOf is where the run was started, or the matching folder of f's worktree.
func (r *Run) dirOf(f *frame) string {
	for ; f != nil; f = f.parent {
		if f.tree != nil && f.tree.dir != "" {
			return f.tree.dir
		}
	}
	return r.Dir
}

// scopeOf is the scope for the work of f, in the tree that within is in.
func (r *Run) scopeOf(f, within *frame) sdk.Scope {
	scope := sdk.Scope{Key: r.ID + "/" + string(f.addr), Dir: r.dirOf(within), Root: r.Root, Protected: r.Protected, Session: r.Origin.Session, User: r.Origin.User}
	if scope.Dir == r.Dir {
		return scope
	}
	for ; within != nil; within = within.parent {
		if tree := within.tree; tree != nil && tree.dir != "" {
			scope.Worktree, scope.Original = cmp.Or(scope.Worktree, tree.path), tree.from
		}
	}
	// Under a git hook, these would point a step's git at the user's own tree.
	scope.Hidden = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
	// What is protected in the project is protected in its copy, which will be merged.
	if up, err := filepath.Rel(r.Dir, r.Root); err == nil {
		scope.Root = filepath.Join(scope.Dir, up)
	}
	return scope
}

func (r *Run) tendWorktree(j *job) {
	f, tree := j.frame, j.frame.tree
	result := &journal.Result{Fingerprint: tree.fingerprint, Reused: tree.reused, Worktree: true}
	if j.Query == schedule.Prepare && !tree.decided {
		result.Fingerprint = r.worktreeFingerprint(f)
		result.Reused = r.reusesWorktree(f, result.Fingerprint)
	}
	if result.Reused && !f.redone {
		past := r.Past.view.Concluded(f.addr)
		switch {
		case j.Query != schedule.Conclude:
		case past == nil:
			result = &journal.Result{Error: pastIsGone}
		default:
			result.Values = past.Values
		}
		r.event(f, schedule.Event{Kind: schedule.Evaluated, Failed: result.Error != ""}, result)
		return
	}
	result.Reused = false
	do := r.treeDeed(j, result)
	r.setBusy(j, true)
	r.later(j, func() {
		event, result := do(r.ctx)
		r.transition(func() { r.event(f, event, result) })
	})
}

// treeDeed adds to result what the call of [Worktrees] for a query comes to.
func (r *Run) treeDeed(j *job, result *journal.Result) deed {
	f, tree := j.frame, j.frame.tree
	if j.Query == schedule.Conclude && tree.unmerged != nil {
		result.ToolResult = *tree.unmerged
	}
	call := r.Worktrees.Release
	switch {
	case j.Query == schedule.Conclude:
		call = r.Worktrees.Finish
	case j.Query == schedule.Prepare && f.hasDoneWork():
		call = r.Worktrees.Reopen
	case j.Query == schedule.Prepare:
		call = r.Worktrees.Open
	}
	scope := r.scopeOf(f, f.parent)
	return func(ctx context.Context) (schedule.Event, *journal.Result) {
		got, err := call(ctx, f.step, scope, tree.name)
		if result.Values, _ = json.Marshal(got); err != nil {
			result = &journal.Result{Error: err.Error(), Worktree: true}
		}
		return schedule.Event{Kind: schedule.Evaluated, Failed: err != nil}, result
	}
}
