//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/internal/standin"
)

// everyByte describes each file and folder under dir, with its time.
func everyByte(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	noError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		data, _ := os.ReadFile(path) // a folder has none
		all[path] = fmt.Sprintf("%v %d %s", info.Mode(), info.ModTime().UnixNano(), data)
		return err
	}))
	return all
}

func TestProofStoredANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	p := newQueueProject(t, "")
	p.serveModel(standin.ByTurn(standin.Reply{Text: "never"}))
	// The old mark is there too, as in the middle of an upgrade.
	for _, name := range []string{"format-1", "format-2", "db/MANIFEST", "db/000001.sst", "blobs/new-1", "runs/abc.log", "runs/session-1.lock", "next-task", "store.sock", "tally"} {
		p.write(".maestro/state/"+name, "newer")
	}
	p.write("message", "hello")
	before := everyByte(t, p.path(".maestro/state"))
	refused := []string{
		"run note", "run note --detach", "run note --from abc", "resume abc", "answer abc ask yes", "cancel abc", "retry abc -i text", "status abc", "list", "logs abc",
		"logs abc -f", "stats", "prune", "prune abc", "doctor", "serve", "ui --no-open", "delegate text", "chat", "team text", "mcp",
	}
	// These need no state, or no more than hints from it.
	others := []string{
		"validate note", "fmt --check", "graph note", "test", "init", "convert none.yaml", "agent list", "agent show tester", "tool list", "tool call datetime {}",
		"plugin list", "plugin install", "plugin update", "plugin remove none", "plugin new", "plugin check none", "__complete status a",
	}
	lines := slices.Concat(refused, others)
	var check func(*cobra.Command)
	check = func(command *cobra.Command) {
		name := strings.TrimPrefix(command.CommandPath(), "maestro ")
		if !command.HasSubCommands() && !command.Hidden && !strings.Contains("\n"+strings.Join(lines, " \n")+" ", "\n"+name+" ") {
			t.Errorf("the command %s is not tried", name)
		}
		for _, inner := range command.Commands() {
			check(inner)
		}
	}
	check(new(app).rootCommand())
	for i, line := range lines {
		c := p.startAs("/bin/sh", "-c", "exec maestro "+line+" < message")
		if err := c.Wait(); i < len(refused) && (err == nil || !strings.Contains(c.stdout.String()+c.stderr.String(), "a newer Maestro wrote: upgrade")) {
			t.Errorf("%s: %v\n%.300s\n%.300s", line, err, &c.stdout, &c.stderr)
		}
		if after := everyByte(t, p.path(".maestro/state")); !maps.Equal(before, after) {
			t.Fatalf("%s changed the state from\n%v\nto\n%v", line, before, after)
		}
	}
}
