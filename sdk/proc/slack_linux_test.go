package proc

import (
	"context"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestChildrenKeepTheUsersTimerSlack(t *testing.T) {
	before, err := os.ReadFile("/proc/self/timerslack_ns")
	if err != nil {
		t.Skip(err)
	}
	// RelaxTimers does nothing under cgo, so this thread is relaxed by hand.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	usersSlack.Store(uintptr(slack))
	defer usersSlack.Store(0)
	setSlack(uintptr(relaxedSlack))
	defer setSlack(uintptr(slack))

	var out strings.Builder
	if _, err := Run(context.Background(), Command{Args: []string{"/bin/cat", "/proc/self/timerslack_ns"}, Stdout: &out}); err != nil || out.String() != string(before) {
		t.Errorf("the child has a slack of %q (%v), want %q", &out, err, before)
	}
}
