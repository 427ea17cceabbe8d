package files

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// lockFor returns one lock for all of the user's folders, since Windows cannot lock a folder.
func lockFor(string) *flock.Flock {
	return flock.New(filepath.Join(os.TempDir(), "maestro-write.lock"))
}
