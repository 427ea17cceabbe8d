package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// Signal is a message from another process: a cancel, or else an answer.
type Signal struct {
	// ID is empty for a signal that was not stored.
	ID     string          `json:"-"`
	Cancel bool            `json:"cancel,omitempty"`
	Addr   addr.Addr       `json:"addr,omitempty"`
	Answer json.RawMessage `json:"answer,omitempty"`
	// Sent is when a stored signal was stored.
	Sent time.Time `json:"sent,omitzero"`
}

// receive drops a signal that comes too late to have an effect.
func (r *Run) receive(signal Signal) {
	if signal.ID != "" {
		r.consumed = append(r.consumed, signal.ID)
	}
	if signal.Cancel {
		r.abort("")
		return
	}
	if f := r.existing(signal.Addr); f != nil && f.job != nil && f.job.Kind == schedule.Ask {
		r.answered(f.job, signal.Answer)
	}
}

// answeredInTime reports whether an answer to the question at f lay in the store by its deadline.
func (r *Run) answeredInTime(f *frame) bool {
	return slices.ContainsFunc(r.first, func(s Signal) bool {
		return s.Answer != nil && !s.Sent.IsZero() && s.Sent.Before(f.deadline()) && (s.Addr == f.addr || s.Addr.Parent() == f.addr)
	})
}

func (r *Run) answered(j *job, answer json.RawMessage) {
	if !j.done {
		r.ended(j, Outcome{ToolResult: sdk.ToolResult{Output: answer}})
	}
}

// ReadAnswer checks what a person typed for an ask step.
func ReadAnswer(step *workflow.Step, typed string) (json.RawMessage, error) {
	if step.Returns == nil {
		return json.Marshal(rawtext.Encode(typed))
	}
	answer, err := step.Returns.ReadAnswer(typed)
	if err != nil {
		return nil, err
	}
	return value.ToJSON(answer)
}

// Matches reports whether a user's name for a step means the one at an
// address: its name, or the address as [addr.Addr.Follow] reads it.
func Matches(name string, at addr.Addr) bool {
	last := ""
	for part := range at.Parts() {
		last = cmp.Or(part.Step, last)
	}
	inside, ok := addr.Addr(name).Follow(at)
	return name == last || ok && !inside
}

func (r *Run) ask(j *job) {
	f := j.frame
	e := r.evaluator(f).remembering()
	text := eval.Text(e.attr("ask"))
	if e.err != nil {
		r.ended(j, Outcome{Err: e.err, Final: true})
		return
	}
	if typed, ok := r.answerAhead(f.addr); ok {
		answer, err := ReadAnswer(f.step, typed)
		r.ended(j, Outcome{ToolResult: sdk.ToolResult{Output: answer}, Err: err, Final: true})
		return
	}
	r.change(f, journal.Change{
		Status: sdk.StatusWaiting, Note: cmp.Or(text, "?"), Expects: f.step.Returns.Expects(), Choices: f.step.Returns.Answers(), Deadline: f.deadline(),
	}, nil)
	if r.Answerer != nil {
		r.refer(j, text)
	} else if r.Asker != nil {
		r.prompt(j, text)
	}
}

// answerAhead prefers the most exact name, which is the longest.
func (r *Run) answerAhead(at addr.Addr) (typed string, ok bool) {
	best := ""
	for name := range r.Options.Answers {
		if Matches(name, at) && len(name) > len(best) {
			best = name
		}
	}
	return r.Options.Answers[best], best != ""
}

func (r *Run) prompt(j *job, text string) {
	step := j.frame.step
	question := sdk.Question{Step: string(j.frame.addr), Text: r.Vault.Hide(text), Expects: step.Returns.Expects(), Choices: step.Returns.Answers(), Check: func(typed string) error {
		_, err := ReadAnswer(step, typed)
		return err
	}}
	ctx, cancel := context.WithCancel(r.ctx)
	j.stop = cancel
	r.setBusy(j, true)
	r.later(j, func() {
		r.asking.Lock()
		defer r.asking.Unlock()
		if ctx.Err() != nil {
			return
		}
		typed, err := r.Asker.Ask(ctx, question)
		var answer json.RawMessage
		if err == nil {
			answer, err = ReadAnswer(step, typed)
		}
		r.transition(func() {
			if r.setBusy(j, false); err == nil {
				r.answered(j, answer)
			}
		})
	})
}
