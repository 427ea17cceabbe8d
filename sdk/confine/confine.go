// Package confine decides which files a step may read and change. Start with [New].
//
// A path must always lead to somewhere under the step's directory. Below full
// access, secrets are out of reach too, and so is changing a file that would
// give an agent more than it has.
package confine

import (
	"iter"
	"path/filepath"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

// Fence holds the rules for one scope, as the files stood when it was made.
type Fence struct {
	// Dir is the step's directory, with its symlinks resolved.
	Dir string

	scope sdk.Scope
	root  string
	// top is where matching names begins. A project may live anywhere, even
	// beneath .claude, so the folders above it do not count.
	top string
	// linked holds where a project's protected names lead, if they are symlinks.
	linked []link
}

type link struct {
	target string
	rule   rule
}

// New returns the fence for scope.
func New(scope sdk.Scope) (*Fence, error) {
	if !filepath.IsAbs(scope.Dir) {
		return nil, sdk.Permanentf("the step's directory %q is not an absolute path", scope.Dir)
	}
	f := &Fence{scope: scope}
	var err error
	if f.Dir, err = resolve(scope.Dir); err != nil {
		return nil, err
	}
	f.root = f.Dir
	if scope.Root != "" {
		if f.root, err = resolve(scope.Root); err != nil {
			return nil, err
		}
	}
	if isProject(f.root) || scope.InChat() {
		f.top = filepath.Dir(f.root)
	}
	f.findLinks()
	return f, nil
}

// Read returns where path really leads, relative to f.Dir, or an
// [sdk.Deniedf] error. The path is absolute or starts from the step's
// directory, and need not exist.
func (f *Fence) Read(path string) (string, error) { return f.check(path, sdk.AccessRead) }

// Write is [Fence.Read] for creating, changing or removing the file at path.
func (f *Fence) Write(path string) (string, error) { return f.check(path, sdk.AccessEdit) }

// Hides reports whether rel may not be read. It is the quick form of
// [Fence.Read] for a walk, whose paths start from f.Dir and hold no symlink.
func (f *Fence) Hides(rel string) bool {
	_, hidden := f.ruleFor(filepath.Join(f.Dir, rel), sdk.AccessRead)
	return hidden
}

func (f *Fence) check(path string, need sdk.Access) (string, error) {
	verb := "read"
	if need == sdk.AccessEdit {
		verb = "change"
	}
	if !f.scope.Access.Allows(need) {
		return "", sdk.Deniedf("cannot %s %s at this access level: to allow it, %s", verb, path, f.scope.HowToAllow(need))
	}
	if f.scope.InChat() && f.scope.Access != sdk.AccessFull && !isProject(f.root) {
		return "", sdk.Deniedf("cannot %s %s: no project is active; %s", verb, path, chooseProject)
	}
	given := path
	if !filepath.IsAbs(path) {
		given = f.Dir + string(filepath.Separator) + path // Join would take link/.. for nothing
	}
	named := filepath.Clean(given)
	if rel, ok := under(f.scope.Dir, named); ok {
		named = filepath.Join(f.Dir, rel)
	}
	// Some programs drop link/.. before they open a path and some do not, and
	// the CLIs expand ~, so every reading has to pass.
	var rel string
	places := []string{named}
	for _, reading := range []string{named, given} {
		place, err := resolve(reading)
		if err != nil {
			return "", err
		}
		var inside bool
		if rel, inside = under(f.Dir, place); !inside || strings.HasPrefix(path+"/", "~/") {
			return "", sdk.Deniedf("cannot %s %s: it leads outside %s", verb, path, f.bounds())
		}
		places = append(places, place)
	}
	for _, place := range places {
		if rule, found := f.ruleFor(place, need); found {
			return "", sdk.Deniedf("cannot %s %s: %s; to allow it, %s", verb, path, rule.reason(), f.scope.HowToAllow(sdk.AccessFull))
		}
	}
	return rel, nil
}

const chooseProject = "to allow it, clone the repository with clone_project, or choose it with switch_project"

// bounds names the directory, and says how to get another.
func (f *Fence) bounds() string {
	if f.scope.InChat() {
		return "the conversation's folder, " + f.scope.Dir + "; " + chooseProject
	}
	return "the step's directory, " + f.scope.Dir + "; to allow it, set the step's dir to a folder that holds it"
}

// rules leaves out, for chat's clone, those of a project's top: Maestro takes no
// workflow or agent from it, and a config.yaml there is the repository's own.
func (f *Fence) rules() iter.Seq[rule] {
	return func(yield func(rule) bool) {
		for _, rule := range rules {
			if (!rule.inProject || !f.scope.InChat()) && !yield(rule) {
				return
			}
		}
	}
}

// ruleFor returns the rule that forbids need at place, an absolute path.
func (f *Fence) ruleFor(place string, need sdk.Access) (rule, bool) {
	if f.scope.Access == sdk.AccessFull {
		return rule{}, false
	}
	for _, link := range f.linked {
		if _, inside := under(fold(link.target), fold(place)); inside && link.rule.forbids(need) {
			return link.rule, true
		}
	}
	for dir := place; dir != filepath.Dir(dir) && dir != f.top; dir = filepath.Dir(dir) {
		name := fold(filepath.Base(dir))
		for rule := range f.rules() {
			if !rule.forbids(need) || !rule.mayEndIn(name) {
				continue
			}
			if base, ok := rule.match(dir); ok && (!rule.inProject || fold(base) == fold(f.root) || isProject(base)) && !rule.lapsesIn(base) {
				return rule, true
			}
		}
	}
	return rule{}, false
}

// projects returns the project and every other around the step's directory,
// such as a worktree, whose changes are carried back.
func (f *Fence) projects() []string {
	projects := []string{f.root}
	for dir := f.Dir; dir != filepath.Dir(dir) && !f.scope.InChat(); dir = filepath.Dir(dir) {
		if dir != f.root && isProject(dir) {
			projects = append(projects, dir)
		}
	}
	return projects
}

func (f *Fence) findLinks() {
	if f.scope.Access == sdk.AccessFull {
		return
	}
	for _, path := range f.scope.Protected {
		place := path
		if !filepath.IsAbs(path) {
			place = filepath.Join(f.root, path)
		}
		if target, err := resolve(place); err == nil {
			f.linked = append(f.linked, link{target, rule{pattern: path}})
		}
	}
	for _, project := range f.projects() {
		for rule := range f.rules() {
			for _, path := range rule.existing(project) {
				if target, err := resolve(path); err == nil && target != path {
					f.linked = append(f.linked, link{target, rule})
				}
			}
		}
	}
}
