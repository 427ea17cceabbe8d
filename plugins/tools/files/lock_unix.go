//go:build unix

package files

import (
	"os"

	"github.com/gofrs/flock"
)

// lockFor locks the folder itself, since the file is about to be replaced and a lock file would litter.
func lockFor(dir string) *flock.Flock {
	return flock.New(dir+"/", flock.SetFlag(os.O_RDONLY)) // the slash keeps a pipe from being opened in the folder's place
}
