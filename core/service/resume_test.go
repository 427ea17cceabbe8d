package service

import (
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/sdk"
)

func TestAResumeChecksTheArgsOfWhatIsStillToRun(t *testing.T) {
	// The tool has changed since the run began, and no longer takes these args.
	tool := sdk.ToolSpec{Name: "count", Input: sdk.SchemaOf[struct {
		Sheep int `json:"sheep"`
	}]()}
	root := t.TempDir()
	farm := plughost.Program{Manifest: sdk.Manifest{Name: "farm", Tools: []sdk.ToolSpec{tool}}}
	s := New(Config{Root: root, Dir: root, Programs: func() []plughost.Program { return []plughost.Program{farm} }})
	header := &journal.Header{ID: "abc", Dir: ".", File: "w.hcl", Sources: map[string]string{"w.hcl": `
step "a" {
  for_each = [1, 2]
  tool     = "count"
  args     = { goats = 1 }
}`}}
	for _, test := range []struct {
		at      addr.Addr
		status  sdk.Status
		refused bool
	}{{"a", sdk.StatusFailed, true}, {"a[0]", sdk.StatusCompleted, true}, {"a", sdk.StatusCompleted, false}} {
		records := []journal.Record{{Header: header}, {Addr: test.at, Change: &journal.Change{Status: test.status}}}
		_, _, err := s.restore(t.Context(), journal.Stored{Records: records}, sdk.Options{})
		if (err != nil) != test.refused || err != nil && !strings.Contains(err.Error(), "goats") {
			t.Errorf("with %s %s: %v", test.at, test.status, err)
		}
	}
}
