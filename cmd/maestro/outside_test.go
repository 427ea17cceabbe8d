//go:build unix

package main

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
)

// The stand-in refuses an array without items, and a property whose name is not plain.
func TestReturnsOfAnyShapeSuitEveryAPI(t *testing.T) {
	onRunners(t, slices.DeleteFunc(slices.Clone(agentRunners), func(r agentRunner) bool { return r.resultTool == "" }), func(t *testing.T, runner agentRunner) {
		p := agentProject(t, runner, `
			step "a" {
			  prompt  = "Go."
			  returns = object({ größe = number, pair = tuple([string, number]), rest = list(any) })
			}`)
		const result = `{"größe":1,"pair":["a",2],"rest":[true]}`
		server := p.serveModel(standin.ByTurn(runner.answer(result)))
		wantJSON(t, p.run(0, "run", "w.hcl", "--json").result().Steps[0].Output, result)
		wantParts(t, string(latestRequest(server).Body), "größe")
	})
}

func TestAMadeUpToolNameDoesNotSpoilTheConversation(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], `step "a" { prompt = "Go." }`)
	p.serveModel(standin.ByTurn(calling(standin.ToolCall{Name: strings.Repeat("long", 99)}), standin.Reply{Text: "done"}))
	p.run(0, "run", "w.hcl")
}

func TestToolListGoesOnPastABrokenServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"maestro.hcl": `mcp "broken" { command = ["sh", "-c", "exit 7"] }`})
	for _, args := range [][]string{{"tool", "list"}, {"tool", "list", "--json"}} {
		c := p.run(2, args...)
		wantParts(t, c.stdout.String(), "files.read_file")
		wantParts(t, c.stderr.String(), "maestro.hcl:1", "exit status 7")
	}
}

func TestUntrustedACPAgentIsRefusedBeforeTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"w.hcl": faultWorkflow, "cli": scriptOf(acpRunner).begin + "\n" + scriptOf(acpRunner).answer})
	p.configureRunner(acpRunner, `command = ["sh", "cli"]`)
	wantParts(t, p.run(2, "run", "w.hcl").stderr.String(), "w.hcl:3", "trust = true")
	p.wantWholeAnswer(p.start("run", "w.hcl", "--access", "full", "--json"))
}

func TestParallelClaudeCodeStepsShareABudget(t *testing.T) {
	t.Parallel()
	claude := agentRunners[1]
	p := agentProject(t, claude, `
		budget { usd = 1 }
		step "a" {
		  for_each = ["one", "two"]
		  model    = "claude-sonnet-4-5"
		  prompt   = each.value
		}`)
	var opened, answered atomic.Int32
	read := calling(claude.read(p.path("w.hcl")))
	read.Usage = tenCents
	p.serveModel(func(request standin.Request) standin.Reply {
		if request.Turn() == 0 { // so that each has been given the whole dollar
			opened.Add(1)
			eventually(func() bool { return opened.Load() >= 2 })
		}
		answered.Add(1)
		return read
	})
	wantParts(t, p.run(1, "run", "w.hcl").stderr.String(), "budget of $1.00 for the run is used up")
	// Each may have a call in flight, and begin another before it is ended.
	if calls := answered.Load(); calls < 10 || calls > 14 {
		t.Errorf("%d calls at ten cents each", calls)
	}
}
