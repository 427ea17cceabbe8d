package agentcli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// maxWait is how long a CLI waits for its prompt, unless its idle_timeout is less.
const maxWait = 5 * time.Minute

// waiting holds a channel for the key of each expected task. It gives the
// task's launch, or is closed once there is none.
var waiting sync.Map

// waking counts the CLIs that have waited, and are now between their prompt and their first model call.
var waking atomic.Int32

var _ sdk.Expecter = CLI{}

// Expect implements [sdk.Expecter]: it starts the CLI with its stdin held open.
// Nothing that goes wrong is reported, since the task's own start meets it again.
func (c CLI) Expect(ctx context.Context, forecast sdk.Forecast) {
	task := forecast.Task
	settings, err := c.settings(task.Setup)
	// There is no telling what a wrapper or a further flag reads, or does.
	custom := len(settings.Command) > 1 || len(settings.Args) > 0
	if err != nil || custom || !c.WaitsForPrompt || forecast.Metered && c.TakesBudget {
		return
	}
	offer := make(chan *launch)
	if _, expected := waiting.LoadOrStore(task.Key, offer); expected {
		return
	}
	defer close(offer)
	defer waiting.CompareAndDelete(task.Key, offer)

	if !giveWay(ctx, offer) {
		return
	}
	task.Model = cmp.Or(task.Model, settings.Model)
	// A launch that a task has taken outlasts ctx. One that is being prepared does not.
	lasting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	prepared := context.AfterFunc(ctx, abandon)
	l, err := c.newLaunch(lasting, order{task: task, settings: settings, session: c.newSession()}, true)
	wanted := prepared()
	if err != nil {
		return
	}
	if wanted && l.spawnAhead() {
		select {
		case offer <- l:
			return
		case <-l.lines: // it has ended, or is doing more than wait
		case <-time.After(min(maxWait, settings.idle)):
		case <-ctx.Done():
			l.cancel() // a plugin whose host died does not wait for close
		}
	}
	l.close()
}

// giveWay leaves the processor to the step before, which begins at the same
// moment, until that waits for its model. It reports whether to go on.
func giveWay(ctx context.Context, offer chan<- *launch) bool {
	const pause, mostPauses = 50 * time.Millisecond, 10
	for range mostPauses {
		quiet := waking.Load() == 0
		select {
		case offer <- nil: // the task has come already
			return false
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
		if quiet && waking.Load() == 0 {
			break
		}
	}
	return true
}

func (l *launch) spawnAhead() bool {
	dir, err := os.Stat(l.job.Dir)
	if err != nil || l.job.eager {
		return false
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return false
	}
	if l.spawn(theirs) != nil {
		_ = ours.Close()
		return false
	}
	l.stdin, l.dir = ours, dir
	return true
}

// takeWaiting returns the CLI that waits for o's task, if it is what a new start would be.
func takeWaiting(ctx context.Context, o order) *launch {
	offer, expected := waiting.LoadAndDelete(o.task.Key)
	if !expected {
		return nil
	}
	var l *launch
	select {
	case l = <-offer.(chan *launch):
	case <-ctx.Done():
	}
	if l == nil {
		return nil
	}
	context.AfterFunc(ctx, l.cancel)
	if !l.suits(o) {
		l.close()
		return nil
	}
	l.job.used.Store(true)
	waking.Add(1)
	l.awake = sync.OnceFunc(func() { waking.Add(-1) })
	return l
}

// suits prepares the job again, for the real task, and compares the two.
func (l *launch) suits(o order) bool {
	before := l.job.premises
	if o.resume || l.prepare(o) != nil || l.job.eager || !maps.Equal(before, l.job.premises) {
		return false
	}
	select {
	case <-l.exited: // while it was looked at
		return false
	default:
	}
	dir, err := os.Stat(l.job.Dir)
	// A CLI would take our death for the end of its prompt. A write that never
	// has to wait for room is done in whole or not at all.
	return err == nil && os.SameFile(dir, l.dir) && makeRoom(l.stdin, len(l.job.Stdin))
}
