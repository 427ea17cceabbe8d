//go:build unix

package trees

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/internal/testenv"
)

// awkward is a user's configuration that must not change any result.
const awkward = `[commit]
gpgSign = true
[push]
gpgSign = true
followTags = true
[diff]
noprefix = true
[color]
ui = always
[fetch]
prune = true
[status]
showUntrackedFiles = no
[user]
useConfigOnly = true
[safe]
bareRepository = explicit
`

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "trees")
	if err == nil {
		err = os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(awkward), 0o600)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	path, temp, full := os.Getenv("PATH"), os.TempDir(), os.Getenv("MAESTRO_TEST_FULL")
	os.Clearenv()
	for name, value := range map[string]string{"PATH": path, "TMPDIR": temp, "MAESTRO_TEST_FULL": full, "HOME": home, "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index"} { // as in a hook
		os.Setenv(name, value)
	}
	m.Run()
}

// world is a project, its remote and two workers with a cache each.
type world struct {
	*testing.T
	dir, project, remote string
	origin               Origin
	a, b                 *Run
}

func newFolder(t *testing.T) *world {
	t.Parallel()
	testenv.Program(t, "git")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{T: t, dir: dir, project: filepath.Join(dir, "project"), remote: filepath.Join(dir, "remote.git")}
	w.ok(err)
	w.ok(os.Mkdir(w.project, 0o777))
	return w
}

// newWorld begins a run from the files that script makes.
func newWorld(t *testing.T, script string, initOptions ...string) *world {
	w := newFolder(t)
	w.sh(w.project, `init() { git init -q -b main --template= `+strings.Join(initOptions, " ")+` "$@"; }; init --bare ../remote.git; init .; mkdir ../remote.git/hooks
		git remote add origin ../remote.git; `+script+"\ncommit; git push -q origin main")
	var err error
	w.origin, _, err = Find(t.Context(), w.project, ".")
	w.ok(err)
	w.a, w.b = w.worker("a"), w.worker("b")
	w.ok(w.a.Begin(t.Context()))
	return w
}

func (w *world) worker(cache string) *Run {
	r := Open(filepath.Join(w.dir, cache), "r1", w.origin)
	w.Cleanup(r.Close)
	return r
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) fails(err error, words ...string) {
	w.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			w.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

func (w *world) same(got, want string) {
	w.Helper()
	if got != want {
		w.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (w *world) sh(dir, script string) string {
	w.Helper()
	cmd := exec.Command("sh", "-ec", "commit() { git add -A; git commit -qm \"${1:-change}\"; }\n"+script)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + w.dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s\n%v: %s", script, err, output)
	}
	return strings.TrimSuffix(string(output), "\n")
}

func (w *world) enter(r *Run, name string) *Checkout {
	w.Helper()
	c, err := r.Enter(w.Context(), name)
	w.ok(err)
	return c
}

// step runs script in a checkout, saves it and returns the output.
func (w *world) step(r *Run, name, script string) string {
	w.Helper()
	c := w.enter(r, name)
	defer c.Close()
	output := w.sh(c.Top(), script)
	w.ok(c.Save(w.Context()))
	return output
}

// instance forks the run's tree and runs script there.
func (w *world) instance(r *Run, name, script string) {
	w.Helper()
	w.ok(r.Fork(w.Context(), name, ""))
	w.step(r, name, script)
}

func (w *world) finish(r *Run, name, into string, merge bool) string {
	w.Helper()
	patch, err := r.Finish(w.Context(), name, into, merge)
	w.ok(err)
	return *patch
}

// lines returns every line on the run's branch, after the name of its file.
func (w *world) lines() string {
	w.Helper()
	return w.sh(w.remote, "git grep '' maestro/r1 | cut -d: -f2-")
}

func (w *world) refs() string {
	w.Helper()
	return w.sh(w.remote, "git for-each-ref --format='%(refname)' refs/maestro")
}
