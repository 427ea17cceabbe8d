package engine_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// patient keeps a journal. Its steps and questions last for ever, but for "flaky", which fails at once.
type patient struct{ journal.Stored }

func (p *patient) Append(batch store.Batch) error { return p.Stored.Append(batch.Records) }

func (*patient) Execute(ctx context.Context, work engine.Work, _ engine.Progress) engine.Outcome {
	if work.Addr != "flaky" {
		<-ctx.Done()
	}
	return engine.Outcome{Err: errors.New("it failed")}
}

// Each workflow fails after about an hour. Ten minutes in, the clock jumps: under the run, or before its resume.
func TestProofFaultsClockJumpsUnderTimers(t *testing.T) {
	const (
		work    = "step \"work\" {\ntool = \"work\"\ntimeout = \"1h\"\n}"
		whole   = "timeout = \"1h\"\nstep \"work\" { tool = \"work\" }"
		ask     = "step \"ask\" {\nask = \"Well?\"\ntimeout = \"1h\"\n}"
		backoff = "step \"flaky\" {\ntool = \"work\"\nretry {\nattempts = 2\nbackoff = \"1h\"\n}\n}"
		year    = 365 * 24 * time.Hour
	)
	for name, c := range map[string]struct {
		text        string
		jump        time.Duration
		resume      bool
		least, most float64 // minutes
	}{
		"a timeout, forward":           {work, year, false, 60, 60},
		"a timeout, back":              {work, -year, false, 60, 60},
		"a timeout, resumed forward":   {work, year, true, 70, 70},
		"a timeout, resumed back":      {work, -year, true, 70, 70},
		"the run's timeout, forward":   {whole, year, false, 60, 60},
		"the run's timeout, back":      {whole, -year, false, 60, 60},
		"a deadline, forward":          {ask, year, false, 10, 10.5},
		"a deadline, a little forward": {ask, 20 * time.Minute, false, 40, 40},
		"a deadline, back":             {ask, -year, false, 60, 60},
		"a deadline, resumed forward":  {ask, year, true, 10, 10},
		"a deadline, resumed back":     {ask, -year, true, 70, 70},
		"a backoff, forward":           {backoff, year, false, 10, 10.5},
		"a backoff, back":              {backoff, -year, false, 60, 75},
		"a backoff, resumed forward":   {backoff, year, true, 10, 10},
		"a backoff, resumed back":      {backoff, -year, true, 70, 85},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var skew atomic.Int64
				world, began := &patient{newJournal()}, time.Now()
				execute := func(ctx context.Context, run *engine.Run) sdk.Status {
					run.Answerer, run.Clock = world, func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
					got, err := run.Execute(ctx, nil, nil)
					if err != nil {
						t.Fatal(err)
					}
					return got.Status
				}
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				time.AfterFunc(10*time.Minute, func() {
					if c.resume {
						interrupt()
					}
					skew.Store(int64(c.jump))
				})
				run := ready(t, c.text, world)
				status := execute(ctx, run)
				if synctest.Wait(); c.resume {
					run, err := restore(run.Root, run.Workflow, world, world.Stored, sdk.Options{})
					if err != nil {
						t.Fatal(err)
					}
					status = execute(t.Context(), run)
				}
				if took := time.Since(began).Minutes(); status != sdk.StatusFailed || took < c.least || took > c.most {
					t.Errorf("%s after %.1f minutes, want failed after %v to %v", status, took, c.least, c.most)
				}
			})
		})
	}
}
