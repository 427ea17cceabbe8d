package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// mergeAttempts bounds the fresh starts of a merge whose files change under it.
const mergeAttempts = 3

// merge carries w into the working tree, and ends the record with result.
func (in *instance) merge(ctx context.Context, w work, result *outcome) error {
	from, err := locate(ctx, in.git)
	if err != nil {
		return err
	}
	if err := in.checkOrigin(from); err != nil {
		return err
	}
	// A submodule's commit is in the user's index, and its files are another repository's.
	foreign := w.leftOut
	for _, c := range w.changes {
		if c.OldMode == gitcmd.ModeSubmodule || c.NewMode == gitcmd.ModeSubmodule {
			foreign = append(foreign, c.Path)
		}
	}
	if len(foreign) > 0 {
		return in.conflict("a merge cannot carry changes to a submodule or a nested repository", foreign)
	}
	return in.locked(ctx, in.Common, func() error {
		j := journalOf(in.Common)
		for range mergeAttempts {
			if err := in.mergeOnce(ctx, j, w, plan{Top: in.Top, Prefix: from.prefix, Record: in.recordPath(), Outcome: result}); err != nil {
				return err
			}
			if err := in.load(); err != nil || !in.Live {
				return err
			}
		}
		return fmt.Errorf("files in %s keep changing during the merge: stop what writes them and try again; the changes are kept in %s", in.Top, in.path)
	})
}

// mergeOnce leaves the record live if a file changed under it.
func (in *instance) mergeOnce(ctx context.Context, j journal, w work, p plan) error {
	g := in.git.In(in.Top)
	current, err := gitcmd.TakeSnapshot(ctx, g, in.scratch())
	if err != nil {
		return err
	}
	merged, err := in.mergeTrees(ctx, g, current.Tree, w.tree)
	if err != nil {
		return err
	}
	changes, err := g.Changes(ctx, current.Tree, merged)
	if err != nil {
		return err
	}
	if p.Edits, err = in.edits(changes); err != nil {
		return err
	}
	// The fingerprints must be those of the content that was merged.
	moved, err := current.Git.List(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules")
	if err != nil || slices.ContainsFunc(changes, func(c gitcmd.Change) bool { return slices.Contains(moved, c.Path) }) {
		return err
	}
	if err := j.begin(ctx, g.With("GIT_INDEX_FILE="+filepath.Join(in.scratch(), "merged")), merged, p); err != nil {
		return err
	}
	return j.complete()
}

func (in *instance) mergeTrees(ctx context.Context, g gitcmd.Git, current, changed string) (string, error) {
	merged, conflicts, err := g.Merge(ctx, in.Base, current, changed)
	if len(conflicts) > 0 {
		return "", in.conflict("the changes conflict with others made since the step began", conflicts)
	}
	return merged, err
}

// edits turns changes into the edits of a plan, deletions first. It finds what
// git's merge cannot see: the ignored files that are in the way.
func (in *instance) edits(changes []gitcmd.Change) ([]edit, error) {
	var deletions, writes []edit
	deleted := deletedSet{in.Top, map[string][]string{}}
	for _, c := range changes {
		e := edit{Path: c.Path, OldMode: c.OldMode, NewMode: c.NewMode, Before: absent}
		if c.OldMode != gitcmd.ModeAbsent {
			var err error
			if e.Before, err = fingerprint(in.Top, c.Path); err != nil {
				return nil, err
			}
		}
		if c.NewMode == gitcmd.ModeAbsent {
			deletions = append(deletions, e)
			deleted.add(c.Path)
		} else {
			writes = append(writes, e)
		}
	}
	var obstacles []string
	for _, e := range writes {
		if parent := blockingParent(in.Top, e.Path); parent != "" {
			if !deleted.has(parent) {
				obstacles = append(obstacles, parent)
			}
		} else if e.OldMode == gitcmd.ModeAbsent {
			files, err := filesAt(in.Top, e.Path)
			if err != nil {
				return nil, err
			}
			obstacles = append(obstacles, slices.DeleteFunc(files, deleted.has)...)
		}
	}
	if len(obstacles) > 0 {
		return nil, in.conflict("the changes conflict with files that git ignores or does not track", obstacles)
	}
	return append(deletions, writes...), nil
}

// deletedSet knows a path in every spelling that the file system takes for it,
// so that a rename which changes only the case is not in its own way.
type deletedSet struct {
	top     string
	byLower map[string][]string
}

func (d deletedSet) add(name string) {
	d.byLower[strings.ToLower(name)] = append(d.byLower[strings.ToLower(name)], name)
}

func (d deletedSet) has(name string) bool {
	info, _ := os.Lstat(filepath.Join(d.top, name))
	return slices.ContainsFunc(d.byLower[strings.ToLower(name)], func(other string) bool {
		otherInfo, _ := os.Lstat(filepath.Join(d.top, other))
		return os.SameFile(info, otherInfo)
	})
}

// blockingParent returns the parent of name that is a file or a link, if any.
func blockingParent(top, name string) (blocking string) {
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if info, err := os.Lstat(filepath.Join(top, parent)); err == nil && !info.IsDir() {
			blocking = parent
		}
	}
	return blocking
}

// filesAt lists all but the folders at or under name.
func filesAt(top, name string) (files []string, err error) {
	err = filepath.WalkDir(filepath.Join(top, name), func(found string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || entry.IsDir() {
			return err
		}
		relative, err := filepath.Rel(top, found)
		files = append(files, filepath.ToSlash(relative))
		return err
	})
	return files, err
}

func (in *instance) conflict(reason string, paths []string) error {
	written := "Nothing was merged"
	if in.PartlyMerged {
		written = "An interrupted merge has written other files"
	}
	return sdk.Permanentf("%s: %s. %s, and the step's changes are kept in the worktree %s. "+
		"If the run fails for this, settle these files there or in %s, and resume it; if it completes, take the changes from the worktree by hand",
		reason, gitcmd.NamePaths(paths), written, rawtext.Encode(in.path), rawtext.Encode(in.Top))
}
