//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// handoffWorkflow takes more attributes for its step.
const handoffWorkflow = `
	agent "router" {
	  instructions = "ROLE-router"
	  tools        = ["delegate_to_agent"]
	  max_turns    = 1
	}
	agent "worker" {
	  description  = "Does the work"
	  instructions = "ROLE-worker"
	  access       = "edit"
	}
	step "work" {
	  agent  = "router"
	  prompt = "the-request"
	  %s
	}
	output "said" { value = step.work.output }`

// handTo calls delegate_to_agent, under whatever prefix the runner has given it.
func handTo(request standin.Request, agent string) standin.Reply {
	for _, name := range request.ToolNames() {
		if strings.HasSuffix(name, "delegate_to_agent") {
			call := standin.Call(name, map[string]string{"agent_name": agent, "message": "the-brief"})
			call.ID = fmt.Sprint("toolu_handoff_", request.Number)
			return calling(call)
		}
	}
	return standin.Reply{Status: 400, Error: fmt.Sprint("no tool hands off: ", request.ToolNames())}
}

// isOf looks everywhere, since a CLI may put an agent's instructions anywhere.
func isOf(request standin.Request, agent string) bool {
	return strings.Contains(string(request.Body), "ROLE-"+agent)
}

func routeToWorker(request standin.Request) standin.Reply {
	if isOf(request, "router") {
		return handTo(request, "worker")
	}
	return standin.Reply{Text: "worked"}
}

func TestHandoffOnItsLastTurnOutlivesAKill(t *testing.T) {
	onEachRunner(t, func(t *testing.T, runner agentRunner) {
		p := newMarkedProject(t, map[string]string{"w.hcl": fmt.Sprintf(handoffWorkflow, "")})
		if runner.program != "" {
			p.installCLIs(runner.program)
		}
		var hung atomic.Bool
		server := p.serveModel(func(request standin.Request) standin.Reply {
			if isOf(request, "worker") && !hung.Swap(true) {
				return standin.Reply{Fault: standin.Hang}
			}
			return routeToWorker(request)
		})
		killed := p.start("run", "w.hcl", "--runner", runner.name)
		p.until("the worker is at work", hung.Load)
		p.killAll()
		_ = killed.Wait()
		wantJSON(t, p.run(0, "resume", p.latest(sdk.StatusInterrupted).ID, "--json").result().Outputs, `{"said": "worked"}`)
		requests := server.Requests()
		if len(requests) != 3 || isOf(requests[2], "router") {
			t.Fatalf("%d requests, want the router's and the worker's two", len(requests))
		}
		wantParts(t, string(requests[0].Body), "**worker**: Does the work")
		wantParts(t, requests[2].Text(), "the-request", "the-brief")
	})
}

// A kill leaves the batches that were written, so each beginning of a journal is one.
func TestHandoffResumesFromEachPoint(t *testing.T) {
	t.Parallel()
	files := map[string]string{"w.hcl": fmt.Sprintf(handoffWorkflow, "")}
	whole := newProject(t, files)
	whole.serveModel(routeToWorker)
	id := whole.run(0, "run", "w.hcl", "--json").result().ID
	var stored journal.Stored
	var due []int
	for entry, err := range whole.storeClient().Journal(id) {
		noError(t, err)
		noError(t, stored.Append(entry.Value))
		p := newProject(t, files)
		server := p.serveModel(routeToWorker)
		state := p.storeClient()
		writer := journal.NewWriter(state, journal.Stored{}, secret.Open(p.dir, nil, nil), sdk.EmitterFunc(func(sdk.Event) {}))
		noError(t, state.Connect())
		noError(t, writer.Sync(writer.Add(slices.Clone(stored.Records))))
		run := p.run(0, "resume", id, "--json").result()
		if wantJSON(t, run.Outputs, `{"said": "worked"}`); run.Usage.Tokens() != 240 {
			t.Errorf("from batch %s the run used %+v, want two calls", entry.Key, run.Usage)
		}
		if due = append(due, len(server.Requests())); len(server.Requests()) > 0 {
			wantHeard(t, server, 1, "the-request", "the-brief")
		}
	}
	if !slices.Equal(slices.Compact(due), []int{2, 1, 0}) {
		t.Errorf("the resumes made %v calls", due)
	}
}

func TestHandoffKeepsToTheStepsAccess(t *testing.T) {
	t.Parallel()
	for attribute, writes := range map[string]bool{"": true, `access = "read"`: false, `access = "full"`: true} {
		p := newProject(t, map[string]string{"w.hcl": fmt.Sprintf(handoffWorkflow, attribute)})
		server := p.serveModel(func(request standin.Request) standin.Reply {
			if request.Number == 1 {
				return calling(agentRunners[0].write("made"), agentRunners[0].shell("touch ran"))
			}
			return routeToWorker(request)
		})
		p.run(0, "run", "w.hcl")
		if exists(p.path("made")) != writes || exists(p.path("ran")) {
			t.Errorf("with %q: %+v", attribute, latestRequest(server).ToolResults())
		}
	}
}

func TestHandoffsInACircleStop(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"maestro.hcl": `
		agent "orchestrator" {
		  instructions = "ROLE-first"
		  tools        = ["delegate_to_agent"]
		}
		agent "second" { tools = ["delegate_to_agent"] }`})
	server := p.serveModel(func(request standin.Request) standin.Reply {
		switch {
		case strings.HasSuffix(request.Text(), "enough"):
			return standin.Reply{Text: "as you say"}
		case isOf(request, "first"):
			return handTo(request, "second")
		}
		return handTo(request, "orchestrator")
	})
	wantParts(t, p.pipeToChat(1, "go").stderr.String(), "5 times", "second -> orchestrator -> second")
	if calls := len(server.Requests()); calls != 6 {
		t.Errorf("%d calls, want 6", calls)
	}
	wantParts(t, p.pipeToChat(0, "enough").stdout.String(), "as you say")
}
