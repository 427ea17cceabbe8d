//go:build linux

package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

func (c *cluster) serveModel(respond func(standin.Request) standin.Reply) *standin.Server {
	model := standin.Start(c.t, respond)
	c.env = append(c.env, standinEnv(model)...)
	return model
}

func TestProofTemporalAgentGoesOnFromItsLastTurn(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		step "talk" {
		  access = "full"
		  prompt = "count"
		}`})
	var hang sync.Once
	model := c.serveModel(func(request standin.Request) standin.Reply {
		if request.Turn() == 4 {
			return standin.Reply{Text: "done"}
		}
		reply := calling(agentRunners[0].shell(fmt.Sprintf("echo %d $WORKER >> $OUT/calls", request.Turn())))
		if request.Turn() == 2 {
			hang.Do(func() { reply.Fault = standin.Hang })
		}
		return reply
	})
	first := c.worker("first")
	id := c.submit("w.hcl")
	patiently(t, "the third turn", func() bool { return len(model.Requests()) == 3 })
	c.worker("second")
	killed := time.Now()
	first.stop(syscall.SIGKILL)
	run := c.outcome(id, sdk.StatusCompleted)

	var turns []int
	for _, request := range model.Requests() {
		turns = append(turns, request.Turn())
	}
	wantJSON(t, turns, "[0, 1, 2, 2, 3, 4]")
	wantJSON(t, []any{run.Steps[0].Output, run.Steps[0].Attempts, run.Usage.InputTokens}, `["done", 1, 500]`)
	c.wantOut("calls", "0 first\n1 first\n2 second\n3 second\n")
	wantParts(t, c.run(0, "logs", id).stdout.String(), "second goes on from what it had recorded")
	const promised, slack = 20 * time.Second, 40 * time.Second
	gap := model.Requests()[3].Time.Sub(killed)
	if t.Logf("the conversation went on %s after the kill", gap.Round(time.Second/10)); gap > promised+slack {
		t.Error("that is too late")
	}
}

func TestTemporalBudgetHoldsOverWorkers(t *testing.T) {
	const workers, perCall, calls = 3, 120, 10
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		step "talk" {
		  for_each = range(3)
		  prompt   = "never stop"
		}`})
	var met sync.WaitGroup
	met.Add(workers)
	model := c.serveModel(func(request standin.Request) standin.Reply {
		if request.Turn() == 0 { // each worker has one slot
			met.Done()
			met.Wait()
		}
		return calling(standin.ToolCall{Name: "list_files"})
	})
	for i := range workers {
		c.worker(fmt.Sprint(i), "--parallel", "1")
	}
	ran := c.run(1, "run", "w.hcl", "--json", "--budget-tokens", fmt.Sprint(calls*perCall))
	wantParts(t, ran.stderr.String(), "budget of 1200 tokens for the run")
	// As on one machine, each of the others may have a call under way.
	made, usage := len(model.Requests()), ran.result().Usage
	if made < calls || made >= calls+workers || int(usage.InputTokens+usage.OutputTokens) != made*perCall {
		t.Errorf("the model had %d calls, and the run counts %+v", made, usage)
	}
}

// unwrapped returns data with all that is inside it as base64 or zstd.
func unwrapped(decoder *zstd.Decoder, encoded *regexp.Regexp, data []byte) []byte {
	if plain, err := decoder.DecodeAll(data, nil); err == nil {
		data = plain
	}
	all := slices.Clone(data)
	for _, text := range encoded.FindAll(data, -1) {
		if inner, err := base64.StdEncoding.AppendDecode(nil, bytes.Trim(text, `"`)); err == nil {
			all = append(all, unwrapped(decoder, encoded, inner)...)
		}
	}
	return all
}

func TestTemporalKeepsSecretsOutOfHistoriesAndBlobs(t *testing.T) {
	const token = "a-planted-token-4711"
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		input "given" { type = string }
		step "small" {
		  shell = "echo small $T; echo stderr $T >&2"
		  env   = { T = secret("TOKEN") }
		}
		step "large" {
		  shell = "head -c 30000 /dev/urandom | base64; echo large $T"
		  env   = { T = secret("TOKEN") }
		}
		step "talk" { prompt = "prompt ${secret("TOKEN")}" }
		step "ask" {
		  depends_on = [step.small, step.large, step.talk]
		  ask        = "question ${secret("TOKEN")}"
		}
		step "use" {
		  shell = "cat > $OUT/used"
		  stdin = join(",", [input.given, step.small.output, step.talk.output, step.ask.output])
		}`})
	c.env = append(c.env, "TOKEN="+token)
	c.serveModel(standin.InOrder(standin.Reply{Text: "reply " + token}))
	c.worker("a")
	id := c.run(3, "run", "w.hcl", "--json", "-i", "given=input "+token).result().ID
	c.run(0, "answer", id, "ask", "answer "+token)
	c.wantOut("used", strings.ReplaceAll("input T,small T,reply T,answer T", "T", token))

	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	encoded := regexp.MustCompile(`"[\w+/=]{16,}"`)
	var inHistories, inBlobs []byte
	for _, history := range c.server.histories(t, id) {
		for _, event := range history.events {
			inHistories = append(inHistories, unwrapped(decoder, encoded, event)...)
		}
	}
	names, _ := fs.Glob(os.DirFS(c.blobs), "*/*")
	for _, name := range names {
		data, err := fs.ReadFile(os.DirFS(c.blobs), name)
		noError(t, err)
		inBlobs = append(inBlobs, unwrapped(decoder, encoded, data)...)
	}
	for _, secret := range []string{token, standin.Key} {
		if bytes.Contains(inHistories, []byte(secret)) || bytes.Contains(inBlobs, []byte(secret)) {
			t.Errorf("%s is stored", secret)
		}
	}
	// The markers show that the search reached each place.
	wantParts(t, string(inHistories), "small [secret:", "stderr [secret:", "prompt [secret:", "reply [secret:", "question [secret:", "answer [secret:")
	wantParts(t, string(inBlobs), "input [secret:", "large [secret:")
}

func TestTemporalCarriesLargeValuesAndLogs(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		step "make" { shell = "head -c 4000000 /dev/urandom | base64 | tee $OUT/made" }
		step "sum" {
		  queue   = "other"
		  command = ["sha256sum"]
		  stdin   = "${step.make.output}\n"
		}
		output "made" { value = step.make.output }
		output "sum" { value = step.sum.output }`})
	c.worker("a")
	c.worker("b", "--queue", "other")
	run := c.run(0, "run", "w.hcl", "--json").result()
	made := c.out.read("made")
	wantJSON(t, run.Outputs["sum"], fmt.Sprintf(`"%x  -"`, sha256.Sum256([]byte(made))))
	if want := fmt.Sprintf("%q", strings.TrimSpace(made)); string(run.Outputs["made"]) != want {
		t.Errorf("the output has %d bytes, want %d", len(run.Outputs["made"]), len(want))
	}
	if log := c.run(0, "logs", run.ID, "make").stdout.String(); len(made) < 5<<20 || !strings.Contains(log, made) {
		t.Errorf("the log has %d bytes, and not the %d that were written", len(log), len(made))
	}
}
