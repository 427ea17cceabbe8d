package worktree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/internal/gitcmd"
)

// journal holds the one merge that a repository has under way: its plan, the
// new content of its files, and a mark for each edit that is behind it. Any
// holder of the lock can complete it, without git or the worktree.
type journal struct{ dir, plan, staged, progress string }

func journalOf(common string) journal {
	dir := filepath.Join(common, "maestro")
	return journal{dir, filepath.Join(dir, "plan"), filepath.Join(dir, "staged"), filepath.Join(dir, "progress")}
}

type plan struct {
	// Prefix is the step's directory, which stays even if it is left empty.
	Top, Prefix string
	Edits       []edit
	// Record is the file that gets Outcome when all edits are made.
	Record  string
	Outcome *outcome
}

// edit writes or deletes one file, if it still has the fingerprint Before.
type edit struct{ Path, OldMode, NewMode, Before string }

const (
	markMade   = '+'
	markPassed = '-'
	// partialName is where a file is written before it is renamed into place.
	partialName = ".maestro-merging"
)

// begin stages the files of p from tree, with git's filters and line endings
// applied, and then commits to p. It overwrites g's index.
func (j journal) begin(ctx context.Context, g gitcmd.Git, tree string, p plan) error {
	var paths []string
	for _, e := range p.Edits {
		if e.NewMode != gitcmd.ModeAbsent {
			paths = append(paths, e.Path)
		}
	}
	if err := errors.Join(j.clear(), os.Mkdir(j.staged, 0o700), writeSynced(j.progress, &bytes.Buffer{}, 0o600)); err != nil {
		return err
	}
	if err := g.Run(ctx, "read-tree", tree); err != nil {
		return err
	}
	if err := g.Each(ctx, paths, "checkout-index", "--prefix="+filepath.ToSlash(j.staged)+"/"); err != nil {
		return err
	}
	err := filepath.WalkDir(j.staged, func(staged string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return disk.Sync(staged)
	})
	if err != nil {
		return err
	}
	return save(j.plan, p)
}

func (j journal) clear() error { return errors.Join(os.RemoveAll(j.staged), os.RemoveAll(j.progress)) }

// complete carries out what is left of the plan, if there is one. A file that
// someone has changed is passed over, and the instance then stays live, so
// that its next finish merges with that change.
func (j journal) complete() error {
	var p plan
	if err := load(j.plan, &p); err != nil || p.Top == "" {
		return err
	}
	whole := false
	if disk.Exists(p.Top) {
		var err error
		if whole, err = j.carryOut(p); err != nil {
			return fmt.Errorf("a merge into %s is unfinished: %w: mend that and resume the run, which completes the merge", p.Top, err)
		}
	}
	var r record
	if err := load(p.Record, &r); err != nil {
		return err
	}
	if r.Live {
		if r.PartlyMerged = !whole; whole {
			r.Live, r.Outcome = false, p.Outcome
		}
		if err := save(p.Record, r); err != nil {
			return err
		}
	}
	if err := errors.Join(os.Remove(j.plan), disk.Sync(j.dir)); err != nil {
		return err
	}
	return j.clear()
}

func (j journal) carryOut(p plan) (whole bool, err error) {
	progress, err := os.OpenFile(j.progress, os.O_RDWR, 0)
	if err != nil {
		return false, err
	}
	defer progress.Close()
	marks, err := io.ReadAll(progress)
	if err != nil {
		return false, err
	}
	for _, e := range p.Edits[min(len(marks), len(p.Edits)):] {
		mark, err := j.apply(p, e)
		if err != nil {
			return false, err
		}
		// A mark that is lost costs only a second look at the file.
		if _, err := progress.Write([]byte{mark}); err != nil {
			return false, err
		}
		marks = append(marks, mark)
	}
	return bytes.Count(marks, []byte{markMade}) == len(p.Edits), nil
}

func (j journal) apply(p plan, e edit) (mark byte, err error) {
	target := filepath.Join(p.Top, e.Path)
	partial := filepath.Join(filepath.Dir(target), partialName)
	blocked := blockingParent(p.Top, e.Path) != ""
	if !blocked {
		_ = os.Remove(partial) // left by a kill
	}
	now, err := fingerprint(p.Top, e.Path)
	if err != nil {
		return 0, err
	}
	if e.NewMode == gitcmd.ModeAbsent {
		if now != e.Before && now != absent {
			return markPassed, nil
		} else if blocked {
			return markMade, nil
		}
		return markMade, p.remove(e.Path, now)
	}
	if blocked || now != e.Before {
		if after, err := fingerprint(j.staged, e.Path); err != nil || now != after {
			return markPassed, err
		}
		return markMade, nil
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return 0, err
	}
	if err := e.prepare(filepath.Join(j.staged, e.Path), target, partial); err != nil {
		return 0, errors.Join(err, os.RemoveAll(partial))
	}
	if now == absent {
		removeEmptyFolders(target)
	}
	if err := os.Rename(partial, target); err != nil {
		return 0, err
	}
	return markMade, disk.Sync(filepath.Dir(target))
}

// prepare copies staged to partial, with the permissions that target should keep.
func (e edit) prepare(staged, target, partial string) error {
	info, err := os.Lstat(staged)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		destination, err := os.Readlink(staged)
		if err != nil {
			return err
		}
		return os.Symlink(destination, partial)
	}
	permissions := info.Mode().Perm()
	if old, err := os.Lstat(target); err == nil && old.Mode().IsRegular() {
		permissions = old.Mode().Perm()
		if e.NewMode != e.OldMode {
			if permissions &^= 0o111; e.NewMode == gitcmd.ModeExecutable {
				permissions |= permissions & 0o444 >> 2
			}
		}
	}
	content, err := os.Open(staged)
	if err != nil {
		return err
	}
	defer content.Close()
	return writeSynced(partial, content, permissions)
}

// remove deletes a file and, as git does, the folders that this leaves empty.
func (p plan) remove(name, fingerprint string) error {
	if fingerprint != absent {
		if err := os.Remove(filepath.Join(p.Top, name)); err != nil {
			return err
		}
	}
	parent := path.Dir(name)
	for ; parent != "." && parent != p.Prefix; parent = path.Dir(parent) {
		if dir := filepath.Join(p.Top, parent); os.Remove(dir) != nil && disk.Exists(dir) {
			break
		}
	}
	if dir := filepath.Join(p.Top, parent); disk.Exists(dir) {
		return disk.Sync(dir)
	}
	return nil
}

// removeEmptyFolders clears the place of a file. The rename that follows
// reports whatever stays.
func removeEmptyFolders(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return
	}
	for _, entry := range entries {
		if entry.IsDir() {
			removeEmptyFolders(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir)
}

// absent is the fingerprint of a path with nothing there, or only empty folders.
const absent = "absent"

// fingerprint identifies what is on disk at name, following no link.
func fingerprint(top, name string) (string, error) {
	if blockingParent(top, name) != "" {
		return absent, nil
	}
	full := filepath.Join(top, name)
	info, err := os.Lstat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return absent, nil
	case err != nil:
		return "", err
	case info.Mode().Type() == fs.ModeSymlink:
		destination, err := os.Readlink(full)
		return "link " + destination, err
	case !info.Mode().IsRegular():
		files, err := filesAt(top, name)
		if len(files) == 0 {
			return absent, err
		}
		return "other " + strings.Join(files, "\x00"), err
	}
	file, err := os.Open(full)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("file %o %x", info.Mode()&0o100, hash.Sum(nil)), err
}
