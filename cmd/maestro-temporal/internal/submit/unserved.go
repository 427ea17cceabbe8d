package submit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	enums "go.temporal.io/api/enums/v1"
	taskqueue "go.temporal.io/api/taskqueue/v1"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

const (
	// A worker that has just started is known by the first look.
	firstLook, betweenLooks = 3 * time.Second, 20 * time.Second
	// A worker with room asks every minute. The service lists one that has stopped for five.
	longSilence = 90 * time.Second
)

// mindWorkers says once of each queue that it lacks a worker, until stop is called.
func (c Client) mindWorkers(ctx context.Context, id, taskQueue string, queues []string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var looking sync.WaitGroup
	looking.Go(func() {
		untold := append([]string{""}, queues...)
		for pause := firstLook; sleep.For(ctx, pause) == nil; pause = betweenLooks {
			untold = c.mentionUnserved(ctx, id, taskQueue, untold)
		}
	})
	return func() { cancel(); looking.Wait() }
}

func (w *watch) mindWorkers(ctx context.Context) (stop func()) {
	var plan flow.Plan
	_ = w.Store.Unpack(ctx, w.Input.Plan, &plan) // a worker reports a plan that cannot be read
	return w.client.mindWorkers(ctx, w.ID, w.TaskQueue, plan.Queues())
}

// mentionUnserved returns the queues of which it said nothing.
func (c Client) mentionUnserved(ctx context.Context, id, taskQueue string, queues []string) (untold []string) {
	for _, queue := range queues {
		described, err := c.DescribeTaskQueue(ctx, flow.TaskQueue(taskQueue, queue), enums.TASK_QUEUE_TYPE_ACTIVITY)
		if text := unserved(taskQueue, queue, described.GetPollers()); err == nil && text != "" {
			c.notice(id, text)
		} else {
			untold = append(untold, queue)
		}
	}
	return untold
}

// unserved is empty while a worker asks for the queue's steps.
func unserved(taskQueue, queue string, pollers []*taskqueue.PollerInfo) string {
	if slices.ContainsFunc(pollers, func(p *taskqueue.PollerInfo) bool { return time.Since(p.GetLastAccessTime().AsTime()) < longSilence }) {
		return ""
	}
	name, cure := "the task queue "+taskQueue, "maestro-temporal worker --task-queue "+taskQueue
	if queue != "" {
		name, cure = "the queue "+queue, cure+" --queue "+queue
	}
	// A worker that is full does not ask either, and the service cannot tell the two apart.
	return fmt.Sprintf("no worker polls %s, so its work waits. Unless its workers are all busy, start one: %s", name, cure)
}
