package proc

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// watcher is an epoll set within Go's own, with which one goroutine waits for several descriptors.
type watcher struct {
	fd   int
	file *os.File
}

// spareWatchers are empty.
var spareWatchers = make(chan watcher, 16)

func takeWatcher() (watcher, error) {
	select {
	case w := <-spareWatchers:
		return w, nil
	default:
	}
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return watcher{}, err
	}
	_ = unix.SetNonblock(fd, true) // it cannot fail on a new descriptor
	return watcher{fd, os.NewFile(uintptr(fd), "epoll")}, nil
}

func (w watcher) release(left []int) {
	for _, fd := range left {
		w.remove(fd)
	}
	select {
	case spareWatchers <- w:
	default:
		_ = w.file.Close()
	}
}

// watch calls ready once for each of fds that can be read or has ended, until that wants
// no more. ready may close the descriptor. If the system refuses any part, watch just returns.
func watch(fds []int, ready func(fd int, hasData bool) (more bool)) {
	w, err := takeWatcher()
	if err != nil {
		return
	}
	defer func() { w.release(fds) }()
	for _, fd := range fds {
		if unix.EpollCtl(w.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}) != nil {
			return
		}
	}
	poller, _ := w.file.SyscallConn() // it fails only for a nil file
	events := make([]unix.EpollEvent, len(fds))
	_ = poller.Read(func(uintptr) (done bool) {
		count, err := unix.EpollWait(w.fd, events, 0)
		for _, event := range events[:max(count, 0)] {
			fd := int(event.Fd)
			w.remove(fd)
			fds = slices.DeleteFunc(fds, func(other int) bool { return other == fd })
			done = !ready(fd, event.Events&unix.EPOLLIN != 0) || done
		}
		return done || err != nil
	})
}

// remove must come before a close, which does not do this while a new child has a copy of fd.
func (w watcher) remove(fd int) { _ = unix.EpollCtl(w.fd, unix.EPOLL_CTL_DEL, fd, nil) }
