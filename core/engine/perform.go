package engine

import (
	"context"
	"errors"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/sdk"
)

// Link is how an order that is under way reaches the copy that advances the run.
type Link interface {
	sdk.Emitter
	// Send returns once records have been heard, and this copy has followed the journal that far.
	Send(records ...journal.Record) error
}

// ErrAnswered reports an order that needs doing no more.
var ErrAnswered = errors.New("the order has been answered")

// Perform does an order of a run that is spread over machines, and returns the record of its
// end. try is as in [News]. An error means that the order is still to do, or is [ErrAnswered].
func (r *Run) Perform(ctx context.Context, order Order, try int, link Link) (journal.Record, error) {
	r.mu.Lock()
	j := r.jobOf(order)
	announce := j != nil && (try > 1 || j.Kind == schedule.Start && j.frame.timed())
	r.mu.Unlock()
	// After this, the copy has all the turns of an earlier try, which can add no more.
	if announce {
		if err := link.Send(journal.Record{Taken: try}); err != nil {
			return journal.Record{}, err
		}
	}
	do, memos, err := r.ready(order, link)
	if err == nil && len(memos) > 0 {
		err = link.Send(memos...)
	}
	if err != nil {
		return journal.Record{}, err
	}
	event, result := do(ctx)
	return journal.Record{Event: &event, Result: result}, nil
}

// deed is work that needs no lock.
type deed func(context.Context) (schedule.Event, *journal.Result)

// ready also returns what the step's impure functions gave.
func (r *Run) ready(order Order, link Link) (deed, []journal.Record, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.jobOf(order)
	switch {
	case j == nil:
		return nil, nil, ErrAnswered
	case j.Kind == schedule.Evaluate:
		return r.treeDeed(j, &journal.Result{Worktree: true}), nil, nil
	case r.state.Halted(order.Addr):
		return func(context.Context) (schedule.Event, *journal.Result) {
			return schedule.Event{Kind: schedule.Ended, Failed: true, Withdrawn: true}, nil
		}, nil, nil
	}
	f := j.frame
	work, mistake := r.resolve(f)
	memos, err := r.takeMemos()
	return func(ctx context.Context) (schedule.Event, *journal.Result) {
		if mistake != nil {
			return endingOf(Outcome{Err: mistake, Final: true})
		}
		progress := &progress{run: r, frame: f, link: link}
		outcome := fitOutput(r.Executor.Execute(ctx, work, progress), f.step)
		if progress.flush(); outcome.signalled() {
			select {
			case <-ctx.Done():
			case <-time.After(signalGrace):
			}
		}
		return endingOf(outcome)
	}, memos, err
}

// takeMemos takes the records that an evaluation outside a transition has made.
func (r *Run) takeMemos() (memos []journal.Record, err error) {
	memos, r.records = r.records, nil
	if r.spread != nil {
		err, r.spread.blind = r.spread.blind, nil
	}
	for _, record := range memos {
		if f := r.existing(record.Addr); err != nil && f != nil {
			delete(f.memos, record.Memo.Key)
		}
	}
	return memos, err
}

// Stopped reports whether an order that is under way is to end early.
func (r *Run) Stopped(order Order) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.jobOf(order)
	return j == nil || j.stopped
}
