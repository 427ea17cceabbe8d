package proc_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

func TestAKilledParentTakesItsWholeTree(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	host, err := proc.Detach(part(dir, "waiting host"))
	must(t, err)
	awaitHeld(t, dir, true)
	kill(t, host.PID())
	host.Wait()
	awaitHeld(t, dir, false)
}

func TestABatchFileGetsNoCode(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	must(t, os.WriteFile(filepath.Join(dir, "tool.cmd"), []byte("@exit 7\r\n"), 0o644))
	for _, name := range []string{"tool", "TOOL.CMD", `.\tool`} {
		command := proc.Command{Args: []string{name, "plain text"}, Dir: dir, Env: []string{"Path=" + dir}}
		if exit, err := proc.Run(t.Context(), command); exit.Code != 7 || err != nil {
			t.Errorf("%s: %v, %v", name, exit, err)
		}
		command.Args[1] = "a&b"
		if _, err := proc.Run(t.Context(), command); err == nil || !strings.Contains(err.Error(), "batch file") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
