package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

const (
	maxListed     = 5 // failures, denied calls or questions
	maxErrorLines = 12
	maxAside      = 160 // columns
)

// Summary writes how run ended, what needs attention, and what to type next.
func Summary(w io.Writer, run sdk.Run, getenv func(string) string) {
	r := newReport(w, getenv)
	defer r.out.Flush()
	run = trimmed(run)
	r.attention(run)
	r.say()
	r.headline(run)
	r.next(run)
}

// report is a page about runs.
type report struct {
	screen
	out *bufio.Writer
}

func newReport(w io.Writer, getenv func(string) string) report {
	return report{screenOf(w, getenv), bufio.NewWriter(w)}
}

// say writes a line whole, for the terminal to wrap.
func (r report) say(spans ...span) { fmt.Fprintln(r.out, r.line(math.MaxInt, spans...)) }

func (r report) headline(run sdk.Run) {
	st, _ := look(run.Status)
	took := elapsed(run.Status, run.Began(), run.EndedAt)
	if took != "" {
		took = cmp.Or(map[sdk.Status]string{sdk.StatusCompleted: " in ", sdk.StatusRunning: " for "}[run.Status], " after ") + took
	}
	r.say(r.mark(run.Status), span{bold, label(run.Name) + " "}, span{st, label(string(run.Status))}, span{normal, took})
	counts := tally{}
	for _, step := range run.Steps {
		counts.count(step.Status, step.Reused)
	}
	r.say(span{faint, "  " + r.series("run "+label(run.ID), counts.String(), tokens(run.Usage), cost(run.Usage))})
}

// attention writes errors, denied calls and questions.
func (r report) attention(run sdk.Run) {
	r.failures(run)
	waiting := questions(run)
	var denied []string
	seen := map[string]bool{}
	for _, step := range run.Steps {
		for _, call := range step.Denied {
			if line := label(step.ID) + ": " + oneLine(call); !seen[line] {
				seen[line], denied = true, append(denied, line)
			}
		}
	}
	if len(denied) > 0 {
		r.section(sdk.StatusCancelled, "Denied calls", denied[:min(len(denied), maxListed)])
		r.more(len(denied), "denied call")
	}
	for _, step := range waiting[:min(len(waiting), maxListed)] {
		// A person must see the whole of what they are to approve.
		r.section(sdk.StatusWaiting, asks(step), strings.Split(scrubbed(step.Note), "\n"))
	}
	r.more(len(waiting), "question")
}

// failures gives in full only what stopped the run. Other failures, which
// were mostly let pass, would drown it.
func (r report) failures(run sdk.Run) {
	cause := culprit(run)
	if run.Status == sdk.StatusFailed {
		others := slices.DeleteFunc(ownFailures(run), func(step sdk.StepState) bool { return step.ID == cause.ID })
		if len(others) > 0 {
			r.say()
		}
		for _, step := range others[max(len(others)-maxListed, 0):] {
			r.say(span{faint, "  " + clip(label(step.ID)+" also failed: "+firstLine(textOf(step.Error)), maxAside)})
		}
		r.more(len(others), "failed step")
	}
	if cause.ID != "" {
		r.section(sdk.StatusFailed, label(cause.ID)+" failed", excerpt(textOf(cause.Error), maxErrorLines))
	} else if textOf(run.Error) != "" {
		r.section(run.Status, "The run stopped", excerpt(*run.Error, maxErrorLines))
	}
}

func (r report) section(status sdk.Status, title string, lines []string) {
	r.say()
	r.say(r.mark(status), span{bold, title + ":"})
	for _, line := range lines {
		r.say(span{normal, "    " + line})
	}
}

func (r report) more(total int, noun string) {
	if total > maxListed {
		r.say()
		r.say(span{faint, "  … " + plural(total-maxListed, "more "+noun) + ", which --json lists"})
	}
}

func (r report) next(run sdk.Run) {
	id := ShellWord(run.ID)
	var advice [][2]string
	waiting := slices.DeleteFunc(questions(run), func(step sdk.StepState) bool { return hasPassed(step.Deadline) })
	for _, step := range waiting[:min(len(waiting), maxListed)] {
		advice = append(advice, [2]string{"Answer", "maestro answer " + id + " " + ShellWord(step.ID) + " VALUE"})
	}
	switch run.Status {
	case sdk.StatusFailed:
		logs := "maestro logs " + id
		if cause := culprit(run); cause.ID != "" {
			logs += " " + ShellWord(cause.ID)
		}
		advice = append(advice, [2]string{"Logs", logs}, [2]string{"Resume", "maestro resume " + id})
		if run.Kind == sdk.KindTask {
			advice = append(advice, [2]string{"Retry", "maestro retry " + id + " -i TEXT"})
		}
	case sdk.StatusInterrupted:
		advice = append(advice, [2]string{"Resume", "maestro resume " + id})
	case sdk.StatusWaiting:
		if hasPassed(run.Deadline) {
			advice = append(advice, [2]string{"Resume", "maestro resume " + id})
		}
	case sdk.StatusRunning, sdk.StatusPending:
		advice = append(advice, [2]string{"Follow", "maestro logs " + id + " -f"})
	}
	if len(advice) > 0 {
		r.say()
	}
	if AwaitsWorker(run) {
		r.say(span{normal, "  It is in the queue, until a server has a worker free."})
	}
	for _, a := range advice {
		r.say(span{normal, "  " + pad(a[0]+":", len("Resume: "))}, span{cyan, a[1]})
	}
}

// culprit returns the step whose failure the run's error names, or a blank one.
func culprit(run sdk.Run) sdk.StepState {
	for _, step := range run.Steps {
		if step.Status == sdk.StatusFailed && strings.HasPrefix(textOf(run.Error), "step "+step.ID+" failed: ") {
			return step
		}
	}
	return sdk.StepState{}
}

// ownFailures leaves out the groups that only repeat the error of a step in them.
func ownFailures(run sdk.Run) []sdk.StepState {
	return slices.DeleteFunc(stepsIn(run, sdk.StatusFailed), func(step sdk.StepState) bool {
		rest, ok := strings.CutPrefix(textOf(step.Error), "step "+step.ID)
		return ok && strings.IndexAny(rest, ".[#") == 0
	})
}

// questions leaves out the groups that wait because a step in them does.
// A pending run has been answered, which its steps do not know yet.
func questions(run sdk.Run) []sdk.StepState {
	if run.Status == sdk.StatusPending {
		return nil
	}
	return slices.DeleteFunc(stepsIn(run, sdk.StatusWaiting), func(step sdk.StepState) bool { return step.Note == "" })
}

func stepsIn(run sdk.Run, status sdk.Status) (steps []sdk.StepState) {
	for _, step := range run.Steps {
		if step.Status == status {
			steps = append(steps, step)
		}
	}
	return steps
}

func textOf(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
