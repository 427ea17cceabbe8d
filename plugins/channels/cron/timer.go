package cron

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

const (
	// longestSleep bounds how late a jump of the clock is seen. Go's timers
	// do not follow one, and stand still while the machine is suspended.
	longestSleep = 30 * time.Second
	// A clock that goes back by more than this was wrong, and its times come again.
	longestSetback = 3 * time.Hour
	// maxWatched bounds the cost of a firing where nobody answers the runs' questions.
	maxWatched = 100
)

// memory is what outlasts the process.
type memory struct {
	// Schedule is the text by which After was reckoned.
	Schedule string `json:"schedule"`
	// After is the time up to which nothing is owed.
	After time.Time `json:"after"`
	// Key is stored before the firing that uses it, so that one repeated after a kill adds no run.
	Key string `json:"key"`
	// Runs are those that were not seen to end, oldest first.
	Runs []string `json:"runs,omitempty"`
}

func (m memory) String() string {
	text, _ := json.Marshal(m) // text and the clock's times always encode
	return string(text)
}

// timer fires one trigger. All the times that pass while it cannot fire, for
// whatever reason, are made up by one run.
type timer struct {
	sdk.Trigger
	schedule schedule
	memory   memory
	now      func() time.Time
	host     sdk.Host
	log      *slog.Logger
}

func (t *timer) recall(stored string) {
	schedule := t.Cron + " " + t.Timezone
	if json.Unmarshal([]byte(stored), &t.memory) != nil || t.memory.Schedule != schedule {
		t.memory = memory{Schedule: schedule, After: t.now(), Key: rand.Text(), Runs: t.memory.Runs}
	}
}

func (t *timer) save(ctx context.Context) error {
	return t.host.State().Put(ctx, map[string]string{t.Name: t.memory.String()})
}

func (t *timer) run(ctx context.Context) error {
	t.log.Info("scheduled", "next", t.schedule.next(t.memory.After).Format(time.RFC3339))
	for refusal := ""; ; {
		due, err := t.awaitTime(ctx)
		if err == nil && !t.Overlap {
			err = t.awaitRuns(ctx)
		}
		if err != nil {
			return err
		}
		run, err := t.host.Runs().Fire(ctx, t.Name, t.memory.Key, sdk.TriggerEvent{Time: due, Type: Name})
		switch {
		case err == nil:
			refusal, err = "", t.record(ctx, due, run)
		case ctx.Err() == nil:
			// A file that is being edited must not end the server, nor hold up other triggers.
			if refusal != err.Error() {
				refusal = err.Error()
				t.log.Error("cannot fire, and will keep trying", "error", refusal)
			}
			err = sleep.For(ctx, min(t.schedule.next(due).Sub(due), longestSleep))
		}
		if err != nil {
			return err
		}
	}
}

// awaitTime returns the first time that is owed, once it has come.
func (t *timer) awaitTime(ctx context.Context) (time.Time, error) {
	for {
		now := t.now().Round(0) // by the wall clock, not the monotonic one
		if t.memory.After.Sub(now) > longestSetback {
			t.log.Warn("the clock has gone back, so the schedule starts again from now")
			t.memory.After = now
			if err := t.save(ctx); err != nil {
				return time.Time{}, err
			}
		}
		due := t.schedule.next(t.memory.After)
		if !due.After(now) {
			return due, nil
		}
		if err := sleep.For(ctx, min(due.Sub(now), longestSleep)); err != nil {
			return time.Time{}, err
		}
	}
}

// awaitRuns returns once none of the trigger's runs works or is queued to.
func (t *timer) awaitRuns(ctx context.Context) error {
	changes, err := t.host.Runs().Changes(ctx, sdk.FromNow, false)
	for told := ""; err == nil; {
		var busy string
		if busy, err = t.busyRun(ctx); busy == "" {
			break
		}
		if told != busy {
			told = busy
			t.log.Info("due, and held back by its earlier run", "run", busy)
		}
		for changed := false; !changed && err == nil; {
			changes, err = t.host.Runs().Changes(ctx, changes.Cursor, true)
			changed = changes.Pruned || slices.ContainsFunc(changes.Runs, func(run sdk.Run) bool { return run.ID == busy })
		}
	}
	return err
}

// busyRun looks at more than the last run, since one that waited may have got its answer.
func (t *timer) busyRun(ctx context.Context) (string, error) {
	for _, id := range slices.Clone(t.memory.Runs) {
		switch run, err := t.host.Runs().Get(ctx, id); {
		case errors.Is(err, sdk.ErrNotFound), err == nil && run.Status.Ended():
			t.memory.Runs = slices.DeleteFunc(t.memory.Runs, func(other string) bool { return other == id })
		case err != nil:
			return "", err
		case run.Status != sdk.StatusWaiting:
			return id, nil
		}
	}
	return "", nil
}

// record lets a run stand for the times until it was queued. That is not now,
// if a process that was killed queued it.
func (t *timer) record(ctx context.Context, due time.Time, run sdk.Run) error {
	t.log.Info("fired", "run", run.ID, "due", due.Format(time.RFC3339))
	runs := slices.Concat(t.memory.Runs, []string{run.ID})
	t.memory.After = slices.MaxFunc([]time.Time{due, run.StartedAt}, time.Time.Compare)
	t.memory.Key, t.memory.Runs = rand.Text(), runs[max(0, len(runs)-maxWatched):]
	return t.save(ctx)
}
