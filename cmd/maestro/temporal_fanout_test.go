//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

const survivingFanOut = `
input "items" { type = number }
step "long" {
  queue = "long"
  shell = "echo begun >> $OUT/long; until test -e $OUT/end; do sleep 0.2; done; echo lasted"
}
step "square" {
  for_each = range(input.items)
  env      = { N = each.value }
  returns  = number
  shell    = <<-EOT
    echo $N $WORKER >> $OUT/ledger
    while test -e $OUT/hold; do : > $OUT/held-$WORKER; sleep 0.2; done
    echo $((N * N))
  EOT
}
output "squares" { value = step.square.output }
output "long" { value = step.long.output }
`

func TestProofTemporalFanOutOutlivesAWorkerAndTheServer(t *testing.T) {
	t.Parallel()
	const atOnce = 4
	items, flags := 10_000, []string{"--db-filename", "db", "--sqlite-pragma", "journal_mode=WAL"}
	if os.Getenv("MAESTRO_TEST_FULL") == "" {
		items, flags = 210, append(flags, "--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=20")
	}
	server := newTemporalServer(t, flags...)
	t.Cleanup(server.close)
	c := newCluster(t, server, map[string]string{"w.hcl": survivingFanOut})
	parallel := fmt.Sprint("--parallel=", atOnce)
	c.worker("a", parallel, "--queue", "default,long")
	c.worker("b", parallel)
	victim := c.worker("c", parallel)
	began := time.Now()
	id := c.submit("w.hcl", "-i", fmt.Sprint("items=", items))
	follower := c.start(c.on("resume", id, "--json")...)

	begun := func() int { return strings.Count(c.out.read("ledger"), "\n") }
	reach := func(count int) {
		for had := begun(); had < count; had = begun() {
			patiently(t, "more items", func() bool { return begun() > had })
		}
	}
	executions := func() (counts []int, byWorker map[string]int) {
		counts, byWorker = make([]int, items), map[string]int{}
		for line := range strings.Lines(c.out.read("ledger")) {
			var item int
			var worker string
			_, err := fmt.Sscan(line, &item, &worker)
			noError(t, err)
			counts[item]++
			byWorker[worker]++
		}
		return counts, byWorker
	}
	// finished has how often an item had run when it was first seen to be complete.
	finished := map[int]int{}
	noteFinished := func() {
		statuses := stepStatuses(c.run(0, "status", id, "--json").result())
		counts, _ := executions()
		for item, count := range counts {
			if finished[item] == 0 && statuses[fmt.Sprintf("square[%d]", item)] == sdk.StatusCompleted {
				finished[item] = count
			}
		}
	}

	reach(items / 3)
	c.out.write("hold", "")
	c.await("held-c")
	noteFinished()
	victim.stop(syscall.SIGKILL)
	noError(t, os.Remove(c.out.path("hold")))

	reach(items / 2)
	noteFinished()
	reach(items * 2 / 3)
	server.stop(syscall.SIGKILL)
	atRestart := begun()
	server.start(t)

	reach(items)
	patiently(t, "a continue-as-new", func() bool { latest, first := server.executionOf(t, "maestro-"+id); return latest != first })
	c.out.write("end", "")
	run := follower.expect(0).result()
	took := time.Since(began)

	squares := make([]int, items)
	for i := range squares {
		squares[i] = i * i
	}
	want, _ := json.Marshal(map[string]any{"squares": squares, "long": "lasted"})
	wantJSON(t, run.Outputs, string(want))
	counts, byWorker := executions()
	for item, count := range counts {
		if count == 0 || finished[item] > 0 && count != finished[item] {
			t.Errorf("item %d ran %d times, and had finished after %d", item, count, finished[item])
		}
	}
	// Only what was under way may run again: on the lost worker, and on the others if the server was long away.
	repeats, longRuns := begun()-items, strings.Count(c.out.read("long"), "\n")
	if repeats < 1 || repeats > 3*atOnce || longRuns > 2 || len(byWorker) != 3 || len(finished) == 0 {
		t.Errorf("%d items ran again, and the long step ran %d times; %d were seen finished; by worker: %v", repeats, longRuns, len(finished), byWorker)
	}

	var own, mostEvents, mostBytes int
	histories := server.histories(t, id)
	for _, history := range histories {
		if history.workflow == "maestro-"+id {
			own++
		}
		size := 0
		for _, event := range history.events {
			size += len(event)
		}
		mostEvents, mostBytes = max(mostEvents, len(history.events)), max(mostBytes, size)
	}
	// Temporal warns at these, and ends a workflow at five times as much.
	if own < 2 || mostEvents > 10_240 || mostBytes > 10<<20 {
		t.Errorf("the run had %d executions, and a history has %d events, one %d bytes", own, mostEvents, mostBytes)
	}
	t.Logf("%d items in %s, by worker %v; server killed at item %d; %d ran again, none of the %d seen finished; the long step ran %d times; "+
		"%d executions and %d crews, with at most %d events and %d KiB as JSON",
		items, took.Round(time.Second), byWorker, atRestart, repeats, len(finished), longRuns, own, len(histories)-own, mostEvents, mostBytes>>10)
}
