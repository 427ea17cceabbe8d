package engine_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// forgetful does all work at once, and keeps no journal.
type forgetful struct{ appended func() }

func (f forgetful) Append(store.Batch) error {
	if f.appended != nil {
		f.appended()
	}
	return nil
}

func (forgetful) Execute(context.Context, engine.Work, engine.Progress) engine.Outcome {
	return engine.Outcome{}
}

func ready(t *testing.T, text string, h host) *engine.Run {
	t.Helper()
	root := t.TempDir()
	main, err := load(root, map[string]string{"main.hcl": "input \"given\" {}\n" + text})
	if err != nil {
		t.Fatal(err)
	}
	run, err := restore(root, main, h, newJournal(), sdk.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

const endlessLoop = `
step "loop" {
  always         = %t
  until          = false
  max_iterations = 2000000000
  step "idle" {
    when = false
    tool = "work"
  }
}`

func TestARunEndsAtItsLimitOfInstances(t *testing.T) {
	for name, text := range map[string]string{
		"a loop":           fmt.Sprintf(endlessLoop, false),
		"a loop of always": fmt.Sprintf(endlessLoop, true),
		"nested items": `
			step "outer" {
			  for_each = range(20 * length(input.given))
			  step "inner" {
			    for_each = range(20 * length(input.given))
			    tool     = "work"
			  }
			}`,
	} {
		t.Run(name, func(t *testing.T) {
			run := ready(t, text, forgetful{})
			run.SetMaxInstances(500)
			got, err := run.Execute(t.Context(), nil, nil)
			if err != nil || got.Status != sdk.StatusFailed || !strings.Contains(*got.Error, "limit of 500 steps") || len(got.Steps) > 600 {
				t.Errorf("the run is %s after %d steps: %v", got.Status, len(got.Steps), err)
			}
		})
	}
}

func TestALoopThatDoesNoWorkCanBeInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	got, err := ready(t, fmt.Sprintf(endlessLoop, false), forgetful{interrupt}).Execute(ctx, nil, nil)
	if err != nil || got.Status != sdk.StatusInterrupted {
		t.Errorf("the run is %s: %v", got.Status, err)
	}
}

// Allocations stand in for time, since they do not depend on the machine's load.
func TestItemsThatLookAtTheirWholeListCostTheSameEach(t *testing.T) {
	allocations := func(items int) uint64 {
		run := ready(t, fmt.Sprintf(`
			locals { all = { for i in range(%d) : i => [i] } }
			step "each" {
			  for_each = local.all
			  when     = local.all != null && try(local.all[each.key], null) == lookup(local.all, each.key) && length(local.all) > 0
			  tool     = "work"
			}`, items), forgetful{})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if got, err := run.Execute(t.Context(), nil, nil); err != nil || got.Status != sdk.StatusCompleted || got.Steps[items].Status != sdk.StatusCompleted {
			t.Fatalf("the run is %s: %v", got.Status, err)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocations(100), allocations(1000); many > 15*few {
		t.Errorf("100 items allocate %d bytes, and 1000 allocate %d", few, many)
	}
}

func TestOnlyALoopThatSpinsIsEndedEarly(t *testing.T) {
	const loop = `
		step "loop" {
		  until          = iteration == 10003
		  max_iterations = 20000
		  step "maybe" {
		    when = iteration == %d
		    tool = "work"
		  }
		}`
	for worksAt, want := range map[int]sdk.Status{0: sdk.StatusFailed, 5000: sdk.StatusCompleted} {
		got, err := ready(t, fmt.Sprintf(loop, worksAt), forgetful{}).Execute(t.Context(), nil, nil)
		if err != nil || got.Status != want || want == sdk.StatusFailed && !strings.Contains(*got.Error, "limit of 10000 passes") {
			t.Errorf("with work in pass %d, the run is %s: %v", worksAt, got.Status, err)
		}
		if !got.EndedAt.After(got.Began()) {
			t.Errorf("the run took %s", got.EndedAt.Sub(got.Began()))
		}
	}
}
