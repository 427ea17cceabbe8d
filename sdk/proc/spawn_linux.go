package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// outputPipe is os.Pipe, less the work of making the child's end pollable and then undoing that.
func outputPipe() (ours, theirs *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK) // it cannot fail on a new pipe
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}

// awaitExit waits in Go's poller, where os/exec would hold a thread and, for a
// while, a share of the CPU. It may return early, and leaves the child unreaped.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	handle := os.NewFile(uintptr(fd), "pidfd")
	defer handle.Close()
	if poller, err := handle.SyscallConn(); err == nil {
		_ = poller.Read(func(uintptr) bool {
			return unix.Waitid(unix.P_PIDFD, fd, nil, unix.WEXITED|unix.WNOWAIT, nil) != unix.EAGAIN
		})
	}
}
