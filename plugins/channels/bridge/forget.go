package bridge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/maestro-workflows/maestro/sdk"
)

// sweepBatch runs are listed in one call, and as many are forgotten in one turn.
const sweepBatch = 256

// sweep forgets the runs that have been pruned.
func (b *bridge) sweep(ctx context.Context) error {
	// The names come first, so that each is of a run that the listing would show.
	gone, err := b.state.List(ctx, nameKeys)
	if err != nil {
		return err
	}
	for filter := (sdk.Filter{Kind: sdk.KindTask, Limit: sweepBatch}); len(gone) > 0; {
		runs, err := b.runs.List(ctx, filter)
		if err != nil {
			return err
		}
		for _, run := range runs {
			delete(gone, owner{ID: run.ID, Started: run.StartedAt}.nameKey())
			filter.Cursor = run.Cursor()
		}
		if len(runs) < sweepBatch {
			break
		}
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(gone)), sweepBatch) {
		if err := b.take(ctx, func(t *turn) error { return t.forget(ctx, keys...) }); err != nil {
			return err
		}
	}
	return nil
}

// forget takes pruned runs out of the state, by their [owner.nameKey].
func (t *turn) forget(ctx context.Context, keys ...string) error {
	entries := map[string]string{}
	for _, key := range keys {
		name, err := t.state.Get(ctx, key)
		if err == nil && name != "" {
			entries[key], entries[ownerKeys+name], entries[shownKeys+name], entries[endedKeys+name] = "", "", "", ""
			err = t.endPruned(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return t.state.Put(ctx, entries)
}

// endPruned ends the file of a run that was pruned unfinished, or before its end was shown.
func (t *turn) endPruned(ctx context.Context, name string) (err error) {
	c := t.read(running + "/" + name)
	if c == nil {
		c = t.read(pending + "/" + name)
		if c == nil {
			return nil
		}
		// Any file but the run's own is the next task with this name.
		if shown, err := t.isShown(ctx, name, c); !shown || err != nil {
			return err
		}
	}
	if task, fault := parse(name, c); fault == nil && !t.hasEnded(name) {
		err = t.showBegun(ctx, failed, name, task.failedWith("the task was removed by `maestro prune`"))
	}
	return cmp.Or(err, t.remove(running+"/"+name))
}
