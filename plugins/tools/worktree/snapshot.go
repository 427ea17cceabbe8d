package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// snapshot is a working tree's content, stored as a git tree.
type snapshot struct {
	git  git // uses the private index that holds the snapshot
	tree string
	// Git does not look inside submodules, nor inside untracked repositories.
	submodules, repositories []string
}

// takeSnapshot stores the working tree at g.dir, through a copy of its index
// in the folder scratch, which it empties first.
func takeSnapshot(ctx context.Context, g git, scratch string) (snapshot, error) {
	gitDir, err := g.path(ctx, "--git-dir")
	if err != nil {
		return snapshot{}, err
	}
	index := filepath.Join(scratch, "index")
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o777), copyIndex(filepath.Join(gitDir, "index"), index)); err != nil {
		return snapshot{}, err
	}
	s := snapshot{git: g.with("GIT_INDEX_FILE=" + index)}
	if err := s.addTracked(ctx); err != nil {
		return snapshot{}, err
	}
	if err := s.addUntracked(ctx); err != nil {
		return snapshot{}, err
	}
	s.tree, err = s.git.text(ctx, "write-tree")
	return s, err
}

// copyIndex keeps the time of the index, by which git knows the files that may
// have changed within the same tick.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// addTracked includes the edits that the user told git to overlook, since a
// merge would otherwise write over them.
func (s *snapshot) addTracked(ctx context.Context) error {
	entries, err := s.git.list(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	var assumed, skipped []string
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		tag := about[0]
		if tag == 'h' || tag == 's' {
			assumed = append(assumed, path)
		}
		if (tag == 'S' || tag == 's') && exists(filepath.Join(s.git.dir, path)) {
			skipped = append(skipped, path)
		}
		if strings.HasPrefix(about[2:], modeSubmodule) {
			s.submodules = append(s.submodules, path)
		}
	}
	if err := s.git.each(ctx, assumed, "update-index", "--no-assume-unchanged"); err != nil {
		return err
	}
	if err := s.git.each(ctx, skipped, "update-index", "--no-skip-worktree"); err != nil {
		return err
	}
	return s.git.run(ctx, "add", "--update", "--sparse")
}

// addUntracked leaves out repositories, on which git add --all can fail.
func (s *snapshot) addUntracked(ctx context.Context) error {
	// The files tool has such a file while it writes, and leaves it if it is killed.
	paths, err := s.git.list(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=.maestro-write-*")
	if err != nil {
		return err
	}
	var files []string
	for _, path := range paths {
		if repository, is := strings.CutSuffix(path, "/"); is {
			s.repositories = append(s.repositories, repository)
		} else {
			files = append(files, path)
		}
	}
	return s.git.each(ctx, files, "update-index", "--add", "--remove", "--replace")
}

// leftOut returns the folders that hold work which the snapshot lacks.
func (s *snapshot) leftOut(ctx context.Context, g git) []string {
	folders := slices.Clone(s.repositories)
	for _, path := range s.submodules {
		dir := filepath.Join(s.git.dir, path)
		if entries, _ := os.ReadDir(dir); len(entries) == 0 {
			continue
		}
		if exists(filepath.Join(dir, ".git")) {
			if _, dirty, err := status(ctx, g.in(dir)); err == nil && len(dirty) == 0 {
				continue
			}
		}
		folders = append(folders, path)
	}
	return folders
}
