package cron

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// world is a host whose clock can jump, for days that pass at once. Its time starts at midnight.
type world struct {
	sdk.Host
	t *testing.T

	mu      sync.Mutex
	skew    time.Duration
	state   map[string]string
	runs    []sdk.Run
	changes []sdk.Run
	changed chan struct{}
	// fresh is the status of a new run.
	fresh           sdk.Status
	putErr, fireErr error
}

type (
	worldState struct {
		sdk.State
		w *world
	}
	worldRuns struct {
		sdk.Runs
		w *world
	}
)

func (w *world) State() sdk.State { return worldState{w: w} }
func (w *world) Runs() sdk.Runs   { return worldRuns{w: w} }

func (w *world) with(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) now() (now time.Time) {
	w.with(func() { now = time.Now().Add(w.skew).UTC() })
	return now
}

func (s worldState) List(context.Context, string) (all map[string]string, _ error) {
	s.w.with(func() { all = maps.Clone(s.w.state) })
	return all, nil
}

func (s worldState) Put(_ context.Context, entries map[string]string) (err error) {
	s.w.with(func() {
		if err = s.w.putErr; err == nil {
			maps.Copy(s.w.state, entries)
		}
	})
	return err
}

func (r worldRuns) Fire(_ context.Context, _, key string, _ sdk.TriggerEvent) (run sdk.Run, err error) {
	w, now := r.w, r.w.now()
	w.with(func() {
		if i := slices.IndexFunc(w.runs, func(run sdk.Run) bool { return run.Origin.Key == key }); i >= 0 {
			run = w.runs[i]
		} else if err = w.fireErr; err == nil {
			run = sdk.Run{ID: strconv.Itoa(len(w.runs)), Status: w.fresh, StartedAt: now, Origin: sdk.Origin{Key: key}}
			w.runs = append(w.runs, run)
		}
	})
	return run, err
}

func (r worldRuns) Get(_ context.Context, id string) (run sdk.Run, err error) {
	i, err := strconv.Atoi(id)
	if r.w.with(func() { run = r.w.runs[i] }); run.Status == pruned {
		err = sdk.ErrNotFound
	}
	return run, err
}

func (r worldRuns) Changes(ctx context.Context, cursor string, wait bool) (changes sdk.Changes, _ error) {
	for ctx.Err() == nil {
		var changed chan struct{}
		r.w.with(func() {
			if changes.Cursor, changed = strconv.Itoa(len(r.w.changes)), r.w.changed; cursor != sdk.FromNow {
				from, _ := strconv.Atoi(cursor)
				changes.Runs = slices.DeleteFunc(slices.Clone(r.w.changes[from:]), func(run sdk.Run) bool { return run.Status == pruned })
				changes.Pruned = len(changes.Runs) < len(r.w.changes[from:])
			}
		})
		if len(changes.Runs) > 0 || changes.Pruned || !wait {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return changes, ctx.Err()
}

const pruned sdk.Status = "pruned"

func (w *world) set(run int, status sdk.Status) {
	w.with(func() {
		w.runs[run].Status = status
		w.changes = append(w.changes, w.runs[run])
		close(w.changed)
		w.changed = make(chan struct{})
	})
}

func (w *world) serve(triggers ...sdk.Trigger) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	go channel{w.now}.Serve(ctx, sdk.ChannelSetup{Triggers: triggers, Log: slog.New(slog.DiscardHandler)}, w) //nolint:errcheck // its runs tell
	synctest.Wait()
	return func() { cancel(); synctest.Wait() }
}

// after lets time pass, and expects the runs so far to have been queued at these times.
func (w *world) after(d time.Duration, want string) {
	w.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	var got []string
	w.with(func() {
		for _, run := range w.runs {
			got = append(got, run.StartedAt.Format("15:04"))
		}
	})
	if strings.Join(got, " ") != want {
		w.t.Fatalf("runs at %v, want %s", got, want)
	}
}

func TestFiring(t *testing.T) {
	const hour, minute = time.Hour, time.Minute
	hourly := sdk.Trigger{Name: "t", Cron: "0 * * * *", Timezone: "UTC"}
	for name, story := range map[string]func(*world){
		"missed times are made up once": func(w *world) {
			w.serve(hourly)()
			w.after(5*hour+10*minute, "")
			w.serve(hourly)()
			w.serve(hourly)
			w.after(hour, "05:10 06:00")
		},
		"a changed schedule owes nothing": func(w *world) {
			w.serve(hourly)()
			w.after(5*hour, "")
			w.serve(sdk.Trigger{Name: "t", Cron: "30 * * * *", Timezone: "UTC"})
			w.after(hour, "05:30")
		},
		"a trigger that comes back owes nothing": func(w *world) {
			w.serve(hourly)()
			w.serve()()
			w.after(5*hour+10*minute, "")
			w.serve(hourly)
			w.after(hour, "06:00")
		},
		"a kill between firing and its record": func(w *world) {
			w.serve(hourly)
			w.with(func() { w.putErr = errors.New("killed") })
			w.after(hour+10*minute, "01:00")
			w.with(func() { w.putErr = nil })
			w.serve(hourly)
			w.after(hour, "01:00 02:00")
		},
		"such a kill, and then a missed time": func(w *world) {
			w.serve(hourly)
			w.with(func() { w.putErr = errors.New("killed") })
			w.after(3*hour+10*minute, "01:00")
			w.with(func() { w.putErr = nil })
			w.serve(hourly)
			w.after(minute, "01:00 03:10")
		},
		"a run holds back the next, across a restart": func(w *world) {
			w.fresh = sdk.StatusRunning
			stop := w.serve(hourly)
			w.after(2*hour, "01:00")
			stop()
			w.set(0, sdk.StatusInterrupted)
			w.serve(hourly)
			w.after(hour+20*minute, "01:00")
			w.set(0, sdk.StatusFailed)
			w.after(minute, "01:00 03:20")
			w.set(1, pruned)
			w.after(hour, "01:00 03:20 04:00")
		},
		"one that is pruned while it holds back the next lets go": func(w *world) {
			w.fresh = sdk.StatusPending
			w.serve(hourly)
			w.after(2*hour+10*minute, "01:00")
			w.set(0, pruned)
			w.after(minute, "01:00 02:10")
		},
		"a waiting run does so only once it is answered": func(w *world) {
			w.fresh = sdk.StatusWaiting
			w.serve(hourly)
			w.after(2*hour, "01:00 02:00")
			w.set(0, sdk.StatusPending)
			w.after(2*hour, "01:00 02:00")
		},
		"overlap": func(w *world) {
			w.fresh = sdk.StatusRunning
			w.serve(sdk.Trigger{Name: "t", Cron: "@every 1h", Overlap: true})
			w.after(2*hour, "01:00 02:00")
		},
		"a suspended machine": func(w *world) {
			w.serve(hourly)
			w.with(func() { w.skew = 7*hour + 20*minute })
			w.after(hour, "07:20 08:00")
		},
		"a clock that is set back a little": func(w *world) {
			w.serve(hourly)
			w.after(hour+minute, "01:00")
			w.with(func() { w.skew = -30 * minute })
			w.after(2*hour, "01:00 02:00")
		},
		"a clock that was years ahead": func(w *world) {
			w.serve(hourly)
			w.with(func() { w.skew = 1000*day + 20*minute })
			w.after(minute, "00:20")
			w.with(func() { w.skew = 0 })
			w.after(hour, "00:20 01:00")
		},
		"a refusal is tried again": func(w *world) {
			w.fireErr = sdk.Invalidf("the workflow is being edited")
			w.serve(hourly)
			w.after(hour+10*minute, "")
			w.with(func() { w.fireErr = nil })
			w.after(minute, "01:10")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				story(&world{t: t, state: map[string]string{}, changed: make(chan struct{}), fresh: sdk.StatusCompleted})
			})
		})
	}
}
