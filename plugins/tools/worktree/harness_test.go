//go:build unix

package worktree_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/plugins/tools/worktree"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
	"github.com/maestro-workflows/maestro/sdk/sdktest"
	"github.com/maestro-workflows/maestro/sdk/wire"
)

// pidVariable names a file in which the plugin leaves its process id.
const pidVariable = "TEST_PID_FILE"

func TestMain(m *testing.M) {
	if file := os.Getenv(pidVariable); file != "" {
		if err := os.WriteFile(file, fmt.Append(nil, os.Getpid()), 0o600); err != nil {
			panic(err)
		}
	}
	sdktest.Main(m, worktree.Plugin())
}

type args = map[string]any

// reply has the fields of every tool's output.
type reply struct {
	Path, Dir  string
	Patch      *string
	PatchBytes int64 `json:"patch_bytes"`
	Files      []string
	Kept       any
	State      any
}

// project is a folder with a plugin that works in it.
type project struct {
	*testing.T
	dir, home, path string
	client          *wire.Client
}

// newProject runs script in a new repository, where commit commits everything.
func newProject(t *testing.T, script string) project {
	t.Parallel()
	p := project{T: t, dir: realTempDir(t), home: realTempDir(t)}
	p.path = "PATH=" + filepath.Dir(testenv.Program(t, "git")) + ":/usr/bin:/bin"
	p.sh(p.dir, "git init -q -b main .\n"+script)
	return p.relaunch()
}

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func (p project) relaunch(env ...string) project {
	p.client = sdktest.Launch(p.T, append([]string{"HOME=" + p.home, p.path, "GIT_CONFIG_NOSYSTEM=1"}, env...)...)
	return p
}

func (p project) at(dir string) project {
	p.dir = dir
	return p
}

func (p project) sh(dir, script string) string {
	p.Helper()
	cmd := exec.Command("sh", "-ec", "commit() { git add -A; git commit -qm change; }\n"+script)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + p.home, p.path, "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s\n%v: %s", script, err, output)
	}
	return string(output)
}

func (p project) expect(dir, script, want string) {
	p.Helper()
	if got := p.sh(dir, script); got != want {
		p.Errorf("%s\ngot  %q\nwant %q", script, got, want)
	}
}

func (p project) try(tool string, a args) (got reply, err error) {
	encoded, _ := json.Marshal(a)
	call := sdk.Call{Scope: sdk.Scope{Dir: p.dir, Access: sdk.AccessFull}, Tool: tool, Args: encoded}
	result, err := p.client.Call(p.Context(), call, &sdktest.Recorder{})
	if err != nil {
		return got, err
	}
	err = json.Unmarshal(result.Output, &got)
	return got, err
}

func (p project) call(tool string, a args) reply {
	p.Helper()
	got, err := p.try(tool, a)
	if err != nil {
		p.Fatalf("%s: %v", tool, err)
	}
	return got
}

func (p project) refused(tool string, a args, words ...string) {
	p.Helper()
	_, err := p.try(tool, a)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			p.Fatalf("%s: got %v, want an error with %q", tool, err, word)
		}
	}
}

// work opens a worktree, runs script in it and returns its path.
func (p project) work(name, script string) string {
	p.Helper()
	opened := p.call("worktree_open", args{"name": name})
	p.sh(opened.Dir, script)
	return opened.Path
}

func (p project) finish(name string, merge bool) reply {
	p.Helper()
	return p.call("worktree_finish", args{"name": name, "merge": merge})
}

func (p project) apply(dir string, finished reply) {
	p.Helper()
	if err := os.WriteFile(filepath.Join(p.home, "patch"), []byte(rawtext.Decode(*finished.Patch)), 0o600); err != nil {
		p.Fatal(err)
	}
	p.sh(dir, "git apply ~/patch")
}

// contents describes all that is under dir, except its .git.
func (p project) contents(dir string) map[string]string {
	p.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir)
		if err != nil || name == "" || strings.HasPrefix(name+"/", "/.git/") {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path)
		if destination, err := os.Readlink(path); err == nil {
			content = []byte(destination)
		}
		found[name] = fmt.Sprintf("%v %s", info.Mode()&(fs.ModeType|0o100), content)
		return nil
	})
	if err != nil {
		p.Fatal(err)
	}
	return found
}

func (p project) expectContents(dir string, want map[string]string) {
	p.Helper()
	if got := p.contents(dir); !maps.Equal(got, want) {
		p.Errorf("%s holds\n%q\nwant\n%q", dir, got, want)
	}
}
