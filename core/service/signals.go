package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	signalPoll = 20 * time.Millisecond
	// A holder is looked at after so many polls, and given up on if it has not taken a signal after maxLooks.
	pollsPerLook, maxLooks = 100, 60
)

func (s runs) Cancel(ctx context.Context, prefix string, events sdk.Emitter) (sdk.Run, error) {
	id, err := s.find(prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	run, err := s.deliver(ctx, id, engine.Signal{Cancel: true}, nil, false, events)
	return run, cmp.Or(err, CheckCancelled(run))
}

// CheckCancelled takes a run as it is after a cancel.
func CheckCancelled(run sdk.Run) error {
	if run.Status.Ended() && run.Status != sdk.StatusCancelled {
		return invalidf("run %s has %s already, so there is nothing to cancel", run.ID, run.Status)
	}
	return nil
}

func (s runs) Answer(ctx context.Context, prefix, name, typed string, events sdk.Emitter) (sdk.Run, error) {
	id, err := s.find(prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	stored, err := journal.Read(s.store, id)
	if err != nil {
		return sdk.Run{}, err
	}
	x, _, err := s.restore(ctx, stored, sdk.Options{})
	if err != nil {
		return sdk.Run{}, err
	}
	x.plugins.Close()
	run := journal.Fold(stored.Records).Run(s.store.Held(id))
	return x.answer(run, name, typed, func(signal engine.Signal, question sdk.StepState) (sdk.Run, error) {
		at, answer := signal.Addr, signal.Answer
		requeue := s.queues || run.Queued
		if requeue && !question.Deadline.IsZero() && question.Deadline.Before(time.Now()) {
			return run, fmt.Errorf("step %s no longer takes an answer: its deadline has passed", at)
		}
		run, err := s.deliver(ctx, id, signal, x.run.Vault, requeue, events)
		if err != nil {
			return sdk.Run{}, err
		}
		if earlier := x.storedAnswer(at); earlier != nil && !bytes.Equal(earlier, answer) {
			return run, invalidf("step %s was answered already, with %s", at, secret.ShowJSON(x.run.Vault.MaskJSON(earlier)))
		}
		return run, nil
	})
}

// answer checks what was typed, has it delivered if the question is open, and says what came of that.
func (x *execution) answer(run sdk.Run, name, typed string, deliver func(engine.Signal, sdk.StepState) (sdk.Run, error)) (sdk.Run, error) {
	question, err := findQuestion(run, x.main, name)
	if err != nil {
		return sdk.Run{}, invalid(err)
	}
	at := addr.Addr(question.ID)
	answer, err := engine.ReadAnswer(x.main.StepAt(at), typed)
	if err != nil {
		return sdk.Run{}, invalidf("step %s: %s", at, x.run.Vault.Hide(err.Error()))
	}
	if question.Status == sdk.StatusWaiting {
		if run, err = deliver(engine.Signal{Addr: at, Answer: answer}, question); err != nil {
			return run, err
		}
		if i := slices.IndexFunc(run.Steps, func(step sdk.StepState) bool { return step.ID == question.ID }); i >= 0 {
			question = run.Steps[i]
		}
	}
	switch {
	case question.Status == sdk.StatusCompleted && !bytes.Equal(question.Output, secret.ShowJSON(x.run.Vault.MaskJSON(answer))):
		return run, invalidf("step %s was answered already, with %s", at, question.Output)
	case question.Error != nil:
		return run, fmt.Errorf("step %s no longer takes an answer: %s", at, *question.Error)
	case question.Status == sdk.StatusCancelled || question.Status == sdk.StatusSkipped:
		return run, invalidf("step %s was %s, and takes no answer", at, question.Status)
	}
	return run, nil
}

// storedAnswer returns the first answer to a step that no execution has taken yet, or nil.
func (x *execution) storedAnswer(at addr.Addr) json.RawMessage {
	signals, _ := x.storedSignals(false) // the answer is stored, whatever comes of this
	if i := slices.IndexFunc(signals, func(signal engine.Signal) bool { return signal.Addr == at }); i >= 0 {
		return signals[i].Answer
	}
	return nil
}

// findQuestion returns the ask step that name means: the one that waits, or else the last that did.
func findQuestion(run sdk.Run, w *workflow.Workflow, name string) (sdk.StepState, error) {
	var open, others []string
	var found sdk.StepState
	for _, step := range run.Steps {
		at := addr.Addr(step.ID)
		if def := w.StepAt(at); def == nil || def.Kind != workflow.KindAsk || !def.DoesWorkAt(at) {
			continue
		}
		waits := step.Status == sdk.StatusWaiting
		switch matches := engine.Matches(name, at); {
		case matches && waits:
			found, open = step, append(open, step.ID)
		case matches && len(open) == 0 && !step.EndedAt.IsZero():
			found = step
		case waits:
			others = append(others, step.ID)
		}
	}
	switch {
	case len(open) > 1:
		return found, fmt.Errorf("several questions are called %s: name one of %s", name, strings.Join(open[:min(len(open), 10)], ", "))
	case found.ID != "":
		return found, nil
	case len(others) == 0:
		return found, fmt.Errorf("run %s is %s, and no step of it waits for an answer", run.ID, run.Status)
	}
	return found, fmt.Errorf("no step %q waits for an answer.%s", name, suggest.Alternatives(name, others))
}

// deliver acts on a signal itself, or else has the run's holder do so. It waits
// until that has taken an answer, or has finished cancelling. With requeue, a run
// that has no holder goes to the queue, with the signal stored.
func (s *Service) deliver(ctx context.Context, id string, signal engine.Signal, vault *secret.Vault, requeue bool, events sdk.Emitter) (run sdk.Run, err error) {
	if !requeue {
		if run, err = s.takeOver(ctx, id, intent{signal: &signal}, events); !errors.Is(err, store.ErrHeld) {
			return run, err
		}
	}
	if signal.Sent = time.Now(); vault != nil {
		signal.Answer = vault.MaskJSON(signal.Answer)
	}
	sent := store.Signal{Run: id, Entry: store.Entry{Key: fmt.Sprintf("%020d-%s", signal.Sent.UnixNano(), newID())}}
	if sent.Value, err = json.Marshal(signal); err == nil {
		err = s.store.Send(sent)
	}
	for polls := 1; err == nil && ctx.Err() == nil; time.Sleep(signalPoll) {
		held := s.store.Held(id)
		var waiting []store.Entry
		if waiting, err = s.store.Signals(id); err != nil {
			break
		}
		taken := !slices.ContainsFunc(waiting, func(entry store.Entry) bool { return entry.Key == sent.Key })
		if taken && !signal.Cancel {
			return s.get(id)
		}
		if polls++; held {
			if polls%pollsPerLook == 0 {
				err = s.checkHolder(id, !taken && polls >= maxLooks*pollsPerLook)
			}
			continue
		}
		if run, err = s.takeOver(ctx, id, intent{requeue: requeue}, events); !errors.Is(err, store.ErrHeld) {
			return run, err
		}
		err = nil
	}
	return sdk.Run{}, cmp.Or(err, ctx.Err())
}

// checkHolder ends the wait for a holder that does not act on a stored signal.
func (s *Service) checkHolder(id string, overdue bool) error {
	const stored = "your message is stored, and takes effect when that goes on, or with `maestro resume %s` once it has ended"
	if pid := s.store.Sleeper(id); pid != 0 {
		return fmt.Errorf("%s; "+stored, suspended(id, pid), id)
	} else if overdue {
		return fmt.Errorf("the process that executes run %s does not answer, and may be suspended; "+stored, id, id)
	}
	return nil
}

func suspended(id string, pid int) string {
	return fmt.Sprintf("run %s is held by process %d, which is suspended: continue it with `fg` or `kill -CONT %[2]d`", id, pid)
}
