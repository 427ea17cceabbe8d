//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/confine"
)

// cast plays the four agents of APEV. Each function gets the request's text.
type cast struct {
	runner    agentRunner
	questions string
	implement func(text string) []standin.Reply
	verdict   func(text string) string
}

func (c cast) respond(request standin.Request) standin.Reply {
	var replies []standin.Reply
	switch who := request.SystemText() + request.Text(); {
	case strings.Contains(who, "You are Carol"):
		replies = []standin.Reply{c.runner.answer(`{"questions":` + c.questions + `}`)}
	case strings.Contains(who, "You are Bob"):
		replies = []standin.Reply{{Text: "1. Mend Add in sum.go."}}
	case strings.Contains(who, "You are Alice"):
		replies = append(c.implement(request.Text()), standin.Reply{Text: "I changed sum.go."})
	case strings.Contains(who, "You are Dave"):
		replies = []standin.Reply{c.runner.answer(c.verdict(request.Text()))}
	default:
		replies = []standin.Reply{{Status: 400, Error: "no agent is known by these instructions"}}
	}
	return standin.ByTurn(replies...)(request)
}

func (r agentRunner) replace(path, old, with string) []standin.Reply {
	edit := map[string]standin.ToolCall{
		"":        standin.Call("edit_file", map[string]string{"path": path, "old_string": old, "new_string": with}),
		"claude":  standin.Call("Edit", map[string]string{"file_path": path, "old_string": old, "new_string": with}),
		"copilot": standin.Call("edit", map[string]string{"path": path, "old_str": old, "new_str": with}),
	}[r.program]
	return []standin.Reply{calling(r.read(path)), calling(edit)}
}

func requestsOf(server *standin.Server, agent string) []standin.Request {
	return slices.DeleteFunc(server.Requests(), func(r standin.Request) bool {
		return r.Turn() > 0 || !strings.Contains(r.SystemText()+r.Text(), "You are "+agent)
	})
}

func TestAPEVMendsAFailingTestOnItsSecondPass(t *testing.T) {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	noError(t, err)
	onEachRunner(t, func(t *testing.T, runner agentRunner) {
		p := agentProject(t, runner, "")
		p.env = append(p.env, "GOCACHE="+strings.TrimSpace(string(cache)))
		p.write("go.mod", "module example.com/sum\n")
		p.write("sum.go", "package sum\n\nfunc Add(a, b int) int { return a - b }\n")
		p.write("sum_test.go", "package sum\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(2, 3); got != 5 {\n\t\tt.Errorf(\"2 and 3 gave %d\", got)\n\t}\n}\n")
		p.commitAll("Add")
		p.write("notes.txt", "the user's own work\n")
		server := p.serveModel(cast{
			runner: runner, questions: "[]",
			implement: func(text string) []standin.Reply {
				if strings.Contains(text, "2 and 3 gave 6") {
					return runner.replace(p.path("sum.go"), "a * b", "a + b")
				}
				return runner.replace(p.path("sum.go"), "a - b", "a * b")
			},
			// A reviewer who approves anything cannot get a failing check through.
			verdict: func(string) string { return `{"approved":true,"findings":[]}` },
		}.respond)

		run := p.run(0, "run", "apev", "--json", "--prompt", "make TestAdd pass", "-i", "check=go test -vet=off ./...").result()
		wantJSON(t, run.Outputs, `{"approved":true,"summary":"I changed sum.go.","findings":[],"changed_files":["sum.go"]}`)
		wantJSON(t, p.command("git", "status", "--porcelain"), `" M sum.go\n?? notes.txt\n"`)
		reviews := requestsOf(server, "Dave")
		wantJSON(t, len(reviews), "2")
		wantParts(t, reviews[0].Text(), "+func Add(a, b int) int { return a * b }", "FAILED")
		wantParts(t, reviews[1].Text(), "-func Add(a, b int) int { return a - b }\n+func Add(a, b int) int { return a + b }", "passed")
		if strings.Contains(reviews[1].Text(), "the user's own work") {
			t.Error("the reviewer was shown a change that was there before")
		}
	})
}

func TestAPEVAsksThenGivesUpWithTheFindings(t *testing.T) {
	t.Parallel()
	api := agentRunners[0]
	p := agentProject(t, api, "")
	server := p.serveModel(cast{
		runner: api, questions: `["Which file?"]`,
		implement: func(string) []standin.Reply { return nil },
		verdict:   func(string) string { return `{"approved":false,"findings":["sum.go:3 still subtracts"]}` },
	}.respond)

	id := p.run(3, "run", "apev", "--json", "--prompt", "mend it", "--access", "full").result().ID
	failed := p.run(1, "answer", id, "ask", "the one with Add", "--json")
	wantParts(t, *failed.result().Error, "after pass 3", "- sum.go:3 still subtracts")
	wantParts(t, failed.stderr.String(), "sum.go:3 still subtracts")
	wantJSON(t, failed.result().Outputs["approved"], "false")
	wantParts(t, requestsOf(server, "Bob")[0].Text(), "Which file?", "the one with Add")
	tries := requestsOf(server, "Alice")
	wantJSON(t, len(tries), "3")
	wantParts(t, tries[1].Text(), "sum.go:3 still subtracts")
	wantParts(t, strings.Join(tries[0].ToolNames(), " "), "exec")
	for _, agent := range []string{"Carol", "Bob", "Dave"} {
		if tools := strings.Join(requestsOf(server, agent)[0].ToolNames(), " "); strings.Contains(tools, "exec") || strings.Contains(tools, "write") || strings.Contains(tools, "edit") {
			t.Errorf("%s can write, with %s", agent, tools)
		}
	}

	p.run(1, "resume", id)
	wantJSON(t, len(requestsOf(server, "Alice")), "6")
}

func approvingCast() cast {
	return cast{
		runner: agentRunners[0], questions: "[]",
		implement: func(string) []standin.Reply { return nil },
		verdict:   func(string) string { return `{"approved":true,"findings":[]}` },
	}
}

func TestProjectAgentsThatOnlyAdviseCannotWrite(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], "")
	p.write(".github/agents/analyst.agent.md", "You are Carol, ours.")
	p.write(".github/agents/architect.agent.md", "---\ntools: [read, edit, execute]\n---\nYou are Bob, ours.")
	p.write(".claude/agents/reviewer.md", "You are Dave, ours.")
	p.write("plan.yml", "agents: [{id: plan, profile: ARCHITECT}]")
	server := p.serveModel(approvingCast().respond)

	p.run(0, "run", "apev", "--prompt", "mend it", "--access", "full")
	p.run(0, "run", "plan.yml", "--prompt", "mend it", "--access", "full")
	advisers := slices.Concat(requestsOf(server, "Carol, ours"), requestsOf(server, "Bob, ours"), requestsOf(server, "Dave, ours"))
	wantJSON(t, len(advisers), "4")
	for _, request := range advisers {
		for _, tool := range []string{"write_file", "edit_file", "exec"} {
			if slices.Contains(request.ToolNames(), tool) {
				t.Errorf("%q has %s", request.SystemText(), tool)
			}
		}
	}
}

func TestAPEVKeepsUnreadableFilesFromTheReviewer(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], "")
	p.write(".env", "OLD=hidden-one\n")
	p.write("app/main.txt", "")
	p.commitAll("Add")
	server := p.serveModel(approvingCast().respond)
	check := "echo NEW=hidden-two | tee -a ../.env > .ENV.local; echo visible > made.txt\n"
	// The workflow has its own list of these files, which must keep up with the fence's.
	fence, err := confine.New(sdk.Scope{Dir: p.dir, Root: p.dir, Access: sdk.AccessRead})
	noError(t, err)
	for i, glob := range fence.UnreadableGlobs() {
		name := fmt.Sprintf("%d/%s", i, strings.ReplaceAll(glob, "*", "x"))
		check += fmt.Sprintf("mkdir -p %s; echo hidden-%d > %s\n", filepath.Dir(name), i, name)
	}
	p.write("check.sh", check+"exit 1")
	p.dir = p.path("app")

	p.run(1, "run", "apev", "--prompt", "mend it", "-i", "passes=2", "-i", "check=sh ../check.sh")
	review := requestsOf(server, "Dave")[1].Text()
	wantParts(t, review, "+visible", "app/.ENV.local", "/.npmrc", "You work in app/")
	if strings.Contains(review, "hidden-") {
		t.Errorf("the reviewer was shown a secret:\n%s", review)
	}
}

func TestAPEVOutlivesItsCheck(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], "")
	p.serveModel(approvingCast().respond)

	hung := p.run(1, "run", "apev", "--json", "--prompt", "mend it", "-i", "passes=1", "-i", "check=sleep 600", "-i", "check_timeout=100ms")
	wantParts(t, *hung.result().Error, "not approved", "timed out")
	p.run(0, "run", "apev", "--prompt", "mend it", "-i", "check=yes $(seq 100) | head -c 34000000")
}

func TestBlankPromptCostsNothing(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], "")
	p.write("plan.yml", "agents: [{id: plan, profile: ARCHITECT, customInstructions: Be brief}]")
	p.write("wrapper.hcl", "step \"team\" {\nworkflow = \"apev\"\ninputs = { prompt = \" \" }\n}")
	server := p.serveModel(approvingCast().respond)
	for _, args := range [][]string{{"run", "apev", "--prompt", " \n"}, {"run", "plan.yml", "--prompt", ""}, {"run", "wrapper.hcl"}} {
		wantParts(t, p.run(2, args...).stderr.String(), "prompt", "is empty")
	}
	wantJSON(t, len(server.Requests()), "0")
}

func TestRunsOfAPEVAndPipelinesBecomeTests(t *testing.T) {
	t.Parallel()
	p := agentProject(t, agentRunners[0], "")
	p.write("plan.yml", "agents: [{id: my plan, profile: ARCHITECT}]")
	p.write("twin.yaml", p.read("plan.yml"))
	p.write("twin.hcl", "")
	p.serveModel(approvingCast().respond)
	for name, file := range map[string]string{"apev": "workflows/apev.test.hcl", "plan.yml": "plan.test.hcl", "twin.yaml": "twin.yaml.test.hcl"} {
		p.run(0, "test", "--record", p.run(0, "run", name, "--json", "--prompt", "mend it").result().ID)
		wantParts(t, p.run(0, "test", name).stdout.String(), file, "1 passed")
	}
	wantParts(t, p.run(0, "test").stdout.String(), "3 passed")
}

func TestCompletionKnowsPipelinesAgentsAndTheTeam(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"plan.yml": "", ".claude/agents/scout.md": "Look around."})
	for line, want := range map[string]string{"run p": "plan.yml", "convert p": "plan.yml", "agent show s": "scout", "team -i p": "passes="} {
		if got := p.run(0, strings.Fields("__complete "+line)...).stdout.String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s offers %q, want %s first", line, got, want)
		}
	}
}
