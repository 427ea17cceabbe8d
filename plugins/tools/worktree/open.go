package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// origin is the place that an instance branches from.
type origin struct {
	common, top string
	prefix      string // the step's directory, from top
}

func locate(ctx context.Context, g gitcmd.Git) (o origin, err error) {
	if o.top, err = g.Path(ctx, "--show-toplevel"); gitcmd.NoRepository(err) {
		return o, sdk.Permanentf("a worktree needs a git repository, and %s is in none: run git init in the project, or take worktree off the step", g.Dir)
	} else if err != nil {
		return o, err
	}
	if o.common, err = g.Path(ctx, "--git-common-dir"); err != nil {
		return o, err
	}
	prefix, err := g.Text(ctx, "rev-parse", "--show-prefix")
	o.prefix = strings.TrimSuffix(prefix, "/")
	return o, err
}

func open(ctx context.Context, scope sdk.Scope, args openArguments) (opened, error) {
	in, err := instanceOf(scope, args.Name)
	if err != nil {
		return opened{}, err
	}
	if err := in.git.CheckVersion(ctx); err != nil {
		return opened{}, err
	}
	from, err := locate(ctx, in.git)
	if err != nil {
		return opened{}, err
	}
	if err := in.checkPlaces(ctx, from); err != nil {
		return opened{}, err
	}
	unlock, err := in.claim(ctx)
	if err != nil {
		return opened{}, err
	}
	defer unlock()

	err = in.locked(ctx, from.common, func() error {
		if in.Live && disk.Exists(in.path) {
			return in.checkOrigin(from)
		}
		if args.Again && (in.Live || in.Lost || in.Name == "") {
			return in.gone()
		}
		return in.register(ctx, args.Name, from)
	})
	if err != nil {
		return opened{}, err
	}
	if !in.Live {
		if err := in.populate(ctx); err != nil {
			return opened{}, err
		}
	}
	dir := filepath.Join(in.path, from.prefix)
	return opened{rawtext.Encode(in.path), rawtext.Encode(dir), rawtext.Encode(from.top)}, os.MkdirAll(dir, 0o777) // git has no empty folders
}

func (in *instance) gone() error {
	return sdk.Permanentf("the worktree %s has been deleted, and the step's work with it: to do that step again and keep the other results, "+
		"start a new run with --from and this run's id", in.path)
}

func (in *instance) checkPlaces(ctx context.Context, from origin) error {
	store := filepath.Dir(in.path)
	if inside(from.top, store) || slices.Contains(strings.Split(filepath.ToSlash(store), "/"), ".maestro") {
		return sdk.Permanentf("worktrees cannot be kept in %s, which is inside the repository or a .maestro folder: set XDG_STATE_HOME to a folder elsewhere", store)
	}
	if from.prefix == "" {
		return nil
	}
	err := in.git.In(from.top).Run(ctx, "check-ignore", "--quiet", "./"+from.prefix)
	if err == nil {
		return sdk.Permanentf("the repository %s ignores %s, so a worktree would neither hold its files nor bring changes back: run git init there, or stop ignoring it", from.top, from.prefix)
	} else if gitcmd.AnsweredNo(err) {
		return nil
	}
	return err
}

func (in *instance) checkOrigin(from origin) error {
	if in.Top != from.top || !disk.Exists(in.GitDir) {
		return sdk.Permanentf("the worktree %s was made from %s, which has since been moved, copied or replaced: save what you need from the worktree, delete it and try again", in.path, in.Top)
	}
	return nil
}

// register makes the worktree, still empty, from the tree as it stands.
func (in *instance) register(ctx context.Context, name string, from origin) error {
	// Git names a worktree's folder under Common after its path.
	gitDir := filepath.Join(from.common, "worktrees", in.id)
	if in.GitDir != gitDir && disk.Exists(gitDir) {
		return sdk.Permanentf("the repository already has a worktree called %s: see git worktree list, and remove or prune it", in.id)
	}
	if in.Name == "" && disk.Exists(in.path) {
		return sdk.Permanentf("%s is in the way of a new worktree: move or delete it", in.path)
	}
	in.record = record{Name: name, Common: from.common, Top: from.top, GitDir: gitDir, Outcome: in.Outcome}
	if err := in.save(); err != nil {
		return err
	}
	if err := in.unregister(ctx); err != nil {
		return err
	}
	if err := disk.RemoveTree(in.path); err != nil {
		return err
	}
	g := in.git.In(from.top)
	defer os.RemoveAll(in.scratch())
	s, err := gitcmd.TakeSnapshot(ctx, g, in.scratch())
	if err != nil {
		return err
	}
	if in.Base, err = baseCommit(ctx, g, s.Tree); err != nil {
		return err
	}
	// The ref keeps the base from git gc, wherever the step moves its HEAD.
	if err := g.Run(ctx, "update-ref", in.ref(), in.Base); err != nil {
		return err
	}
	mendWorktrees(from.common)
	if err := g.Run(ctx, "worktree", "add", "--detach", "--no-checkout", in.path, in.Base); err != nil {
		return err
	}
	return in.save()
}

// mendWorktrees fills in a file that a killed git has left empty, since no worktree can be added until then.
func mendWorktrees(common string) {
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, entry := range entries {
		path := filepath.Join(common, "worktrees", entry.Name(), "commondir")
		if info, err := os.Stat(path); err == nil && info.Size() == 0 {
			_ = os.WriteFile(path, []byte("../..\n"), 0o666) // git names the file if it stays empty
		}
	}
}

// baseCommit returns HEAD if it holds tree, or else a child of it that does.
func baseCommit(ctx context.Context, g gitcmd.Git, tree string) (string, error) {
	head, err := g.Text(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	if err == nil {
		if committed, err := g.Text(ctx, "rev-parse", head+"^{tree}"); err != nil || committed == tree {
			return head, err
		}
	} else if !gitcmd.AnsweredNo(err) {
		return "", err
	}
	return g.Commit(ctx, tree, "Uncommitted changes at the start of the step", head)
}

// populate is the slow part of open, so it runs outside the repository's lock.
func (in *instance) populate(ctx context.Context) error {
	if err := in.own().Run(ctx, "read-tree", "--reset", "-u", in.Base); err != nil {
		return err
	}
	return in.locked(ctx, in.Common, func() error {
		in.Live = true
		return in.save()
	})
}
