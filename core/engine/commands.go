package engine

import (
	"fmt"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/sdk"
)

// job is a command that waits for an event. A replay makes jobs as a live run
// does, and those that it leaves unanswered are dispatched after it.
type job struct {
	schedule.Command
	frame *frame
	since time.Time
	// old is set if an earlier process had the job.
	old, stopped, done, busy bool
	stop                     func()
	// In a run that is spread over machines, try is as in [News], and ends is when a timer is due.
	try  int
	ends time.Time
}

func (r *Run) record(record journal.Record) {
	if !r.replaying {
		record.Time = r.now.UnixMicro()
		r.records = append(r.records, record)
	}
}

func (r *Run) change(f *frame, change journal.Change, result *journal.Result) {
	f.mark = r.mark
	r.record(journal.Record{Addr: f.addr, Change: &change, Result: result})
}

// event journals an event, and applies it as a replay will.
func (r *Run) event(f *frame, event schedule.Event, result *journal.Result) {
	record := journal.Record{Addr: f.addr, Event: &event, Result: result}
	f.mark = r.mark
	r.record(record)
	if err := r.apply(record); err != nil {
		r.records = r.records[:len(r.records)-1]
		r.quit(fmt.Errorf("this is a fault in Maestro: %w", err))
	}
}

func (r *Run) apply(record journal.Record) error {
	event := *record.Event
	event.Addr = record.Addr
	commands, err := r.state.Apply(event)
	if err != nil {
		return err
	}
	var result journal.Result
	if record.Result != nil {
		result = *record.Result
	}
	switch f := r.frame(record.Addr); event.Kind {
	case schedule.Continue:
		if f.ending.Status != 0 {
			f.ending, r.failure = schedule.Ending{}, ""
		}
	case schedule.Cancel:
		r.failure = result.Error
	case schedule.Expired:
		r.settle(f.watch)
	case schedule.Evaluated:
		r.settle(f.job)
		f.absorb(f.job.Query, event, result)
		r.instances += len(event.Keys)
	case schedule.Ended:
		r.settle(f.job)
		f.whole = f.body != nil
		f.result, f.ran = result, f.ran || !result.Reused
	case schedule.Woke:
		r.settle(f.job)
	}
	for _, command := range commands {
		r.obey(command)
	}
	return nil
}

// settle marks a job as answered or withdrawn.
func (r *Run) settle(j *job) {
	if j == nil || j.done {
		return
	}
	j.done = true
	r.setBusy(j, false)
	if j.stop != nil {
		j.stop()
		j.stop = nil // it holds a context, and a job lasts as long as its run
	}
}

func (r *Run) setBusy(j *job, busy bool) {
	switch {
	case busy && !j.busy:
		r.busy++
	case !busy && j.busy:
		r.busy--
	}
	j.busy = busy
}

func (r *Run) obey(command schedule.Command) {
	f := r.frame(command.Addr)
	switch command.Kind {
	case schedule.Begin:
		f.begin(command.Afresh)
		r.change(f, journal.Change{Status: sdk.StatusRunning, Attempt: command.Attempt, Void: command.Afresh, Agent: f.agentName()}, nil)
	case schedule.Forget:
		f.forget()
		r.change(f, journal.Change{Status: sdk.StatusPending, Void: true}, nil)
	case schedule.Finish:
		r.ahead.withdraw(f.addr)
		r.finish(f, command.Ending)
	case schedule.Stop:
		if f.job.stopped = true; f.job.Kind != schedule.Start {
			r.settle(f.job)
		} else if f.job.stop != nil {
			f.job.stop()
		}
	case schedule.Watch:
		f.watch = r.newJob(f, command)
	default:
		if command.Kind == schedule.Sleep && command.Status == schedule.Failed {
			r.settle(f.watch)
			r.change(f, journal.Change{Status: sdk.StatusPending, Note: r.explain(f, command.Ending)}, nil)
		}
		f.job = r.newJob(f, command)
	}
}

func (r *Run) newJob(f *frame, command schedule.Command) *job {
	j := &job{Command: command, frame: f, since: r.now, old: r.replaying}
	r.due = append(r.due, j)
	return j
}

// fullBatch is how many records a transition gathers before it writes some ahead.
const fullBatch = 2048

// flush writes what a long transition has produced so far, which bounds its
// memory and shows its progress. It reports whether the run may go on.
func (r *Run) flush() bool {
	mark := r.Journal.Add(r.records, r.consumed...)
	r.records, r.consumed, r.now = r.records[:0], nil, r.clock()
	return r.sync(mark) == nil && r.ctx.Err() == nil
}

// dispatch sets the due jobs going. Evaluations are answered on the spot, and
// may make more jobs due.
func (r *Run) dispatch() {
	for ; len(r.due) > 0; r.due = r.due[1:] {
		if len(r.records) >= r.fullBatch && !r.due[0].done && !r.flush() {
			return
		}
		// The first abort spares the always steps. Once they have added a tenth, a second stops those too.
		if r.instances > r.maxInstances+r.overruns*r.maxInstances/10 {
			r.overruns++
			r.abort(fmt.Sprintf("the run is over the limit of %d steps, items and passes; split the work over several runs", r.maxInstances))
		}
		switch j := r.due[0]; {
		case j.done:
		case r.spread != nil && r.leave(j):
		case j.Kind == schedule.Evaluate && isAboutWorktree(j.Query):
			r.tendWorktree(j)
		case j.Kind == schedule.Evaluate:
			r.answerQuery(j)
		case j.Kind == schedule.Start:
			r.start(j)
		case j.Kind == schedule.Ask:
			r.ask(j)
		case j.Kind == schedule.Sleep:
			r.sleep(j)
		case j.Kind == schedule.Watch:
			r.watch(j)
		}
	}
}

// abort fails the run for a reason of the engine's own. Its always steps still run.
func (r *Run) abort(why string) {
	if r.root.ending.Status == 0 {
		r.event(r.root, schedule.Event{Kind: schedule.Cancel}, &journal.Result{Error: why})
	}
}
