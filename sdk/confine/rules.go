package confine

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

// rule protects the files and folders that match a pattern, with all beneath them.
type rule struct {
	pattern   string // in lower case
	secret    bool   // it may not be read either
	inProject bool   // it holds at the top of a project, not at any depth
	// standsIn is for a file that Maestro reads only in a project without maestro.hcl.
	standsIn bool
}

var rules = []rule{
	{pattern: ".env", secret: true},
	{pattern: ".env.*", secret: true},
	{pattern: "*.env", secret: true},
	{pattern: ".envrc", secret: true},
	{pattern: ".maestro", secret: true},

	// Other programs keep logins here, in a repository or in a home folder.
	{pattern: ".git/config", secret: true},
	{pattern: ".git-credentials", secret: true},
	{pattern: ".netrc", secret: true},
	{pattern: ".npmrc", secret: true},
	{pattern: ".pypirc", secret: true},
	{pattern: ".ssh", secret: true},
	{pattern: ".gnupg", secret: true},
	{pattern: ".aws", secret: true},
	{pattern: ".kube", secret: true},
	{pattern: ".docker/config.json", secret: true},
	{pattern: ".config/gh", secret: true},
	{pattern: ".claude.json", secret: true},
	{pattern: ".claude/.credentials.json", secret: true},
	{pattern: ".copilot/config.json", secret: true},

	{pattern: ".git"},
	{pattern: ".agent_bridge"},
	{pattern: "maestro.hcl"},
	{pattern: "maestro.lock"},
	{pattern: "maestro.*", inProject: true},
	{pattern: "workflows", inProject: true},
	{pattern: "config/*.yaml", inProject: true},
	{pattern: "config.yaml", inProject: true, standsIn: true},

	{pattern: ".claude"},
	{pattern: ".mcp.json"},
	{pattern: ".codex"},
	{pattern: ".copilot"},
	{pattern: ".gemini"},
	{pattern: ".github/agents"},
	{pattern: ".github/copilot"},
	{pattern: ".github/extensions"},
	{pattern: ".github/hooks"},
	{pattern: ".github/lsp.json"},
	{pattern: ".github/mcp.json"},
	{pattern: ".vscode/mcp.json"},
}

// templates are the endings of .env files that hold no secrets by convention.
var templates = []string{".example", ".sample", ".template", ".dist"}

func (r rule) forbids(need sdk.Access) bool { return r.secret || need == sdk.AccessEdit }

func (r rule) reason() string {
	if r.secret {
		return r.pattern + " may hold secrets"
	}
	if r.standsIn {
		return r.pattern + " can decide what agents may do until the project has a maestro.hcl, which `maestro init` writes"
	}
	return r.pattern + " decides what agents may do"
}

// lapsesIn reports whether the rule has nothing to guard in a project.
func (r rule) lapsesIn(project string) bool {
	if !r.standsIn {
		return false
	}
	_, err := os.Stat(filepath.Join(project, "maestro.hcl"))
	return err == nil
}

// mayEndIn is a quick test before match, for a folded name.
func (r rule) mayEndIn(name string) bool {
	return strings.HasSuffix(r.pattern, name) || strings.Contains(r.pattern, "*")
}

// match reports whether place ends with the pattern, and returns the rest of it.
func (r rule) match(place string) (base string, ok bool) {
	for pattern := r.pattern; pattern != "."; pattern = path.Dir(pattern) {
		name := fold(filepath.Base(place))
		if ok, _ := path.Match(path.Base(pattern), name); !ok || r.secret && slices.Contains(templates, path.Ext(name)) {
			return "", false
		}
		place = filepath.Dir(place)
	}
	return place, true
}

// existing returns the paths that the rule protects at the top of a project.
func (r rule) existing(project string) []string {
	names := []string{r.pattern}
	if first, _, _ := strings.Cut(r.pattern, "/"); strings.Contains(r.pattern, "*") {
		names, _ = fs.Glob(os.DirFS(project), r.pattern)
	} else if _, err := os.Lstat(filepath.Join(project, first)); err != nil {
		return nil
	}
	var paths []string
	for _, name := range names {
		place := filepath.Join(project, name)
		if _, ok := r.match(place); ok && !r.lapsesIn(project) {
			paths = append(paths, place)
		}
	}
	return paths
}

func isProject(dir string) bool {
	return slices.ContainsFunc([]string{".git", "maestro.hcl"}, func(marker string) bool {
		_, err := os.Lstat(filepath.Join(dir, marker))
		return err == nil
	})
}
