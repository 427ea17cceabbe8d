package confine_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/confine"
)

// The state folder is a link here, whose target would be protected from a workflow's step.
func TestChatHasItsCloneAndNothingElse(t *testing.T) {
	top := tree(t, "maestro.hcl", ".maestro -> data", "data/projects/shop/.git/config", "data/projects/shop/out -> ../../..", "data/scratch/s/left.txt")
	for dir, paths := range map[string]map[string]string{
		"projects/shop": {
			"main.go": "rw", "config.yaml": "rw", "workflows/a.hcl": "rw", ".git/config": "", ".git/HEAD": "r", ".claude/settings.json": "r", "maestro.hcl": "r",
			".env": "", "../other/main.go": "", "out/maestro.hcl": "",
		},
		"scratch/s": {"left.txt": "", ".": ""},
	} {
		dir = filepath.Join(top, ".maestro", dir)
		f, err := confine.New(sdk.Scope{Dir: dir, Root: dir, Project: top, Access: sdk.AccessEdit})
		if err != nil {
			t.Fatal(err)
		}
		for path, want := range paths {
			if got := rights(t, f, path); got != want {
				t.Errorf("%s in %s has the rights %q, want %q", path, dir, got, want)
			}
		}
		if slices.Contains(f.UnwritableGlobs(), "**") {
			t.Errorf("a CLI would refuse all of %s, in its own words", dir)
		}
	}
}
