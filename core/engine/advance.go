package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// A run that is spread over machines has copies, which [Run.Follow] keeps in step
// with its journal. One copy at a time adds to that, with [Run.Advance]. Any may do
// the work that the scheduler orders, with [Run.Perform], and sends back [News].

// Order names a command of the scheduler that is a step's work, or a call of [Worktrees].
type Order struct {
	Addr   addr.Addr `json:"at,omitempty"`
	Serial int       `json:"serial,omitempty"`
}

// IsOrder reports whether [Run.Advance] leaves a command to [Run.Perform].
func IsOrder(command schedule.Command) bool {
	return command.Kind == schedule.Start || command.Kind == schedule.Evaluate && isAboutWorktree(command.Query)
}

// News is a Signal, or else what has become of an Order.
type News struct {
	Signal *Signal
	Order
	// Try counts the machines that have taken the order.
	Try     int
	Records []journal.Record
	// Withdrawn says that it was called off before any did, and Lost why none brought it to an end.
	Withdrawn bool
	Lost      string
}

// spread is the state that only a copy has.
type spread struct {
	// began is when the latest execution did.
	began   time.Time
	opening bool
	timers  []*job
	// blind is why the run's files could not be had, which voids what was evaluated.
	blind error
}

// Follow is [Run.Replay] for a copy, at any time.
func (r *Run) Follow(records []journal.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spread == nil {
		r.spread = &spread{}
	}
	for i, record := range records {
		if err := r.Replay(records[i : i+1]); err != nil {
			return err
		}
		if record.Options != nil {
			r.Options, r.spread.began = *record.Options, record.When()
			limits, _ := r.Limits() // they were checked before that record was written
			r.root.fileBudget = limits.Budget
		}
		if record.Taken > 0 {
			r.frame(record.Addr).take(record.Taken, record.When(), r.spread.began)
		}
	}
	return nil
}

// Advance is one transition, which ends by writing the journal. With open, it
// first begins an execution, which only a copy that has not advanced before can.
// It returns when to call it again at the latest, or zero. After an error, or
// once the run's status is not running, the copy is of no more use.
func (r *Run) Advance(ctx context.Context, now time.Time, open bool, news []News) (wake time.Time, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ctx, r.quit = context.WithCancelCause(ctx)
	defer r.quit(nil)
	r.now, r.mark, r.spread.opening = now, new(int), open
	limits, err := r.Limits()
	if err != nil && open {
		return wake, err
	}
	if open {
		r.spread.began = now.Truncate(time.Microsecond)
		r.open(limits, nil)
	}
	r.dispatch()
	for _, one := range news {
		r.hear(one)
		r.dispatch()
	}
	overdue := r.spread.began.Add(limits.Timeout)
	if limits.Timeout > 0 && r.failure == "" && !now.Before(overdue) {
		r.timeOut(limits)
	}
	if wake = r.fireTimers(now); r.busy == 0 && len(r.due) == 0 {
		r.conclude()
	} else if limits.Timeout > 0 && r.failure == "" {
		wake = earlier(wake, overdue)
	}
	if err := cmp.Or(r.spread.blind, context.Cause(r.ctx)); err != nil {
		return wake, err
	}
	mark := r.Journal.Add(r.records)
	r.records = nil
	return wake, r.Journal.Sync(mark)
}

// leave stands in for [Run.dispatch] where a job would need a goroutine, and reports whether it did.
func (r *Run) leave(j *job) bool {
	again := j.old && r.spread.opening
	switch f := j.frame; {
	case j.Kind == schedule.Start:
		if again {
			r.change(f, journal.Change{Status: sdk.StatusRunning, Agent: f.agentName()}, nil)
		}
		r.settleLocals(f)
		r.setBusy(j, true)
	case IsOrder(j.Command):
		r.setBusy(j, true)
	case j.Kind == schedule.Sleep:
		j.ends, r.spread.timers = j.since.Add(j.pause()), append(r.spread.timers, j)
		r.setBusy(j, true)
	case j.Kind == schedule.Watch:
		r.spread.timers = append(r.spread.timers, j)
	case j.Kind == schedule.Ask && (again || !j.old):
		if f.timed() {
			r.taken(f, 1)
		}
		return false
	default:
		return j.Kind == schedule.Ask
	}
	return true
}

// settleLocals journals what the step's locals get from files and the like, so that all machines see one value.
func (r *Run) settleLocals(f *frame) {
	attrs := []workflow.Attrs{f.step.Attrs}
	if f.step.Kind == workflow.KindAgent && len(f.step.File.Locals) > 0 {
		agent, _ := r.evaluator(f).agentAttrs()
		attrs = append(attrs, agent.Attrs)
	}
	for _, set := range attrs {
		for name, expr := range set {
			if expr == nil || name == "until" || name == "until_message" || name == "interval" {
				continue
			}
			for _, ref := range expr.Refs {
				if ref.Root == "local" {
					_, _ = r.evaluator(f).Resolve(ref) // whoever does the step meets the same error
				}
			}
		}
	}
}

// jobOf returns nil for an order that has been answered.
func (r *Run) jobOf(order Order) *job {
	if f := r.existing(order.Addr); f != nil && f.job != nil && f.job.Serial == order.Serial && !f.job.done {
		return f.job
	}
	return nil
}

func (r *Run) hear(news News) {
	if news.Signal != nil {
		r.fireTimers(earlier(news.Signal.Sent, r.now)) // an answer that came late stays late
		r.receive(*news.Signal)
		return
	}
	j := r.jobOf(news.Order)
	if j != nil && (news.Withdrawn || news.Lost != "") {
		event := schedule.Event{Kind: schedule.Ended, Failed: true, Withdrawn: news.Withdrawn}
		if j.Kind == schedule.Evaluate {
			event.Kind = schedule.Evaluated
		}
		r.event(j.frame, event, &journal.Result{Error: news.Lost, Worktree: j.Kind == schedule.Evaluate})
	}
	for _, record := range news.Records {
		current := j != nil && !j.done && news.Try >= j.try
		switch {
		case record.Event != nil && j != nil && !j.done: // a result is good from whichever machine has it first
			r.event(j.frame, *record.Event, record.Result)
		case record.Talk != nil && !current:
			r.chargeOnly(news.Addr, *record.Talk)
		case !current:
		case record.Talk != nil:
			j.frame.addTalk(*record.Talk)
			r.record(journal.Record{Addr: news.Addr, Talk: record.Talk})
		case record.Memo != nil:
			if f := r.existing(record.Addr); f != nil && f.memos[record.Memo.Key].Key == "" {
				f.remember(*record.Memo)
				r.record(journal.Record{Addr: f.addr, Memo: record.Memo})
			}
		case record.Taken > 0:
			r.taken(j.frame, record.Taken)
		}
	}
}

// chargeOnly counts what a machine that was given up for lost has spent, and drops its words.
func (r *Run) chargeOnly(at addr.Addr, talk journal.Talk) {
	if f := r.existing(at); f != nil && talk.Usage != (sdk.Usage{}) {
		spent := journal.Talk{Turn: sdk.Turn{Usage: talk.Usage, Model: talk.Model}, Agent: talk.Agent, Took: talk.Took}
		f.addTalk(spent)
		r.record(journal.Record{Addr: at, Talk: &spent})
	}
}
