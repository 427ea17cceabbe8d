package engine

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
)

const (
	defaultBackoff = time.Second
	// maxBackoff stops the doubling, unless the first wait is longer already.
	maxBackoff = time.Hour
	// clockCheck bounds how late a jump of the clock is seen. Go's timers do not
	// follow one, and stand still while the machine sleeps.
	clockCheck = 30 * time.Second
	// A timer that is this late was suspended with the process. Work that ended
	// in time meanwhile gets as long again to say so.
	overslept = 2 * time.Second
)

// sleep counts from when the wait began, even if that was in an earlier process.
func (r *Run) sleep(j *job) {
	wait := j.pause()
	if r.Pause != nil {
		wait = r.Pause(wait)
	}
	r.after(j, min(wait, j.since.Add(wait).Sub(r.now)), true, schedule.Woke)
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
	left, asks := j.frame.timeout, j.frame.step.Kind == workflow.KindAsk
	if asks {
		if left = min(left, j.frame.deadline().Sub(r.now)); r.answeredInTime(j.frame) {
			left = max(left, time.Nanosecond) // the answer comes in this same transition
		}
	}
	r.after(j, left, asks, schedule.Expired)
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

// after brings an event once wait has passed or, with byClock, once the wall clock says so.
func (r *Run) after(j *job, wait time.Duration, byClock bool, kind schedule.EventKind) {
	fire := func() {
		if !j.done {
			r.event(j.frame, schedule.Event{Kind: kind}, nil)
		}
	}
	if wait <= 0 {
		fire()
		return
	}
	end, endByClock := time.Now().Add(wait), r.now.Round(0).Add(wait)
	var stopped atomic.Bool
	var timer *time.Timer
	timer = time.AfterFunc(math.MaxInt64, func() {
		left := time.Until(end)
		if byClock {
			left = min(left, endByClock.Sub(r.clock()))
		} else if left < -overslept {
			end, left = time.Now().Add(overslept), overslept
		}
		if left <= 0 {
			r.transition(fire)
		} else if !stopped.Load() && r.ctx.Err() == nil {
			timer.Reset(min(left, clockCheck))
		}
	})
	timer.Reset(min(wait, clockCheck))
	j.stop = func() {
		stopped.Store(true)
		timer.Stop()
	}
}

func (r *Run) clock() time.Time {
	if r.Clock != nil {
		return r.Clock()
	}
	return time.Now()
}
