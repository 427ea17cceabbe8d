package engine

import (
	"cmp"
	"errors"

	"github.com/hashicorp/hcl/v2"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// Setup evaluates the settings of a runner before the run starts. It gives
// [ErrNotYet] if they rest on a sub-workflow's inputs.
func (r *Run) Setup(file *workflow.Workflow, runner string) (sdk.Setup, error) {
	e := r.early(&workflow.Step{File: file})
	return e.setup(file, runner), e.err
}

// Forecast is what can be told of a step before the run starts.
type Forecast struct {
	// Idle says that the step has finished, or that its when is false.
	Idle bool
	// Runner is empty if the step takes the default one. Unsure is set if that
	// depends on values that do not exist yet.
	Runner string
	Unsure bool
	Tools  []string
	// Confined says that the agent is sure to have less than full access.
	Confined bool
	// Model is nil unless it is known, and a budget will count the step's dollars.
	Model *string
	// Wishes are the models that win over Model, if the runner has one.
	Wishes []string
	// Err is a mistake that the inputs bring out.
	Err error
}

// Foresee evaluates as much of a step as the run's inputs allow.
func (r *Run) Foresee(step *workflow.Step) Forecast {
	done := r.root.children[addr.Root.Step(step.Name)]
	if done != nil && done.step == step && done.ending.Status == schedule.Completed {
		return Forecast{Idle: true}
	}
	if e := r.early(step); step.Attrs["when"] != nil && !isTrue(e.attr("when")) && e.err == nil {
		return Forecast{Idle: true}
	}
	if err := r.checkLimitsFromInputs(step); err != nil || step.Kind != workflow.KindAgent {
		return Forecast{Err: err}
	}
	e := r.early(step)
	agent, attr := e.agentAttrs()
	forecast := Forecast{Runner: eval.Text(attr("runner"))}
	if forecast.Unsure = errors.Is(e.err, ErrNotYet); !forecast.Unsure {
		if access := e.access(agent, attr); e.err == nil {
			forecast.Confined = access != sdk.AccessFull
		}
		if forecast.Tools = workflow.Texts(attr("tools")); !errors.Is(e.err, ErrNotYet) {
			forecast.Err = e.err
		}
		if model := cmp.Or(eval.Text(attr("model")), r.Options.Model); e.err == nil && r.countsDollars(step) {
			if agent.Imported != nil && e.attr("model").IsNull() {
				forecast.Wishes = agent.Imported.Models
			}
			forecast.Model = &model
		}
	}
	return forecast
}

// checkLimitsFromInputs tries the durations and counts that are just an input:
// a resume cannot change those. Other expressions may read files that a step will write.
func (r *Run) checkLimitsFromInputs(step *workflow.Step) error {
	for _, name := range []string{"timeout", "interval", "backoff", "attempts", "max_iterations", "parallel"} {
		expr := step.Attrs[name]
		if expr == nil {
			continue
		}
		if path, diags := hcl.AbsTraversalForExpr(expr.Syntax); diags.HasErrors() || path.RootName() != "input" {
			continue
		}
		e := r.early(step)
		if e.value(expr); e.err != nil && !errors.Is(e.err, ErrNotYet) {
			return e.err
		}
	}
	return nil
}

// ErrNotYet reports a name that has no value at this point of the run.
var ErrNotYet = errors.New("this has no value yet")

func (r *Run) early(step *workflow.Step) *evaluator {
	e := r.evaluator(&frame{step: step, parent: r.root})
	e.early = true
	return e
}
