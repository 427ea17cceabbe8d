package agentcli

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
)

// Occupy makes a folder that every start of one session works in. The last job
// to leave removes all from it but the names to keep: the plugin of a killed run
// may leave only after the resumed run's CLI has moved in.
func (j *Job) Occupy(dir string, keep ...string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil || j.started {
		return err
	}
	path := filepath.Join(dir, lockName)
	occupant := flock.New(path)
	unlocked := occupant.RLock() != nil // without locks, each job is taken for the last
	var leaving sync.Mutex
	j.cleanup(func() {
		leaving.Lock()
		defer leaving.Unlock()
		_ = occupant.Close()
		if last, _ := occupant.TryLock(); last || unlocked {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if name := entry.Name(); name != lockName && !slices.Contains(keep, name) {
					_ = os.RemoveAll(filepath.Join(dir, name))
				}
			}
		}
		if _ = occupant.Close(); j.unused() {
			_ = os.RemoveAll(dir)
		}
	})
	return nil
}
