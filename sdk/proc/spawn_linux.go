package proc

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// readEnd is a bare descriptor, since a pipe that stays empty need never become a pollable file.
type readEnd int

// file takes the descriptor over.
func (fd readEnd) file() *os.File {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK) // it cannot fail on a pipe
	return os.NewFile(uintptr(fd), "|0")
}

func outputPipe() (ours readEnd, theirs *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, nil, os.NewSyscallError("pipe2", err)
	}
	return readEnd(ends[0]), os.NewFile(uintptr(ends[1]), "|1"), nil
}

// awaitExit waits in Go's poller, where os/exec would hold a thread and, for a while,
// a share of the CPU. Meanwhile it reads the outputs that the child writes to. It may
// return early, and leaves the child unreaped.
func (p *pipes) awaitExit(child *os.Process) {
	_ = child.WithHandle(func(pidfd uintptr) {
		fds := []int{int(pidfd)}
		for _, o := range p.unread {
			fds = append(fds, int(o.pipe))
		}
		watch(fds, func(fd int, hasData bool) (more bool) {
			i := slices.IndexFunc(p.unread, func(o output) bool { return o.pipe == readEnd(fd) })
			if i < 0 {
				return false
			}
			if hasData {
				p.read(p.unread[i])
			} else {
				_ = unix.Close(fd)
			}
			p.unread = slices.Delete(p.unread, i, i+1)
			return true
		})
	})
}
