//go:build linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// Each command and each model call has a word, which extends the word of what it
// depends on. As it starts, it adds that word to a ledger outside the project.
// A command adds its step's key too, and how long its run's log is by then.
var killedFiles = map[string]string{
	"note": `echo "$1 $MAESTRO_STEP_KEY $(wc -c < "$LOGS/${MAESTRO_STEP_KEY%%/*}.log")" >> "$OUT/ledger"
case $1 in *.|*z) setsid sleep 600 > /dev/null 2>&1 & esac
sleep 0.01; echo "${2-$1}"`,
	"old-a": "a", "old-b": "b", ".gitignore": ".agent_bridge/",
	"maestro.hcl": `
queue {
  workers = 2
  access  = "full"
}
channel "rest" {}
agent "worker" {
  description  = "Works"
  instructions = "ROLE-worker"
  access       = "edit"
}`,
	"workflows/main.hcl": `
locals { token = uuid() }
step "first" { command = ["sh", "note", "w.", local.token] }
step "plan" {
  depends_on = [step.first]
  prompt     = "job:w.p"
  access     = "full"
  returns    = object({ word = string, items = list(string) })
}
step "fan" {
  for_each = step.plan.output.items
  parallel = 2
  command  = ["sh", "note", "${step.plan.output.word}${each.value}", each.value]
}
step "sum" {
  tool = "calculator"
  args = { expression = "${length(step.fan.output)} * 7" }
}
step "sub" {
  depends_on = [step.first]
  workflow   = "sub.hcl"
  inputs     = { word = "w.s" }
}
step "edit" {
  depends_on = [step.first]
  for_each   = ["a", "b"]
  worktree   = true
  step "agent" {
    prompt = "job:w.e${each.value}"
    access = "full"
  }
  step "command" {
    shell = "rm -f old-$X; sh note \"$WORD\" > new-$X"
    env   = { X = each.value, WORD = step.agent.output }
  }
}
step "last" {
  depends_on = [step.sum, step.edit]
  command    = ["sh", "note", "${step.sub.output.word}z"]
}
output "values" { value = [step.first.output == local.token, step.fan.output, step.sum.output.result, step.last.output] }
output "patches" { value = [for edit in step.edit.each : edit.patch] }`,
	"workflows/sub.hcl": `
input "word" {}
step "loop" {
  until   = iteration == 3
  command = ["sh", "note", "${previous == null ? input.word : previous.output}${iteration}"]
}
step "ask" { ask = "What follows ${step.loop.output}?" }
step "answered" { command = ["sh", "note", "${step.loop.output}${step.ask.output}"] }
output "word" { value = step.answered.output }`,
}

const killedAnswer = "z"

// killedProject is a repository with [killedFiles], and a model.
type killedProject struct {
	*markedProject
	out *project
}

func newKilledProject(t *testing.T) killedProject {
	t.Helper()
	marked, out := newRepository(t, killedFiles)
	p := killedProject{marked, out}
	p.env = append(p.env, "LOGS="+p.path(".maestro/state/runs"), "MAESTRO_API_TOKEN="+apiToken)
	ledger, err := os.OpenFile(out.path("ledger"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	noError(t, err)
	t.Cleanup(func() { _ = ledger.Close() })
	jobs := regexp.MustCompile(`job:(\S+)`)
	p.serveModel(func(request standin.Request) standin.Reply {
		var job, turns string
		for _, message := range request.Messages {
			if found := jobs.FindStringSubmatch(message.Content.Text()); found != nil {
				job, turns = found[1], ""
			} else if message.Role == "assistant" {
				turns += "+"
			}
		}
		fmt.Fprintln(ledger, job+turns)
		reply := workOnJob(request, job, turns == "")
		reply.DelayMS = 5
		return reply
	})
	return p
}

// workOnJob hands off if it can, and else runs a command and writes a file until that succeeds.
// It answers with what it then reads there, and how many jobs it has heard of.
func workOnJob(request standin.Request, job string, begins bool) standin.Reply {
	const handOff = "delegate_to_agent"
	runner, file, tools := agentRunners[0], "made-"+job, request.ToolNames()
	var last standin.ToolResult
	if results := request.ToolResults(); !begins {
		last = results[len(results)-1]
	}
	switch {
	case begins && slices.Contains(tools, handOff):
		return handTo(request, "worker")
	case begins:
		return calling(runner.shell("sh note '" + job + "!'"))
	case last.Name == handOff, last.Name == runner.writeTool && !last.IsError:
		return calling(runner.read(file))
	case last.Name != runner.readTool:
		return calling(runner.write(file))
	case last.IsError:
		last.Text = "unread"
	}
	word := fmt.Sprintf("%s+++%s%d", job, last.Text, strings.Count(request.Text(), "job:"))
	if slices.Contains(tools, runner.resultTool) {
		return runner.answer(fmt.Sprintf(`{"word": %q, "items": ["007", "1e3", "12345678901234567890", "x"]}`, word))
	}
	return standin.Reply{Text: word}
}

// audit wants this many runs, all completed, in which no finished work began again, and nothing left over.
func (p killedProject) audit(count int, tally *killTally) {
	p.t.Helper()
	runs, billed, finished := p.listed(), int64(0), map[string]int64{}
	if len(runs) != count {
		p.t.Errorf("there are %d runs, want %d", len(runs), count)
	}
	for _, run := range runs {
		if billed += run.Usage.OutputTokens; run.Status != sdk.StatusCompleted {
			p.t.Errorf("run %s (%s) is %s", run.ID, run.Title, run.Status)
		}
		log := store.FolderOf(p.dir).ReadLog(run.ID, 0)
		noError(p.t, log.Drain(p.t.Context(), func(event sdk.Event) {
			if key := run.ID + "/" + event.Step; event.Kind == sdk.EventStep && finished[key] > 0 {
				p.t.Errorf("%s became %s after it had completed", key, event.Status)
			} else if event.Kind == sdk.EventStep && event.Status == sdk.StatusCompleted {
				finished[key] = event.Seq
			}
		}))
		log.Close()
	}

	var begun []string
	turns := int64(0)
	for line := range strings.Lines(p.out.read("ledger")) {
		fields := strings.Fields(line)
		word, isTurn := fields[0], len(fields) == 1
		if i := slices.IndexFunc(begun, func(other string) bool { return other != word && strings.HasPrefix(other, word) }); i >= 0 {
			p.t.Errorf("%s began after %s, which depends on it", word, begun[i])
		}
		if !isTurn {
			if logged, _ := strconv.ParseInt(fields[2], 10, 64); finished[fields[1]] > 0 && finished[fields[1]] <= logged {
				p.t.Errorf("%s began after it was shown as completed", fields[1])
			}
		}
		switch again := slices.Contains(begun, word); {
		case again && strings.HasSuffix(word, "!"):
			p.t.Errorf("the agent's command %s ran twice", word)
		case again && isTurn:
			tally.add("model calls in flight, sent again", 1)
		case again:
			tally.add("commands in flight, started again", 1)
		case isTurn:
			tally.add("model calls", 1)
			turns++
		default:
			tally.add("commands", 1)
		}
		begun = append(begun, word)
	}
	const tokensOfATurn = 20
	if billed != turns*tokensOfATurn {
		p.t.Errorf("the runs count %d tokens for %d turns of %d", billed, turns, tokensOfATurn)
	}

	p.wantNoWorktree()
	if left := p.command("find", ".", "-path", "./.git/*.lock", "-o", "-name", ".maestro-*"); left != "" {
		p.t.Errorf("left in the repository:\n%s", left)
	}
	p.until("no step's process is left", func() bool { return len(p.processes("sleep")) == 0 })
	p.ageTempFiles()
	p.run(0, "resume", runs[0].ID)
	p.wantNothingLeft()
}
