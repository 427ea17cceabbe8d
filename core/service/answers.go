package service

import (
	"maps"
	"slices"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/workflow"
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
