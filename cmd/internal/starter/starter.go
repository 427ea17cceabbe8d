// Package starter writes the first files of a project, for `maestro init`.
package starter

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/maestro-workflows/maestro/cmd/internal/importer/agentfile"
	"github.com/maestro-workflows/maestro/cmd/internal/importer/agentmaestro"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/workflows"
)

//go:embed files
var files embed.FS

func file(name string) string {
	text, _ := files.ReadFile("files/" + name) // it is embedded
	return string(text)
}

// Project is a folder that is to become one.
type Project struct {
	Root string
	// Imported, if it is not nil, goes into a new maestro.hcl.
	Imported *agentmaestro.Config
	// BridgeDir is the folder of task files, from Root.
	BridgeDir string
	// Log gets a line for each file or folder that was made or kept.
	Log io.Writer
}

// Write makes what is missing, and changes nothing that is there.
func (p Project) Write() error {
	errs := []error{p.create(workflow.ConfigName, p.config()), p.workflow(), p.ignoreKeys()}
	for _, state := range []string{"pending", "running", "completed", "failed"} {
		name := filepath.Join(p.BridgeDir, state)
		errs = append(errs, p.make(name, func(path string) error { return os.Mkdir(path, 0o777) }))
	}
	errs = append(errs, p.agent("orchestrator", strings.ReplaceAll(file("orchestrator.md"), agentmaestro.DefaultBridgeDir, filepath.ToSlash(filepath.Clean(p.BridgeDir)))))
	for _, name := range []string{"implementer", "tester", "reviewer"} {
		text, _ := fs.ReadFile(workflows.Agents(), name+".md") // it is embedded
		errs = append(errs, p.agent(name, string(text)))
	}
	return errors.Join(errs...)
}

func (p Project) config() string {
	queue := file("queue.hcl")
	if p.Imported != nil {
		queue = "\n# These settings came from config.yaml, which is no longer read.\n" + string(p.Imported.HCL)
	}
	return file("head.hcl") + queue + file("rest.hcl")
}

// ignoreKeys keeps the file in which users are told to put their keys out of git.
func (p Project) ignoreKeys() error {
	const name, keys = ".gitignore", ".env"
	err := p.create(name, keys+"\n")
	if text, _ := os.ReadFile(filepath.Join(p.Root, name)); err == nil && !strings.Contains(string(text), keys) {
		fmt.Fprintf(p.Log, "      add %s to it before you put keys there\n", keys)
	}
	return err
}

// workflow puts no test beside a workflow of the user's own, which it would fail.
func (p Project) workflow() error {
	name := filepath.Join("workflows", "hello.hcl")
	if err := p.create(name, file("hello.hcl")); err != nil {
		return err
	}
	if text, _ := workflow.ReadFile(filepath.Join(p.Root, name)); string(text) != file("hello.hcl") {
		return nil
	}
	return p.create(filepath.Join("workflows", "hello.test.hcl"), file("hello.test.hcl"))
}

// agent leaves a name to the file that has it, which a new one would hide or clash with.
func (p Project) agent(name, text string) error {
	switch own, err := agentfile.Open(p.Root, nil).Find(name); {
	case err != nil:
		fmt.Fprintf(p.Log, "kept  the agent %s, which has a mistake: %v\n", name, err)
	case own != nil:
		fmt.Fprintln(p.Log, "kept ", own.Source)
	default:
		return p.create(filepath.Join(".github", "agents", name+".agent.md"), text)
	}
	return nil
}

func (p Project) create(name, text string) error {
	return p.make(name, func(path string) error {
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = out.WriteString(text)
		if err = cmp.Or(err, out.Close()); err != nil {
			_ = os.Remove(path) // or the next try would keep half a file
		}
		return err
	})
}

func (p Project) make(name string, create func(path string) error) error {
	path := workflow.Absolute(name, p.Root)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return fmt.Errorf("cannot make %s: %w", name, err)
	}
	switch err := create(path); {
	case err == nil:
		fmt.Fprintln(p.Log, "made ", name)
	case errors.Is(err, fs.ErrExist):
		fmt.Fprintln(p.Log, "kept ", name)
	default:
		return fmt.Errorf("cannot make %s: %w", name, err)
	}
	return nil
}
