//go:build !linux

package proc

// RelaxTimers has an effect only on Linux.
func RelaxTimers() {}

func withUsersTimers(fork func() error) error { return fork() }
