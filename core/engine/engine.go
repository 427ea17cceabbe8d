// Package engine executes one run. It feeds package schedule, evaluates
// expressions, writes the journal and hands the work of steps to an [Executor].
//
// All state is behind one lock, and changes in transitions: an event, with all
// that follows from it at once. A transition's records are written together,
// and the work that it starts waits for them. So a result is on disk before
// anything that depends on it starts, at one sync for each step of a chain.
// Only a very long transition is written in parts, each of whole events.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// Config is what a run is made of.
type Config struct {
	ID       string
	Workflow *workflow.Workflow
	Inputs   map[string]cty.Value
	// Root is the project's folder, and Dir where the run was started.
	Root, Dir string
	Options   sdk.Options
	Origin    sdk.Origin
	// Protected is as in [sdk.Scope].
	Protected []string
	Vault     *secret.Vault
	// Told names the secrets that a prompt may hold. Any other has got there by accident, as in a command's output.
	Told     []string
	Catalog  workflow.Catalog
	Executor Executor
	Journal  *journal.Writer
	// Events takes the output of steps. Changes of status come from the journal.
	Events sdk.Emitter
	// Asker may be nil.
	Asker     sdk.Asker
	Worktrees Worktrees
	// DailyUSD is the project's budget for a day, or nil. Spent says how much of a day's is gone.
	DailyUSD *float64
	Spent    func(day string) (float64, error)
	// Timeout is for a workflow that has none of its own.
	Timeout time.Duration
	// Stopping is closed when a server begins to drain. It may be nil.
	Stopping <-chan struct{}
	// Lift ends the budgets that are used up, except the day's and those in Options.
	Lift bool
	// Unbounded lifts the default limit on the steps that work at once.
	Unbounded bool
	// Past is nil unless results may be reused.
	Past *Past
	Seams
}

// Run is one run, in this process.
type Run struct {
	Config
	ctx  context.Context // ends when the run is interrupted
	quit context.CancelCauseFunc
	// idle is closed when nothing is going on any more.
	idle        chan struct{}
	goroutines  sync.WaitGroup
	asking      sync.Mutex    // lets one question at a time through to Asker
	spare       chan func()   // reaches a goroutine that has finished a task
	definitions sync.Map      // the hash of each step's
	unwritten   atomic.Int64  // the mark that syncSoon is to reach, or 0
	withheld    *secret.Vault // the secrets that are not Told
	// These are constants, but for tests.
	maxInstances, fullBatch int

	mu            sync.Mutex // guards the fields below, and all frames and jobs
	state         *schedule.State
	root          *frame
	replaying     bool
	now           time.Time
	due           []*job
	busy          int               // jobs that will bring an event by themselves
	instances     int               // steps, items and passes so far
	overruns      int               // how often those were found to be too many
	opened        map[addr.Addr]int // how often each address has had a new worktree
	failure       string            // why the engine itself cancelled the run
	first         []Signal          // those that were stored, until they are received
	ahead         lookahead
	spread        *spread // nil unless the run is spread over machines
	begun, closed bool

	// What the current transition has produced.
	records  []journal.Record
	consumed []string
	launches []Task
	// mark is set when it has been added to the journal.
	mark *int
}

// New returns a run that has not started.
func New(config Config) *Run {
	r := &Run{Config: config, idle: make(chan struct{}), state: schedule.New(config.Workflow.Body.Graph), now: time.Now(), opened: map[addr.Addr]int{}}
	r.maxInstances, r.fullBatch = workflow.MaxInstances, fullBatch
	r.spare, r.withheld = make(chan func()), config.Vault.Distinctive(config.Told...)
	r.root = &frame{ledger: newLedger(), body: config.Workflow.Body, file: &fileScope{Workflow: config.Workflow, inputs: config.Inputs}}
	return r
}

// Replay brings the run to where its journal ends. The records must be unmasked.
func (r *Run) Replay(records []journal.Record) error {
	r.replaying = true
	defer func() { r.replaying = false }()
	for _, record := range records {
		r.now = record.When()
		switch {
		case record.Event != nil:
			if err := r.apply(record); err != nil {
				return fmt.Errorf("the journal of run %s does not fit its workflow: %w", r.ID, err)
			}
			for len(r.due) > 0 && r.due[0].done {
				r.due[0], r.due = nil, r.due[1:]
			}
		case record.Lift:
			r.root.ledger.lift()
		case record.Memo != nil:
			r.frame(record.Addr).remember(*record.Memo)
		case record.Talk != nil:
			r.frame(record.Addr).addTalk(*record.Talk)
		}
	}
	return nil
}

// Execute runs until the run ends, waits for an answer, or ctx ends. first are
// the signals that were sent before it began, and more brings those sent since.
func (r *Run) Execute(ctx context.Context, first []Signal, more <-chan Signal) (sdk.Run, error) {
	limits, err := r.Limits()
	if err != nil {
		return sdk.Run{}, err
	}
	r.ctx, r.quit = context.WithCancelCause(ctx)
	defer r.quit(nil)
	r.state.Whole = r.Whole
	if len(r.root.children) == 0 { // a resumed run may need only a few
		r.goroutines.Go(r.hashDefinitions)
	}
	r.transition(func() { r.open(limits, first) })
	var overdue <-chan time.Time
	if limits.Timeout > 0 {
		overdue = time.After(limits.Timeout)
	}
	for waiting := true; waiting; {
		select {
		case signal := <-more:
			r.transition(func() { r.receive(signal) })
		case <-overdue:
			r.transition(func() { r.timeOut(limits) })
		case <-r.idle:
			waiting = false
		case <-r.ctx.Done():
			waiting = false
		}
	}
	return r.close(ctx)
}

// open begins an execution.
func (r *Run) open(limits Limits, first []Signal) {
	r.record(journal.Record{Options: &r.Options})
	if r.Lift {
		r.record(journal.Record{Lift: true})
		r.root.ledger.lift()
	}
	r.root.fileBudget, r.first = limits.Budget, first
	r.change(r.root, journal.Change{Status: sdk.StatusRunning}, nil)
	r.event(r.root, schedule.Event{Kind: schedule.Continue, Parallel: limits.Parallel, KeepGoing: r.Options.KeepGoing}, nil)
	r.dispatch()
	for _, signal := range first {
		r.receive(signal)
	}
	r.first = nil
}

func (r *Run) timeOut(limits Limits) {
	r.abort(fmt.Sprintf("the run timed out after %s", limits.Timeout))
}

// transition runs change and all that follows from it, unless the run is over.
func (r *Run) transition(change func()) {
	r.mu.Lock()
	// Whatever ends after an interrupt may have been ended by it, so it does not count.
	if r.closed || r.ctx.Err() != nil && r.begun {
		r.mu.Unlock()
		return
	}
	r.now, r.begun, r.mark = r.clock(), true, new(int)
	change()
	r.dispatch()
	if r.busy == 0 && len(r.due) == 0 {
		r.closed = true
		r.conclude()
		defer close(r.idle)
	}
	mark := r.Journal.Add(r.records, r.consumed...)
	*r.mark = mark
	launches := r.launches
	r.records, r.consumed, r.launches = r.records[:0], nil, nil
	r.launch(launches, mark)
	r.mu.Unlock()
}

// sync ends the run if the journal cannot be written: work must not go unrecorded.
func (r *Run) sync(mark int) error {
	err := r.Journal.Sync(mark)
	if err != nil {
		r.quit(err)
	}
	return err
}

func (r *Run) close(ctx context.Context) (sdk.Run, error) {
	r.mu.Lock()
	interrupted := !r.closed
	r.closed = true
	r.mu.Unlock()
	r.quit(nil)
	r.goroutines.Wait()
	if interrupted {
		r.now = r.clock()
		r.change(r.root, journal.Change{Status: sdk.StatusInterrupted}, nil)
	}
	if err := r.Journal.Sync(r.Journal.Add(r.records)); err != nil {
		return sdk.Run{}, fmt.Errorf("run %s stopped, since its journal cannot be written: %w\nOnce that is mended, go on with `maestro resume %[1]s`", r.ID, err)
	}
	if cause := context.Cause(r.ctx); ctx.Err() == nil && !errors.Is(cause, context.Canceled) {
		return sdk.Run{}, cause
	}
	return r.Journal.Run(), nil
}

// Limits are a workflow's top-level parallel, timeout and budget.
type Limits struct {
	Parallel int
	Timeout  time.Duration
	Budget   sdk.Budget
}

// Limits evaluates the run's limits. It can be called before Execute.
func (r *Run) Limits() (Limits, error) {
	e := r.evaluator(r.root).inside()
	usual := workflow.DefaultParallel
	if r.Unbounded {
		usual = 0
	}
	limits := Limits{
		Parallel: cmp.Or(r.Options.Parallel, workflow.Int(e.value(r.Workflow.Attrs["parallel"]), usual)),
		Timeout:  workflow.Duration(e.value(r.Workflow.Attrs["timeout"]), r.Timeout),
		Budget:   e.budget(r.Workflow.Attrs),
	}
	return limits, e.err
}
