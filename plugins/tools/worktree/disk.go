package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/maestro-workflows/maestro/internal/disk"
)

func inside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// lock waits for a lock that holds across processes and ends with its holder.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	file := flock.New(path, flock.SetPermissions(0o666))
	if _, err := file.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for the lock %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}

// save replaces the file at path, durably. It uses gob because JSON would
// change a path that is not UTF-8.
func save(path string, value any) error {
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(value); err != nil {
		return err
	}
	if err := writeSynced(path+".new", &content, 0o600); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	return disk.Sync(filepath.Dir(path))
}

// load reads what save wrote, and leaves value alone if there is no such file.
func load(path string, value any) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(content)).Decode(value); err != nil {
		return fmt.Errorf("%s is damaged (%w): delete it", path, err)
	}
	return nil
}

func writeSynced(path string, content io.Reader, permissions fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, permissions)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	_ = file.Chmod(permissions) // undoes the umask, where the file system has permissions
	return errors.Join(err, file.Sync(), file.Close())
}
