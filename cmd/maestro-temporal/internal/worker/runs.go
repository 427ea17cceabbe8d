package worker

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	enums "go.temporal.io/api/enums/v1"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/history"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

const (
	sweepPeriod = 3 * time.Second
	// maxIdle is how long a run that is not over keeps its plugins here, and what its steps left running.
	maxIdle = time.Hour
)

// run is this worker's copy of one, for performing its orders. It reads the
// history only as far as an order needs.
type run struct {
	*worker
	flow.Run
	// These three are guarded by the worker's lock.
	tries       map[*try]bool
	endedChains map[string]bool
	idleSince   time.Time

	// reading is held by the one who reads for all, and read rung when they have.
	reading chan struct{}
	read    store.Bell
	reader  history.Reader
	batches []json.RawMessage // until there is a replica

	state   sync.Mutex // guards the fields below
	replica *service.Replica
	files   *files
	seen    history.Reader // the reader's position, after its last read
	awaited map[string]bool
}

// enlist gives a try the copy of its run, which stays until release is called.
func (w *worker) enlist(t *try) (release func()) {
	about := t.Task.Run
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.runs[about.ID]
	if r == nil {
		r = &run{worker: w, Run: about, tries: map[*try]bool{}, endedChains: map[string]bool{}, reading: make(chan struct{}, 1), awaited: map[string]bool{}}
		r.reader = history.Reader{Server: w.Server, ID: about.ID, Take: r.take}
		w.runs[about.ID] = r
	}
	if t.run, r.tries[t] = r, true; r.endedChains[t.Chain] {
		t.abandon(errOrphaned)
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(r.tries, t)
		r.idleSince = time.Now()
	}
}

func (r *run) take(entry flow.Entry) error {
	if r.replica == nil {
		r.batches = append(r.batches, entry.Batches...)
	} else {
		for _, batch := range entry.Batches {
			if err := r.replica.Follow(batch); err != nil {
				return err
			}
		}
	}
	r.state.Lock()
	defer r.state.Unlock()
	for _, id := range entry.Heard {
		delete(r.awaited, id)
	}
	return nil
}

// reach reads until done, which is called under r.state, and leaves a replica.
func (r *run) reach(ctx context.Context, done func() bool) error {
	reached := func() (enough, replicated bool) {
		r.state.Lock()
		defer r.state.Unlock()
		return done(), r.replica != nil
	}
	for {
		rung := r.read.Next()
		if enough, replicated := reached(); enough && replicated {
			return nil
		}
		select {
		case <-rung:
		case <-ctx.Done():
			return context.Cause(ctx)
		case r.reading <- struct{}{}:
			err := r.readOn(ctx, reached)
			<-r.reading
			if r.read.Ring(); err != nil {
				return err
			}
		}
	}
}

func (r *run) readOn(ctx context.Context, reached func() (enough, replicated bool)) (err error) {
	replica, files := r.replica, r.files
	switch enough, replicated := reached(); {
	case !enough:
		err = r.reader.Read(ctx)
	case !replicated:
		if replica, files, err = r.replicate(context.WithoutCancel(ctx), r.Run, r.batches); err == nil {
			r.batches = nil
		}
	}
	r.state.Lock()
	defer r.state.Unlock()
	r.seen = r.reader
	if replica != r.replica {
		r.replica, r.files = replica, files
	}
	return err
}

// catchUp reads all that the history has now.
func (r *run) catchUp(ctx context.Context) error {
	head, err := (&history.Reader{Server: r.Server, ID: r.ID}).Head(ctx)
	if err != nil {
		return err
	}
	return r.reach(ctx, func() bool { return r.seen.Passed(head) })
}

// send returns once the note has been heard, and this copy has all that came of it.
func (r *run) send(ctx context.Context, note flow.Note) error {
	r.state.Lock()
	r.awaited[note.ID] = true
	r.state.Unlock()
	// What was spent should be counted even if the worker is stopping.
	const grace = 5 * time.Second
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	if err := r.Send(lasting, r.ID, note); err != nil {
		return err
	}
	return r.reach(ctx, func() bool { return !r.awaited[note.ID] })
}

func (w *worker) replicate(ctx context.Context, about flow.Run, batches []json.RawMessage) (*service.Replica, *files, error) {
	if about.Origin == nil {
		replica, err := w.Service.Replicate(ctx, batches, nil)
		return replica, nil, err
	}
	shared := w.filesOf(about)
	replica, err := w.Service.Replicate(ctx, batches, shared)
	return replica, shared, err
}

// sweepUntil ends the steps and the plugins of the runs that are over.
func (w *worker) sweepUntil(ctx context.Context) {
	for sleep.For(ctx, sweepPeriod) == nil {
		w.dropRuns(func(r *run) bool { return r.dismissOrphans(ctx) })
	}
}

// dismissOrphans abandons the tries whose workflow was terminated, as Ctrl-C does
// on one machine: a resume orders them anew. It reports whether the run is over.
func (r *run) dismissOrphans(ctx context.Context) (over bool) {
	r.mu.Lock()
	tries := slices.Collect(maps.Keys(r.tries)) // a later one may be of a chain that the answer does not know
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, sweepPeriod)
	defer cancel()
	described, err := r.DescribeWorkflowExecution(ctx, flow.IDPrefix+r.ID, "") //nolint:staticcheck // this one gives the answer as the server sent it
	info := described.GetWorkflowExecutionInfo()
	over = history.IsGone(err) || err == nil && hasEnded(info.GetStatus())
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range tries {
		if over || info.GetFirstRunId() != "" && info.GetFirstRunId() != t.Chain {
			r.endedChains[t.Chain] = true
			t.abandon(errOrphaned)
		}
	}
	return over
}

func hasEnded(status enums.WorkflowExecutionStatus) bool {
	return !slices.Contains([]enums.WorkflowExecutionStatus{
		enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_PAUSED, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW,
	}, status)
}

// dropRuns drops those that are idle, and over or idle for long.
func (w *worker) dropRuns(isOver func(*run) bool) {
	w.mu.Lock()
	runs := slices.Collect(maps.Values(w.runs))
	w.mu.Unlock()
	for _, r := range runs {
		over := isOver(r)
		w.mu.Lock()
		if over = len(r.tries) == 0 && (over || time.Since(r.idleSince) > maxIdle); over {
			delete(w.runs, r.ID)
		}
		w.mu.Unlock()
		if over && r.replica != nil {
			r.replica.Close()
		}
		if over && r.files != nil {
			r.files.Close()
		}
	}
}
