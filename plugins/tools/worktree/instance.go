package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
)

// record is what is known about a name. It changes only under the lock of its
// repository, since whoever completes a merge writes it.
type record struct {
	Name string
	// Common is the repository's shared git folder, and Top the working tree
	// that the worktree was made from.
	Common, Top string
	// GitDir is the worktree's own folder under Common.
	GitDir string
	// Base is the commit that the worktree started at.
	Base string
	// Live says that the worktree is whole and may hold work. Without it,
	// whatever is at its path can go.
	Live bool
	// Lost says that someone else deleted the worktree while it was live.
	Lost bool
	// PartlyMerged says that a merge passed over files that had changed under it.
	PartlyMerged bool
	// Outcome is that of the last finish that ended the worktree.
	Outcome *outcome
}

// instance is a name's record with its places on disk.
type instance struct {
	record
	git gitcmd.Git
	// path is the worktree, and folder holds the record, lock and scratch files.
	id, path, folder string
}

const (
	recordsFolder = ".records"
	recordFile    = "record"
)

// storeDir returns the folder that holds all of the user's worktrees.
func storeDir() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		var err error
		switch runtime.GOOS {
		case "darwin":
			base, err = os.UserConfigDir() // Application Support
		case "windows":
			base, err = os.UserCacheDir() // LocalAppData, which nothing cleans
		default:
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "state")
		}
		if err != nil {
			return "", sdk.Permanentf("there is no place for worktrees (%v): set XDG_STATE_HOME to a folder", err)
		}
	}
	return filepath.Join(base, "maestro", "worktrees"), nil
}

// idOf returns a form of name that serves as a folder and in a ref, and that
// differs between names even where the file system ignores case.
func idOf(name string) string {
	id := plain(name)
	const longest = 100
	if id != name || len(id) > longest {
		sum := sha256.Sum256([]byte(name))
		id = fmt.Sprintf("%.*s-%x", longest, id, sum[:6])
	}
	return id
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(name))
}

func instanceOf(scope sdk.Scope, name string) (*instance, error) {
	if name == "" {
		return nil, sdk.Permanentf("a worktree needs a name")
	}
	store, err := storeDir()
	if err != nil {
		return nil, err
	}
	id := idOf(name)
	in := &instance{git: gitcmd.New(scope), id: id, path: filepath.Join(store, id), folder: filepath.Join(store, recordsFolder, id)}
	return in, in.load()
}

func (in *instance) recordPath() string { return filepath.Join(in.folder, recordFile) }
func (in *instance) scratch() string    { return filepath.Join(in.folder, "scratch") }
func (in *instance) ref() string        { return "refs/maestro/" + in.id }
func (in *instance) save() error        { return save(in.recordPath(), in.record) }

func (in *instance) load() error {
	in.record = record{}
	return load(in.recordPath(), &in.record)
}

// claim keeps other calls away from this name.
func (in *instance) claim(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(in.folder, 0o700); err != nil {
		return nil, err
	}
	return lock(ctx, filepath.Join(in.folder, "lock"))
}

// locked runs fn, if there is one, with the repository locked, no merge
// unfinished and the record up to date.
func (in *instance) locked(ctx context.Context, common string, fn func() error) error {
	if disk.Exists(common) { // the worktrees of a deleted repository can still be purged
		j := journalOf(common)
		if err := os.MkdirAll(j.dir, 0o777); err != nil {
			return err
		}
		unlock, err := lock(ctx, filepath.Join(j.dir, "lock"))
		if err != nil {
			return err
		}
		defer unlock()
		if err := j.complete(); err != nil {
			return err
		}
	}
	if err := in.load(); err != nil || fn == nil {
		return err
	}
	return fn()
}

// own returns git for the worktree, whatever the step did to its .git file.
func (in *instance) own() gitcmd.Git {
	return in.git.In(in.path).With("GIT_DIR="+in.GitDir, "GIT_WORK_TREE="+in.path)
}

// work is what an instance has done in its worktree.
type work struct {
	tree    string
	changes []gitcmd.Change
	leftOut []string
}

func (w work) empty() bool { return len(w.changes)+len(w.leftOut) == 0 }

func (in *instance) work(ctx context.Context) (work, error) {
	defer os.RemoveAll(in.scratch())
	s, err := gitcmd.TakeSnapshot(ctx, in.own(), in.scratch())
	if err != nil {
		return work{}, fmt.Errorf("reading the worktree %s: %w", in.path, err)
	}
	changes, err := in.own().Changes(ctx, in.Base, s.Tree)
	return work{s.Tree, changes, s.LeftOut(ctx, in.git)}, err
}

// discard removes the worktree, whatever it holds, and keeps the record.
func (in *instance) discard(ctx context.Context) error {
	err := in.locked(ctx, in.Common, func() error {
		if in.Live {
			in.Live, in.Lost = false, !disk.Exists(in.path)
			if err := in.save(); err != nil {
				return err
			}
		}
		return in.unregister(ctx)
	})
	if err != nil {
		return err
	}
	return disk.RemoveTree(in.path)
}

// unregister makes the repository forget the worktree. It does not use git
// worktree remove, which refuses a half-made one, nor prune, which also takes
// the user's.
func (in *instance) unregister(ctx context.Context) error {
	if !disk.Exists(in.Common) {
		return nil
	}
	return errors.Join(os.RemoveAll(in.GitDir), in.deleteRef(ctx))
}

// deleteRef asks git only for a ref that is no file of its own. Git locks all packed
// refs to delete any, and if it is killed then, the user can delete no branch.
func (in *instance) deleteRef(ctx context.Context) error {
	for _, name := range []string{in.ref() + ".lock", in.ref(), "logs/" + in.ref()} {
		_ = os.Remove(filepath.Join(in.Common, name)) // git deals with what stays
	}
	g := in.git.In(in.Common).With("GIT_DIR=" + in.Common)
	if gitcmd.AnsweredNo(g.Run(ctx, "show-ref", "--quiet", "--verify", in.ref())) {
		return nil
	}
	return g.Run(ctx, "update-ref", "-d", in.ref())
}
