package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// driver is what one execution keeps between its transitions.
type driver struct {
	sync.Mutex
	// replica is nil unless the run is running, and has written the execution's entries up to last.
	replica *service.Replica
	last    blob.Parcel
	heard   map[string]bool
	files   *files
}

// transition is one call of advance.
type transition struct {
	*worker
	*driver
	flow.Turn
	store *blob.Store
	entry flow.Entry
	news  []service.News
	// resume has the options of a client that starts or resumes the run.
	resume json.RawMessage
	// asked says that clients sent all the notes, and cancels that one of those is a cancel.
	asked, cancels bool
	// waits says that the run was found waiting for an answer.
	waits bool
}

// advance is the local activity of a run's workflow.
func (w *worker) advance(ctx context.Context, turn flow.Turn) (advanced flow.Advanced, err error) {
	turn.Kept.CompareAndSwap(nil, &driver{})
	t := &transition{worker: w, driver: turn.Kept.Load().(*driver), Turn: turn}
	t.Lock()
	defer t.Unlock()
	if t.store, err = t.Run.Store(); err == nil {
		advanced, err = t.make(ctx)
	}
	if err == nil {
		advanced.Entry, err = t.store.Pack(ctx, t.entry)
	}
	if t.last = advanced.Entry; err != nil {
		return t.refuse(ctx, err)
	}
	if t.replica.Status() != sdk.StatusRunning {
		t.forget()
	}
	return advanced, nil
}

func (d *driver) forget() {
	if d.files != nil {
		d.files.Close()
	}
	d.replica, d.files = nil, nil
}

func (t *transition) make(ctx context.Context) (advanced flow.Advanced, err error) {
	if err := t.readNotes(ctx); err != nil {
		return advanced, err
	}
	if t.replica == nil || t.resume != nil || len(t.Entries) == 0 || !reflect.DeepEqual(t.last, t.Entries[len(t.Entries)-1]) {
		if err := t.rebuild(ctx); err != nil {
			return advanced, err
		}
	}
	t.dropRepeats()
	open := t.resume != nil || t.replica.Status() != sdk.StatusRunning
	if open && !t.cancels {
		err = t.check(ctx)
	}
	t.replica.Close() // the checks are all that it starts plugins for
	if err != nil {
		return advanced, err
	}
	now, notices := time.Now(), sdk.EmitterFunc(func(event sdk.Event) { t.notice(event.Text) })
	if t.entry.Batches, advanced.Wake, err = t.replica.Advance(ctx, slices.MaxFunc([]time.Time{now, t.Now}, time.Time.Compare), open, t.news, notices); err != nil {
		return advanced, err
	}
	status := t.replica.Status()
	if advanced.Over = status.Ended(); status != sdk.StatusRunning && t.files != nil {
		t.concludeFiles(ctx, status)
	}
	return advanced, nil
}

// concludeFiles says what the user should know once the run rests.
func (t *transition) concludeFiles(ctx context.Context, status sdk.Status) {
	t.notice(t.Run.Origin.Whereabouts(t.Run.ID))
	if status == sdk.StatusCompleted {
		if err := t.files.Tidy(ctx); err != nil {
			t.notice(fmt.Sprintf("the refs of the run's worktrees are left on the remote: %v", err))
		}
	}
}

func (t *transition) readNotes(ctx context.Context) error {
	t.asked = len(t.Notes) > 0
	for _, note := range t.Notes {
		var content flow.Content
		if t.asked = t.asked && note.Serial == 0; !note.Content.IsZero() {
			if err := t.store.Unpack(ctx, note.Content, &content); err != nil {
				return err
			}
		}
		if content.Resume != nil {
			t.resume = content.Resume
		}
		t.cancels = t.cancels || content.Signal != nil && content.Signal.Cancel
		news := engine.News{Signal: content.Signal, Order: note.Order, Try: note.Try, Withdrawn: note.Withdrawn, Lost: note.Lost}
		t.news = append(t.news, service.News{News: news, Batch: content.Batch})
	}
	return nil
}

// dropRepeats leaves the news, and takes the logs, of the notes that were not heard before.
func (t *transition) dropRepeats() {
	for i, note := range t.Notes {
		if t.heard[note.ID] {
			t.news[i] = service.News{}
			continue
		}
		if note.ID != "" {
			t.heard[note.ID], t.entry.Heard = true, append(t.entry.Heard, note.ID)
		}
		if !note.Log.IsZero() {
			t.entry.Logs = append(t.entry.Logs, note.Log)
		}
	}
}

func (t *transition) rebuild(ctx context.Context) error {
	t.forget()
	parcels, err := flow.Unseal(ctx, t.store, t.Sealed, 0)
	if err != nil {
		return err
	}
	var batches []json.RawMessage
	t.heard = map[string]bool{}
	for _, parcel := range append(parcels, t.Entries...) {
		var entry flow.Entry
		if err := t.store.Unpack(ctx, parcel, &entry); err != nil {
			return err
		}
		batches = append(batches, entry.Batches...)
		for _, id := range entry.Heard {
			t.heard[id] = true
		}
	}
	if t.replica, t.files, err = t.replicate(ctx, t.Run, batches); err == nil {
		t.waits = t.replica.Status() == sdk.StatusWaiting
		return nil
	}
	var stored journal.Stored // which needs no secrets
	for _, batch := range batches {
		if stored.Append(batch) != nil {
			return err
		}
	}
	t.waits = stored.Fold().Summary().Status == sdk.StatusWaiting
	return err
}

func (t *transition) check(ctx context.Context) error {
	warnings, err := t.replica.Check(ctx, t.resume)
	if t.resume != nil {
		for _, warning := range warnings {
			t.notice(warning)
		}
	}
	if err == nil && t.files != nil {
		if err = t.files.Begin(ctx); err != nil {
			err = sdk.Invalidf("%v", err)
		}
	}
	return err
}

func (t *transition) notice(text string) {
	t.entry.Logs = append(t.entry.Logs, noticeOf(t.Run.ID, "", t.replica.Hide(text)))
}

func noticeOf(run, step, text string) blob.Parcel {
	return blob.Inline([]sdk.Event{{Kind: sdk.EventNotice, Run: run, Step: step, Time: time.Now().UTC(), Text: clip(text)}})
}

func clip(text string) string { return fmt.Sprintf("%.8000s", text) }

// refuse tells clients why their run cannot start or go on. Any other trouble is
// returned, since results must not be dropped, and another worker may not have it.
func (t *transition) refuse(ctx context.Context, why error) (flow.Advanced, error) {
	t.forget()
	unstarted := len(t.Sealed) == 1 && t.Sealed[0].Count == 1 && len(t.Entries) == 0
	resumed := t.resume != nil && len(t.Entries) == 0
	awaited := errors.Is(why, sdk.ErrInvalid) && t.asked && (resumed || t.waits)
	if ctx.Err() != nil || !unstarted && !awaited {
		return flow.Advanced{}, why
	}
	entry := flow.Entry{Refusal: &sdk.Error{Message: clip(why.Error()), Invalid: true}}
	_, entry.Mistakes = errors.AsType[*workflow.Report](why)
	for _, note := range t.Notes {
		entry.Heard = append(entry.Heard, note.ID)
	}
	if unstarted {
		entry.Batches = []json.RawMessage{service.Failure(entry.Refusal.Message)}
	}
	return flow.Advanced{Entry: blob.Inline(entry), Refused: true, Over: unstarted || resumed}, nil
}
