package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/sdk"
)

func (r *Run) finish(f *frame, ending schedule.Ending) {
	r.settle(f.watch)
	note := r.explain(f, ending)
	f.ending, f.value, f.kept, f.job, f.watch = ending, cty.NilVal, nil, nil, nil
	if f.items != nil {
		f.items.outputs = cty.NilVal
	}
	if ending.Status == schedule.Failed {
		f.result.Error = r.annotate(f, note)
	}
	if f != r.root {
		f.noteWork()
		f.parent.holdsReused = f.parent.holdsReused || f.holdsReused || f.result.Reused
		r.change(f, journal.Change{Status: statuses[ending.Status], Note: r.annotate(f, note), Reused: f.wasReused()}, f.gather())
	}
}

// wasReused reports whether f completed with an earlier run's result, or with such parts and no others.
func (f *frame) wasReused() bool {
	return f.ending.Status == schedule.Completed && (f.result.Reused || f.holdsReused && !f.ran)
}

// annotate adds to a note where f's result came from, and where its work lies.
func (r *Run) annotate(f *frame, note string) string {
	notes := []string{note}
	if f.wasReused() {
		notes = append(notes, "reused from run "+r.Past.ID)
	}
	if f.tree != nil && f.tree.kept != "" && !strings.Contains(note, f.tree.kept) {
		notes = append(notes, "its worktree is kept at "+f.tree.kept)
	}
	return strings.TrimPrefix(strings.Join(notes, "; "), "; ")
}

// explain says why f did not complete.
func (r *Run) explain(f *frame, ending schedule.Ending) string {
	switch ending.Reason {
	case schedule.WhenFalse:
		return "its when is false"
	case schedule.NeedSkipped:
		return fmt.Sprintf("it depends on %s, which was skipped", ending.Cause)
	case schedule.NeedFailed:
		if r.frame(ending.Cause).ending.Status == schedule.Failed {
			return fmt.Sprintf("it depends on %s, which failed", ending.Cause)
		}
		return fmt.Sprintf("it depends on %s, which could not run", ending.Cause)
	case schedule.Halted:
		return "the work around it was stopping"
	case schedule.TimedOut:
		return fmt.Sprintf("timed out after %s; a longer timeout gives it more time", f.timeout)
	case schedule.OutOfPasses:
		if f.unmet != "" {
			return fmt.Sprintf("after pass %d, %s", f.last.pass, f.unmet)
		}
		if f.last.ending.Status == schedule.Failed { // more passes may not be the cure
			return fmt.Sprintf("until was still false after pass %d, which failed: %s", f.last.pass, f.last.result.Error)
		}
		return fmt.Sprintf("until was still false after pass %d; raise max_iterations, or resume for as many passes again", f.last.pass)
	case schedule.PartFailed:
		cause := r.frame(ending.Cause)
		if cause.ending.Reason == schedule.PartFailed {
			return cause.result.Error
		}
		return fmt.Sprintf("step %s failed: %s", cause.addr, cause.result.Error)
	}
	return f.result.Error
}

// conclude records how the run stands, now that nothing is going on.
func (r *Run) conclude() {
	root := r.root
	change := journal.Change{Status: cmp.Or(statuses[root.ending.Status], sdk.StatusWaiting)}
	switch {
	case change.Status == sdk.StatusWaiting:
	case r.failure != "":
		change = journal.Change{Status: sdk.StatusFailed, Note: r.failure}
	case change.Status == sdk.StatusFailed:
		change.Note = root.result.Error
	}
	var names []string
	var outputs []json.RawMessage
	for _, output := range r.Workflow.Outputs {
		e := r.evaluator(root).inside()
		if data := e.encode(e.value(output.Value), output.Value); e.err == nil {
			names, outputs = append(names, output.Name), append(outputs, data)
		} else if change.Status == sdk.StatusCompleted {
			change = journal.Change{Status: sdk.StatusFailed, Note: fmt.Sprintf("output %q failed: %v", output.Name, e.err)}
		}
	}
	r.now = r.clock() // the last transition may have been long
	r.warnOfUnusedAnswers()
	r.change(root, change, &journal.Result{ToolResult: sdk.ToolResult{Output: join(outputs, names, true)}})
}

// warnOfUnusedAnswers tells of those for an item or a pass that the run has not had.
func (r *Run) warnOfUnusedAnswers() {
	for _, name := range slices.Sorted(maps.Keys(r.Options.Answers)) {
		exact := slices.ContainsFunc(slices.Collect(addr.Addr(name).Parts()), func(part addr.Part) bool { return part.Step == "" })
		if exact && !r.root.hasStep(name) {
			text := fmt.Sprintf("warning: --answer %s was not used, since the run has had no such item or pass; `maestro status %s` lists its steps", name, r.ID)
			r.Events.Emit(sdk.Event{Kind: sdk.EventNotice, Run: r.ID, Time: r.now.UTC(), Text: r.Vault.Hide(text)})
		}
	}
}

// hasStep reports whether a user's name for a step means one at or inside f.
func (f *frame) hasStep(name string) bool {
	for _, child := range f.children {
		if child.hasStep(name) {
			return true
		}
	}
	return Matches(name, f.addr)
}
