package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/agentstep"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// runnerIn is a runner's name in the file that gives it its meaning.
type runnerIn struct {
	file *workflow.Workflow
	name string
}

// checkRunners picks the default runner, and makes sure that each step that is
// still to run has one that works here. In a workflow with mistakes, it looks
// only at what the files say outright.
func (x *execution) checkRunners(ctx context.Context) {
	sound := x.Err() == nil
	options := &x.run.Options
	if configured := x.Config.DefaultRunner; configured != nil {
		options.Runner = cmp.Or(options.Runner, eval.Text(configured.Static))
	}
	var noDefault error
	reported := map[string]bool{}
	report := func(step *workflow.Step, summary string, err error) {
		if err != nil && !reported[err.Error()] {
			reported[err.Error()] = true
			x.Errorf(step.Range, summary, "%s", eval.Sentence(err))
		}
	}
	x.walk(func(at addr.Addr, step *workflow.Step) bool {
		forecast := engine.Forecast{Unsure: true}
		if sound {
			forecast = x.run.Foresee(step)
		} else if expr, known := step.AgentAttr("runner"); expr == nil && known && step.Attrs["when"] == nil {
			forecast.Unsure = false
		}
		if forecast.Idle || step.Kind != workflow.KindAgent {
			report(step, "Invalid step", forecast.Err)
			return !forecast.Idle
		}
		report(step, "Invalid agent step", forecast.Err)
		if forecast.Runner == "" && options.Runner == "" && noDefault == nil {
			options.Runner, noDefault = x.firstUsable(ctx, sound)
		}
		runner := cmp.Or(forecast.Runner, options.Runner)
		switch {
		case forecast.Err != nil:
		case x.run.Unbounded && x.queued(at): // only the workers of its queue can tell
		case runner == "" && (!forecast.Unsure || sound && mayTakeDefault(step)):
			report(step, "No usable runner", noDefault)
		case sound && !forecast.Unsure:
			spec, err := step.File.RunnerSpec(runner, x.plugins)
			if report(step, "Unknown runner", err); err == nil {
				_, err = x.probe(ctx, runnerIn{step.File, runner})
				report(step, "No usable runner", err)
				if err == nil && forecast.Model != nil {
					report(step, "Model has no price", x.checkPrice(ctx, runnerIn{step.File, runner}, forecast))
				}
				if err == nil && forecast.Confined && spec.OwnTools != nil {
					report(step, "Runner needs full access", x.checkConfinement(ctx, runnerIn{step.File, runner}))
				}
				report(step, "Tool is not available", agentstep.CheckTools(x.plugins, spec, forecast.Tools))
			}
		}
		return true
	})
}

// mayTakeDefault reports whether a computed agent can be one that names no runner.
func mayTakeDefault(step *workflow.Step) bool {
	if _, known := step.AgentAttr("runner"); known {
		return false
	}
	agents := slices.AppendSeq(slices.Collect(maps.Values(step.File.Agents)), maps.Values(step.File.Config.Agents))
	return !slices.ContainsFunc(agents, func(agent *workflow.Agent) bool { return agent.Attrs["runner"] != nil })
}

func (x *execution) firstUsable(ctx context.Context, sound bool) (string, error) {
	if preferred := x.main.PreferRunner; preferred != nil && sound {
		name := eval.Text(preferred.Static)
		if _, err := x.probe(ctx, runnerIn{x.main, name}); err == nil {
			return name, nil
		}
	}
	var needs []string
	for _, spec := range x.plugins.Runners() {
		if spec.NamedOnly {
			continue
		}
		if !sound && x.main.Runner(spec.Name) != nil {
			return spec.Name, nil // its settings cannot be evaluated
		}
		_, err := x.probe(ctx, runnerIn{x.main, spec.Name})
		if err == nil {
			err = x.checkDefaultModel(ctx, spec.Name)
		}
		if err == nil {
			return spec.Name, nil
		}
		needs = append(needs, "  - "+strings.TrimPrefix(err.Error(), "the runner "))
	}
	return "", fmt.Errorf("this %s needs a model, and no runner can work here. Set up one of them:\n%s", cmp.Or(string(x.header.Kind), "step"), strings.Join(needs, "\n"))
}

// checkDefaultModel fails for a runner that works only for steps that name a model.
func (x *execution) checkDefaultModel(ctx context.Context, runner string) error {
	setup, err := x.run.Setup(x.main, runner)
	if err == nil {
		_, err = x.plugins.Quote(ctx, setup, x.run.Options.Model)
	}
	if err != nil && !errors.Is(err, engine.ErrNotYet) {
		return fmt.Errorf("the runner %s cannot be the default: %w", runner, err)
	}
	return nil
}

func (x *execution) checkPrice(ctx context.Context, runner runnerIn, forecast engine.Forecast) error {
	setup, err := x.run.Setup(runner.file, runner.name)
	if errors.Is(err, engine.ErrNotYet) {
		return nil
	}
	wished, matchErr := x.agents.Match(ctx, setup, forecast.Wishes)
	return cmp.Or(err, matchErr, x.agents.CheckPrice(ctx, setup, cmp.Or(wished, *forecast.Model)))
}

// checkConfinement leaves any trouble with the runner itself to the step.
func (x *execution) checkConfinement(ctx context.Context, runner runnerIn) error {
	if setup, err := x.run.Setup(runner.file, runner.name); err == nil {
		if quote, _ := x.plugins.Quote(ctx, setup, ""); quote.Unconfined != "" {
			return errors.New(quote.Unconfined)
		}
	}
	return nil
}

type probed struct {
	found string
	err   error
}

func (x *execution) probe(ctx context.Context, runner runnerIn) (string, error) {
	result, known := x.probed[runner]
	if !known {
		setup, err := x.run.Setup(runner.file, runner.name)
		if err == nil {
			result.found, err = x.plugins.Probe(ctx, setup)
		}
		if err != nil && !errors.Is(err, engine.ErrNotYet) {
			result.err = fmt.Errorf("the runner %s cannot work: %w", runner.name, err)
		}
		x.probed[runner] = result
	}
	return result.found, result.err
}
