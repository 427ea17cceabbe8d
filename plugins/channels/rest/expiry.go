package rest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

// The keys of the channel's state.
const (
	bodyKeys  = "body "  // trigger, hash: run id, delivery id
	staleKeys = "stale " // a body's key: its value, when its run was found to be pruned
	sweptKey  = "swept"  // the time of the last sweep
)

// expireBodies sweeps once in each period of webhook_memory, until ctx ends.
func (s *server) expireBodies(ctx context.Context) {
	// Timers stand still while a machine is suspended, so the clock is looked at now and then.
	for pause := min(s.settings.webhookMemory, time.Hour); ; {
		if err := s.sweepIfDue(ctx); err != nil && ctx.Err() == nil {
			s.setup.Log.Warn("the hashes of old deliveries stay for now", "error", err.Error())
		}
		if sleep.For(ctx, pause) != nil {
			return
		}
	}
}

// sweepIfDue marks the bodies whose runs are pruned, and forgets those that the last sweep has marked.
func (s *server) sweepIfDue(ctx context.Context) error {
	state := s.host.State()
	text, err := state.Get(ctx, sweptKey)
	if last, _ := time.Parse(time.RFC3339Nano, text); err != nil || time.Since(last).Abs() < s.settings.webhookMemory {
		return err
	}
	// A sweep that is cut off must not be followed by the next at once.
	if err := state.Put(ctx, map[string]string{sweptKey: time.Now().Format(time.RFC3339Nano)}); err != nil {
		return err
	}
	bodies, err := state.List(ctx, bodyKeys)
	if err != nil {
		return err
	}
	const batch = 64
	for keys := range slices.Chunk(slices.Collect(maps.Keys(bodies)), batch) {
		if err := s.sweep(ctx, keys); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) sweep(ctx context.Context, keys []string) error {
	s.firing.Lock()
	defer s.firing.Unlock()
	state, changes := s.host.State(), map[string]string{}
	for _, key := range keys {
		seen, err := state.Get(ctx, key)
		if err != nil {
			return err
		}
		run, _, _ := strings.Cut(seen, " ")
		if _, err := s.runs.Get(ctx, run); !errors.Is(err, sdk.ErrNotFound) {
			continue
		}
		switch marked, err := state.Get(ctx, staleKeys+key); {
		case err != nil:
			return err
		case marked == seen:
			changes[key], changes[staleKeys+key] = "", ""
		default:
			changes[staleKeys+key] = seen
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return state.Put(ctx, changes)
}
