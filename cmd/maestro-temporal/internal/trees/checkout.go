package trees

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// Checkout is a private working tree. It is safe for concurrent use.
type Checkout struct {
	run  *Run
	name string
	slot *slot

	mu     sync.Mutex // guards what follows
	closed bool
	// saved is the content of which the remote is known to have all.
	saved content
	// tip is the tree as last seen.
	tip tip
	// unsure is a push that failed, and may have arrived all the same.
	unsure *attempt
}

// content is a checkout at one moment.
type content struct {
	tree, head string
	leftOut    []string
}

func (c content) equal(other content) bool {
	return c.tree == other.tree && c.head == other.head && slices.Equal(c.leftOut, other.leftOut)
}

type attempt struct {
	content content
	tip     tip
}

// Enter returns a checkout of the tree's present state. As on one machine,
// HEAD is the last commit that a step made, or else where the tree began, and
// the changes since then are uncommitted. The caller must close it.
func (r *Run) Enter(ctx context.Context, name string) (*Checkout, error) {
	t, err := r.fetchOne(ctx, name)
	if err != nil {
		return nil, err
	}
	s, err := r.checkOut(ctx, t)
	if err != nil {
		return nil, err
	}
	if err := unstage(ctx, s, t); err != nil {
		s.free()
		return nil, err
	}
	c := &Checkout{run: r, name: name, slot: s, tip: t, saved: content{tree: t.tree, head: t.Head}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[c] = struct{}{}
	return c, nil
}

// unstage gives the checkout the index of its HEAD. What git add would not
// find again stays staged: submodules, and files that were added though ignored.
func unstage(ctx context.Context, s *slot, t tip) error {
	if err := gitcmd.CopyIndex(s.index(), filepath.Join(s.gitDir(), "index")); err != nil {
		return err
	}
	g := s.git()
	changes, err := g.Changes(ctx, t.Head, t.tree)
	if err != nil || len(changes) == 0 {
		return err
	}
	ignored, err := g.List(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return err
	}
	var entries strings.Builder
	for _, c := range changes {
		_, isIgnored := slices.BinarySearch(ignored, c.Path)
		if c.OldMode != gitcmd.ModeSubmodule && c.NewMode != gitcmd.ModeSubmodule && (!isIgnored || c.OldMode != gitcmd.ModeAbsent) {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", c.OldMode, c.OldID, c.Path)
		}
	}
	return g.Stream(ctx, strings.NewReader(entries.String()), nil, "update-index", "-z", "--index-info")
}

// Top is the top of the working tree.
func (c *Checkout) Top() string { return c.slot.top() }

// Save publishes the changes since Enter or the last Save, merged with what
// others have saved. It leaves the checkout's HEAD, index and files alone.
func (c *Checkout) Save(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return sdk.Permanentf("the checkout of %s has been closed", c.tip.ref)
	}
	now, err := c.read(ctx)
	if err != nil {
		return fmt.Errorf("reading the checkout of %s: %w", c.tip.ref, err)
	}
	if c.unsure == nil && now.equal(c.saved) {
		return nil
	}
	unlock, err := c.run.takeTurn(ctx, c.name)
	if err != nil {
		return err
	}
	defer unlock()
	// The checkout has the objects, and the cache the settings that no step has changed.
	g := c.run.git.With("GIT_OBJECT_DIRECTORY=" + filepath.Join(c.slot.gitDir(), "objects"))
	if err := c.run.changeWith(ctx, g, func() ([]move, error) { return c.plan(ctx, g, now) }); err != nil {
		return err
	}
	if c.unsure != nil {
		c.saved, c.tip, c.unsure = c.unsure.content, c.unsure.tip, nil
	}
	return nil
}

func (c *Checkout) read(ctx context.Context) (content, error) {
	g := c.slot.git()
	snapshot, err := gitcmd.TakeSnapshot(ctx, g, filepath.Join(c.slot.dir, "scratch"))
	if err != nil {
		return content{}, err
	}
	now := content{tree: snapshot.Tree}
	if c.name != "" { // only a merge asks
		for _, folder := range snapshot.LeftOut(ctx, newGit(c.Top())) {
			now.leftOut = append(now.leftOut, rawtext.Encode(folder))
		}
	}
	if now.head, err = g.Text(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); gitcmd.AnsweredNo(err) { // a branch without a commit
		now.head, err = c.saved.head, nil
	}
	return now, err
}

// plan first supposes that nobody else has saved, which spares a fetch.
func (c *Checkout) plan(ctx context.Context, g gitcmd.Git, now content) ([]move, error) {
	if c.unsure != nil {
		if err := c.catchUp(ctx, g); err != nil || now.equal(c.saved) {
			return nil, err
		}
	}
	if c.tip.Finished {
		return nil, c.run.errFinished(c.tip)
	}
	next := tip{ref: c.tip.ref, state: c.tip.state}
	var err error
	if next.tree, err = c.merge(ctx, g, now); err != nil {
		// The next call must not take the tip for current, nor these changes for saved.
		c.unsure = &attempt{content: c.saved, tip: c.tip}
		return nil, err
	}
	parents := []string{c.tip.commit}
	if now.head != c.saved.head {
		next.Head, parents = now.head, slices.Compact(append(parents, now.head))
	}
	others := slices.DeleteFunc(slices.Clone(next.LeftOut), func(folder string) bool { return slices.Contains(c.saved.leftOut, folder) })
	next.LeftOut = slices.Compact(slices.Sorted(slices.Values(append(others, now.leftOut...))))
	if next.commit, err = commit(ctx, g, "Save the changes of a step", next.tree, next.state, parents...); err != nil {
		return nil, err
	}
	c.unsure = &attempt{now, next}
	// The next Save needs both, even if the step runs git gc.
	keep := fmt.Sprintf("update refs/maestro/saved %s\nupdate refs/maestro/files %s\n", next.commit, now.tree)
	return []move{c.tip.moveTo(next.commit)}, c.slot.git().Stream(ctx, strings.NewReader(keep), nil, "update-ref", "--stdin")
}

// catchUp fetches the tip, and learns whether the unsure push arrived.
func (c *Checkout) catchUp(ctx context.Context, g gitcmd.Git) error {
	t, err := c.run.fetchOne(ctx, c.name)
	if err != nil {
		return err
	}
	if err := g.Run(ctx, "merge-base", "--is-ancestor", c.unsure.tip.commit, t.commit); err == nil {
		c.saved = c.unsure.content
	} else if !gitcmd.AnsweredNo(err) {
		return err
	}
	c.tip, c.unsure = t, nil
	return nil
}

func (c *Checkout) merge(ctx context.Context, g gitcmd.Git, now content) (string, error) {
	if c.tip.tree == c.saved.tree {
		return now.tree, nil
	}
	base, err := g.Commit(ctx, c.saved.tree, "The last save")
	if err != nil {
		return "", err
	}
	tree, conflicts, err := g.Merge(ctx, base, c.tip.tree, now.tree)
	if len(conflicts) > 0 {
		return "", conflict(othersChanged, conflicts, fmt.Sprintf("They were not saved; for the others, run git fetch %s %s. "+
			"A resume runs the step again from those. Steps that change the same lines must run one after the other", c.run.origin.URL, c.tip.ref))
	}
	return tree, err
}

// Close gives the checkout to the next step, and drops what was not saved.
// The step's processes must have ended.
func (c *Checkout) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.closed = true
	c.slot.free()
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	delete(c.run.open, c)
}
