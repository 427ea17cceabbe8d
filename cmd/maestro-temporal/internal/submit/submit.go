// Package submit is the user's side of a run on Temporal. It starts runs, sends
// them answers and cancels, and reads their state and logs out of the history.
package submit

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/history"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/trees"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/sdk"
)

// Client acts for the user of one project. Events gets the progress of the run that it acts on.
type Client struct {
	history.Server
	Service *service.Service
	// TaskQueue is the one that new runs go to.
	TaskQueue string
	Events    sdk.Emitter
}

// Start returns at once with detach, and else when the run rests.
func (c Client) Start(ctx context.Context, request sdk.StartRequest, detach bool) (sdk.Run, error) {
	submission, err := c.Service.Submit(ctx, request)
	if err != nil {
		return sdk.Run{}, err
	}
	var stored journal.Stored
	if err := stored.Append(submission.Batch); err != nil {
		return sdk.Run{}, err
	}
	input, err := c.firstInput(ctx, submission, stored.Header().Dir)
	if err != nil {
		return sdk.Run{}, sdk.Invalidf("%v", err)
	}
	note := flow.Note{ID: rand.Text(), Content: blob.Inline(flow.Content{Resume: json.RawMessage(`[{"options":{}}]`)})}
	if err := c.begin(ctx, input, c.TaskQueue, 0, note); err != nil {
		return sdk.Run{}, err
	}
	if detach {
		c.mentionUnserved(ctx, submission.ID, c.TaskQueue, append([]string{""}, submission.Queues...))
		return stored.Fold().Run(true), nil
	}
	defer c.mindWorkers(ctx, submission.ID, c.TaskQueue, submission.Queues)()
	return c.watch(ctx, submission.ID, c.Events).follow(ctx, note.ID, service.Rests)
}

func (c Client) firstInput(ctx context.Context, submission service.Submission, dir string) (input flow.Input, err error) {
	input.Run.ID = submission.ID
	if submission.Worktrees {
		origin, notice, err := trees.Find(ctx, c.Service.Root, dir)
		if err != nil {
			return input, fmt.Errorf("on other machines, worktrees need a commit on a git remote: %w", err)
		}
		if input.Run.Origin = &origin; notice != "" {
			c.notice(submission.ID, notice)
		}
	}
	if input.Run.Blobs, err = c.blobs(); err != nil {
		return input, err
	}
	store, err := input.Run.Store()
	if err != nil {
		return input, err
	}
	first, err := store.Pack(ctx, flow.Entry{Batches: []json.RawMessage{submission.Batch}})
	if err != nil {
		return input, err
	}
	// A seal is always a blob, so a worker that lacks the store refuses the run before its first step.
	seal, err := flow.NewSeal(ctx, store, []blob.Parcel{first})
	if input.Sealed = []flow.Seal{seal}; err == nil {
		input.Plan, err = store.Pack(ctx, flow.PlanOf(submission.Workflow))
	}
	return input, err
}

// blobs is by default a folder of the project, which suits workers that see it under the same path.
func (c Client) blobs() (string, error) {
	if location := os.Getenv(flow.BlobsVariable); location != "" {
		return location, nil
	}
	dir := filepath.Join(c.Service.Root, ".maestro", "blobs")
	return dir, cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600))
}

// begin starts an execution. If another client has just done so, that gets the note.
func (c Client) begin(ctx context.Context, input flow.Input, taskQueue string, records int, note flow.Note) error {
	input.Inbox = []flow.Note{note}
	options := client.StartWorkflowOptions{
		ID: flow.IDPrefix + input.Run.ID, TaskQueue: taskQueue, WorkflowTaskTimeout: flow.TaskTimeout(records), WorkflowExecutionErrorWhenAlreadyStarted: true,
	}
	_, err := c.ExecuteWorkflow(ctx, options, flow.RunWorkflow, input)
	if _, open := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); open {
		return c.Send(ctx, input.Run.ID, note)
	}
	return err
}

func (c Client) notice(id, text string) {
	c.Events.Emit(sdk.Event{Kind: sdk.EventNotice, Run: id, Time: time.Now().UTC(), Text: text})
}

// Resume follows a run that is running already, since Ctrl-C leaves it so.
func (c Client) Resume(ctx context.Context, prefix string, changes sdk.Options) (sdk.Run, error) {
	w, err := c.open(ctx, prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	defer w.mindWorkers(ctx)()
	switch run := w.run(); {
	case run.Status == sdk.StatusCompleted:
		return w.result(), nil
	case !service.Rests(run) && isSet(changes):
		return sdk.Run{}, sdk.Invalidf("run %s is %s, so its flags cannot change now: resume it without them to follow it, or cancel it first", run.ID, run.Status)
	case !service.Rests(run):
		return w.follow(ctx, "", service.Rests)
	}
	batch, err := c.Service.PackOptions(w.stored.Header(), changes)
	if err != nil {
		return sdk.Run{}, err
	}
	return w.send(ctx, flow.Content{Resume: batch}, service.Rests)
}

// Answer goes on until the run rests again, unless it was running.
func (c Client) Answer(ctx context.Context, prefix, step, value string) (sdk.Run, error) {
	w, err := c.open(ctx, prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	defer w.mindWorkers(ctx)()
	before := w.run()
	return c.Service.AnswerElsewhere(ctx, w.stored, before, step, value, func(signal engine.Signal) (sdk.Run, error) {
		return w.send(ctx, flow.Content{Signal: &signal}, func(run sdk.Run) bool { return service.Rests(run) || !service.Rests(before) })
	})
}

// Cancel returns once the run's always steps have ended.
func (c Client) Cancel(ctx context.Context, prefix string) (sdk.Run, error) {
	w, err := c.open(ctx, prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	run := w.result()
	if !run.Status.Ended() {
		defer w.mindWorkers(ctx)()
		run, err = w.send(ctx, flow.Content{Signal: &engine.Signal{Cancel: true}}, service.Rests)
	}
	return run, cmp.Or(err, service.CheckCancelled(run))
}

// Get returns the run as it is, or with wait once it rests.
func (c Client) Get(ctx context.Context, prefix string, wait bool) (sdk.Run, error) {
	w, err := c.open(ctx, prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	w.shown = nil
	return w.follow(ctx, "", func(run sdk.Run) bool { return service.Rests(run) || !wait })
}

// Logs is as [sdk.Runs.Logs].
func (c Client) Logs(ctx context.Context, prefix, step string, follow bool) error {
	id, err := c.find(ctx, prefix)
	if err != nil {
		return err
	}
	if step != "" {
		run, err := c.Get(ctx, id, false)
		if err := cmp.Or(err, service.CheckStepName(run, step, follow)); err != nil {
			return err
		}
	}
	w := c.watch(ctx, id, service.OnlyStep(step, c.Events))
	w.verbatim = true
	if err = w.CatchUp(ctx); err == nil && follow {
		_, err = w.follow(ctx, "", service.Rests)
	}
	return err
}

func isSet(options sdk.Options) bool {
	data, _ := json.Marshal(options) // it is plain data
	return string(data) != "{}"
}
