package service

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

func (x *execution) checkAnswers(answers map[string]string) {
	questions := map[string]*workflow.Step{}
	x.walk(func(at addr.Addr, step *workflow.Step) bool {
		if step.Kind == workflow.KindAsk {
			questions[string(at)] = step
		}
		return true
	})
	paths := slices.Sorted(maps.Keys(questions))
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		found := false
		for _, path := range paths {
			if !engine.Matches(name, addr.Addr(path)) && x.main.StepAt(addr.Addr(name)) != questions[path] {
				continue
			}
			found = true
			if _, err := engine.ReadAnswer(questions[path], answers[name]); err != nil {
				x.Errorf(questions[path].Range, "Invalid --answer", "%s", eval.Sentence(err))
			}
		}
		if !found {
			x.Errorf(nowhere, "Invalid --answer", "No step called %q asks a question.%s", name, suggest.Alternatives(name, paths))
		}
	}
}

// checkAnsweredItems refuses an answer for an item that a literal for_each lacks.
// It is for a new run alone, since a resume cannot take an answer back.
func (x *execution) checkAnsweredItems() {
	for _, name := range slices.Sorted(maps.Keys(x.run.Options.Answers)) {
		for part := range addr.Addr(name).Parts() {
			step := x.main.StepAt(part.Addr)
			if part.Key == "" || step == nil {
				continue
			}
			if keys, known := engine.LiteralKeys(step); known && !slices.Contains(keys, part.Key.Bare()) {
				x.Errorf(step.Range, "Invalid --answer", "%s names the item %q, which this step does not have.%s", name, part.Key.Bare(), suggest.Hint(part.Key.Bare(), keys))
			}
		}
	}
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
