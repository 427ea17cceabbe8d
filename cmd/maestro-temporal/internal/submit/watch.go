package submit

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/maestro-workflows/maestro/cmd/internal/remote"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/history"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// watch is a run's state, as far as its history has been read.
type watch struct {
	history.Reader
	client Client
	// ctx is for the blobs of logs.
	ctx    context.Context
	stored journal.Stored
	// shown gets the events. While it is nil, logs are not even fetched.
	shown sdk.Emitter
	// verbatim keeps the notice of the run's branch, which any command but logs gives last.
	verbatim bool
	// awaited is the id of a note until it is heard, and refusal what was said to it.
	awaited string
	refusal error
}

func (c Client) watch(ctx context.Context, id string, shown sdk.Emitter) *watch {
	w := &watch{client: c, ctx: ctx, shown: shown}
	w.Reader = history.Reader{Server: c.Server, ID: id, Take: w.take, Trouble: func(why string) {
		if w.shown != nil {
			c.notice(id, why)
		}
	}}
	return w
}

// open reads a run so far, and shows only what follows.
func (c Client) open(ctx context.Context, prefix string) (*watch, error) {
	id, err := c.find(ctx, prefix)
	if err != nil {
		return nil, err
	}
	w := c.watch(ctx, id, nil)
	err = w.CatchUp(ctx)
	w.shown = c.Events
	return w, err
}

func (w *watch) take(entry flow.Entry) error {
	if slices.Contains(entry.Heard, w.awaited) {
		if w.awaited = ""; entry.Mistakes {
			w.refusal = remote.Mistakes(entry.Refusal.Message)
		} else if entry.Refusal != nil {
			w.refusal = entry.Refusal
		}
	}
	shown := w.shown
	if shown == nil || w.refusal != nil {
		shown, entry.Logs = sdk.EmitterFunc(func(sdk.Event) {}), nil
	}
	for _, parcel := range entry.Logs {
		var events []sdk.Event
		if err := w.Store.Unpack(w.ctx, parcel, &events); err != nil {
			return err
		}
		for _, event := range events {
			if w.verbatim || event.Kind != sdk.EventNotice || event.Text != w.whereabouts() {
				shown.Emit(event)
			}
		}
	}
	for _, batch := range entry.Batches {
		if err := w.stored.Follow(batch, shown); err != nil {
			return err
		}
	}
	return nil
}

// A run whose workflow was ended from outside is interrupted.
func (w *watch) standing(run sdk.Run) sdk.Run {
	if w.Closed && !service.Rests(run) {
		run.Status = sdk.StatusInterrupted
	}
	return run
}

func (w *watch) run() sdk.Run { return w.standing(w.stored.Fold().Run(!w.Closed)) }

func (w *watch) whereabouts() string {
	if w.Input.Run.Origin == nil {
		return ""
	}
	return w.Input.Run.Origin.Whereabouts(w.ID)
}

// result is the run for the command to show. One that was refused before its first step may have no branch.
func (w *watch) result() sdk.Run {
	run := w.run()
	begun := slices.ContainsFunc(run.Steps, func(step sdk.StepState) bool { return !step.StartedAt.IsZero() })
	if text := w.whereabouts(); text != "" && begun && service.Rests(run) {
		w.client.Events.Emit(sdk.Event{Kind: remote.EventLastWord, Run: w.ID, Text: text})
	}
	return run
}

// follow reads until a note, if one is named, has been heard, and done accepts the run, which has no steps.
func (w *watch) follow(ctx context.Context, note string, done func(sdk.Run) bool) (sdk.Run, error) {
	for w.awaited = note; w.refusal == nil; {
		if w.Taken > 0 && (w.awaited == "" || w.Closed) && done(w.standing(w.stored.Fold().Summary())) {
			return w.result(), nil
		}
		if err := w.Read(ctx); err != nil {
			return sdk.Run{}, err
		}
	}
	return sdk.Run{}, w.refusal
}

// send starts the run's workflow again if that has ended, and follows.
func (w *watch) send(ctx context.Context, content flow.Content, done func(sdk.Run) bool) (run sdk.Run, err error) {
	note := flow.Note{ID: rand.Text()}
	if note.Content, err = w.Store.Pack(ctx, content); err != nil {
		return run, err
	}
	if content.Signal == nil || !content.Signal.Cancel {
		for _, text := range w.client.Service.ChangedSince(w.stored.Header()) {
			w.client.notice(w.ID, text)
		}
	}
	if !w.Closed {
		if err = w.Send(ctx, w.ID, note); history.IsGone(err) {
			err = w.CatchUp(ctx)
		}
	}
	if err == nil && w.Closed && (content.Resume != nil || !w.run().Status.Ended()) {
		if err = w.reopen(ctx, note); err == nil {
			err = w.Reopened(ctx)
		}
	}
	if err != nil {
		return run, err
	}
	return w.follow(ctx, note.ID, done)
}

func (w *watch) reopen(ctx context.Context, note flow.Note) error {
	seal, err := flow.NewSeal(ctx, w.Store, w.Own)
	if err == nil {
		err = w.client.begin(ctx, flow.Input{Run: w.Input.Run, Plan: w.Input.Plan, Sealed: append(w.Input.Sealed, seal)}, w.TaskQueue, len(w.stored.Records), note)
	}
	return err
}

// find returns the whole id of the one run that starts with prefix.
func (c Client) find(ctx context.Context, prefix string) (string, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	_, err := c.DescribeWorkflowExecution(ctx, flow.IDPrefix+prefix, "") //nolint:staticcheck // this one gives the answer as the server sent it
	if !history.IsGone(err) {
		return prefix, err
	}
	var ids []string
	// Only hex digits get into the query.
	for query := fmt.Sprintf("WorkflowId STARTS_WITH '%s%s'", flow.IDPrefix, prefix); len(ids) < 2 && prefix != "" && strings.Trim(prefix, "0123456789abcdef") == ""; {
		listed, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Namespace: c.Namespace, PageSize: 1, Query: query})
		if err != nil {
			return "", fmt.Errorf("looking for a run whose id starts with %q; its whole id needs no search: %w", prefix, err)
		}
		if len(listed.GetExecutions()) == 0 {
			break
		}
		found := listed.GetExecutions()[0].GetExecution().GetWorkflowId()
		ids, query = append(ids, strings.TrimPrefix(found, flow.IDPrefix)), fmt.Sprintf("%s AND WorkflowId != %q", query, found)
	}
	switch len(ids) {
	case 0:
		return "", &sdk.Error{NotFound: true, Message: fmt.Sprintf("the namespace %s has no run %q; one that has ended is kept only for its retention period", c.Namespace, prefix)}
	case 1:
		return ids[0], nil
	}
	return "", &store.UnknownRunError{Prefix: prefix, Candidates: ids}
}
