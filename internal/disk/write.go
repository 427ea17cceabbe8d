package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// DraftPrefix begins the name of a file that is still being written, and that a kill may leave behind.
const DraftPrefix = ".maestro-save-"

// Write puts a new file at path in one step, and returns once that would survive a power cut.
// As in [os.WriteFile], the umask applies to perm.
func Write(path string, content []byte, perm fs.FileMode) error {
	if err := put(path, content, perm, false); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Replace writes a file that a user keeps, in one step. One that exists keeps its mode, and
// the links that lead to it. The folder is not synced, which some shared file systems refuse.
func Replace(path string, content []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	return put(path, content, mode, true)
}

func put(path string, content []byte, mode fs.FileMode, despiteUmask bool) error {
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), DraftPrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if _, err = draft.Write(content); err == nil && despiteUmask {
		err = draft.Chmod(mode)
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// Sync makes a file's content, or a folder's entries, survive a power cut.
func Sync(path string) error {
	access := os.O_RDONLY
	if runtime.GOOS == "windows" { // it flushes only what is open for writing, and journals folders itself
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return err
		}
		access = os.O_RDWR
	}
	file, err := os.OpenFile(path, access, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
