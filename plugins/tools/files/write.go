package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

const tempPrefix = ".maestro-write-"

type writeArguments struct {
	Path    string `json:"path" jsonschema:"the file, from the working directory"`
	Content string `json:"content" jsonschema:"its whole text"`
}

type written struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
}

func (f *folder) write(args writeArguments) (written, error) {
	rel, err := f.fence.Write(rawtext.Decode(args.Path))
	if err != nil {
		return written{}, err
	}
	if args.Path == "" || os.IsPathSeparator(args.Path[len(args.Path)-1]) {
		return written{}, sdk.Permanentf("cannot write %q: the path must end with a file's name", args.Path)
	}
	content := rawtext.Decode(args.Content)
	if err = f.root.MkdirAll(filepath.Dir(rel), 0o777); err == nil {
		err = f.locked(rel, func(temp string) error { return f.replace(rel, temp, content) })
	}
	if err != nil {
		return written{}, cannot("write", args.Path, err)
	}
	return written{args.Path, len(content)}, nil
}

// unlockable stands in, within this process, for a file system that cannot lock a folder.
var unlockable sync.Mutex

// locked runs change while no other step or run changes rel.
// temp is free for change to use. Under the lock it is always the same, so what a kill leaves goes with the next change.
func (f *folder) locked(rel string, change func(temp string) error) error {
	temp := filepath.Join(filepath.Dir(rel), tempPrefix+"locked")
	lock := lockFor(filepath.Join(f.fence.Dir, filepath.Dir(rel)))
	defer lock.Close()
	if held, _ := lock.TryLockContext(f.ctx, 2*time.Millisecond); !held {
		unlockable.Lock()
		defer unlockable.Unlock()
		temp = filepath.Join(filepath.Dir(rel), tempPrefix+rand.Text())
	}
	if err := f.ctx.Err(); err != nil {
		return err
	}
	_ = f.root.Remove(temp) // it is seldom there
	return change(temp)
}

// replace puts content at rel in one step, and on disk before the journal says so.
func (f *folder) replace(rel, temp, content string) error {
	perm := fs.FileMode(0o666)
	old, err := f.root.Stat(rel)
	if err == nil {
		perm = old.Mode().Perm()
		if err = regular(old); err == nil && perm&0o222 == 0 {
			err = sdk.Permanentf("it is read-only: make it writable first")
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := f.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err == nil && old != nil {
		keepOwner(file, old)
		err = file.Chmod(old.Mode())
	}
	if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
		err = f.root.Rename(temp, rel)
	}
	if err != nil {
		_ = f.root.Remove(temp)
		return err
	}
	if dir, err := f.root.Open(filepath.Dir(rel)); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every system can sync a folder
	}
	return nil
}
