package proc

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const relaxedSlack = 2 * time.Millisecond

// usersSlack is the timer slack that this process had before [RelaxTimers], or 0.
var usersSlack atomic.Uintptr

// RelaxTimers lets the kernel fire this process's timers up to two milliseconds late.
// Go's runtime naps for microseconds around each system call, and in a virtual
// machine those timers cost more than a short step does. Children keep the
// usual precision. It has no effect in a program that uses cgo.
func RelaxTimers() {
	before, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0) // it cannot fail
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(relaxedSlack), 0); errno == 0 {
		usersSlack.Store(uintptr(before))
	}
}

// withUsersTimers calls fork on a thread whose timer slack a child may inherit.
func withUsersTimers(fork func() error) error {
	if slack := usersSlack.Load(); slack != 0 {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		setSlack(slack)
		defer setSlack(uintptr(relaxedSlack))
	}
	return fork()
}

func setSlack(nanoseconds uintptr) {
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, nanoseconds, 0) // it cannot fail
}
