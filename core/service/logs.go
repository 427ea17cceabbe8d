package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/sdk"
)

func (s runs) Logs(ctx context.Context, prefix, step string, follow bool, events sdk.Emitter) error {
	entry, err := s.store.Find(prefix)
	if err == nil && step != "" {
		var run sdk.Run
		run, err = s.get(entry.Key)
		err = cmp.Or(err, CheckStepName(run, step, follow))
	}
	if err != nil {
		return err
	}
	log := s.store.ReadLog(entry.Key, 0)
	defer log.Close()
	if step != "" {
		log.Only = func(at string) bool { return at == "" || liesIn(addr.Addr(at), step) }
	}
	events = OnlyStep(step, events)
	show := func(event sdk.Event) {
		event.Seq = 0
		events.Emit(event)
	}
	if follow {
		_, err = s.followLog(ctx, entry.Key, log, show)
		return err
	}
	return log.Drain(ctx, show)
}

func (s runs) Tail(ctx context.Context, prefix, step string, before int64) (sdk.LogPage, error) {
	entry, err := s.store.Find(prefix)
	if err != nil {
		return sdk.LogPage{}, err
	}
	return s.store.TailLog(ctx, entry.Key, before, func(at string) bool { return addr.Addr(at).Within(addr.Addr(step)) })
}

// OnlyStep passes on the events at and inside the step that a user has named, if any.
func OnlyStep(step string, events sdk.Emitter) sdk.EmitterFunc {
	return func(event sdk.Event) {
		if step == "" || event.Step != "" && liesIn(addr.Addr(event.Step), step) {
			events.Emit(event)
		}
	}
}

// CheckStepName lets a follower name a step that is still to come.
func CheckStepName(run sdk.Run, step string, follow bool) error {
	if follow && !Rests(run) {
		return nil
	}
	var names []string
	for _, state := range run.Steps {
		if names = append(names, state.ID); liesIn(addr.Addr(state.ID), step) {
			return nil
		}
	}
	return &sdk.Error{Message: fmt.Sprintf("run %s has no step %q.%s", run.ID, step, suggest.Alternatives(step, names)), NotFound: true}
}

// liesIn reports whether at is, or is inside, the step that a user calls name.
func liesIn(at addr.Addr, name string) bool {
	for part := range at.Parts() {
		if engine.Matches(name, part.Addr) {
			return true
		}
	}
	return false
}
