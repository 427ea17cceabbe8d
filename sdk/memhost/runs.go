package memhost

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// pageSize is small, so that a channel which ignores [sdk.Changes.More] is found out.
const pageSize = 4

type runs struct{ *Host }

func (r runs) add(request sdk.QueueRequest, trigger string) (*sdk.Run, error) {
	origin, kind := request.Origin, cmp.Or(request.Kind, sdk.KindWorkflow)
	for _, name := range []string{origin.Session, origin.User} {
		if name == "" {
			continue
		}
		if err := r.owns(name); err != nil {
			return nil, err
		}
	}
	if request.InputFile != "" {
		return nil, r.refuse("a channel cannot read inputs from a file: give their values")
	}
	for _, run := range r.runs {
		if request.Key != "" && run.Origin.Key == request.Key && run.Origin.Trigger == trigger {
			return run, nil
		}
	}
	origin.Channel, origin.Trigger, origin.Key, origin.Parent = r.name, trigger, request.Key, ""
	run := &sdk.Run{
		ID: fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, len(r.runs)))), Kind: kind, Name: cmp.Or(request.Workflow, string(kind)),
		Title: request.Title, Priority: request.Priority, Queued: true, Origin: origin, Inputs: encode(request.Inputs), StartedAt: time.Now(),
	}
	r.runs = append(r.runs, run)
	r.move(run, sdk.StatusPending)
	return run, nil
}

// with returns the run that pick gives, once change has been made to it.
func (r runs) with(method string, pick func() (*sdk.Run, error), change func(*sdk.Run) error) (sdk.Run, error) {
	return do(r.Host, method, func() (sdk.Run, error) {
		run, err := pick()
		if err == nil && change != nil {
			err = change(run)
		}
		if err != nil {
			return sdk.Run{}, err
		}
		return *run, nil
	})
}

func (r runs) stored(id string) func() (*sdk.Run, error) {
	return func() (*sdk.Run, error) { return r.find(id) }
}

func (r runs) added(request sdk.QueueRequest, trigger string) func() (*sdk.Run, error) {
	return func() (*sdk.Run, error) { return r.add(request, trigger) }
}

func (r runs) atRest(ctx context.Context) func(*sdk.Run) error {
	return func(run *sdk.Run) error {
		return r.await(ctx, func() (bool, error) { return run.Status != sdk.StatusPending, nil })
	}
}

func (r runs) Enqueue(_ context.Context, request sdk.QueueRequest) (sdk.Run, error) {
	return r.with("runs.enqueue", r.added(request, ""), nil)
}

func (r runs) Fire(_ context.Context, trigger, key string, _ sdk.TriggerEvent) (sdk.Run, error) {
	return r.with("runs.fire", r.added(sdk.QueueRequest{StartRequest: sdk.StartRequest{Workflow: trigger}, Key: key}, trigger), nil)
}

func (r runs) Start(ctx context.Context, request sdk.StartRequest, _ sdk.Emitter) (sdk.Run, error) {
	return r.with("runs.start", r.added(sdk.QueueRequest{StartRequest: request}, ""), r.atRest(ctx))
}

func (r runs) Follow(ctx context.Context, id string, _ int64, _ sdk.Emitter) (sdk.Run, error) {
	return r.with("runs.follow", r.stored(id), r.atRest(ctx))
}

func (r runs) Get(_ context.Context, id string) (sdk.Run, error) {
	return r.with("runs.get", r.stored(id), nil)
}

func (r runs) Resume(_ context.Context, id string, _ sdk.Options, _ sdk.Emitter) (sdk.Run, error) {
	return r.with("runs.resume", r.stored(id), func(run *sdk.Run) error {
		if run.Status == sdk.StatusFailed || run.Status == sdk.StatusCancelled {
			run.Error = nil
			r.move(run, sdk.StatusPending)
		}
		return nil
	})
}

func (r runs) Cancel(_ context.Context, id string, _ sdk.Emitter) (sdk.Run, error) {
	return r.with("runs.cancel", r.stored(id), func(run *sdk.Run) error {
		if !run.Status.Ended() {
			r.move(run, sdk.StatusCancelled)
		}
		return nil
	})
}

func (r runs) Answer(_ context.Context, id, step, value string, _ sdk.Emitter) (sdk.Run, error) {
	return r.with("runs.answer", r.stored(id), func(run *sdk.Run) error {
		left := slices.DeleteFunc(slices.Clone(run.Questions), func(q sdk.Question) bool { return q.Step == step })
		if len(left) == len(run.Questions) {
			return sdk.Invalidf("step %q of run %s does not wait for an answer", step, run.ID)
		}
		if r.answers[run.ID], run.Questions = append(r.answers[run.ID], value), left; len(left) > 0 {
			r.move(run, sdk.StatusWaiting)
		} else {
			r.move(run, sdk.StatusPending)
		}
		return nil
	})
}

func (r runs) Step(_ context.Context, id, step string) (sdk.StepDetail, error) {
	_, err := r.with("runs.step", r.stored(id), func(*sdk.Run) error { return missing("step", step) })
	return sdk.StepDetail{}, err
}

func (r runs) Outline(_ context.Context, id string) (sdk.Outline, error) {
	run, err := r.with("runs.outline", r.stored(id), nil)
	return sdk.Outline{Name: run.Name}, err
}

func (r runs) Logs(ctx context.Context, id, _ string, follow bool, _ sdk.Emitter) error {
	var wait func(*sdk.Run) error
	if follow {
		wait = r.atRest(ctx)
	}
	_, err := r.with("runs.logs", r.stored(id), wait)
	return err
}

func (r runs) Tail(_ context.Context, id, _ string, _ int64) (sdk.LogPage, error) {
	_, err := r.with("runs.tail", r.stored(id), nil)
	return sdk.LogPage{Events: []sdk.Event{}}, err
}

func listed(run sdk.Run) sdk.Run {
	run.Inputs = nil
	return run
}

func fits(run *sdk.Run, f sdk.Filter) bool {
	text := strings.ToLower(strings.Join([]string{run.ID, run.Name, run.Title, *cmp.Or(run.Error, new("")), run.Origin.Trigger, run.Origin.Session}, " "))
	return cmp.Or(f.Status, run.Status) == run.Status && cmp.Or(f.Kind, run.Kind) == run.Kind &&
		cmp.Or(f.Name, run.Name) == run.Name && cmp.Or(f.Session, run.Origin.Session) == run.Origin.Session &&
		(!f.Sessionless || run.Origin.Session == "") && (f.Cursor == "" || run.Cursor() < f.Cursor) &&
		!slices.ContainsFunc(strings.Fields(strings.ToLower(f.Search)), func(word string) bool { return !strings.Contains(text, word) })
}

func (r runs) List(_ context.Context, filter sdk.Filter) ([]sdk.Run, error) {
	return do(r.Host, "runs.list", func() ([]sdk.Run, error) {
		found := []sdk.Run{}
		for _, run := range slices.Backward(r.runs) {
			if fits(run, filter) && (filter.Limit == 0 || len(found) < filter.Limit) {
				found = append(found, listed(*run))
			}
		}
		return found, nil
	})
}

func (r runs) Changes(ctx context.Context, cursor string, wait bool) (sdk.Changes, error) {
	return do(r.Host, "runs.changes", func() (sdk.Changes, error) {
		from, err := strconv.Atoi(cmp.Or(cursor, "0"))
		if cursor == sdk.FromNow {
			from = len(r.changed)
		} else if err != nil || from < 0 || from > len(r.changed) {
			return sdk.Changes{}, r.refuse("%q is no cursor that the host has given", cursor)
		}
		if err := r.await(ctx, func() (bool, error) { return !wait || from < len(r.changed), nil }); err != nil {
			return sdk.Changes{}, err
		}
		to := min(from+pageSize, len(r.changed))
		changes := sdk.Changes{Runs: []sdk.Run{}, Cursor: strconv.Itoa(to), More: to < len(r.changed)}
		for i, run := range r.changed[from:to] {
			if !slices.Contains(r.changed[from:from+i], run) {
				changes.Runs = append(changes.Runs, listed(*run))
			}
		}
		return changes, nil
	})
}

// Metrics has none.
func (r runs) Metrics(context.Context) (string, error) {
	return do(r.Host, "runs.metrics", func() (string, error) { return "", nil })
}

// Stats has only the total.
func (r runs) Stats(_ context.Context, since time.Time) (sdk.Stats, error) {
	return do(r.Host, "runs.stats", func() (sdk.Stats, error) {
		total := sdk.Totals{Statuses: map[sdk.Status]int{}}
		for _, run := range r.runs {
			if !run.StartedAt.Before(since) {
				total.Runs++
				total.Statuses[run.Status]++
			}
		}
		return sdk.Stats{Total: total}, nil
	})
}
