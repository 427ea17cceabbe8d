package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// cleanEnv is all that Maestro gets in a test. Its PATH has this test's maestro
// and a few tools, and never an agent CLI from the machine.
func cleanEnv(home string) []string {
	return []string{
		"HOME=" + home, "PATH=" + toolsDir(), "PORT=0", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// toolsDir links the system's programs, less the agent CLIs, beside the test's maestro.
var toolsDir = sync.OnceValue(func() string {
	self, err := exec.LookPath("maestro")
	if err != nil {
		panic(err)
	}
	dir := filepath.Dir(self)
	programs, _ := filepath.Glob("/usr/bin/*")
	more, _ := filepath.Glob("/bin/*")
	for _, name := range []string{"git", "go", "gofmt", "node"} {
		if path, err := exec.LookPath(name); err == nil {
			programs = append([]string{path}, programs...)
		}
	}
	for _, path := range append(programs, more...) {
		if name := filepath.Base(path); name != "claude" && name != "copilot" {
			_ = os.Symlink(path, filepath.Join(dir, name)) // the first of a name counts
		}
	}
	return dir
})

// standinEnv points every runner at server.
func standinEnv(server *standin.Server) []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=" + standin.Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"OPENAI_BASE_URL=" + server.URL + "/v1", "OPENAI_API_KEY=" + standin.Key,
		"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_TYPE=anthropic", "COPILOT_PROVIDER_BASE_URL=" + server.URL,
		"COPILOT_PROVIDER_API_KEY=" + standin.Key, "COPILOT_MODEL=claude-sonnet-4-5",
	}
}

// project is a folder in which a Go test runs Maestro, for what a script cannot do.
type project struct {
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T, files map[string]string) *project {
	t.Helper()
	p := &project{t: t, dir: tempDir(t), env: cleanEnv(tempDir(t))}
	p.write("maestro.hcl", "")
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

// tempDir differs from t.TempDir in bearing with a store process that still writes.
func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "maestro-test")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { eventually(func() bool { return os.RemoveAll(dir) == nil }) })
	return dir
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(p.path(name)), 0o700), os.WriteFile(p.path(name), []byte(text), 0o600)); err != nil {
		p.t.Fatal(err)
	}
}

// read returns "" for a file that is not there.
func (p *project) read(name string) string {
	text, _ := os.ReadFile(p.path(name))
	return string(text)
}

// call is one maestro process.
type call struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

// start returns at once. The process is killed when the test ends.
func (p *project) start(args ...string) *call {
	p.t.Helper()
	c := &call{t: p.t, Cmd: exec.CommandContext(p.t.Context(), filepath.Join(toolsDir(), "maestro"), args...)}
	c.Dir, c.Env, c.Stdout, c.Stderr = p.dir, p.env, &c.stdout, &c.stderr
	if err := c.Start(); err != nil {
		p.t.Fatal(err)
	}
	return c
}

// run waits for maestro, which must exit with code.
func (p *project) run(code int, args ...string) *call {
	p.t.Helper()
	return p.start(args...).expect(code)
}

func (c *call) expect(code int) *call {
	c.t.Helper()
	if got := exitCodeOfError(c.Wait()); got != code {
		c.t.Fatalf("%v: exit code %d, want %d\n%.4000s\n%.4000s", c.Args[1:], got, code, &c.stdout, &c.stderr)
	}
	return c
}

// result reads the run that --json printed.
func (c *call) result() (run sdk.Run) {
	c.t.Helper()
	if err := json.Unmarshal(c.stdout.Bytes(), &run); err != nil {
		c.t.Fatalf("%v in %.4000s", err, &c.stdout)
	}
	return run
}

func exitCodeOfError(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// eventually waits for a condition, for longer than a busy machine needs.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.80q is not in:\n%.3000s", part, text)
		}
	}
}

func wantJSON(t *testing.T, got any, want string) {
	t.Helper()
	encoded, err := json.Marshal(got)
	var a, b any
	noError(t, cmp.Or(err, json.Unmarshal(encoded, &a), json.Unmarshal([]byte(want), &b)))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("got %.3000s, want %s", encoded, want)
	}
}

func (p *project) until(what string, holds func() bool) {
	p.t.Helper()
	if !eventually(holds) {
		p.t.Fatalf("gave up waiting until %s", what)
	}
}

func (p *project) listed() (runs []sdk.Run) {
	p.t.Helper()
	noError(p.t, json.Unmarshal(p.run(0, "list", "--json").stdout.Bytes(), &runs))
	return runs
}

// taskOf returns the instructions that a request to the model is about.
func taskOf(request standin.Request) string {
	_, rest, _ := strings.Cut(request.Text(), "TASK: ")
	instructions, _, _ := strings.Cut(rest, "\n")
	return instructions
}
