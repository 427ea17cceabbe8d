package engine

import (
	"math/rand/v2"
	"time"

	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
)

const (
	defaultBackoff = time.Second
	// maxBackoff stops the doubling, unless the first wait is longer already.
	maxBackoff = time.Hour
)

// sleep counts from when the wait began, even if that was in an earlier process.
func (r *Run) sleep(j *job) {
	wait := j.pause()
	if r.Pause != nil {
		wait = r.Pause(wait)
	}
	r.after(j, min(wait, j.since.Add(wait).Sub(r.now)), schedule.Woke)
	r.setBusy(j, !j.done)
}

func (j *job) pause() time.Duration {
	if j.Status == schedule.Failed {
		return backoff(j.frame.backoff, j.Attempt)
	}
	return j.frame.interval
}

func backoff(first time.Duration, failures int) time.Duration {
	wait := first
	for ; failures > 1 && wait > 0 && wait < maxBackoff; failures-- {
		wait = min(2*wait, maxBackoff)
	}
	// Jitter only adds, so a wait is never shorter than the user asked for.
	return wait + rand.N(wait/4+1)
}

// watch gives work that is started again its whole time again. A question's
// deadline is on the wall clock, and passes with no process alive.
func (r *Run) watch(j *job) {
	left := j.frame.timeout
	if j.frame.step.Kind == workflow.KindAsk {
		if left = j.frame.deadline().Sub(r.now); r.answeredInTime(j.frame) {
			left = max(left, time.Nanosecond) // the answer comes in this same transition
		}
	}
	r.after(j, left, schedule.Expired)
}

// deadline is when the question at f times out, or zero if it never does.
func (f *frame) deadline() time.Time {
	if f.pass > 0 {
		f = f.parent
	}
	if f.watch == nil {
		return time.Time{}
	}
	// The journal keeps microseconds, and a resume must come to the same moment.
	return f.watch.since.Truncate(time.Microsecond).Add(f.timeout).UTC()
}

func (r *Run) after(j *job, wait time.Duration, kind schedule.EventKind) {
	fire := func() {
		if !j.done {
			r.event(j.frame, schedule.Event{Kind: kind}, nil)
		}
	}
	if wait <= 0 {
		fire()
		return
	}
	timer := time.AfterFunc(wait, func() { r.transition(fire) })
	j.stop = func() { timer.Stop() }
}
