//go:build linux || darwin

package proc

import "os/exec"

// checkBatch has nothing to refuse where no shell reads a program's arguments.
func checkBatch(*exec.Cmd) error { return nil }
