package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// busyAfter is how long a session's lock is waited for. One that is held is in use, and so not idle.
const busyAfter = time.Second

// Pruning says which conversations are no longer wanted.
type Pruning struct {
	Before time.Time
	// Needed has the IDs of exchanges that an unfinished run goes on from.
	Needed map[string]bool
	DryRun bool
}

// Prune removes the sessions that were last used before a time, and returns their number.
// The others lose the exchanges from before then that a summary stands for.
func (m *Memory) Prune(ctx context.Context, p Pruning) (removed int, _ error) {
	ids, err := m.stored(ctx)
	if err != nil {
		return 0, err
	}
	for id := range ids {
		gone, err := m.prune(ctx, id, p)
		if err != nil {
			return removed, err
		} else if gone {
			removed++
		}
	}
	return removed, nil
}

// stored returns the ids of all sessions. One that was cleared has only its window.
func (m *Memory) stored(ctx context.Context) (map[string]bool, error) {
	ids := map[string]bool{}
	values, err := m.values.List(ctx, "")
	if err != nil {
		return nil, err
	}
	for key := range values {
		if id, ok := strings.CutSuffix(key, windowKey); ok {
			ids[id] = true
		}
	}
	for entry, err := range m.store.Sessions() {
		if err != nil {
			return nil, err
		}
		ids[entry.Key] = true
	}
	return ids, nil
}

func (m *Memory) prune(ctx context.Context, id string, p Pruning) (gone bool, _ error) {
	// Most sessions have nothing to lose, and need no lock.
	if old, err := m.unwanted(ctx, id, p); err != nil || p.DryRun || old == (unwanted{}) {
		return old.whole, err
	}
	waiting, stop := context.WithTimeout(ctx, busyAfter)
	defer stop()
	unlock, err := m.store.LockSession(waiting, id)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, ctx.Err()
	} else if err != nil {
		return false, err
	}
	defer unlock()
	old, err := m.unwanted(ctx, id, p)
	if err != nil {
		return false, err
	} else if !old.whole {
		return false, m.store.Forget(id, old.end)
	}
	if err := m.empty(ctx, id, old.end, time.Time{}); err != nil {
		return false, err
	}
	return true, m.values.Put(ctx, map[string]string{id + windowKey: "", id + directoryKey: ""})
}

// unwanted is the part of a session that may go: the exchanges before the number end, and if whole, all else.
type unwanted struct {
	end   int
	whole bool
}

func (m *Memory) unwanted(ctx context.Context, id string, p Pruning) (unwanted, error) {
	w, err := m.window(ctx, id)
	if err != nil {
		return unwanted{}, err
	}
	end := 0
	for entry, err := range m.store.Session(id, 0) {
		var exchange Exchange
		if err == nil {
			err = json.Unmarshal(entry.Value, &exchange)
		}
		if err != nil {
			return unwanted{}, fmt.Errorf("reading the session %s: %w", id, err)
		}
		if !exchange.Time.Before(p.Before) || p.Needed[exchange.ID] {
			return unwanted{end: min(end, w.From)}, nil
		}
		number, _ := strconv.Atoi(entry.Key) // the store wrote it
		end = number + 1
	}
	if w.ClearedAt.After(p.Before) {
		return unwanted{}, nil
	}
	return unwanted{max(end, w.From), true}, nil
}
