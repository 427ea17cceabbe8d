package store

import (
	"context"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const sessionLockPrefix = "session-"

// LockSession waits until the caller alone has a session, which lasts until it calls unlock or dies.
func (f Folder) LockSession(ctx context.Context, id string) (unlock func(), err error) {
	for lock := f.lockOf(sessionLockPrefix + id); ; _ = lock.Unlock() {
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
		if inPlace(lock) {
			return func() { _ = lock.Unlock() }, nil
		}
	}
}

// inPlace is false for the lock of a file that was tidied away while it was being taken.
func inPlace(lock *flock.Flock) bool {
	held, err := lock.Stat()
	named, missing := os.Stat(lock.Path())
	return err == nil && missing == nil && os.SameFile(held, named)
}

// Scratch returns the path of a session's own folder, beside the state. It need not exist.
func (f Folder) Scratch(id string) string { return f.path("..", "scratch", id) }

// TidySessions removes what the next turn would make again: the lock of each
// session that is not in use, and its folder if that is empty.
func (f Folder) TidySessions() {
	entries, _ := os.ReadDir(f.path(runsName)) // what stays only wastes space
	for _, entry := range entries {
		id, ok := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".lock"), sessionLockPrefix)
		if !ok {
			continue
		}
		lock := f.lockOf(sessionLockPrefix + id)
		locked, _ := lock.TryLock()
		if locked && inPlace(lock) {
			_, _ = os.Remove(f.Scratch(id)), os.Remove(lock.Path())
		}
		if _ = lock.Unlock(); locked && runtime.GOOS == "windows" {
			_ = os.Remove(lock.Path()) // there it goes only while nobody has it open
		}
	}
}
