// Package trees keeps the files of a run on a git remote that all workers
// share. The submitter calls [Find], and each worker [Open].
//
// A tree is one ref there: the run's own, named "", is the branch
// maestro/RUNID, and an instance's is refs/maestro/RUNID/NAME. All that is
// known about a tree is in the commit at its tip, and a ref moves only by a
// push that names the commit it replaces. So any call may be repeated, or made
// on two machines at once.
package trees

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
)

// Run is one process's access to the trees of a run. It is safe for concurrent use.
type Run struct {
	id     string
	origin Origin
	dir    string     // the part of the cache that belongs to the remote
	git    gitcmd.Git // works in the cache's bare repository

	preparing chan struct{} // holds a token while the next two are set
	prepared  bool
	anonymous bool // the worker's git has no identity to commit with

	viewing sync.Mutex // held while a view is made

	mu    sync.Mutex // guards what follows
	open  map[*Checkout]struct{}
	views map[string]*view // by the id of their content
}

// Open does no I/O. The folder cache may be shared by runs and by processes.
func Open(cache, runID string, origin Origin) *Run {
	if absolute, err := filepath.Abs(cache); err == nil {
		cache = absolute
	}
	sum := sha256.Sum256([]byte(origin.URL))
	r := &Run{
		id: runID, origin: origin, dir: filepath.Join(cache, fmt.Sprintf("%x", sum[:8])),
		preparing: make(chan struct{}, 1), open: map[*Checkout]struct{}{}, views: map[string]*view{},
	}
	r.git = newGit(r.dir).With("GIT_DIR=" + r.repository())
	return r
}

func newGit(dir string) gitcmd.Git {
	return gitcmd.New(sdk.Scope{Dir: dir}).With("GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never")
}

// Branch is the branch that holds the run's own tree.
func (r *Run) Branch() string { return branchOf(r.id) }

func branchOf(runID string) string { return "maestro/" + runID }

func (r *Run) ref(name string) string {
	if name == "" {
		return "refs/heads/" + r.Branch()
	}
	return r.instances() + name
}

// instances is the start of the refs of the instances' trees.
func (r *Run) instances() string { return "refs/maestro/" + r.id + "/" }

// Begin makes the run's branch unless it exists, and proves that this worker
// can fetch and push.
func (r *Run) Begin(ctx context.Context) error {
	return r.change(ctx, func() ([]move, error) {
		own, err := r.lookUp(ctx, "")
		if own.commit != "" {
			return []move{own.moveTo(own.commit)}, err // changes nothing, but needs the login
		}
		return []move{own.moveTo(r.origin.Commit)}, err
	})
}

// Fork makes the tree name from the present state of the tree from, unless it exists.
func (r *Run) Fork(ctx context.Context, name, from string) error {
	return r.change(ctx, func() ([]move, error) {
		existing, err := r.lookUp(ctx, name)
		if err != nil || existing.commit != "" {
			return nil, err
		}
		base, err := r.fetchOne(ctx, from)
		if err != nil {
			return nil, err
		}
		first, err := commit(ctx, r.git, "Start "+name, base.tree, state{Ref: existing.ref, Base: base.commit, Head: base.commit}, base.commit)
		return []move{existing.moveTo(first)}, err
	})
}

// Close frees the checkouts and the views of r.
func (r *Run) Close() {
	r.mu.Lock()
	open, views := r.open, r.views
	r.open, r.views = map[*Checkout]struct{}{}, map[string]*view{}
	r.mu.Unlock()
	for c := range open {
		c.Close()
	}
	for _, v := range views {
		if v.expiry.Stop() {
			v.slot.free()
		}
	}
	r.trimSlots()
}
