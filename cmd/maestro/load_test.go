//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// loadPlan is a number of rounds of work, after each of which the project is pruned and measured.
type loadPlan struct {
	rounds, decks int
	// A round's jobs are spread over span, and those that it has no time for are dropped. With none, they run at once.
	span time.Duration
	// The medians of so many rounds are compared: those after the warm-up, and the last.
	warmUp, window int
	// How long a conversation may be idle, and a webhook's body is known.
	sessions, webhookMemory string
}

func planLoad() loadPlan {
	if os.Getenv("MAESTRO_TEST_FULL") == "" {
		return loadPlan{rounds: 4, decks: 1, window: 1, sessions: "1h", webhookMemory: "1s"}
	}
	minutes, _ := strconv.Atoi(os.Getenv("MAESTRO_TEST_MINUTES"))
	minutes = cmp.Or(minutes, 60)
	return loadPlan{rounds: minutes, decks: 15, span: time.Minute, warmUp: min(minutes/2, 5), window: max(minutes/6, 1), sessions: "2m", webhookMemory: "30s"}
}

// loadSlack is how much a measure may rise and still be flat: a percentage, and an amount.
// Pools of connections and of threads grow to the most that was ever under way at once.
var loadSlack = map[string]struct{ percent, amount int }{
	"goroutines": {0, 24}, "descriptors": {0, 8}, "children": {0, 0}, "threads": {0, 10},
	"live heap KiB": {5, 768}, "resident KiB": {25, 24 << 10},
	"files": {10, 16}, "used KiB": {15, 512}, "entries": {40, 15},
}

func TestProofLoadStaysFlat(t *testing.T) {
	t.Parallel()
	plan := planLoad()
	l := startLoad(t, plan)
	random, began := rand.New(rand.NewPCG(1, 0)), time.Now()
	var samples []vitals
	var residents map[string]int
	for round := range plan.rounds {
		l.work(plan, random, began.Add(time.Duration(round+1)*plan.span))
		l.model.Forget()
		l.bot.Forget()
		l.client.CloseIdleConnections()
		if round == 0 {
			l.until("the plugins of single runs have left", func() bool {
				residents = l.residents()
				return residents["plugin exec"] == 0
			})
		}
		samples = append(samples, l.pruneAndMeasure(plan, residents))
		if plan.span > 0 {
			t.Logf("minute %d, %d jobs: %s", round+1, l.jobs.Load(), samples[round].totals())
		}
		if l.wrong.Load() > 20 {
			t.FailNow()
		}
	}
	early, late := medians(samples[plan.warmUp:][:plan.window]), samples[len(samples)-plan.window:]
	// What is only on its way out is gone by a later look, and a leak is not.
	if !eventually(func() bool {
		flat := len(risen(early, medians(late))) == 0
		if !flat {
			time.Sleep(250 * time.Millisecond)
			late[len(late)-1] = l.pruneAndMeasure(plan, residents)
		}
		return flat
	}) {
		t.Errorf("these have risen: %v", risen(early, medians(late)))
	}
	l.until("only the same processes are left", func() bool { return maps.Equal(l.residents(), residents) })
	l.server.stop()
	noError(t, l.prune("--older-than", "0"))
	for line := range strings.Lines(l.server.log()) {
		if strings.Contains(line, "level=ERROR") || strings.Contains(line, "level=WARN") && !strings.Contains(line, "run failed") && !strings.Contains(line, "run cancelled") {
			t.Errorf("the server logs %s", line)
		}
	}
	if ticks := len(l.ticks); ticks == 0 && time.Since(began) > 5*time.Second || l.pruned-ticks != int(l.runs.Load()) {
		t.Errorf("%d runs were asked for, and there were %d besides the %d of the schedule", l.runs.Load(), l.pruned-ticks, ticks)
	}
	t.Logf("%s: %d jobs with %d wrong answers; %d runs, %d of them by the schedule\n%s",
		time.Since(began).Round(time.Second), l.jobs.Load(), l.wrong.Load(), l.pruned, len(l.ticks), compared(early, medians(late)))
}

// work returns once each job that it has begun has ended.
func (l *load) work(plan loadPlan, random *rand.Rand, end time.Time) {
	const atOnce, rest = 6, 3 * time.Second
	jobs := slices.Repeat(loadDeck, plan.decks)
	random.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
	if plan.span > 0 { // what the last round has kept goes while others work
		jobs = slices.Insert(jobs, len(jobs)/2, func(j loadJob) { j.must(j.prune("--older-than", (plan.span / 2).String())) })
	}
	var working sync.WaitGroup
	defer working.Wait()
	slots, begin, last := make(chan struct{}, atOnce), time.Now(), end.Add(-rest)
	for i, job := range jobs {
		if plan.span > 0 {
			if time.Now().After(end) {
				return
			}
			time.Sleep(time.Until(begin.Add(last.Sub(begin) * time.Duration(i) / time.Duration(len(jobs)))))
		}
		slots <- struct{}{}
		number := int(l.jobs.Add(1))
		working.Go(func() {
			defer func() { <-slots }()
			l.do(number, job)
		})
	}
}

// prune is where the runs of the schedule are checked, and all runs are counted.
func (l *load) prune(flags ...string) error {
	var pruned sdk.Pruned
	output, err := l.command(append([]string{"prune", "--json"}, flags...)...)
	if err = cmp.Or(err, json.Unmarshal(output, &pruned)); err != nil {
		return err
	}
	l.pruned += len(pruned.Removed)
	for _, run := range pruned.Removed {
		if due := sdk.Typed(run.Outputs["said"]); run.Origin.Trigger == "tick" {
			if run.Status != sdk.StatusCompleted || !strings.HasSuffix(due, " 42") || l.ticks[due] {
				return fmt.Errorf("a run of the schedule is %s with %q, or is not the first for its time", run.Status, due)
			}
			l.ticks[due] = true
		}
	}
	return nil
}

func (l *load) pruneAndMeasure(plan loadPlan, residents map[string]int) vitals {
	noError(l.t, l.prune("--older-than", "0", "--keep", strconv.Itoa(plan.decks*len(loadDeck)/2), "--sessions", plan.sessions))
	v := vitals{}
	v.addDisk(l.dir, l.tmp, l.home)
	for role, pid := range residents {
		if !v.addProcess(role, pid, l.vitalsDir) {
			l.t.Fatalf("the process %q is gone or stuck", role)
		}
	}
	for _, owner := range []string{"channel bridge", "channel cron", "channel rest", "channel telegram", "sessions"} {
		entries, err := l.store.Values(owner).List(l.t.Context(), "")
		noError(l.t, err)
		v[gauge{"state of " + owner, "entries"}] = len(entries)
	}
	return v
}

func medians(samples []vitals) vitals {
	middle := vitals{}
	for g := range samples[0] {
		var numbers []int
		for _, sample := range samples {
			numbers = append(numbers, sample[g])
		}
		slices.Sort(numbers)
		middle[g] = numbers[len(numbers)/2]
	}
	return middle
}

func risen(early, late vitals) (gauges []gauge) {
	for g, before := range early {
		if slack := loadSlack[g.measure]; late[g] > before+before*slack.percent/100+slack.amount {
			gauges = append(gauges, g)
		}
	}
	return gauges
}

func (v vitals) totals() string {
	sums := map[string]int{}
	for g, number := range v {
		sums[g.measure] += number
	}
	return strings.Trim(fmt.Sprint(sums), "map[]")
}

// compared has a line for each process, and last the sums.
func compared(early, late vitals) string {
	lines := map[string][]string{}
	for g, before := range early {
		lines[g.of] = append(lines[g.of], fmt.Sprintf("%s %d > %d", g.measure, before, late[g]))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, of := range slices.Sorted(maps.Keys(lines)) {
		fmt.Fprintf(table, "%s\t%s\n", of, strings.Join(slices.Sorted(slices.Values(lines[of])), "\t"))
	}
	_ = table.Flush() // a builder takes everything
	return fmt.Sprintf("%searly: %s\nlate:  %s", &text, early.totals(), late.totals())
}
