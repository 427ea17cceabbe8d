package service

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// program is a workflow with its plugins. Its loader has the mistakes.
type program struct {
	*workflow.Loader
	// main is nil if the file could not be parsed.
	main    *workflow.Workflow
	plugins *plughost.Host
	servers map[string]*workflow.Server
}

func (s *Service) newProgram(dir string, read func(string) ([]byte, error)) *program {
	p := &program{Loader: &workflow.Loader{Root: s.Root, Dir: dir, Read: read, Translators: s.Translators, Import: s.Import}, plugins: plughost.New(s.Programs())}
	p.Shelf = s.shelf(p, "", nil)
	return p
}

// check checks the files against all plugins.
func (s *Service) check(ctx context.Context, p *program) {
	s.addPlugins(ctx, p)
	p.addServers()
	p.Check(p.plugins)
}

// warm starts the plugins of the first steps, beside the rest of the start-up.
func (p *program) warm() {
	for step := range p.main.Body.All() {
		if step.Tool != "" && len(step.Needs) == 0 {
			p.plugins.Warm(step.Tool)
		}
	}
}

func (p *program) secretNames() (secrets, keys []string) {
	for _, use := range p.Secrets {
		secrets = append(secrets, use.Name)
	}
	for _, runner := range p.plugins.Runners() {
		keys = append(keys, runner.Secrets...)
	}
	for _, tool := range p.plugins.AllTools() {
		keys = append(keys, tool.Secrets...)
	}
	for _, channel := range p.plugins.Channels() {
		keys = append(keys, channel.Secrets...)
	}
	return slices.Compact(slices.Sorted(slices.Values(secrets))), keys
}

// toldSecrets names those that the workflows ask for, or that a trigger gives one as an input.
func (p *program) toldSecrets() (names []string) {
	config := p.Display(filepath.Join(p.Root, workflow.ConfigName))
	uses := slices.DeleteFunc(slices.Clone(p.Secrets), func(use eval.SecretUse) bool { return use.Range.Filename == config })
	for _, trigger := range p.Config.Triggers {
		if trigger.Inputs != nil {
			uses = append(uses, trigger.Inputs.Secrets()...)
		}
	}
	for _, use := range uses {
		names = append(names, use.Name)
	}
	return names
}

// ownFiles lists the run's workflow files, in which an agent could give its next run more access.
func (s *Service) ownFiles(p *program) (paths []string) {
	for _, w := range p.Workflows {
		if dir := filepath.Dir(w.Path); dir != workflow.BuiltinDir(s.Root) && dir != filepath.Join(s.Root, "workflows") { // those are protected anyway
			paths = append(paths, s.portable(w.Path))
		}
	}
	return paths
}

// nowhere is the place of a mistake that is not in a file.
var nowhere hcl.Range

// Validate checks a workflow without its inputs, and starts no process. The
// workflow is nil if the report has errors.
func (s *Service) Validate(ctx context.Context, pathOrName string) (*workflow.Workflow, *workflow.Report) {
	p := s.newProgram(s.Dir, s.Read)
	defer p.plugins.Close()
	p.main = p.Load(pathOrName)
	if s.check(ctx, p); p.Err() != nil {
		return nil, p.Report()
	}
	p.doubtServerTools()
	return p.main, p.Report()
}
