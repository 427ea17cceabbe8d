package engine

import (
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// These are the timers of a run that is spread over machines, which are moments and not goroutines.

func (r *Run) taken(f *frame, try int) {
	f.take(try, r.now, r.spread.began)
	r.record(journal.Record{Addr: f.addr, Taken: try})
}

// take starts the clocks around f, so that the wait for a machine counts against no timeout.
// As in one process, work that is started again gets its whole time again.
func (f *frame) take(try int, now, began time.Time) {
	if f.job != nil {
		f.job.try = try
	}
	for at := f; at != nil; at = at.parent {
		if at.watch != nil && (at.watch.ends.Before(began.Add(at.timeout)) || at == f && try > 1) {
			at.watch.ends = now.Truncate(time.Microsecond).Add(at.timeout)
		}
	}
}

// timed reports whether a timeout covers f.
func (f *frame) timed() bool {
	return f != nil && (f.watch != nil || f.parent.timed())
}

// fireTimers brings the events that are due by now, and returns when the next is.
func (r *Run) fireTimers(now time.Time) (next time.Time) {
	for fired := true; fired && r.ctx.Err() == nil; {
		r.dispatch()
		fired, next = false, time.Time{}
		r.spread.timers = slices.DeleteFunc(r.spread.timers, func(j *job) bool { return j.done })
		for _, j := range r.spread.timers {
			switch ends := r.endOf(j); {
			case j.done || ends.IsZero():
			case ends.After(now):
				next = earlier(next, ends)
			case j.Kind == schedule.Sleep:
				r.event(j.frame, schedule.Event{Kind: schedule.Woke}, nil)
				fired = true
			default:
				r.event(j.frame, schedule.Event{Kind: schedule.Expired}, nil)
				fired = true
			}
		}
	}
	return next
}

// endOf is zero for a clock that does not run.
func (r *Run) endOf(j *job) time.Time {
	switch {
	case j.Kind == schedule.Sleep:
	case j.frame.step.Kind == workflow.KindAsk:
		return j.frame.deadline()
	case r.busy == 0 || j.ends.Before(r.spread.began.Add(j.frame.timeout)): // the run rests, or has since it was started
		return time.Time{}
	}
	return j.ends
}

// earlier takes zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
