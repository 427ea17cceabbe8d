package proc_test

import (
	"os/exec"
	"testing"

	"github.com/maestro-workflows/maestro/internal/proctest"
	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk/proc"
)

// This is all that macOS has.
func TestEndAllWithoutAdoptFindsADaemonByItsTag(t *testing.T) {
	testenv.Program(t, "setsid")
	if !alone(t, func(*exec.Cmd) {}) {
		return
	}
	dir := t.TempDir()
	start(t, shell(dir, "setsid "+sleeper+"daemon & until [ -s daemon ]; do sleep 0.02; done")).Wait()
	daemon := proctest.PID(t, dir, "daemon")
	if proc.EndAll(); proctest.Running(daemon) {
		t.Error("it is still running")
	}
}
