package telemetry

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/maestro-workflows/maestro/sdk"
)

// backlog follows the feed of changes, since other processes add to the queue, and it outlasts a server.
type backlog struct {
	mu     sync.Mutex
	cursor string
	runs   map[string]unfinished
}

type unfinished struct {
	status    sdk.Status
	queued    bool
	questions int
}

func (b *backlog) catchUp(ctx context.Context, runs sdk.Runs) error {
	if b.runs == nil {
		b.runs = map[string]unfinished{}
	}
	pruned := false
	for more := true; more; {
		changes, err := runs.Changes(ctx, b.cursor, false)
		if err != nil {
			return err
		}
		for _, run := range changes.Runs {
			if delete(b.runs, run.ID); !run.Status.Ended() {
				b.runs[run.ID] = unfinished{run.Status, run.Queued, len(run.Questions)}
			}
		}
		b.cursor, more, pruned = changes.Cursor, changes.More, pruned || changes.Pruned
	}
	if pruned {
		maps.DeleteFunc(b.runs, func(id string, _ unfinished) bool {
			_, err := runs.Get(ctx, id)
			return errors.Is(err, sdk.ErrNotFound)
		})
	}
	return nil
}

func (b *backlog) gauges(ctx context.Context, runs sdk.Runs) ([]*family, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.catchUp(ctx, runs); err != nil {
		return nil, err
	}
	depth := newFamily(gauge, "queue_depth", "Runs that wait for their turn in the queue.")
	running := newFamily(gauge, "queue_running", "Runs of the queue that are under way.")
	waiting := newFamily(gauge, "runs_waiting", "Runs that can go on only with an answer.")
	questions := newFamily(gauge, "questions_waiting", "Questions that wait for an answer, at most twenty of each run.")
	for _, run := range b.runs {
		switch questions.add(float64(run.questions)); {
		case run.status == sdk.StatusWaiting:
			waiting.add(1)
		case run.queued && run.status == sdk.StatusRunning:
			running.add(1)
		case run.queued:
			depth.add(1)
		}
	}
	return []*family{depth, running, waiting, questions}, nil
}
