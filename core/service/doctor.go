package service

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/plughost/installed"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// Finding is one line of a health check.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Health is what Doctor found.
type Health struct {
	Project string `json:"project"`
	// Checks must all hold. Of Runners, one is enough, and only for agent steps.
	Checks        []Finding `json:"checks"`
	Runners       []Finding `json:"runners"`
	DefaultRunner *string   `json:"default_runner"`
}

func finding(name, found string, err error) Finding {
	if err != nil {
		return Finding{Name: name, Detail: err.Error()}
	}
	return Finding{name, true, found}
}

// Doctor checks the configuration, the store, the plugins and each runner. It spends nothing.
func (s *Service) Doctor(ctx context.Context) Health {
	p := s.newProgram(s.Dir, s.Read)
	defer p.plugins.Close()
	p.LoadConfig()
	s.check(ctx, p)
	config := "there is no " + workflow.ConfigName + ", and none is needed"
	switch note := s.importNote(); {
	case s.configured():
		config = strings.TrimSuffix(workflow.ConfigName+" is valid; "+note, "; ")
	case note != "":
		config = note
	}
	state, stateErr := "the first run makes "+string(s.store.Folder), error(nil)
	if s.store.Exists() {
		state, stateErr = string(s.store.Folder), s.store.Connect()
	}
	_, execErr := p.plugins.Call(ctx, sdk.Call{Scope: sdk.Scope{Access: sdk.AccessFull}, Tool: workflow.ExecTool, Args: []byte(`{"shell":"exit 0"}`)}, noEvents)
	health := Health{Project: s.Root, Runners: []Finding{}, Checks: []Finding{
		finding("configuration", config, p.Err()), finding("state", state, stateErr), finding("commands", "the exec plugin runs a shell", execErr),
	}}
	if p.Err() != nil {
		return health
	}
	if len(p.Config.Channels)+len(p.Config.Triggers) > 0 {
		health.Checks = append(health.Checks, finding("serving", "the channels and triggers fit, and have their secrets", s.checkServing(ctx)))
	}
	for _, block := range p.PluginBlocks() {
		health.Checks = append(health.Checks, finding("plugin "+block.Name, installed.SourceKey(s.Root, block.Source), p.plugins.Verify(block.Name)))
	}
	p.main = workflow.Empty(p.Config)
	secrets, keys := p.secretNames()
	x := s.newExecution(p, &journal.Header{}, sdk.Options{}, secret.Open(s.Root, secrets, keys), nil)
	var names []string
	for _, spec := range p.plugins.Runners() {
		names = append(names, spec.Name)
	}
	for _, name := range append(names, slices.Sorted(maps.Keys(p.Config.Runners))...) {
		if !slices.ContainsFunc(health.Runners, func(f Finding) bool { return f.Name == name }) {
			found, err := x.probe(ctx, runnerIn{p.main, name})
			if err = errors.Unwrap(err); p.Config.Runners[name] != nil {
				err = namingAllUnset(err, x.run.Vault, slices.Collect(maps.Values(p.Config.Runners[name].Settings))...)
			}
			f := finding(name, found, err)
			f.Detail = x.run.Vault.Hide(f.Detail)
			health.Runners = append(health.Runners, f)
		}
	}
	if p.Config.DefaultRunner != nil {
		health.DefaultRunner = new(eval.Text(p.Config.DefaultRunner.Static))
	} else if name, err := x.firstUsable(ctx, true); err == nil {
		health.DefaultRunner = &name
	}
	return health
}

func (s *Service) checkServing(ctx context.Context) error {
	c := s.readServing(ctx)
	defer c.plugins.Close()
	if c.foresee(); c.Err() == nil {
		for _, block := range c.Config.Channels {
			c.channel(block, slog.New(slog.DiscardHandler))
		}
		for _, block := range c.Config.Triggers {
			if _, err := block.Secret.Value(configScope{serving: c}); err != nil {
				c.Errorf(block.Range, "Invalid trigger", "%s", eval.Sentence(namingAllUnset(err, c.vault, block.Secret)))
			}
			if block.Inputs != nil { // without an event they cannot be evaluated
				c.checkSecrets(c.vault, block.Inputs.Secrets())
			}
		}
	}
	return s.unquoted(c.refusal())
}
