//go:build !linux

package proc

// Suspended is known only on Linux.
func Suspended(int) bool { return false }

// SuspendedHolder is known only on Linux.
func SuspendedHolder(string) int { return 0 }

// Continue does nothing where no process is known to be suspended.
func Continue(int) {}
