package workflow_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// catalog has a tool of every name.
type catalog struct{}

func (catalog) Tool(name string) (sdk.ToolSpec, error) { return sdk.ToolSpec{Name: name}, nil }
func (catalog) Tools(string) ([]sdk.ToolSpec, error)   { return nil, errors.ErrUnsupported }
func (catalog) Runners() []sdk.RunnerSpec              { return []sdk.RunnerSpec{{Name: "anthropic"}} }
func (catalog) Version(string) string                  { return "" }
func (catalog) RunnerVersion(string) string            { return "" }

// check reads text as the file called name, and the other of maestro.hcl and main.hcl as an empty one.
func check(root, name, text string) (*workflow.Workflow, *workflow.Report) {
	loader := &workflow.Loader{Root: root, Dir: root, Read: func(path string) ([]byte, error) {
		switch filepath.Base(path) {
		case name:
			return []byte(text), nil
		case workflow.ConfigName, "main.hcl", "sub.hcl":
			return []byte(map[string]string{"main.hcl": `step "a" { ask = "?" }`, "sub.hcl": `step "a" { ask = "?" }`}[filepath.Base(path)]), nil
		}
		return nil, fs.ErrNotExist
	}}
	main := loader.Load("main.hcl")
	loader.Check(catalog{})
	return main, loader.Report()
}

// checkReport holds for any file: each mistake has a place in it, and saving it on Windows changes none.
func checkReport(t *testing.T, root, name, text string) (*workflow.Workflow, bool) {
	main, report := check(root, name, text)
	for _, diag := range report.Diagnostics {
		if at := diag.Subject; at == nil || at.Start.Line < 1 || at.Start.Line > 1+strings.Count(text, "\n") || strings.Contains(diag.Detail, "goroutine ") {
			t.Fatalf("the mistake has no place, or is a crash: %v", diag)
		}
	}
	said := report.Text(false)
	if !utf8.ValidString(said) {
		t.Fatalf("the report is not text: %q", said)
	}
	if utf8.ValidString(text) && !strings.ContainsAny(text, "\r\ufeff") {
		if _, saved := check(root, name, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")); saved.Text(false) != said {
			t.Fatalf("it says\n%s\nand with a byte order mark and CRLF\n%s", said, saved.Text(false))
		}
	}
	return main, !report.Diagnostics.HasErrors()
}

// A workflow that passes has steps that each do something, and of which none waits for itself.
func FuzzWorkflow(f *testing.F) {
	for _, name := range []string{"release.hcl", "migrate.hcl"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "examples", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add("input \"n\" {\ntype = list(object({ a = optional(number, 1) }))\n}\nstep \"a\" {\nfor_each = input.n\nworkflow = \"sub.hcl\"\n}\noutput \"o\" { value = step.a.each[0].ok }")
	f.Add("locals { a = 1 }\nstep \"g\" {\nuntil = self.ok\nretry { attempts = 2 }\nstep \"b\" {\nask = \"${previous == null ? local.a : 2}\"\nchoices = [1, 2]\n}\n}")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		main, valid := checkReport(t, root, "main.hcl", text)
		if !valid {
			return
		}
		for step := range main.Body.All() {
			if step.Name == "" || step.Kind == "" || step.Inner() != nil && step.Inner().Graph == nil || slices.Contains(step.Needs, step) {
				t.Errorf("it has %+v", step)
			}
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add(`default_runner = "anthropic"
budget { daily_usd = 20 }
queue { timeout = "30m" }
chat { access = "edit" }
agent "a" { instructions = "x" }
runner "r" { plugin = "anthropic" }
mcp "m" { command = ["m"] }
channel "rest" { token = secret("T") }
price "m" { input = 1 }
plugin "p" {
  source = "./p.wasm"
  allow { http = ["a.example:1"] }
  limits { memory = "1MiB" }
}
trigger "t" {
  cron     = "0 3 * * *"
  workflow = "sub"
  inputs   = { a = event.body }
}
`)
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) { checkReport(t, root, workflow.ConfigName, text) })
}
