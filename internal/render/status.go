package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// Status writes all that is known of run, a step a line.
func Status(w io.Writer, run sdk.Run, getenv func(string) string) {
	r := newReport(w, getenv)
	defer r.out.Flush()
	run = trimmed(run)
	r.status(run)
	r.next(run)
}

// StatusOfFile is [Status] for a task of which only its file is left.
func StatusOfFile(w io.Writer, task sdk.Run, getenv func(string) string) {
	r := newReport(w, getenv)
	defer r.out.Flush()
	r.status(trimmed(task))
	r.say()
	r.say(span{faint, "  This is from the task's file: no run is stored."})
	if task.Status == sdk.StatusFailed {
		r.say(span{normal, "  Retry: "}, span{cyan, "maestro retry " + ShellWord(task.ID) + " -i TEXT"})
	}
}

func (r report) status(run sdk.Run) {
	r.headline(run)
	r.request(run)
	rows := make([][]span, len(run.Steps))
	for i, step := range run.Steps {
		attempts := ""
		if step.Attempts > 0 {
			attempts = fmt.Sprint(step.Attempts)
		}
		detail := span{red, firstLine(textOf(step.Error))}
		if detail.text == "" {
			detail = span{faint, firstLine(cmp.Or(step.Note, valueText(step.Output)))}
		}
		rows[i] = []span{
			{normal, label(step.ID)}, r.stateUntil(step.Status, step.Deadline), {normal, elapsed(step.Status, step.StartedAt, step.EndedAt)},
			{normal, attempts}, {normal, shortCost(step.Usage)}, detail,
		}
	}
	if len(rows) > 0 {
		r.say()
		r.table([]column{{"STEP", false}, {"STATUS", false}, {"TIME", true}, {"TRIES", true}, {"COST", true}, {"RESULT", false}}, rows)
	}
	r.outputs(run)
	r.attention(run)
}

func (r report) outputs(run sdk.Run) {
	const maxLines = 20
	if r.result(run) {
		return
	}
	if len(run.Outputs) > 0 {
		r.say()
		r.say(span{bold, "Outputs:"})
	}
	for _, name := range slices.Sorted(maps.Keys(run.Outputs)) {
		lines := excerpt(cmp.Or(valueText(run.Outputs[name]), string(run.Outputs[name])), maxLines)
		lead := "  " + label(name) + " = "
		for _, line := range lines {
			r.say(span{faint, lead}, span{normal, line})
			lead = spaces(widthOf(lead))
		}
	}
}

// List writes runs, one a line, in the order given.
func List(w io.Writer, runs []sdk.Run, getenv func(string) string) {
	r := newReport(w, getenv)
	defer r.out.Flush()
	if len(runs) == 0 {
		r.say(span{faint, "No runs."})
		return
	}
	rows := make([][]span, len(runs))
	for i, run := range runs {
		rows[i] = []span{
			{normal, label(run.ID)}, {normal, clip(joinSome(": ", label(run.Name), oneLine(run.Title)), 40)}, r.stateUntil(run.Status, run.Deadline),
			{normal, priority(run)}, {normal, r.moment(run.StartedAt)}, {normal, elapsed(run.Status, run.Began(), run.EndedAt)}, {normal, shortCost(run.Usage)}, {faint, firstLine(textOf(run.Error))},
		}
	}
	r.table([]column{{"ID", false}, {"NAME", false}, {"STATUS", false}, {"PRIORITY", true}, {"STARTED", false}, {"TIME", true}, {"COST", true}, {"ERROR", false}}, rows)
}

func (r report) state(status sdk.Status) span {
	st, _ := look(status)
	return span{st, r.mark(status).text + label(string(status))}
}

func (r report) stateUntil(status sdk.Status, deadline time.Time) span {
	state := r.state(status)
	if hasPassed(deadline) {
		state.text += ", deadline passed"
	} else if !deadline.IsZero() {
		state.text += " until " + deadline.Local().Format(time.DateTime)
	}
	return state
}

func hasPassed(deadline time.Time) bool { return !deadline.IsZero() && deadline.Before(time.Now()) }

// asks is the heading of a question.
func asks(step sdk.StepState) string {
	switch deadline := step.Deadline.Local().Format(time.DateTime); {
	case step.Deadline.IsZero():
		return label(step.ID) + " asks"
	case hasPassed(step.Deadline):
		return label(step.ID) + " asked, but its deadline passed at " + deadline
	default:
		return label(step.ID) + " asks, until " + deadline
	}
}

// moment is relative on a terminal. Elsewhere it may be read much later.
func (r report) moment(t time.Time) string {
	switch age := time.Since(t); {
	case t.IsZero():
		return ""
	case !r.isTerminal() || age >= 24*time.Hour:
		return t.Local().Format("2006-01-02 15:04")
	case age >= time.Hour:
		return fmt.Sprintf("%dh ago", int(age.Hours()))
	case age >= time.Minute:
		return fmt.Sprintf("%dm ago", int(age.Minutes()))
	default:
		return "just now"
	}
}
