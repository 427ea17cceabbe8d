package main

import (
	"context"
	"fmt"
	"math"
)

const times = "%.2fx"

var oneCommand = workload{size: 1, command: []string{program}}

func (b *bench) oneStep(ctx context.Context) error {
	return b.compete(ctx, "one", "One command step", oneCommand, 0.6)
}

func (b *bench) chain(ctx context.Context) error {
	title := fmt.Sprintf("Chain of %d commands", b.steps)
	if err := b.compete(ctx, "chain", title, workload{size: b.steps, command: []string{program}}, 1.15); err != nil {
		return err
	}
	fixed, err := b.countSyncs(ctx, b.maestro, oneCommand)
	perStep := (b.races["chain"][0].syncs - fixed) / float64(b.steps-1)
	b.judge(title+": syncs for each step after the first", math.Round(perStep*100)/100, 1, "%.2f")
	return err
}

func (b *bench) fan(ctx context.Context) error {
	title := fmt.Sprintf("Fan-out of %d commands, %d at a time", b.steps, parallel)
	return b.competeInFans(ctx, "fan", title, []string{program}, 0.55)
}

func (b *bench) toolCalls(ctx context.Context) error {
	title := fmt.Sprintf("Fan-out of %d tool calls (for a peer, no-ops)", b.steps)
	return b.competeInFans(ctx, "calls", title, nil, 0.2)
}

// competeInFans times a for_each, and then the same steps written out, which must also be parsed and checked.
func (b *bench) competeInFans(ctx context.Context, name, title string, command []string, ofDBOS float64) error {
	w := workload{fan: true, size: b.steps, command: command, items: true}
	if err := b.compete(ctx, name, title, w, ofDBOS); err != nil {
		return err
	}
	w.items = false
	_, err := b.race(ctx, title+", written out", course{workload: w})
	return err
}

func (b *bench) compete(ctx context.Context, name, title string, w workload, ofDBOS float64) error {
	r, err := b.race(ctx, title, course{workload: w})
	b.races[name] = r
	b.judge(title+", against DBOS", r.against(dbos), ofDBOS, times)
	b.judge(title+", against LangGraph's better case", r.against(langGraph), 0.5, times)
	return err
}

// judgeTogether adds the geometric mean, if all four of its rows were run.
func (b *bench) judgeTogether() {
	product := 1.0
	for _, r := range b.races {
		product *= r.against(dbos)
	}
	if len(b.races) == 4 {
		b.judge("Geometric mean of the four against DBOS", math.Pow(product, 0.25), 0.5, times)
	}
}

func (b *bench) laterRun(ctx context.Context, alive bool) error {
	title := fmt.Sprintf("One step, run %d, store process %s", b.history, storeState(alive))
	_, err := b.race(ctx, title, course{oneCommand, b.history - 1, alive})
	return err
}

func storeState(alive bool) string {
	if alive {
		return "alive"
	}
	return "gone"
}

// reportItems times a for_each, and one of ten times as many items.
func (b *bench) reportItems(ctx context.Context) error {
	var walls []float64
	for _, size := range []int{b.items, 10 * b.items} {
		r, err := b.race(ctx, fmt.Sprintf("A for_each over %d items", size), course{workload: workload{source: fmt.Sprintf(itemsHCL, parallel, size), size: size + 2}})
		if err != nil {
			return err
		}
		walls = append(walls, median(r[0].wall).Seconds())
	}
	fmt.Fprintf(b.out, "\nTen times the items take %.1f times as long.\n", walls[1]/walls[0])
	return nil
}

const itemsHCL = `parallel = %d

step "each" {
  for_each = range(%d)
  tool     = "calculator"
  args     = { expression = "${each.value} + 1" }
}

step "sum" {
  tool = "calculator"
  args = { expression = sum(step.each.output[*].result) }
}
`
