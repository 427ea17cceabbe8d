package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// signalGrace is how long a step that died of SIGINT, SIGKILL or SIGTERM waits for
// Maestro's own copy of the signal, which a shutdown sends to all at once.
const signalGrace = 200 * time.Millisecond

func (r *Run) start(j *job) {
	f := j.frame
	if j.old {
		r.change(f, journal.Change{Status: sdk.StatusRunning, Agent: f.agentName()}, nil)
	}
	work, err := r.resolve(f)
	if j.stopped {
		err = context.Canceled
	}
	if err != nil {
		r.ended(j, Outcome{Err: err, Final: true})
		return
	}
	fingerprint := r.fingerprint(f, work)
	if past := r.reusable(f, fingerprint); past != nil {
		outcome := Outcome{ToolResult: past.ToolResult, Final: true, fingerprint: fingerprint, reused: true}
		if past.Error != "" {
			outcome.Err = errors.New(past.Error)
		}
		r.ended(j, outcome)
		return
	}
	r.lookAhead(f)
	ctx, cancel := context.WithCancel(r.ctx)
	j.stop = cancel
	r.setBusy(j, true)
	r.later(j, func() {
		progress := &progress{run: r, frame: f}
		// A cancel or an interrupt may have come while the journal was being synced.
		outcome := Outcome{Err: ctx.Err()}
		if outcome.Err == nil {
			outcome = fitOutput(r.Executor.Execute(ctx, work, progress), f.step)
		}
		outcome.fingerprint = fingerprint
		progress.flush()
		if outcome.signalled() {
			select {
			case <-ctx.Done():
			case <-r.Stopping:
				r.quit(nil)
			case <-time.After(signalGrace):
			}
		}
		r.transition(func() { r.ended(j, outcome) })
	})
	if f.step.Kind == workflow.KindTool {
		if spec, _ := r.Catalog.Tool(work.Tool); spec.ReadOnly {
			r.launches[len(r.launches)-1].restsOn = r.restsOn(f)
		}
	}
}

// signalled reports whether a shutdown may be what ended the work.
func (o Outcome) signalled() bool {
	return o.CutOff || slices.Contains([]string{"130", "137", "143"}, string(o.Details["exit_code"]))
}

func (r *Run) ended(j *job, outcome Outcome) {
	event, result := endingOf(outcome)
	r.event(j.frame, event, result)
}

func endingOf(outcome Outcome) (schedule.Event, *journal.Result) {
	result := &journal.Result{ToolResult: outcome.ToolResult, Fingerprint: outcome.fingerprint, Reused: outcome.reused}
	event := schedule.Event{Kind: schedule.Ended, Final: outcome.Final}
	if outcome.Err != nil {
		result.Error, event.Failed, event.Fatal = outcome.Err.Error(), true, sdk.AsError(outcome.Err).OverBudget
	}
	return event, result
}

// fitOutput drops what is too large for a value, and applies the step's returns.
func fitOutput(outcome Outcome, step *workflow.Step) Outcome {
	for name := range outcome.Oversize {
		if delete(outcome.Details, name); name == "output" {
			outcome.Output = nil
		}
	}
	v, err := null, error(nil)
	isText := len(outcome.Output) > 0 && outcome.Output[0] == '"'
	if outcome.Output != nil && step.Returns != nil {
		v, err = value.FromJSON(outcome.Output)
	} else if outcome.Output != nil && !isText {
		err = value.Check(outcome.Output)
	}
	switch returns := step.Returns; {
	case err != nil:
		err = fmt.Errorf("the output cannot be used as a value: %w", err)
	case returns == nil:
		return outcome
	case outcome.Oversize["output"] > 0:
		err = misfit(returns, fmt.Errorf("it is over the limit of %d MiB for a value", sdk.MaxValueBytes>>20))
	default:
		if isText && step.Kind != workflow.KindAgent {
			v, err = returns.Read(eval.Text(v))
		} else {
			v, err = returns.Fit(v)
		}
		if err == nil {
			outcome.Output, err = value.ToJSON(v)
		} else {
			err = misfit(returns, err)
		}
	}
	if err != nil {
		outcome.Output, outcome.Err = nil, cmp.Or(outcome.Err, err)
	}
	return outcome
}

func (r *Run) resolve(f *frame) (Work, error) { return r.evaluator(f).remembering().work() }

func (e *evaluator) work() (Work, error) {
	r, f := e.run, e.at
	work := Work{Addr: f.addr, Step: f.step, Tool: f.step.Tool}
	work.Scope = r.scopeOf(f, f)
	if dir := rawtext.Decode(eval.Text(e.attr("dir"))); dir != "" {
		if filepath.IsAbs(dir) {
			work.Dir = ""
		}
		work.Dir = filepath.Join(work.Dir, dir)
		if inside, _ := filepath.Rel(work.Root, work.Dir); !filepath.IsLocal(inside) {
			work.Root = r.Root // it has left its worktree
		}
	}
	switch f.step.Kind {
	case workflow.KindAgent:
		work.Agent, work.Access = e.agent()
		work.Hidden = slices.Concat(work.Hidden, r.Vault.Names())
	case workflow.KindTool:
		// A path may come from a model, so a tool gets only the access that it needs.
		spec, _ := r.Catalog.Tool(work.Tool)
		work.Access, _ = workflow.ParseAccess(cmp.Or(eval.Text(e.attr("access")), string(spec.Access)))
		if work.Args = json.RawMessage("{}"); f.step.Attrs["args"] != nil {
			work.Args = e.encode(e.attr("args"), f.step.Attrs["args"])
		}
	case workflow.KindWorkflow:
		e.enter()
	case workflow.KindGroup:
	default:
		work.Args, work.Access = e.execArguments(), sdk.AccessFull
	}
	return work, e.err
}

func (e *evaluator) execArguments() json.RawMessage {
	args := map[string]cty.Value{}
	for _, name := range []string{"command", "shell", "stdin", "env"} {
		if v := e.attr(name); !v.IsNull() {
			args[name] = v
		}
	}
	if env, ok := args["env"]; ok {
		variables := env.AsValueMap()
		maps.DeleteFunc(variables, func(_ string, v cty.Value) bool { return v.IsNull() })
		args["env"] = cty.ObjectVal(variables)
	}
	return e.encode(cty.ObjectVal(args), e.at.step.Attrs[string(e.at.step.Kind)])
}
