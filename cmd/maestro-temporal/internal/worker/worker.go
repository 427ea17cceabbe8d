// Package worker does on one machine what the workflows of package flow ask for:
// it advances runs, and performs their orders with the usual plugins.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	temporal "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/history"
	"github.com/maestro-workflows/maestro/core/service"
)

// Config says what a worker does.
type Config struct {
	history.Server
	Service *service.Service
	Log     *slog.Logger
	// Identity is what the server and users know it as.
	Identity string
	// TaskQueue is the one that runs are submitted to.
	TaskQueue string
	// Queues are those whose steps it takes. With "" it takes the other steps, and advances runs.
	Queues []string
	// Parallel is how many steps of each queue it does at once.
	Parallel int
	// Drain is how long its steps may go on once it has been told to stop.
	Drain time.Duration
	// CacheDir keeps the repositories of runs with worktrees.
	CacheDir string
}

type worker struct {
	Config
	// performing counts the activities, which must have ended their processes before the worker returns.
	performing sync.WaitGroup

	mu   sync.Mutex // guards runs, and their tries
	runs map[string]*run
}

// Serve works until ctx ends.
func Serve(ctx context.Context, config Config) error {
	w := &worker{Config: config, runs: map[string]*run{}}
	asked := ctx
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var stopping sync.WaitGroup
	for _, queue := range slices.Compact(slices.Sorted(slices.Values(config.Queues))) {
		poller := w.pollerFor(queue, fail)
		if err := poller.Start(); err != nil {
			fail(err)
			break
		}
		stopping.Go(func() { <-ctx.Done(); poller.Stop() })
		w.Log.Info("taking steps", "task_queue", flow.TaskQueue(w.TaskQueue, queue), "at_once", w.Parallel, "project", w.Service.Root)
	}
	w.sweepUntil(ctx)
	w.Log.Info("stopping: steps that are not done by then go to other workers", "within", w.Drain.String())
	stopping.Wait()
	w.performing.Wait()
	w.dropRuns(func(*run) bool { return true })
	if asked.Err() == nil {
		return fmt.Errorf("the worker cannot go on: %w", context.Cause(ctx))
	}
	return nil
}

func (w *worker) pollerFor(queue string, fail func(error)) temporal.Worker {
	poller := temporal.New(w.Client, flow.TaskQueue(w.TaskQueue, queue), temporal.Options{
		MaxConcurrentActivityExecutionSize: w.Parallel, MaxConcurrentActivityTaskPollers: min(w.Parallel, 8),
		MaxConcurrentWorkflowTaskPollers: 4, DisableWorkflowWorker: queue != "", WorkerStopTimeout: cmp.Or(w.Drain, time.Millisecond),
		DeadlockDetectionTimeout: flow.Patience, OnFatalError: fail,
	})
	poller.RegisterActivityWithOptions(w.perform, activity.RegisterOptions{Name: flow.PerformActivity})
	if queue == "" {
		poller.RegisterActivityWithOptions(w.rollCall, activity.RegisterOptions{Name: flow.RollCallActivity})
		w.registerWorkflows(poller)
	}
	return poller
}

func (w *worker) registerWorkflows(registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}) {
	registry.RegisterWorkflowWithOptions(flow.Runner{Advance: w.advance}.Execute, workflow.RegisterOptions{Name: flow.RunWorkflow})
	registry.RegisterWorkflowWithOptions(flow.Crew, workflow.RegisterOptions{Name: flow.CrewWorkflow})
}
