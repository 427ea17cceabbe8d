package engine

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// defaultPasses bounds a loop that has no max_iterations.
const defaultPasses = 10

func (r *Run) answerQuery(j *job) {
	f := j.frame
	e := r.evaluator(f)
	event, result := schedule.Event{Kind: schedule.Evaluated}, &journal.Result{}
	switch j.Query {
	case schedule.Items:
		event.Keys, result.Values = e.items()
		event.Parallel = workflow.Int(e.attr("parallel"), 0)
	case schedule.Gate:
		if event.Yes = f.step.Attrs["when"] == nil || isTrue(e.attr("when")); event.Yes {
			event.Attempts, event.Passes = workflow.Int(e.attr("attempts"), 1), workflow.Int(e.attr("max_iterations"), defaultPasses)
			result.Timeout, result.Pause = workflow.Duration(e.attr("timeout"), 0), workflow.Duration(e.attr("backoff"), defaultBackoff)
			if callee := f.step.Callee; callee != nil {
				if own := workflow.Duration(e.value(callee.Attrs["timeout"]), 0); own > 0 {
					result.Timeout = min(own, cmp.Or(result.Timeout, own))
				}
			}
			event.Timeout, result.Budget = result.Timeout > 0, e.budget(f.step.Attrs)
		}
	case schedule.Enter:
		result.Values = e.enter()
		event.Parallel, result.Budget = workflow.Int(e.inside().value(f.file.Attrs["parallel"]), 0), e.budget(f.file.Attrs)
	case schedule.Output:
		result.Output = e.inside().output()
	case schedule.Until:
		if e = r.evaluator(f.last); f.step.Body != nil {
			e.inside()
		}
		if event.Yes = f.last.hidesUntil() || isTrue(e.attr("until")); event.Yes {
			break
		}
		if result.Error = eval.Text(e.attr("until_message")); !r.skipsPause(f) {
			result.Pause = workflow.Duration(e.attr("interval"), 0)
		}
		e.fail(f.step.Attrs["until"], r.countIdlePass(f, result.Pause))
	}
	if e.err != nil {
		event, result = schedule.Event{Kind: schedule.Evaluated, Failed: true}, &journal.Result{Error: e.err.Error()}
	}
	r.event(f, event, result)
}

// absorb keeps the values that came with the answer to a query.
func (f *frame) absorb(query schedule.Query, event schedule.Event, result journal.Result) {
	switch {
	case event.Failed && query != schedule.Release:
		f.noteTreeFailure(query)
		f.result.Error = result.Error
	case isAboutWorktree(query):
		f.absorbTree(query, result)
	case query == schedule.Items:
		over := f.step.Attrs["for_each"].Static.Type()
		_, element, _ := eval.Elements(over)
		values := decode(result.Values, cty.NilType)
		f.items = &items{keys: event.Keys, values: make(map[addr.Key]cty.Value, len(event.Keys)), named: value.IsMapping(values.Type())}
		for _, key := range event.Keys {
			v, _ := hcl.Index(values, keyValue(key), nil)
			f.items.values[key] = retype(v, element)
		}
	case query == schedule.Gate:
		f.timeout, f.backoff, f.budget = result.Timeout, result.Pause, result.Budget
	case query == schedule.Enter:
		f.fileBudget, f.kept = result.Budget, nil
		f.file.inputs, _ = f.file.Arguments(decode(result.Values, cty.NilType)) // they were checked before they were journaled
	case query == schedule.Output:
		f.result.Output = result.Output
	case query == schedule.Until:
		f.interval, f.unmet = result.Pause, result.Error
	}
}

func isTrue(v cty.Value) bool { return !v.IsNull() && v.True() }

// enter returns a sub-workflow's inputs.
func (e *evaluator) enter() []byte {
	f := e.at
	expr := f.step.Attrs["inputs"]
	given := e.value(expr)
	var err error
	if f.file.inputs, err = f.file.Arguments(given); err != nil || e.err != nil {
		e.fail(expr, err)
		return nil
	}
	return e.encode(given, expr)
}

// output is that of a group or sub-workflow that completed.
func (e *evaluator) output() []byte {
	f := e.at
	members := map[string]cty.Value{}
	if f.file != nil {
		for _, output := range f.file.Outputs {
			members[output.Name] = e.value(output.Value)
		}
	} else {
		for _, inner := range f.body.Steps {
			members[inner.Name] = f.innerStep(inner.Name).object().GetAttr("output")
		}
	}
	output, expr := cty.ObjectVal(members), f.step.Attrs["output"]
	if expr != nil {
		output = e.value(expr)
	}
	if returns := f.step.Returns; returns != nil && e.err == nil {
		var err error
		if output, err = returns.Fit(output); err != nil {
			e.fail(expr, misfit(returns, err))
			return nil
		}
	}
	return e.encode(output, expr)
}

func misfit(returns *workflow.Returns, err error) error {
	if returns.Choices != nil {
		return fmt.Errorf("the output does not fit choices: %w", err)
	}
	return fmt.Errorf("the output does not fit returns (%s): %w", returns.Describe(), err)
}
