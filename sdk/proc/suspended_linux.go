package proc

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Suspended reports whether a signal, such as that of Ctrl-Z, has stopped a process.
func Suspended(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
}

// SuspendedHolder returns a suspended process that has the file at path open, or 0.
func SuspendedHolder(path string) int {
	file, err := os.Stat(path)
	if err != nil {
		return 0
	}
	for _, pid := range pids() {
		if !Suspended(pid) {
			continue
		}
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, link := range links {
			if open, err := os.Stat(link); err == nil && os.SameFile(file, open) {
				return pid
			}
		}
	}
	return 0
}

// Continue lets a suspended process go on. For 0 it does nothing.
func Continue(pid int) {
	if pid > 0 {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have ended
	}
}
