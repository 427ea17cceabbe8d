//go:build linux

package main

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// twoQuestions is stored in two goes, with finished work in each.
const twoQuestions = `
step "large" { shell = "echo large >> ledger; yes | head -c 100000" }
step "a" { ask = "${length(step.large.output)}?" }
step "small" { command = ["sh", "-c", "echo small >> ledger; echo $0", step.a.output] }
step "b" { ask = "${step.small.output}?" }
step "last" { command = ["sh", "-c", "echo last >> ledger; echo $0", step.b.output] }
output "all" { value = [length(step.large.output), step.small.output, step.last.output] }`

// damages change a file's bytes. Nil deletes it.
var damages = map[string]func(*rand.Rand, []byte) []byte{
	"deleted":   func(*rand.Rand, []byte) []byte { return nil },
	"emptied":   func(*rand.Rand, []byte) []byte { return []byte{} },
	"truncated": func(r *rand.Rand, data []byte) []byte { return data[:r.IntN(max(len(data), 1))] },
	"zeroed": func(r *rand.Rand, data []byte) []byte {
		clear(data[r.IntN(max(len(data), 1))*r.IntN(2):])
		return data
	},
	"flipped": func(r *rand.Rand, data []byte) []byte {
		if len(data) > 0 {
			data[r.IntN(len(data))] ^= 1 << r.IntN(8)
		}
		return data
	},
}

// trimLogs cuts the unused ends off Badger's mapped files, so that they are small, and damage hits what counts.
func trimLogs(t *testing.T, state string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(state, "db", "*"))
	for _, path := range paths {
		if kind := filepath.Ext(path); kind == ".mem" || kind == ".vlog" || filepath.Base(path) == "DISCARD" {
			data, err := os.ReadFile(path)
			noError(t, err)
			noError(t, os.Truncate(path, int64(min(len(data), len(bytes.TrimRight(data, "\x00"))+32))))
		}
	}
}

// flushStore returns once all that is stored is in a table.
func (p *markedProject) flushStore() {
	p.killStore()
	client := p.storeClient()
	defer client.Close()
	noError(p.t, client.Connect())
	p.until("the old log is gone", func() bool {
		logs, _ := filepath.Glob(p.path(".maestro/state/db/*.mem"))
		return len(logs) == 1
	})
}

func TestProofFaultsDamageNeverRepeatsWork(t *testing.T) {
	t.Parallel()
	base := newMarkedProject(t, map[string]string{"main.hcl": twoQuestions})
	id := base.run(3, "run", "main.hcl", "--json").result().ID
	base.flushStore()
	base.run(3, "answer", id, "a", "first")
	base.detach("main.hcl")
	base.killStore()
	noError(t, os.Remove(base.path(".maestro/state/store.sock")))
	trimLogs(t, base.path(".maestro/state"))
	states := map[string]string{"killed": tempDir(t)}
	noError(t, os.CopyFS(states["killed"], os.DirFS(base.path(".maestro"))))
	vital := []string{"db/*.sst", "db/*.mem", "db/MANIFEST", "blobs/*"}
	rounds, others := 1, []string{"db/*.vlog", "db/KEYREGISTRY", "db/DISCARD", "tally", "runs/*.log", "runs/*.lock", "format-1", "store.lock", "db", "blobs", "runs"}
	full := os.Getenv("MAESTRO_TEST_FULL") != ""
	if full {
		base.listed()
		base.awaitNoStore()
		rounds, states["closed"] = 2, base.path(".maestro")
	}

	p, random, names := newMarkedProject(t, map[string]string{"main.hcl": twoQuestions}), rand.New(rand.NewPCG(1, 0)), slices.Sorted(maps.Keys(damages))
	outcomes := map[string]int{}
	try := func(state, pattern, how string) {
		noError(t, os.RemoveAll(p.path(".maestro")))
		noError(t, os.CopyFS(p.path(".maestro"), os.DirFS(states[state])))
		p.write("ledger", "")
		paths, _ := filepath.Glob(p.path(".maestro/state/" + pattern))
		if len(paths) == 0 {
			if state == "killed" {
				t.Errorf("no file is %s", pattern)
			}
			return
		}
		path := paths[random.IntN(len(paths))]
		if data, folder := os.ReadFile(path); folder != nil || how == "deleted" {
			noError(t, os.RemoveAll(path))
		} else {
			noError(t, os.WriteFile(path, damages[how](random, data), 0o600))
		}
		c := p.start("resume", id, "--answer", "a=again", "--answer", "b=second")
		err := c.Wait()
		switch said, ledger := c.stderr.String(), p.read("ledger"); {
		case err == nil && ledger == "last\n" && strings.Join(strings.Fields(c.stdout.String()), "") == `{"all":[99999,"first","second"]}` && len(p.listed()) == 2:
			outcomes["went on whole"]++
		case exitCodeOfError(err) == 1 && ledger == "" && strings.Contains(said, "is damaged") && strings.Contains(said, "from a backup"):
			outcomes["refused"]++
		default:
			t.Errorf("%s, %s %s: %v, ran %q\n%.300s\n%.600s", state, filepath.Base(path), how, err, ledger, &c.stdout, said)
		}
		p.killStore()
	}
	for range rounds {
		for _, state := range slices.Sorted(maps.Keys(states)) {
			for i, pattern := range slices.Concat(vital, others) {
				for j, how := range names {
					if full || i < len(vital) || j == i%len(names) {
						try(state, pattern, how)
					}
				}
			}
		}
	}
	t.Log(outcomes)
}

func TestTheCuresForDamageWork(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"main.hcl": twoQuestions})
	remove := func(pattern string) {
		paths, _ := filepath.Glob(p.path(".maestro/state/" + pattern))
		for _, path := range paths {
			noError(t, os.Remove(path))
		}
	}
	id := p.run(3, "run", "main.hcl", "--json").result().ID
	p.flushStore()
	p.run(3, "answer", id, "a", "first")

	p.killStore()
	remove("db/*.mem")
	for range 2 {
		wantParts(t, p.run(1, "list").stderr.String(), "has lost writes", "delete its file tally")
	}
	remove("tally")
	p.run(3, "answer", id, "a", "first")
	p.wantFile("ledger", "large\nsmall\nsmall\n")

	p.serveModel(standin.ByTurn(standin.Reply{Text: "Heard."}))
	p.pipeToChat(0, strings.Repeat("long ", 30_000))
	remove("blobs/*")
	wantParts(t, p.pipeToChat(1, "short").stderr.String(), "is damaged", "/clear")
	p.pipeToChat(0, "/clear")
	p.pipeToChat(0, "short")
	wantParts(t, p.run(1, "status", id).stderr.String(), "is damaged", "maestro prune")
	p.run(0, "prune", id)
	if slices.ContainsFunc(p.listed(), func(run sdk.Run) bool { return run.ID == id }) {
		t.Error("the damaged run is left")
	}
}

func TestAJournalWithAHoleIsRefusedAndHidesNoOtherRun(t *testing.T) {
	t.Parallel()
	p, live := startGated(t)
	id := p.latest(sdk.StatusRunning).ID
	noError(t, live.Process.Kill())
	_ = live.Wait() // it was killed
	noError(t, p.storeClient().Append(store.Batch{Run: id, Number: 99, Records: []byte("[]")}))
	wantParts(t, p.run(1, "resume", id).stderr.String(), "is damaged at entry", "(it is missing)", "maestro prune "+id)
	if runs := p.listed(); len(runs) != 1 || runs[0].Status != sdk.StatusInterrupted {
		t.Errorf("the list is %+v", runs)
	}
	p.wantFile("ledger", "before\ngate\n")
}
