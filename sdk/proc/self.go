package proc

import (
	"os"
	"runtime"
	"sync/atomic"
)

var ownPath atomic.Pointer[string]

// Self returns the path of this program. On Linux, a command that names it starts
// this very version from then on, even if the file has been replaced or deleted.
func Self() (string, error) {
	path, err := os.Executable()
	ownPath.CompareAndSwap(nil, &path)
	return path, err
}

func sameVersion(path string) string {
	const image = "/proc/self/exe"
	if own := ownPath.Load(); runtime.GOOS != "linux" || own == nil || path != *own {
		return path
	}
	running, err := os.Stat(image)
	if named, _ := os.Stat(path); err != nil || os.SameFile(running, named) {
		return path // a process is named after its file, and people look for it by that
	}
	return image
}
