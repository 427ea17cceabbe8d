package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

// Seams let the owner of a run stand in for the world. Each may be nil.
type Seams struct {
	// Whole picks the groups and sub-workflows that the Executor gets as one piece of work.
	Whole func(addr.Addr) bool
	// Answerer gets the questions in place of a person. It may give [ErrUnanswered].
	Answerer Executor
	// Pause says how long a backoff or an interval really lasts.
	Pause func(time.Duration) time.Duration
	// View returns the folder from which expressions read the files of the one called dir.
	View func(dir string) (string, error)
	// Clock is the wall clock.
	Clock func() time.Time
	// Launch takes the tasks that became ready together, and must not block. It
	// sees to it that each is run once. By default all run at once.
	Launch func([]Task)
}

// ErrUnanswered leaves a question waiting.
var ErrUnanswered = errors.New("there is no answer")

// Task is work, a question, or a call of [Worktrees]. When Run returns, the
// tasks that follow from it have been launched.
type Task struct {
	Addr addr.Addr
	Run  func()
	// restsOn is the mark up to which the journal must be on disk first, or 0 for all of it.
	restsOn int
}

func (r *Run) later(j *job, run func()) {
	r.launches = append(r.launches, Task{Addr: j.frame.addr, Run: run})
}

// launch runs tasks once the journal is on disk up to mark.
func (r *Run) launch(tasks []Task, mark int) {
	if !slices.ContainsFunc(tasks, func(task Task) bool { return task.restsOn == 0 }) {
		r.syncSoon(mark)
	}
	if len(tasks) == 0 {
		return
	}
	r.goroutines.Add(len(tasks))
	for i, task := range tasks {
		tasks[i].Run = func() {
			defer r.goroutines.Done()
			if r.sync(cmp.Or(task.restsOn, mark)) == nil {
				task.Run()
			}
		}
	}
	if r.Launch != nil {
		r.Launch(tasks)
		return
	}
	for _, task := range tasks {
		select {
		case r.spare <- task.Run:
		default:
			go r.work(task.Run)
		}
	}
}

// syncPause keeps what no task waits for from taking a commit each.
const syncPause = 10 * time.Millisecond

// syncSoon has one goroutine write all that no task waits for.
func (r *Run) syncSoon(mark int) {
	if r.unwritten.Swap(int64(mark)) == 0 {
		r.goroutines.Go(func() {
			for mark := r.unwritten.Load(); ; mark = r.unwritten.Load() {
				if _ = r.sync(int(mark)); r.unwritten.CompareAndSwap(mark, 0) { // an error ends the run
					return
				}
				_ = sleep.For(r.ctx, syncPause) // what is left is then written at once
			}
		})
	}
}

// restsOn returns the last mark that f's work depends on, or 0 if that is of
// the transition under way. It lets a call without effects take a freed slot
// while the result of the last one is still being written.
func (r *Run) restsOn(f *frame) int {
	marks := []*int{f.parent.mark}
	if f.parent.step != f.step {
		for _, need := range f.step.Needs {
			marks = append(marks, f.parent.innerStep(need.Name).mark)
		}
	}
	last := 0
	for _, mark := range marks {
		if mark == nil || *mark == 0 {
			return 0
		}
		last = max(last, *mark)
	}
	return last
}

// work stays for further tasks, since growing a new stack for each is a
// noticeable part of a short step.
func (r *Run) work(task func()) {
	for {
		task()
		select {
		case task = <-r.spare:
		case <-r.ctx.Done():
			return
		}
	}
}

// refer puts a question to the Answerer.
func (r *Run) refer(j *job, text string) {
	f := j.frame
	work := Work{Scope: r.scopeOf(f, f), Addr: f.addr, Step: f.step, Ask: text}
	ctx, cancel := context.WithCancel(r.ctx)
	j.stop = cancel
	r.setBusy(j, true)
	r.later(j, func() {
		outcome := r.Answerer.Execute(ctx, work, &progress{run: r, frame: f})
		r.transition(func() {
			if r.setBusy(j, false); !j.done && !errors.Is(outcome.Err, ErrUnanswered) {
				r.ended(j, fitOutput(outcome, f.step))
			}
		})
	})
}

// hidesUntil reports whether the loop's until rests on steps that this pass,
// being done whole, did not have. It is then the last.
func (f *frame) hidesUntil() bool {
	return f.whole && f.step.Body != nil && slices.ContainsFunc(f.step.Attrs["until"].Refs, func(ref eval.Ref) bool {
		return ref.Root == "step" && f.step.Body.Step(ref.Name) != nil
	})
}

// implied is a step of a group that was done whole: completed, if the group's output has a part for it.
func implied(skipped, outputs cty.Value, step *workflow.Step) cty.Value {
	if t := outputs.Type(); outputs.IsNull() || !t.IsObjectType() || !t.HasAttribute(step.Name) || outputs.GetAttr(step.Name).IsNull() {
		return skipped
	}
	fields := skipped.AsValueMap()
	fields["output"], fields["ok"], fields["status"] = outputs.GetAttr(step.Name), cty.True, cty.StringVal(string(statuses[schedule.Completed]))
	return cty.ObjectVal(fields)
}

// Surroundings returns each and iteration as the step at an address sees them,
// and the inputs that it gave a sub-workflow. What does not apply is null.
func (r *Run) Surroundings(at addr.Addr) map[string]cty.Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := map[string]cty.Value{"each": null, "iteration": null, "inputs": null}
	f := r.existing(at)
	if f == nil {
		return values
	}
	for _, name := range []string{"each", "iteration"} {
		values[name], _ = r.evaluator(f).Resolve(eval.Ref{Root: name}) // an error comes with null
	}
	if f.file != nil {
		values["inputs"] = cty.ObjectVal(f.file.inputs)
	}
	return values
}

// Results returns the top-level steps and the outputs, as expressions see them,
// once Execute has returned. An output that cannot be evaluated is null.
func (r *Run) Results() (steps, outputs map[string]cty.Value) {
	steps, outputs = map[string]cty.Value{}, map[string]cty.Value{}
	for _, step := range r.Workflow.Body.Steps {
		f := r.root.innerStep(step.Name)
		steps[step.Name] = f.object()
	}
	for _, output := range r.Workflow.Outputs {
		outputs[output.Name] = r.evaluator(r.root).inside().value(output.Value)
	}
	return steps, outputs
}
