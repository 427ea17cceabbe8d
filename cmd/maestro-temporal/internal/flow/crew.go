package flow

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const (
	// HeartbeatTimeout is how long a worker may be silent before its steps go to another.
	HeartbeatTimeout = 15 * time.Second
	// maxTries bounds the workers that one step may wear out. Its own retry block is the scheduler's business.
	maxTries = 10
	// A step's timeout is the engine's business too, but Temporal wants one.
	forever = 10 * 365 * 24 * time.Hour
)

type crewInput struct {
	Run     Run      `json:"run"`
	Entries int      `json:"entries"`
	Chain   string   `json:"chain"`
	Orders  []*order `json:"orders"`
}

// Crew runs orders as activities, and signals their ends to the run.
func Crew(ctx workflow.Context, input crewInput) error {
	var outbox []Note
	open, withdraw := len(input.Orders), map[int]workflow.CancelFunc{}
	for _, o := range input.Orders {
		var own workflow.Context
		own, withdraw[o.Serial] = workflow.WithCancel(workflow.WithActivityOptions(ctx, optionsFor(ctx, o)))
		performed := workflow.ExecuteActivity(own, PerformActivity, Task{input.Run, o.Order, input.Entries, input.Chain})
		workflow.Go(ctx, func(ctx workflow.Context) {
			note := Note{Order: o.Order}
			if err := performed.Get(ctx, &note); err != nil && own.Err() != nil {
				note.Withdrawn = true
			} else if err != nil {
				note.Lost = explain(err)
			}
			outbox, open = append(outbox, note), open-1
		})
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for signals := workflow.GetSignalChannel(ctx, withdrawSignal); ; {
			var serials []int
			signals.Receive(ctx, &serials)
			for _, serial := range serials {
				withdraw[serial]()
			}
		}
	})
	for open+len(outbox) > 0 {
		if err := workflow.Await(ctx, func() bool { return len(outbox) > 0 }); err != nil {
			return err
		}
		notes := fitting(outbox)
		if err := report(ctx, input.Run, notes); err != nil {
			return err
		}
		outbox = outbox[len(notes):]
	}
	return nil
}

func optionsFor(ctx workflow.Context, o *order) workflow.ActivityOptions {
	const usual, later = 3, 4
	options := workflow.ActivityOptions{
		TaskQueue: TaskQueue(workflow.GetInfo(ctx).TaskQueueName, o.Queue), Summary: fmt.Sprintf("%.180s", o.Addr),
		StartToCloseTimeout: forever, HeartbeatTimeout: HeartbeatTimeout, Priority: temporal.Priority{PriorityKey: usual},
		// One that has started looks in the journal whether it is to stop or to finish.
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1.2, MaximumAttempts: maxTries},
	}
	if o.Opens {
		options.Priority.PriorityKey = later
	}
	return options
}

func explain(err error) string {
	why := "the last worker stopped answering"
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		why = "the last worker said: " + failure.Message()
	}
	return fmt.Sprintf("%d tries to have a worker do this step failed; %s", maxTries, why)
}

// report tries again, since a run takes only so many signals before it continues as new.
// If the run has ended, so does the crew, and with it the orders that no worker has begun.
func report(ctx workflow.Context, run Run, notes []Note) error {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		err := workflow.SignalExternalWorkflow(ctx, IDPrefix+run.ID, "", NotesSignal, notes).Get(ctx, nil)
		if _, gone := errors.AsType[*temporal.UnknownExternalWorkflowExecutionError](err); err == nil || gone {
			return err
		}
		if err := workflow.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
