package confine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/confine"
)

// tree makes the files named, and a symlink for each "name -> target".
func tree(t *testing.T, entries ...string) string {
	t.Helper()
	top := t.TempDir()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(top, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, nil, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func fence(t *testing.T, top, dir, root string, access sdk.Access) *confine.Fence {
	t.Helper()
	f, err := confine.New(sdk.Scope{Dir: filepath.Join(top, dir), Root: filepath.Join(top, root), Access: access})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// rights gives "rw", "r" or "".
func rights(t *testing.T, f *confine.Fence, path string) string {
	t.Helper()
	var got string
	for i, check := range []func(string) (string, error){f.Read, f.Write} {
		if _, err := check(path); err == nil {
			got += "rw"[i : i+1]
		} else if !sdk.AsError(err).Denied || !strings.Contains(err.Error(), "to allow it") {
			t.Errorf("%s: the refusal is not a denial with a cure: %v", path, err)
		}
	}
	return got
}

func TestProtectedFiles(t *testing.T) {
	top := tree(t, "p/.git/HEAD", "p/src/a.go", "p/.env", "p/.github/x", "p/config/x", "p/workflows/x",
		"tree/.git", "plain/x", ".claude/worktrees/w/.git", "odd[1]/p/x")
	for _, c := range []struct {
		dir, root string
		want      map[string]string
	}{
		{"p", "p", map[string]string{
			"src/a.go": "rw", "new/deep/b.go": "rw", "src/workflows/a": "rw", "docs/maestro.md": "rw", ".gitignore": "rw",
			".github/workflows/ci.yml": "rw", "config/a.json": "rw", "src/config/a.yaml": "rw", ".environment": "rw",
			".env": "", "src/.ENV": "", "a/b/.env.local": "", ".maestro/state/x": "", ".maeſtro/x": "",
			"deploy/Prod.env": "", ".envrc": "", ".git/config": "", "lib/.git/config": "", "web/.npmrc": "", ".ssh/id_rsa": "", ".aws/credentials": "",
			".docker/config.json": "", ".docker/Dockerfile": "rw", ".config/gh/hosts.yml": "", ".config/other": "rw", ".claude/.credentials.json": "",
			".git/hooks/pre-commit": "r", "sub/.Git": "r", "Maestro.HCL": "r", "maestro.x": "r", "src/maestro.hcl": "r",
			"Workflows/a.hcl": "r", ".agent_bridge/pending/a": "r", "config/a.yaml": "r", ".github/agents/a.md": "r",
			".claude/settings.json": "r", "src/.mcp.json": "r", ".GitHub/Hooks/a.json": "r", ".copilot/a": "r",
		}},
		{"p/src", "p", map[string]string{"a.go": "rw", "workflows/a": "rw", ".env": ""}},
		{"p/workflows", "p", map[string]string{"a.hcl": "r"}},
		{"p/.git", "p", map[string]string{"config": "", "HEAD": "r"}},
		{"p/.maestro/state", "p", map[string]string{"a": ""}},
		{"p/.github", "p", map[string]string{"hooks/a": "r", "a.md": "rw"}},
		{"p/config", "p", map[string]string{"a.yaml": "r", "a.json": "rw"}},
		{"odd[1]", "odd[1]/p", map[string]string{"p/workflows/a": "r", "workflows/a": "rw"}},
		{".", "odd[1]/p", map[string]string{"odd[1]/p/config/a.yaml": "r"}},
		{"tree", "p", map[string]string{"workflows/a": "r", "src/a.go": "rw"}},
		{"plain", "plain", map[string]string{"workflows/a": "r", "a": "rw"}},
		{".claude/worktrees", ".claude/worktrees", map[string]string{"a": "r"}},
		{".claude/worktrees/w", ".claude/worktrees/w", map[string]string{"a": "rw", ".claude/a": "r"}},
	} {
		t.Run(c.dir, func(t *testing.T) {
			edit, full := fence(t, top, c.dir, c.root, sdk.AccessEdit), fence(t, top, c.dir, c.root, sdk.AccessFull)
			for path, want := range c.want {
				if got := rights(t, edit, path); got != want {
					t.Errorf("%s: %q, want %q", path, got, want)
				}
				if got := rights(t, full, path); got != "rw" {
					t.Errorf("%s at full access: %q", path, got)
				}
				if edit.Hides(path) != (want == "") {
					t.Errorf("%s: Hides disagrees with %q", path, want)
				}
				matches := func(glob string) bool {
					return doublestar.MatchUnvalidated(glob, strings.ToLower(strings.ToUpper(path)))
				}
				if slices.ContainsFunc(edit.UnreadableGlobs(), matches) != (want == "") ||
					slices.ContainsFunc(edit.UnwritableGlobs(), matches) != (want != "rw") {
					t.Errorf("%s: the globs disagree with %q: %q", path, want, edit.UnwritableGlobs())
				}
			}
		})
	}
}

func TestLevelsAndTemplates(t *testing.T) {
	top := tree(t)
	for access, want := range map[sdk.Access]string{"": "", sdk.AccessNone: "", sdk.AccessRead: "r", sdk.AccessEdit: "rw"} {
		for _, path := range []string{"a", ".env.example", "sub/.env.local.SAMPLE"} {
			if got := rights(t, fence(t, top, ".", ".", access), path); got != want {
				t.Errorf("%s with access %q: %q, want %q", path, access, got, want)
			}
		}
	}
}

func TestSymlinks(t *testing.T) {
	top := tree(t, "outside/a", "p-other/a", "p/.git/HEAD", "p/a", "p/keys", "p/flows/a", "p/deep/er/a", "alias -> p",
		"p/out -> ../outside", "p/dangling -> ../outside/new", "p/in -> a", "p/to-env -> sub/.env", "p/to-git -> .git",
		"p/.env -> keys", "p/workflows -> flows", "p/down -> deep/er", "p/circle -> circle", "p/.env.example -> a")
	f := fence(t, top, "alias", "alias", sdk.AccessEdit)
	for path, want := range map[string]string{
		"in": "rw", "a": "rw", top + "/alias/a": "rw", top + "/p/a": "rw", "../p/a": "rw",
		"../outside/a": "", top + "/p-other/a": "", "out/a": "", "out/new/file": "", "dangling": "", "~/a": "",
		"out/../a": "", "down/../../outside/a": "", "missing/../out/a": "",
		"to-env": "", "keys": "", "to-git/hooks/new": "r", "flows/new.hcl": "r",
	} {
		if got := rights(t, f, path); got != want {
			t.Errorf("%s: %q, want %q", path, got, want)
		}
	}
	if got := rights(t, fence(t, top, "p", "p", sdk.AccessFull), "out/a"); got != "" {
		t.Errorf("full access leaves the directory: %q", got)
	}
	if rel, err := f.Write("down/new"); rel != filepath.FromSlash("deep/er/new") {
		t.Errorf("down/new is %q, %v", rel, err)
	}
	if _, err := f.Read("circle/a"); err == nil || !strings.Contains(err.Error(), "symlinks") {
		t.Errorf("a circle gave %v", err)
	}
	if !slices.Contains(f.UnreadableGlobs(), "keys") {
		t.Errorf("the globs miss what .env leads to: %q", f.UnreadableGlobs())
	}
}
