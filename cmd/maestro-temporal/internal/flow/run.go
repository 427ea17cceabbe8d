package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/core/engine"
)

// Temporal ends a history at 51,200 events or 50 MB, and takes 10,000 signals and
// 2,000 open children. These leave room for all that can arrive at once.
const (
	maxEvents       = 3000
	maxHistoryBytes = 8 << 20
	// maxNotesBytes is for one payload, which may have 2 MB as base64.
	maxNotesBytes = 512 << 10
)

// Patience bounds a transition, and the reading of a run's blobs.
const Patience = 10 * time.Minute

// TaskTimeout is for an execution that begins with a journal of this many records, which its first workflow
// task must read. It is no longer than need be, since a lost worker holds the run up for as long.
func TaskTimeout(records int) time.Duration {
	const usual, most, perSecond = 10 * time.Second, 2 * time.Minute, 30_000
	return min(usual+time.Duration(records/perSecond)*time.Second, most)
}

// Runner is the workflow of a run.
type Runner struct {
	// Advance is a local activity.
	Advance func(context.Context, Turn) (Advanced, error)
}

// execution is the state of one.
type execution struct {
	Runner
	Input
	ctx     workflow.Context
	notes   workflow.ReceiveChannel
	kept    atomic.Value
	entries []blob.Parcel
	// board is nil until it is needed, and has then followed this many entries.
	board    *board
	followed int
	// pending counts the crews that are being started or signalled.
	pending   int
	due       bool
	stopTimer workflow.CancelFunc
}

// Execute returns when the run is over. Whatever keeps a worker from going on fails only
// its workflow task, by a panic, so that Temporal offers that to other workers.
func (r Runner) Execute(ctx workflow.Context, input Input) error {
	x := &execution{Runner: r, Input: input, notes: workflow.GetSignalChannel(ctx, NotesSignal), stopTimer: func() {}}
	x.ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(x.ctx, func(inner workflow.Context) {
		ctx.Done().Receive(inner, nil)
		x.Inbox = append(x.Inbox, Note{Content: blob.Inline(Content{Signal: &engine.Signal{Cancel: true}})})
	})
	x.setTimer(x.Wake)
	if len(x.Crews) > 0 && workflow.GetVersion(x.ctx, "roll-call", workflow.DefaultVersion, 1) == 1 {
		x.mindInherited(workflow.DeterministicKeys(x.Crews))
	}
	for {
		must(workflow.Await(x.ctx, func() bool { return x.due || len(x.Inbox)+x.notes.Len() > 0 }))
		x.receive()
		advanced := x.advance()
		if advanced.Over {
			x.receive() // or Temporal warns of the signals that came too late
			return nil
		}
		if !advanced.Refused {
			x.obey()
		}
		if !advanced.Refused && !advanced.Wake.Equal(x.Wake) {
			x.setTimer(advanced.Wake)
		}
		if info := workflow.GetInfo(ctx); info.GetCurrentHistoryLength() > maxEvents || info.GetCurrentHistorySize() > maxHistoryBytes || info.GetContinueAsNewSuggested() {
			if x.seal() {
				return workflow.NewContinueAsNewError(workflow.WithWorkflowTaskTimeout(x.ctx, TaskTimeout(x.board.records)), RunWorkflow, x.Input)
			}
		}
	}
}

func must(err error) {
	if err != nil {
		panic(err.Error())
	}
}

func (x *execution) receive() {
	for notes := []Note(nil); x.notes.ReceiveAsync(&notes); notes = nil {
		x.Inbox = append(x.Inbox, notes...)
	}
}

func (x *execution) local() workflow.Context {
	return workflow.WithLocalActivityOptions(x.ctx, workflow.LocalActivityOptions{StartToCloseTimeout: Patience, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}})
}

func (x *execution) advance() (advanced Advanced) {
	turn := Turn{Run: x.Run, Sealed: x.Sealed, Entries: x.entries, Notes: x.Inbox, Kept: &x.kept}
	if x.Inbox = nil; x.due {
		turn.Now, x.Wake, x.due = x.Wake, time.Time{}, false
	}
	must(workflow.ExecuteLocalActivity(x.local(), x.Advance, turn).Get(x.ctx, &advanced))
	x.entries = append(x.entries, advanced.Entry)
	return advanced
}

func (x *execution) setTimer(wake time.Time) {
	x.stopTimer()
	if x.Wake = wake; wake.IsZero() {
		return
	}
	var timed workflow.Context
	timed, x.stopTimer = workflow.WithCancel(x.ctx)
	timer := workflow.NewTimer(timed, max(wake.Sub(workflow.Now(x.ctx)), time.Millisecond))
	workflow.Go(x.ctx, func(ctx workflow.Context) {
		if timer.Get(ctx, nil) == nil && x.Wake.Equal(wake) {
			x.due = true
		}
	})
}

// catchUp brings the scheduler to the end of the journal. Blobs never change, so
// a replay that reads them again does the same.
func (x *execution) catchUp() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	store, err := x.Run.Store()
	must(err)
	entries := x.entries[x.followed:]
	if x.followed = len(x.entries); x.board == nil {
		var plan Plan
		must(store.Unpack(ctx, x.Plan, &plan))
		sealed, err := Unseal(ctx, store, x.Sealed, 0)
		must(err)
		x.board, entries = newBoard(plan, x.Crews), append(sealed, entries...)
	}
	for _, parcel := range entries {
		var entry Entry
		must(store.Unpack(ctx, parcel, &entry))
		for _, batch := range entry.Batches {
			must(x.board.follow(batch))
		}
	}
}

// obey does what the scheduler now says.
func (x *execution) obey() {
	x.catchUp()
	halted := byCrew(x.board.halted())
	for _, crew := range workflow.DeterministicKeys(halted) {
		x.withdraw(crew, halted[crew])
	}
	for orders := x.board.nextCrew(); orders != nil; orders = x.board.nextCrew() {
		x.launch(orders)
	}
}

func (x *execution) launch(orders []*order) {
	info := workflow.GetInfo(x.ctx)
	input := crewInput{Run: x.Run, Entries: len(x.entries), Chain: info.FirstRunID, Orders: orders}
	for _, seal := range x.Sealed {
		input.Entries += seal.Count
	}
	id := fmt.Sprintf("crew-%s-%d-%s", x.Run.ID, orders[0].Serial, info.OriginalRunID)
	for _, o := range orders {
		o.crew = id
	}
	options := workflow.ChildWorkflowOptions{WorkflowID: id, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON}
	crew := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(x.ctx, options), CrewWorkflow, input)
	x.pending++
	workflow.Go(x.ctx, func(ctx workflow.Context) {
		err := crew.GetChildWorkflowExecution().Get(ctx, nil)
		if x.pending--; err == nil {
			err = crew.Get(ctx, nil)
		}
		if err != nil {
			x.giveUp(orders, err)
		}
	})
}

// mindInherited looks after the crews of earlier executions, of whose ends Temporal tells this one nothing.
// It polls by an activity's retries, which hold no slot of a worker and add nothing to any history.
func (x *execution) mindInherited(crews []string) {
	workflow.Go(workflow.WithActivityOptions(x.ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Minute, RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1.5, MaximumInterval: HeartbeatTimeout},
	}), func(ctx workflow.Context) {
		for len(crews) > 0 {
			var lost []string
			if err := workflow.ExecuteActivity(ctx, RollCallActivity, crews).Get(ctx, &lost); err != nil || len(lost) == 0 {
				return
			}
			x.catchUp()
			orders := x.board.crews()
			for _, crew := range lost {
				x.giveUp(orders[crew], errors.New("it was stopped from outside"))
			}
			crews = slices.DeleteFunc(crews, func(crew string) bool { return slices.Contains(lost, crew) })
		}
	})
}

func (x *execution) withdraw(crew string, orders []*order) {
	if crew == "" {
		for _, o := range orders {
			x.Inbox = append(x.Inbox, Note{Order: o.Order, Withdrawn: true})
		}
		return
	}
	must(workflow.Await(x.ctx, func() bool { return x.pending == 0 })) // one that is not there yet would miss it
	sent := workflow.SignalExternalWorkflow(x.ctx, crew, "", withdrawSignal, serialsOf(orders))
	if err := sent.Get(x.ctx, nil); err != nil {
		x.giveUp(orders, err)
	}
}

// giveUp fails those orders of a crew that has ended whose results have not come.
func (x *execution) giveUp(orders []*order, why error) {
	x.receive()
	for _, o := range orders {
		if !o.answered {
			x.Inbox = append(x.Inbox, Note{Order: o.Order, Lost: fmt.Sprintf("the Temporal workflow %s, which had this step, has ended: %v", o.crew, why)})
		}
	}
}

// seal makes x.Input that of the next execution, unless too much has come in for that.
func (x *execution) seal() bool {
	must(workflow.Await(x.ctx, func() bool { return x.pending == 0 }))
	var seal Seal
	must(workflow.ExecuteLocalActivity(x.local(), sealEntries, x.Run, x.entries).Get(x.ctx, &seal))
	if x.receive(); len(fitting(x.Inbox)) < len(x.Inbox) {
		return false
	}
	x.catchUp()
	x.Sealed, x.Crews = append(x.Sealed, seal), map[string][]int{}
	for crew, orders := range x.board.crews() {
		if crew != "" {
			x.Crews[crew] = serialsOf(orders)
		}
	}
	return true
}

func sealEntries(ctx context.Context, run Run, entries []blob.Parcel) (Seal, error) {
	store, err := run.Store()
	if err != nil {
		return Seal{}, err
	}
	return NewSeal(ctx, store, entries)
}

// fitting returns the first notes, as many as one payload takes.
func fitting(notes []Note) []Note {
	size := 0
	for i, note := range notes {
		if size += note.size(); size > maxNotesBytes && i > 0 {
			return notes[:i]
		}
	}
	return notes
}
