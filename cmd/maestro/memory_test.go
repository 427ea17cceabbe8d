//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/maestro-workflows/maestro/core/session"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// soloChat is a maestro.hcl whose one agent answers by itself. It takes more attributes.
const soloChat = `
	chat { access = "full" }
	agent "orchestrator" {
	  tools = ["read_file", "write_file", "exec"]
	  %s
	}
	`

// turnsWorkflow has so many turns in the session "s". It takes more attributes.
const turnsWorkflow = `
	step "turns" {
	  session        = "s"
	  prompt         = "question-${iteration}."
	  until          = iteration == %d
	  max_iterations = 100
	  tools          = ["read_file"]
	  %s
	}`

func wantsNotes(request standin.Request) bool {
	return strings.Contains(string(request.Body), "You keep the notes")
}

func followsTools(request standin.Request) bool {
	content := request.Messages[len(request.Messages)-1].Content
	return content[len(content)-1].Type == "tool_result"
}

// readsTwice answers each question after two calls at once.
func readsTwice(request standin.Request) standin.Reply {
	switch {
	case wantsNotes(request):
		return standin.Reply{Text: fmt.Sprintf("notes-%d.", request.Number)}
	case followsTools(request):
		return numbered(request)
	}
	return calling(agentRunners[0].read("data"), agentRunners[0].read("data"))
}

func (p *project) historyOf(key string, turns int) string {
	messages, err := session.NewMemory(p.storeClient(), nil).History(p.t.Context(), key, turns)
	noError(p.t, err)
	return sdk.Transcript(messages)
}

// beginChat is pipeToChat without the wait.
func (p *project) beginChat(message string) *call {
	c := &call{t: p.t, Cmd: exec.CommandContext(p.t.Context(), filepath.Join(toolsDir(), "maestro"), "chat")}
	c.Dir, c.Env, c.Stdin, c.Stdout, c.Stderr = p.dir, p.env, strings.NewReader(message), &c.stdout, &c.stderr
	noError(p.t, c.Start())
	return c
}

func TestTwentyTurnsAtEveryHistoryLimit(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{1, 100, 250, 400, 900, 2500, 60000} {
		p := newProject(t, map[string]string{"w.hcl": fmt.Sprintf(turnsWorkflow, 20, fmt.Sprint("max_history = ", limit)), "data": strings.Repeat("data ", 50)})
		server := p.serveModel(readsTwice)
		run, requests := p.run(0, "run", "w.hcl", "--json").result(), server.Requests()
		if run.Usage.Tokens() != int64(120*len(requests)) || (len(requests) > 40) != (limit < 60000) {
			t.Errorf("at %d there were %d requests, and %+v was counted", limit, len(requests), run.Usage)
		}
		// Each question is in the last request, or else was given to be summarised.
		seen, notes := latestRequest(server).Text(), ""
		for _, request := range requests {
			if wantParts(t, request.Text(), notes); wantsNotes(request) {
				seen, notes = seen+request.Text(), fmt.Sprintf("notes-%d.", request.Number)
			}
		}
		for i := range 20 {
			if count := strings.Count(seen, fmt.Sprintf("question-%d.", i+1)); count != 1 {
				t.Errorf("at %d, question %d was seen %d times", limit, i+1, count)
			}
		}
		if all := p.historyOf("s", 0); strings.Count(all, "question-") != 20 || strings.Count(all, "tool: data") != 40 || strings.Contains(all, "notes-") {
			t.Errorf("at %d the record is\n%s", limit, all)
		}
		if last := p.historyOf("s", 3); !strings.HasPrefix(last, "user: question-18.") {
			t.Errorf("the last three turns are\n%s", last)
		}
	}
}

func TestASmallContextIsFoundOut(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"anthropic", "openai"} {
		for _, dataBytes := range []int{1000, 300_000} {
			p := newProject(t, map[string]string{"w.hcl": fmt.Sprintf(turnsWorkflow, 15, ""), "data": strings.Repeat("some data\n", dataBytes/10)})
			server := standin.Start(t, readsTwice)
			server.SetContext(4096)
			p.env = append(p.env, standinEnv(server)...)
			p.run(0, "run", "w.hcl", "--runner", runner)
			learning := len(server.Refused())
			p.run(0, "run", "w.hcl", "--runner", runner)
			if later := len(server.Refused()) - learning; learning == 0 || learning > 5 || later > 0 {
				t.Errorf("%s with %d bytes: %d refusals, and then %d: %v", runner, dataBytes, learning, later, server.Refused())
			}
			if dataBytes > 1000 {
				wantParts(t, latestRequest(server).Text(), "[shortened: ")
			}
		}
	}
}

func TestChatOutlivesWhatNoContextHolds(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"maestro.hcl": fmt.Sprintf(soloChat, "")})
	server := standin.Start(t, func(request standin.Request) standin.Reply {
		if strings.HasSuffix(request.Text(), "count") {
			return calling(agentRunners[0].shell("seq 200000"))
		}
		return numbered(request)
	})
	server.SetContext(8000)
	p.env = append(p.env, standinEnv(server)...)
	wantParts(t, p.pipeToChat(0, "count").stderr.String(), "so it is shortened")
	wantParts(t, latestRequest(server).Text(), "[shortened: ", "200000")
	p.pipeToChat(0, "next")
	wantParts(t, p.pipeToChat(1, strings.Repeat("word ", 20_000)).stderr.String(), "too long")
	p.pipeToChat(0, "last")
}

func TestASummaryThatFailsOrIsKilledLosesNothing(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"maestro.hcl": fmt.Sprintf(soloChat, "max_history = 1")})
	var next atomic.Pointer[standin.Reply]
	server := p.serveModel(func(request standin.Request) standin.Reply {
		if reply := next.Swap(nil); reply != nil {
			return *reply
		} else if wantsNotes(request) {
			return standin.Reply{Text: "Noted: " + request.Text()}
		}
		return numbered(request)
	})
	p.pipeToChat(0, "first.")
	next.Store(&standin.Reply{StopReason: "refusal"})
	wantParts(t, p.pipeToChat(0, "second.").stderr.String(), "without a summary")
	wantHeard(t, server, 1, "first.", "second.")

	next.Store(&standin.Reply{Fault: standin.Hang})
	killed := p.beginChat("third.")
	p.until("the summary is begun", func() bool { return next.Load() == nil })
	p.killAll()
	_ = killed.Wait()
	p.run(0, "resume", p.latest(sdk.StatusInterrupted).ID)
	wantHeard(t, server, 1, "first.", "second.", "third.")
	wantHeard(t, server, 2, "Noted: ")
}

func TestACLIStartsAfreshAfterASummary(t *testing.T) {
	t.Parallel()
	for _, runner := range agentRunners[1:3] {
		t.Run(runner.name, func(t *testing.T) {
			t.Parallel()
			p := agentProject(t, runner, `
				step "turns" {
				  session     = "s"
				  prompt      = iteration == 1 ? join("", [for i in range(100) : "question-1."]) : "question-${iteration}."
				  until       = iteration == 3
				  max_history = 300
				}`)
			server := p.serveModel(func(request standin.Request) standin.Reply {
				if wantsNotes(request) {
					return standin.Reply{Text: "the-notes"}
				}
				return numbered(request)
			})
			if run := p.run(0, "run", "w.hcl", "--json").result(); run.Usage.Tokens() != 4*120 {
				t.Errorf("the run used %+v, want three turns and a summary", run.Usage)
			}
			wantHeard(t, server, 0, "question-1.")
			wantHeard(t, server, 1, "the-notes", "question-2.", "reply-2.", "question-3.")
		})
	}
}

func TestChatAfterAKillOrAFailureInMidTurn(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, map[string]string{"maestro.hcl": fmt.Sprintf(soloChat, "")})
	var next atomic.Pointer[standin.Reply]
	server := p.serveModel(func(request standin.Request) standin.Reply {
		if reply := next.Swap(nil); reply != nil {
			return *reply
		}
		return numbered(request)
	})
	begin := func(message string) *call {
		next.Store(new(calling(agentRunners[0].shell(fmt.Sprintf("touch %q; sleep 600", p.path(message))))))
		c := p.beginChat(message)
		p.until("the tool runs", func() bool { return exists(p.path(message)) })
		return c
	}
	live := begin("killed.")
	p.killAll()
	_ = live.Wait()
	ids := []string{p.latest(sdk.StatusInterrupted).ID}
	wantParts(t, p.pipeToChat(0, "after.").stdout.String(), "reply-1.")

	live = begin("cancelled.")
	ids = append(ids, p.latest(sdk.StatusRunning).ID)
	p.run(0, "cancel", ids[1])
	_ = live.Wait()
	next.Store(&standin.Reply{Status: 400, Error: "no"})
	p.pipeToChat(1, "failed.")
	ids = append(ids, p.latest(sdk.StatusFailed).ID)
	next.Store(&standin.Reply{Status: 400, Error: "no"})
	p.run(1, "resume", ids[2])
	p.pipeToChat(0, "between.")
	wantHeard(t, server, 1, "cancelled.", "failed.", "may have taken effect")
	wantHeard(t, server, 2, "stopped before it was finished")

	for _, id := range ids {
		p.run(0, "resume", id)
	}
	p.pipeToChat(0, "last.")
	wantHeard(t, server, 1, "killed.", "after.", "cancelled.", "failed.", "between.")
	wantHeard(t, server, 0, "stopped before it was finished")
}

func TestTwoMessagesAtOnceAreAnsweredInOrder(t *testing.T) {
	t.Parallel()
	p := newMarkedProject(t, nil)
	arrived, release := make(chan struct{}), make(chan struct{})
	server := p.serveModel(func(request standin.Request) standin.Reply {
		if request.Number == 0 {
			close(arrived)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		return numbered(request)
	})
	first := p.beginChat("first.")
	<-arrived
	second := p.beginChat("second.")
	p.until("both have begun", func() bool { return len(p.listed()) == 2 })
	p.pipeToChat(0, "apart.", "--session", "other")
	wantHeard(t, server, 0, "first.", "second.")
	close(release)
	wantParts(t, first.expect(0).stdout.String()+second.expect(0).stdout.String(), "reply-0.\nreply-2.")
	if got := latestRequest(server).Text(); got != "first.\nreply-0.\nsecond." {
		t.Errorf("the second turn saw %q", got)
	}
}

func TestPruneAndClearLeaveTheRestOfASession(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"maestro.hcl": fmt.Sprintf(soloChat, "max_history = 2000")})
	server := p.serveModel(func(request standin.Request) standin.Reply {
		if request.Number == 0 {
			return calling(agentRunners[0].write("kept"))
		}
		return numbered(request)
	})
	p.pipeToChat(0, "first. "+strings.Repeat("long ", 30_000)) // a value in a file of its own
	p.pipeToChat(0, "second.")
	p.pipeToChat(0, "apart.", "--session", "other")
	if locks, _ := filepath.Glob(p.path(".maestro/state/runs/session-*")); len(locks) != 2 {
		t.Fatalf("two sessions have the locks %v", locks)
	}
	p.run(0, "prune", "--older-than", "0s", "--keep", "0")
	left, _ := filepath.Glob(p.path(".maestro/state/runs/session-*"))
	folders, _ := filepath.Glob(p.path(".maestro/scratch/[^.]*"))
	if len(left) > 0 || len(folders) != 1 || !exists(filepath.Join(folders[0], "kept")) {
		t.Errorf("left after prune: %v and %v", left, folders)
	}
	p.pipeToChat(0, "third.")
	wantHeard(t, server, 1, "A summary of", "second.", "third.")
	wantParts(t, p.historyOf("chat:default", 0), "first.", "second.", "third.")

	p.pipeToChat(0, "/clear")
	p.pipeToChat(0, "anew.")
	if got := latestRequest(server).Text(); got != "anew." || strings.Contains(p.historyOf("chat:default", 5), "third.") {
		t.Errorf("after /clear the model saw %q", got)
	}
	wantParts(t, p.historyOf("chat:other", 0), "apart.")
}

func TestChatBudget(t *testing.T) {
	t.Parallel()
	const priced = "price \"house\" {\n input = 9\n output = 0\n}\n"
	for name, c := range map[string]struct {
		config, variable, model string
		turns                   int
		stop                    string
	}{
		"default":       {priced, "", "house", 3, "chat's daily budget of $20.00 is used up ($27.00 spent)"},
		"variable":      {priced, "DAILY_BUDGET_USD=10", "house", 2, "$10.00 is used up"},
		"project":       {priced + "budget { daily_usd = 30 }", "", "house", 4, "the project's daily budget of $30.00"},
		"without price": {"", "DAILY_BUDGET_USD=5", "unknown", 2, "$5.00 is used up ($8.00 spent)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{"maestro.hcl": c.config, "w.hcl": sayWorkflow})
			server := p.serveModel(standin.InOrder(standin.Reply{Text: "fine", Usage: standin.Usage{InputTokens: 1_000_000}}))
			if c.variable != "" {
				p.env = append(p.env, c.variable)
			}
			workflow := say("no chat", "--model", c.model)
			if name != "project" {
				p.run(0, workflow...)
			}
			var warned []bool
			for range c.turns {
				warned = append(warned, strings.Contains(p.pipeToChat(0, "hello", "--model", c.model).stderr.String(), "budget"))
			}
			if name == "default" && !slices.Equal(warned, []bool{false, false, true}) {
				t.Errorf("the turns that warned: %v", warned)
			}
			calls := len(server.Requests())
			if wantParts(t, p.pipeToChat(1, "hello", "--model", c.model, "--session", "other").stderr.String(), c.stop); len(server.Requests()) > calls {
				t.Error("the model was called past the budget")
			}
			p.pipeToChat(0, "/budget override")
			p.pipeToChat(0, "hello", "--model", c.model)
			p.run(map[string]int{"project": 1}[name], workflow...)
		})
	}
}

func TestChatBudgetCountsChildren(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"maestro.hcl": `agent "orchestrator" { tools = ["start_workflow"] }`,
		"workflows/costly.hcl": `
			step "one" { prompt = "spend" }
			step "two" { prompt = "${step.one.output} spend" }`,
	})
	p.env = append(p.env, "DAILY_BUDGET_USD=1")
	p.serveModel(func(request standin.Request) standin.Reply {
		switch {
		case strings.HasSuffix(request.Text(), "spend"):
			return standin.Reply{Text: "spent", Usage: standin.Usage{OutputTokens: 1_000_000}}
		case request.Number == 0:
			return calling(standin.Call("start_workflow", map[string]string{"workflow": "costly"}))
		}
		return standin.Reply{Text: "started"}
	})
	_ = p.beginChat("start it").Wait() // the child may use the budget up before this turn's second call
	p.serve()
	child := ""
	for _, run := range (&markedProject{project: p}).listed() {
		if run.Name == "costly" {
			child = run.ID
		}
	}
	wantParts(t, *p.awaitStatus(child, sdk.StatusFailed).Error, "two", "chat's daily budget of $1.00")
	wantParts(t, p.pipeToChat(1, "again").stderr.String(), "chat's daily budget of $1.00")
}
