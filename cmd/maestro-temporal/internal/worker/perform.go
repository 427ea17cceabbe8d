package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/history"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

const (
	// maxCutOff is how long a step goes on while the server is out of reach. By then another worker may have it.
	maxCutOff = 2 * time.Minute
	// maxLogBytes is how much output waits for its next note.
	maxLogBytes = 4 << 20
)

var (
	errGivenUp  = errors.New("the server has given this try up")
	errOrphaned = errors.New("the workflow that gave this order has ended")
	errStopped  = fmt.Errorf("the run has stopped this step: %w", context.Canceled)
)

// try is one go at an order. It implements [service.Link].
type try struct {
	*run
	flow.Task
	info  activity.Info
	store *blob.Store
	// alive ends when the try is void, and another worker is to have the order.
	alive   context.Context
	abandon context.CancelCauseFunc

	mu       sync.Mutex // guards the fields below, and keeps notes in order
	log      []sdk.Event
	logBytes int
	progress progress
}

// progress goes with each heartbeat. The turns themselves are in the journal, where budgets count them.
type progress struct {
	Step string `json:"step"`
	// Notes counts those with records, such as an agent's turns, that the run has heard, over all tries.
	Notes int `json:"notes"`
}

// perform is the activity. It speaks to the server itself, since Temporal's SDK
// would end a step at the first heartbeat that fails, and drop a result that comes late.
func (w *worker) perform(ctx context.Context, task flow.Task) (flow.Note, error) {
	w.performing.Add(1)
	defer w.performing.Done()
	t := &try{Task: task, info: activity.GetInfo(ctx)}
	_ = activity.GetHeartbeatDetails(ctx, &t.progress) // a first try has none
	t.progress.Step = string(task.Addr)
	t.alive, t.abandon = context.WithCancelCause(ctx)
	defer t.abandon(nil)
	defer w.enlist(t)()

	note, err := t.do()
	if err != nil {
		w.Log.Warn("leaving a step to another try", "run", t.ID, "step", task.Addr, "try", t.info.Attempt, "error", err)
	}
	t.report(ctx, note, err)
	return flow.Note{}, activity.ErrResultPending
}

func (t *try) do() (note flow.Note, err error) {
	if errors.Is(context.Cause(t.alive), errOrphaned) {
		return note, nil
	}
	working, stop := context.WithCancelCause(t.alive)
	defer stop(nil)
	tending, done := context.WithCancel(t.alive)
	var tenders sync.WaitGroup
	defer tenders.Wait()
	defer done()
	tenders.Go(func() { t.beat(tending, stop) })

	var batch json.RawMessage
	if t.store, err = t.Task.Run.Store(); err == nil {
		err = t.reach(t.alive, func() bool { return t.seen.Taken >= t.Entries })
	}
	if err == nil {
		tenders.Go(func() { t.shipLogs(tending) })
		if t.info.Attempt > 1 {
			t.Emit(sdk.Event{Kind: sdk.EventNotice, Run: t.ID, Step: string(t.Addr), Time: time.Now().UTC(), Text: t.comeback()})
		}
		batch, err = t.replica.Perform(working, t.Order, int(t.info.Attempt), t)
	}
	switch {
	case errors.Is(context.Cause(t.alive), errOrphaned):
		return note, nil
	case t.alive.Err() != nil:
		return note, context.Cause(t.alive)
	case errors.Is(err, engine.ErrAnswered) || history.IsGone(err):
		return note, nil
	case errors.Is(err, sdk.ErrInvalid): // another try would mend nothing
		return flow.Note{Order: t.Order, Lost: clip(fmt.Sprintf("the worker %s cannot do this step: %v", t.Identity, err))}, nil
	case err != nil:
		return note, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pack(batch)
}

func (t *try) comeback() string {
	if t.progress.Notes > 0 {
		return "its worker was lost, so " + t.Identity + " goes on from what it had recorded"
	}
	return "its worker was lost, so " + t.Identity + " starts it again"
}

func (t *try) report(ctx context.Context, note flow.Note, failure error) {
	patience := maxCutOff
	if failure != nil {
		patience, failure = 5*time.Second, temporal.NewApplicationError(clip(failure.Error()), "")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err := history.Persist(ctx, func() error { return t.CompleteActivity(ctx, t.info.TaskToken, note, failure) })
	if history.IsGone(err) && failure == nil && note.Serial != 0 { // the work is done all the same
		err = t.Server.Send(ctx, t.ID, note)
	}
	if err != nil && !history.IsGone(err) {
		t.Log.Warn("cannot report the end of a step", "run", t.ID, "step", t.Addr, "error", err)
	}
}

// pace is short while a step is young, and longer for one that has shown that it takes its time.
func (t *try) pace(least, most time.Duration) time.Duration {
	return min(max(time.Since(t.info.StartedTime)/8, least), most)
}

func (t *try) heartbeat(ctx context.Context) error {
	t.state.Lock()
	details := t.progress
	t.state.Unlock()
	ctx, cancel := context.WithTimeout(ctx, flow.HeartbeatTimeout/3)
	defer cancel()
	return t.RecordActivityHeartbeat(ctx, t.info.TaskToken, details)
}

func (t *try) beat(ctx context.Context, stop context.CancelCauseFunc) {
	for heard := time.Now(); sleep.For(ctx, t.pace(time.Second/2, flow.HeartbeatTimeout/4)) == nil; {
		switch err := t.heartbeat(ctx); {
		case err == nil:
			heard = time.Now()
		case temporal.IsCanceledError(err):
			heard = time.Now()
			reading, cancel := context.WithTimeout(ctx, flow.HeartbeatTimeout/3)
			if t.catchUp(reading) == nil && t.replica.Stopped(t.Order) {
				stop(errStopped)
			}
			cancel()
		case history.IsGone(err):
			t.abandon(errGivenUp)
		case time.Since(heard) > maxCutOff:
			t.abandon(fmt.Errorf("the server has been out of reach for %s: %w", maxCutOff, err))
		}
	}
}

func (t *try) shipLogs(ctx context.Context) {
	for sleep.For(ctx, t.pace(time.Second, 15*time.Second)) == nil {
		t.mu.Lock()
		t.shipLog()
		t.mu.Unlock()
	}
}

// Emit waits while too much output is on its way.
func (t *try) Emit(event sdk.Event) {
	const envelope = 100
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.log, t.logBytes = append(t.log, event), t.logBytes+len(event.Text)+envelope; t.logBytes > maxLogBytes {
		t.shipLog()
	}
}

func (t *try) shipLog() {
	if len(t.log) == 0 {
		return
	}
	note, err := t.pack(nil)
	if err == nil {
		err = t.Server.Send(t.alive, t.ID, note)
	}
	if err != nil {
		t.abandon(err)
	}
}

// Send gives the try up if it fails: work must not go unrecorded.
func (t *try) Send(batch json.RawMessage) error {
	t.mu.Lock()
	note, err := t.pack(batch)
	if err == nil {
		err = t.send(t.alive, note)
	}
	if t.mu.Unlock(); err != nil {
		t.abandon(err)
		return err
	}
	t.state.Lock()
	t.progress.Notes++
	t.state.Unlock()
	_ = t.heartbeat(t.alive) // the next regular one meets the same answer
	return nil
}

// pack takes the log too. It needs t.mu.
func (t *try) pack(batch json.RawMessage) (note flow.Note, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.alive), flow.Patience)
	defer cancel()
	note = flow.Note{ID: rand.Text()[:16], Order: t.Order, Try: int(t.info.Attempt)}
	var logErr error
	if len(t.log) > 0 {
		note.Log, logErr = t.store.Pack(ctx, t.log)
		t.log, t.logBytes = nil, 0
	}
	if batch != nil {
		note.Content, err = t.store.Pack(ctx, flow.Content{Batch: batch})
	}
	return note, cmp.Or(err, logErr)
}
