package gitcmd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// Snapshot is a working tree's content, stored as a git tree.
type Snapshot struct {
	Git  Git // uses the private index that holds the snapshot
	Tree string
	// Git does not look inside submodules, nor inside untracked repositories.
	submodules, repositories []string
}

// TakeSnapshot stores the working tree at g.Dir, through a copy of its index
// in the folder scratch, which it empties first.
func TakeSnapshot(ctx context.Context, g Git, scratch string) (Snapshot, error) {
	gitDir, err := g.Path(ctx, "--git-dir")
	if err != nil {
		return Snapshot{}, err
	}
	index := filepath.Join(scratch, "index")
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o777), CopyIndex(filepath.Join(gitDir, "index"), index)); err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Git: g.With("GIT_INDEX_FILE=" + index)}
	if err := s.addTracked(ctx); err != nil {
		return Snapshot{}, err
	}
	if err := s.addUntracked(ctx); err != nil {
		return Snapshot{}, err
	}
	s.Tree, err = s.Git.Text(ctx, "write-tree")
	return s, err
}

// CopyIndex keeps the time of the index, by which git knows the files that may
// have changed within the same tick.
func CopyIndex(from, to string) error {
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
func (s *Snapshot) addTracked(ctx context.Context) error {
	entries, err := s.Git.List(ctx, "ls-files", "-z", "-v", "--stage")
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
		if (tag == 'S' || tag == 's') && disk.Exists(filepath.Join(s.Git.Dir, path)) {
			skipped = append(skipped, path)
		}
		if strings.HasPrefix(about[2:], ModeSubmodule) {
			s.submodules = append(s.submodules, path)
		}
	}
	if err := s.Git.Each(ctx, assumed, "update-index", "--no-assume-unchanged"); err != nil {
		return err
	}
	if err := s.Git.Each(ctx, skipped, "update-index", "--no-skip-worktree"); err != nil {
		return err
	}
	return s.Git.Run(ctx, "add", "--update", "--sparse")
}

// addUntracked leaves out repositories, on which git add --all can fail.
func (s *Snapshot) addUntracked(ctx context.Context) error {
	// The files tool has such a file while it writes, and leaves it if it is killed.
	paths, err := s.Git.List(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=.maestro-write-*")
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
	return s.Git.Each(ctx, files, "update-index", "--add", "--remove", "--replace")
}

// LeftOut returns the folders that hold work which the snapshot lacks.
func (s *Snapshot) LeftOut(ctx context.Context, g Git) []string {
	folders := slices.Clone(s.repositories)
	for _, path := range s.submodules {
		dir := filepath.Join(s.Git.Dir, path)
		if entries, _ := os.ReadDir(dir); len(entries) == 0 {
			continue
		}
		if disk.Exists(filepath.Join(dir, ".git")) {
			if _, dirty, err := Status(ctx, g.In(dir)); err == nil && len(dirty) == 0 {
				continue
			}
		}
		folders = append(folders, path)
	}
	return folders
}

// Status returns the commit of the working tree at g.Dir, and the paths that differ from it.
func Status(ctx context.Context, g Git) (head string, paths []string, err error) {
	// Git must not take a repository further up for a broken one here.
	g = g.With("GIT_CEILING_DIRECTORIES=" + filepath.Dir(g.Dir))
	lines, err := g.List(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=all", "--no-renames", "--ignore-submodules=none")
	fieldsBeforePath := map[byte]int{'?': 1, '1': 8, 'u': 10}
	for _, line := range lines {
		if id, is := strings.CutPrefix(line, "# branch.oid "); is && id != "(initial)" {
			head = id
		} else if n := fieldsBeforePath[line[0]]; n > 0 && err == nil {
			paths = append(paths, strings.TrimSuffix(strings.SplitN(line, " ", n+1)[n], "/"))
		}
	}
	return head, paths, err
}
