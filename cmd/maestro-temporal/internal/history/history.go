// Package history reads a run's journal out of Temporal's history, as it grows,
// through all the executions of its workflow. That needs no worker.
package history

import (
	"context"
	"errors"
	"fmt"
	"time"

	common "go.temporal.io/api/common/v1"
	enums "go.temporal.io/api/enums/v1"
	events "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc/codes"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

// Server is a namespace of a Temporal service.
type Server struct {
	client.Client
	Namespace string
}

// ErrClosed reports that all has been read, and no execution is open.
var ErrClosed = errors.New("the run's workflow has ended")

// Reader passes on each entry of one run once. It is not safe for concurrent use.
type Reader struct {
	Server
	ID string
	// Take is given each entry, and Trouble, which may be nil, what keeps the run from going on, or from being read.
	Take    func(flow.Entry) error
	Trouble func(why string)

	// Input, TaskQueue and Store are those of the execution being read, and Own its entries so far.
	Input     flow.Input
	TaskQueue string
	Store     *blob.Store
	Own       []blob.Parcel
	// Taken counts the entries that were passed on. Closed says that the execution has ended for good.
	Taken  int
	Closed bool

	at    Position
	token []byte
	// noted is the last event that has been passed on, which matters if the execution is read again.
	noted int64
	// unread are the events of a page that are still to be passed on.
	unread []*events.HistoryEvent
}

// Position is a place in a run's history.
type Position struct {
	execution string
	began     time.Time
	event     int64
}

// Head returns the end of the run's history. It is safe for concurrent use.
func (r *Reader) Head(ctx context.Context) (Position, error) {
	described, err := r.DescribeWorkflowExecution(ctx, flow.IDPrefix+r.ID, "") //nolint:staticcheck // this one gives the answer as the server sent it
	info := described.GetWorkflowExecutionInfo()
	if err == nil && info.GetType().GetName() != flow.RunWorkflow {
		err = fmt.Errorf("run %s is a workflow of the type %s, which this maestro-temporal does not know: upgrade it", r.ID, info.GetType().GetName())
	}
	return Position{info.GetExecution().GetRunId(), info.GetStartTime().AsTime(), info.GetHistoryLength()}, err
}

// Passed reports whether all up to a position has been read.
func (r *Reader) Passed(p Position) bool {
	return r.at.execution == p.execution && (r.at.event >= p.event || r.Closed) || r.at.execution != p.execution && r.at.began.After(p.began)
}

// CatchUp reads all that there is now.
func (r *Reader) CatchUp(ctx context.Context) error {
	head, err := r.Head(ctx)
	for err == nil && !r.Passed(head) {
		err = r.Read(ctx)
	}
	return err
}

// Read waits for more of the history, and passes on its entries, which may be none.
func (r *Reader) Read(ctx context.Context) error {
	if r.at.execution == "" || r.Closed {
		if err := r.Reopened(ctx); err != nil {
			return err
		}
	}
	if len(r.unread) == 0 {
		told := r.Trouble == nil
		err := Persist(ctx, func() error {
			err := r.fetch(ctx)
			if !told && serviceerror.ToStatus(err).Code() == codes.Unavailable {
				told = true
				r.Trouble(fmt.Sprintf("waiting for Temporal, which is out of reach: %v", err))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for len(r.unread) > 0 {
		event := r.unread[0]
		if event.GetEventId() > r.noted {
			if err := r.note(ctx, event); err != nil {
				return err
			}
		}
		// The server may show the opening of a workflow task that it never stores, and use those ids again.
		if kind := event.GetEventType(); kind != enums.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED && kind != enums.EVENT_TYPE_WORKFLOW_TASK_STARTED {
			r.noted = max(r.noted, event.GetEventId())
		}
		r.at.event, r.unread = event.GetEventId(), r.unread[1:]
		if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
			r.turnTo(next.GetNewExecutionRunId())
		}
	}
	return nil
}

// Reopened turns to the latest execution, or gives [ErrClosed] if that is the one it has read.
func (r *Reader) Reopened(ctx context.Context) error {
	var head Position
	if err := Persist(ctx, func() (err error) { head, err = r.Head(ctx); return err }); err != nil {
		return err
	}
	if head.execution == r.at.execution {
		return ErrClosed
	}
	r.turnTo(head.execution)
	return nil
}

func (r *Reader) turnTo(execution string) {
	r.at.execution, r.at.event, r.noted, r.token, r.Closed = execution, 0, 0, nil, false
}

func (r *Reader) fetch(ctx context.Context) error {
	const longPoll = 65 * time.Second // the server answers after 20
	ctx, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	page, err := r.WorkflowService().GetWorkflowExecutionHistory(ctx, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: r.Namespace, Execution: &common.WorkflowExecution{WorkflowId: flow.IDPrefix + r.ID, RunId: r.at.execution},
		WaitNewEvent: true, NextPageToken: r.token,
	})
	if _, deleted := errors.AsType[*serviceerror.NotFound](err); deleted && r.Taken > 0 {
		r.at.execution = "" // the latest execution has its entries
		return nil
	}
	if serviceerror.ToStatus(err).Code() == codes.InvalidArgument && r.token != nil {
		r.token = nil // now and then the server takes its own for one of another branch
		return sleep.For(ctx, time.Second/10)
	}
	if err == nil {
		r.unread, r.token = page.GetHistory().GetEvents(), page.GetNextPageToken()
	}
	return err
}

func (r *Reader) note(ctx context.Context, event *events.HistoryEvent) error {
	decode := converter.GetDefaultDataConverter().FromPayloads
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		started := event.GetWorkflowExecutionStartedEventAttributes()
		r.Input, r.Own, r.TaskQueue, r.at.began = flow.Input{}, nil, started.GetTaskQueue().GetName(), event.GetEventTime().AsTime()
		if err := decode(started.GetInput(), &r.Input); err != nil {
			return err
		}
		return r.readSealed(ctx)
	case enums.EVENT_TYPE_MARKER_RECORDED:
		var advanced flow.Advanced
		if err := decode(event.GetMarkerRecordedEventAttributes().GetDetails()["result"], &advanced); err != nil || advanced.Entry.IsZero() {
			return err // the marker of a seal has no entry
		}
		if err := r.pass(ctx, advanced.Entry); err != nil {
			return err
		}
		r.Own = append(r.Own, advanced.Entry)
	case enums.EVENT_TYPE_WORKFLOW_TASK_FAILED:
		if failed := event.GetWorkflowTaskFailedEventAttributes(); r.Trouble != nil && failed.GetFailure().GetApplicationFailureInfo() != nil {
			r.Trouble(fmt.Sprintf("the worker %s cannot go on with the run, which waits for one that can: %s", failed.GetIdentity(), failed.GetFailure().GetMessage()))
		}
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT,
		enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED:
		r.Closed = true
	}
	return nil
}

func (r *Reader) readSealed(ctx context.Context) (err error) {
	if r.Store, err = r.Input.Run.Store(); err != nil {
		return err
	}
	entries, err := flow.Unseal(ctx, r.Store, r.Input.Sealed, r.Taken)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = r.pass(ctx, entries[i])
	}
	return err
}

func (r *Reader) pass(ctx context.Context, parcel blob.Parcel) error {
	var entry flow.Entry
	if err := r.Store.Unpack(ctx, parcel, &entry); err != nil {
		return err
	}
	if err := r.Take(entry); err != nil {
		return err
	}
	r.Taken++
	return nil
}

// Persist calls the server until it answers, so that a restart of it loses nothing.
func Persist(ctx context.Context, call func() error) error {
	for {
		err := call()
		switch serviceerror.ToStatus(err).Code() {
		case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Aborted, codes.Canceled:
		default:
			if !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
		if sleep.For(ctx, time.Second/2) != nil {
			return context.Cause(ctx)
		}
	}
}

// Send returns once the server has a note for the run.
func (s Server) Send(ctx context.Context, run string, note flow.Note) error {
	return Persist(ctx, func() error { return s.SignalWorkflow(ctx, flow.IDPrefix+run, "", flow.NotesSignal, []flow.Note{note}) })
}

// IsGone reports an error for a workflow or an activity that has ended, or never was.
func IsGone(err error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return gone || errors.Is(err, ErrClosed)
}
