//go:build unix

package main

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
)

// twoAgents is saved as Windows does, and its accents are decomposed.
const twoAgents = "\uFEFFname: Two\r\nagents:\r\n" +
	"  - id: cafe\u0301 1\r\n    profile: IMPLEMENTER\r\n    customInstructions: Keep it pe\u0301tite\r\n" +
	"  - id: 2\r\n    profile: Reviewer\r\n    customInstructions: Be se\u0301vere\r\n    dependsOn: cafe\u0301 1\r\n"

func isSecondAgent(request standin.Request) bool {
	return strings.Contains(request.Text(), "## Output")
}

func checkSecondAgent(t *testing.T, request standin.Request) {
	t.Helper()
	want := "The task\n\n## Your instructions\nBe se\u0301vere\n\n## Output of the agent cafe\u0301 1\nFIRST"
	if text := request.Text(); !strings.Contains(text, want) || strings.Contains(text, "Keep it") || request.Turn() != 0 {
		t.Errorf("the second agent got %+q, want a new conversation with %+q", text, want)
	}
	if !strings.Contains(request.SystemText(), "You are Dave") {
		t.Error("the second agent lost its profile's instructions")
	}
}

func TestPipelinePrefersCopilot(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"p.yml": twoAgents})
	p.installCLIs("copilot")
	server := p.serveModel(standin.ByTurn(standin.Reply{Text: "FIRST"}))
	usesCopilot := func(args ...string) bool {
		p.run(0, append([]string{"run", "--prompt", "The task"}, args...)...)
		checkSecondAgent(t, latestRequest(server))
		return slices.Contains(latestRequest(server).ToolNames(), "view")
	}
	p.write("p.hcl", p.run(0, "convert", "p.yml").stdout.String())
	if !strings.Contains(p.read("p.hcl"), "Be se\u0301vere") {
		t.Errorf("the converted file does not show the text as it was written:\n%s", p.read("p.hcl"))
	}
	if !usesCopilot("p.yml") || !usesCopilot("p.hcl") {
		t.Error("Copilot is installed, and was not used")
	}
	if usesCopilot("p.yml", "--runner", "anthropic") {
		t.Error("the preference won over --runner")
	}
	if p.write("maestro.hcl", `default_runner = "anthropic"`); usesCopilot("p.yml") {
		t.Error("the preference won over default_runner")
	}
}

func TestPipelineResumesAfterKill(t *testing.T) {
	t.Parallel()
	for _, edited := range []bool{false, true} {
		p := newProject(t, map[string]string{"p.yml": twoAgents})
		var killed atomic.Bool
		server := p.serveModel(func(request standin.Request) standin.Reply {
			if isSecondAgent(request) && !killed.Load() {
				return standin.Reply{Fault: standin.Hang}
			}
			return standin.Reply{Text: "FIRST"}
		})
		running := p.start("run", "p.yml", "--prompt", "The task")
		if !eventually(func() bool { return len(server.Requests()) == 2 }) {
			t.Fatal("the second agent did not start")
		}
		noError(t, running.Process.Kill())
		running.expect(-1)
		if killed.Store(true); edited {
			p.write("p.yml", "agents: broken")
		}

		runs := p.listed()
		resumed := p.run(0, "resume", runs[0].ID, "--json")
		if got := resumed.result().Steps; len(got) != 2 || got[0].ID != "cafe\u0301 1" || len(server.Requests()) != 3 {
			t.Errorf("got the steps %+v after %d requests, want two after 3", got, len(server.Requests()))
		}
		checkSecondAgent(t, latestRequest(server))
		if told := strings.Contains(resumed.stderr.String(), "p.yml has changed"); told != edited {
			t.Errorf("edited is %v, and resume said:\n%s", edited, &resumed.stderr)
		}
	}
}
