//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

const oneStep = `step "only" { command = ["true"] }`

// storeClient is for what no command shows.
func (p *project) storeClient() *store.Client {
	command := append(append([]string{filepath.Join(toolsDir(), "env"), "-i"}, p.env...), "maestro", storeRole)
	client := store.NewClient(store.FolderOf(p.dir), command)
	p.t.Cleanup(client.Close)
	return client
}

func TestStoreServesTwentyRunsAtOnce(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": `
step "wait" { shell = "echo >> ledger; until test -e go; do sleep 0.2; done" }
output "id" { value = run.id }`})
	var calls []*call
	for range 20 {
		calls = append(calls, p.start("run", "main.hcl"))
	}
	p.awaitLines("ledger", len(calls))
	p.latest(sdk.StatusRunning)
	p.write("go", "")
	ids := map[string]bool{}
	for _, c := range calls {
		ids[strings.TrimSpace(c.expect(0).stdout.String())] = true
	}
	for _, run := range p.listed() {
		if run.Status == sdk.StatusCompleted {
			delete(ids, run.ID)
		}
	}
	if len(ids) > 0 {
		t.Errorf("not listed as completed: %v", ids)
	}
	p.wantNothingLeft()
}

func TestStoreProcessHoldsNoPipeAndMakesWayForTheNext(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": oneStep})
	keeper := p.storeClient()
	p.run(0, "run", "main.hcl")
	if err := keeper.Connect(); err != nil {
		t.Fatal(err)
	}
	for _, pid := range p.processes(storeRole) {
		for fd := range 3 {
			if target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd)); strings.HasPrefix(target, "pipe:") {
				t.Errorf("descriptor %d of the store process is %s", fd, target)
			}
		}
	}
	keeper.Close()
	for runs := 2; runs <= 3; runs++ {
		p.until("the store process begins to exit", func() bool { return !exists(p.path(".maestro/state/store.sock")) })
		p.run(0, "run", "main.hcl")
		if got := len(p.listed()); got != runs {
			t.Fatalf("%d runs are listed, want %d", got, runs)
		}
	}
	p.wantNothingLeft()
}

func TestStoreKeepsEveryBatchThroughKills(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, nil)
	client, random := p.storeClient(), rand.New(rand.NewPCG(1, 0))
	records := func(number int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%4d", number), 1<<(number%17)) }
	const batches = 200
	for number := range batches {
		if number%10 == 0 {
			time.AfterFunc(time.Duration(random.IntN(20000))*time.Microsecond, func() { signalEach(syscall.SIGKILL, p.processes(storeRole)) })
		}
		if err := client.Append(store.Batch{Run: "run", Number: number, Records: records(number)}); err != nil {
			t.Fatal(err)
		}
	}
	number := 0
	for entry, err := range client.Journal("run") {
		if err != nil || !bytes.Equal(entry.Value, records(number)) {
			t.Fatalf("batch %d differs: %v", number, err)
		}
		number++
	}
	if number != batches {
		t.Errorf("%d batches are left of %d", number, batches)
	}
}

func TestStoreRefusesALateWriteOfAnEarlierHolder(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, nil)
	earlier, later := p.storeClient(), p.storeClient()
	if err := later.Claim("run"); err != nil {
		t.Fatal(err)
	}
	if err := later.Append(store.Batch{Run: "run", Records: []byte("new")}); err != nil {
		t.Fatal(err)
	}
	if earlier.Append(store.Batch{Run: "run", Records: []byte("old")}) == nil {
		t.Error("the earlier holder overwrote a batch")
	}
}

func TestStoreKeepsLargeAndBinaryOutput(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"raw": "\xff\xfe\x00a\xc3(\xed\xa0\x80e\u0301\U0010ff80\r", "main.hcl": `
step "huge" { shell = "yes 0123456789012345678901234567890123456789012345678 | head -c 100000000" }
step "large" { shell = "yes | head -c 8388607" }
step "binary" { command = ["cat", "raw"] }
step "pause" {
  depends_on = [step.huge, step.large, step.binary]
  ask        = "Go on?"
}
step "copy" {
  depends_on = [step.pause]
  for_each   = { large = 1, binary = 2 }
  shell      = "cat > \"$TO\""
  env        = { TO = each.key }
  stdin      = each.key == "large" ? step.large.output : step.binary.output
}
step "use" {
  depends_on = [step.copy]
  command    = ["cat"]
  stdin      = step.huge.output
}`})
	id := p.run(3, "run", "main.hcl", "--json").result().ID
	failure := p.run(1, "answer", id, "pause", "yes").stderr.String()
	if !strings.Contains(failure, "main.hcl:19") || !strings.Contains(failure, "step huge has 95 MiB") {
		t.Errorf("want the place and the cause in %.2000s", failure)
	}
	p.wantFile("binary", p.read("raw"))
	if p.read("large") != strings.Repeat("y\n", 4<<20)[:8<<20-1] {
		t.Error("the large value changed")
	}
	if got := p.run(0, "logs", id, "binary").stdout.String(); got != p.read("raw") {
		t.Errorf("the log of the binary step is %q", got)
	}
	log := p.run(0, "logs", id, "huge").stdout.Bytes()
	if lines := bytes.Count(log, []byte("0123456789012345678901234567890123456789012345678\n")); len(log) != 1e8 || lines != 2e6 {
		t.Errorf("the log has %d bytes and %d whole lines", len(log), lines)
	}
}

func TestAWaitForSignalsEndsWithItsContext(t *testing.T) {
	t.Parallel()
	client := newMarkedProject(t, nil).storeClient()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	defer time.AfterFunc(time.Minute, client.Close).Stop()
	if _, err := client.AwaitSignals(ctx, "run", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestResumeInACopySparesTheOriginal(t *testing.T) {
	t.Parallel()
	const wait = `step "wait" { shell = "echo >> ledger; until test -e go; do sleep 0.1; done" }`
	p := newMarkedProject(t, map[string]string{"main.hcl": wait})
	first := p.start("run", "main.hcl")
	p.awaitLines("ledger", 1)
	_ = first.Process.Signal(syscall.SIGINT)
	first.expect(130)
	id := p.latest(sdk.StatusInterrupted).ID
	p.wantNothingLeft()
	copied := newMarkedProject(t, map[string]string{"main.hcl": wait, "go": ""})
	if err := os.CopyFS(copied.path(".maestro"), os.DirFS(p.path(".maestro"))); err != nil {
		t.Fatal(err)
	}

	original := p.start("resume", id)
	p.awaitLines("ledger", 2)
	copied.run(0, "resume", id)
	p.write("go", "")
	original.expect(0)
	p.wantFile("ledger", "\n\n")
}
