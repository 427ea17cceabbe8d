//go:build linux || darwin

package proc

import (
	"os"
	"syscall"
)

// readWaiting takes what a pipe holds now, whatever its deadline, and never waits.
func readWaiting(pipe *os.File, buffer []byte) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		// Control, unlike Read, ignores the deadline. Our end does not block, so no signal interrupts it.
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return max(n, 0)
}
