package store

import (
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// ErrHeld reports that another process is executing the run.
var ErrHeld = errors.New("another process is executing this run")

// Lock makes the caller the one who executes a run, until it calls unlock or dies.
func (f Folder) Lock(run string) (unlock func(), err error) {
	// Held takes the lock for an instant, so one refusal proves nothing.
	// Whoever has just queued the run is about to let go, so the first waits are short.
	const patience, longestWait = 200 * time.Millisecond, 5 * time.Millisecond
	lock := f.lockOf(run)
	for began, wait := time.Now(), 50*time.Microsecond; ; wait = min(2*wait, longestWait) {
		switch locked, err := lock.TryLock(); {
		case locked:
			return func() { _ = lock.Unlock() }, nil
		case err != nil:
			return nil, f.explain(err)
		case time.Since(began) > patience:
			return nil, ErrHeld
		}
		time.Sleep(wait)
	}
}

// Held reports whether a live process is executing the run.
func (f Folder) Held(run string) bool {
	lock := flock.New(f.lockOf(run).Path(), flock.SetFlag(os.O_RDONLY)) // a look makes no file
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Sleeper returns the id of a suspended process that holds the run, or 0.
func (f Folder) Sleeper(run string) int { return proc.SuspendedHolder(f.lockOf(run).Path()) }

func (f Folder) lockOf(run string) *flock.Flock { return flock.New(f.path(runsName, run+".lock")) }
