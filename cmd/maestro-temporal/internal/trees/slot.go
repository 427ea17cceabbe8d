package trees

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/internal/gitcmd"
)

// slot is a numbered place for a checkout in the cache. Its files stay for the
// next holder, who then writes only those that differ.
type slot struct {
	lock *flock.Flock
	home string // the numbered folder
	dir  string // in home, under a name that no killed worker has used
}

// spareSlots is how many slots outlast a run.
const spareSlots = 8

func (s *slot) top() string    { return filepath.Join(s.dir, "files") }
func (s *slot) gitDir() string { return filepath.Join(s.dir, "git") }

// index lists the files as they were checked out. A step's git does not touch it.
func (s *slot) index() string { return filepath.Join(s.dir, "index") }

// freed names dir, while the slot has no holder and its last one was not killed.
func (s *slot) freed() string { return filepath.Join(s.home, "freed") }

// git works in the checkout, whatever a step did to its .git file.
func (s *slot) git() gitcmd.Git {
	return newGit(s.top()).With("GIT_DIR="+s.gitDir(), "GIT_WORK_TREE="+s.top())
}

func (r *Run) slots() string { return filepath.Join(r.dir, "checkouts") }

func (r *Run) trySlot(number int) (*slot, error) {
	s := &slot{lock: r.lockFile(fmt.Sprint("checkout-", number)), home: filepath.Join(r.slots(), strconv.Itoa(number))}
	if got, err := s.lock.TryLock(); !got {
		return nil, err
	}
	return s, nil
}

// checkOut returns the first free slot, with the files of t and no others.
func (r *Run) checkOut(ctx context.Context, t tip) (s *slot, err error) {
	for number := 0; s == nil; number++ {
		if s, err = r.trySlot(number); err != nil {
			return nil, err
		}
	}
	if name, err := os.ReadFile(s.freed()); err == nil && len(name) > 0 && os.Remove(s.freed()) == nil {
		if s.dir = filepath.Join(s.home, string(name)); r.fill(ctx, s, t) == nil {
			return s, nil
		}
	}
	// The steps of a killed worker may still be writing to its folder.
	_ = disk.RemoveTree(s.home)
	s.dir = filepath.Join(s.home, strings.ToLower(rand.Text()[:8]))
	if err := r.fill(ctx, s, t); err != nil {
		return nil, errors.Join(fmt.Errorf("checking out %s: %w", t.ref, err), s.lock.Unlock())
	}
	return s, nil
}

func (s *slot) free() {
	_ = os.WriteFile(s.freed(), []byte(filepath.Base(s.dir)), 0o600) // without it, the next holder starts afresh
	_ = s.lock.Unlock()
}

// trimSlots removes the free slots beyond the spare ones, and those of killed workers.
func (r *Run) trimSlots() {
	entries, _ := os.ReadDir(r.slots())
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if s, _ := r.trySlot(number); s != nil {
			if _, err := os.Stat(s.freed()); err != nil || number >= spareSlots {
				_ = os.Remove(s.freed())
				_ = disk.RemoveTree(s.home) // the next holder tries again
			}
			_ = s.lock.Unlock()
		}
	}
}

// fill gives the slot a new repository, so that no branch, stash or setting is
// handed on, and brings its files to those of t.
func (r *Run) fill(ctx context.Context, s *slot, t tip) error {
	if err := errors.Join(disk.RemoveTree(s.gitDir()), disk.RemoveTree(filepath.Join(s.top(), ".git")), os.MkdirAll(s.top(), 0o777)); err != nil {
		return err
	}
	if err := r.initRepository(ctx, "--separate-git-dir", s.gitDir(), s.top()); err != nil {
		return err
	}
	if err := r.configure(s, t); err != nil {
		return err
	}
	g := s.git().With("GIT_INDEX_FILE=" + s.index())
	known, err := g.List(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	if err := sweep(s.top(), known); err != nil {
		return err
	}
	if err := g.Run(ctx, "read-tree", "--reset", "-u", t.tree); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Join(s.top(), r.origin.Root), 0o777) // git has no empty folders
}

func (r *Run) configure(s *slot, t tip) error {
	config, err := os.ReadFile(filepath.Join(s.gitDir(), "config"))
	if err != nil {
		return err
	}
	config = fmt.Appendf(config, "[remote \"origin\"]\n\turl = \"%s\"\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n",
		strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(r.origin.URL))
	if r.anonymous {
		config = append(config, "[user]\n\tname = Maestro\n\temail = maestro@localhost\n"...)
	}
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(s.gitDir(), name), []byte(content), 0o666)
	}
	return errors.Join(write("config", string(config)), write("HEAD", t.Head+"\n"), os.Mkdir(filepath.Join(s.gitDir(), "info"), 0o777),
		write("objects/info/alternates", filepath.ToSlash(filepath.Join(r.repository(), "objects"))+"\n"))
}

// sweep removes all but the known files. Git clean would leave what is in a
// submodule's folder, and a .git in any other.
func sweep(top string, known []string) error {
	isFolder := map[string]bool{".": true, ".git": false}
	for _, file := range known {
		isFolder[file] = false
		for parent := path.Dir(file); !isFolder[parent]; parent = path.Dir(parent) {
			isFolder[parent] = true
		}
	}
	return filepath.WalkDir(top, func(found string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(top, found)
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		const readWrite = 0o600 // git does not notice their loss
		if folder, is := isFolder[filepath.ToSlash(name)]; is && folder == entry.IsDir() && info.Mode()&readWrite == readWrite {
			return nil
		}
		if err := disk.RemoveTree(found); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}
