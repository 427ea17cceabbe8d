//go:build linux || darwin

package proc

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

func handOver(cmd *exec.Cmd, files []*os.File) (done func(), err error) {
	cmd.ExtraFiles = files
	return func() {}, nil
}

// Inherited returns, in a child, the file at index in its [Command.Files].
// The child's own children do not get it.
func Inherited(index int, name string) *os.File {
	fd := syscall.Stderr + 1 + index
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), name)
}

// LendInput prepares to hand in to a child. Job control does not reach a
// child, which would take the shell's keys if this process were in the
// background or suspended. So ok is false for a terminal that another job has,
// and Ctrl-Z does nothing from now on.
func LendInput(in *os.File) (ok bool) {
	group, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCGPGRP)
	if err != nil {
		return true // it is not our terminal
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP)
	return group == syscall.Getpgrp()
}
