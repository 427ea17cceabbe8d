//go:build unix

package agentcli_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sdktest"
)

var oneCall = standin.Usage{InputTokens: 100, OutputTokens: 20, CacheReadTokens: 1000, CacheWriteTokens: 40}

// spent checks that a step committed n times oneCall, at $3, $15, $0.30 and $3.75 a million.
func spent(t *testing.T, step *sdktest.Recorder, n int64) {
	t.Helper()
	usage := step.Usage()
	if cost, known := usage.Cost(); !known || math.Abs(cost-float64(n)*0.00105) > 1e-9 {
		t.Errorf("cost: got %v (known: %v), want %d times 0.00105", cost, known, n)
	}
	usage.CostUSD = nil
	equal(t, "usage", usage, sdk.Usage{InputTokens: n * 100, OutputTokens: n * 20, CacheReadTokens: n * 1000, CacheWriteTokens: n * 40})
}

func TestAnswerEventsAndUsage(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		const answer = "it's \"x\" $(touch canary)\nand é"
		r := realRig(t, c, reply{Text: "Looking. ", ToolCalls: []standin.ToolCall{c.read("a.txt")}, Usage: oneCall}, reply{Text: answer, Usage: oneCall})
		r.put("a.txt", "the file's text")
		r.task.Instructions = "the instructions"
		step := r.succeed()

		equal(t, "answer", step.Answer().Text, answer)
		equal(t, "streamed text", step.Text(sdk.EventText), "Looking. "+answer)
		holds(t, step.Text(sdk.EventToolCall), "a.txt")
		holds(t, step.Text(sdk.EventToolResult), "the file's text")
		equal(t, "tool", step.Events(sdk.EventToolResult)[0].Tool, c.readTool)
		holds(t, r.lastRequest().SystemText(), "the instructions")
		equal(t, "model", step.Turns()[1].Model, model)
		spent(t, step, 2)
	})
}

func TestPromptIsNeverACommandOrAFileReference(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		r := realRig(t, c, reply{Text: "done"})
		r.put("a.txt", "INLINED")
		r.task.Messages[0].Text, r.task.Instructions = "/usage @a.txt", "---\nname: x\n---\nsee @a.txt"
		equal(t, "answer", r.succeed().Answer().Text, "done")
		holds(t, r.lastRequest().Text(), "/usage @a.txt")
		holds(t, r.lastRequest().SystemText(), r.task.Instructions)
		lacks(t, string(r.lastRequest().Body), "INLINED")
	})
}

func TestHugePromptAndInstructionsArriveWholeAndNotInArgv(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		r := realRig(t, c, reply{Text: "done"})
		prompt, instructions := strings.Repeat("prompt é <&>\n", 3<<20/14)+"end", strings.Repeat("rule\n", 60_000)+"end"
		r.task.Messages[0].Text, r.task.Instructions = prompt, instructions
		// Stdin must be a file: a pipe would end early if the plugin were killed.
		r.settings["command"] = []any{"sh", "-c", `echo "$@" >argv; test -f /dev/stdin && exec "$@"`, "sh", r.settings["command"]}
		r.succeed()
		holds(t, r.lastRequest().Text(), prompt)
		holds(t, r.lastRequest().SystemText(), instructions)
		holds(t, r.get("argv"), "--output-format")
		lacks(t, r.get("argv"), "prompt é", "rule\n")
	})
}

func TestReturns(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		answer := reply{Text: "Not {this} or {\"count\":1}.\n```json\n{\"count\":12}\n```\nNor {}."}
		if c.runner == claude.runner {
			answer = calls(standin.Call("StructuredOutput", object{"count": 12}))
		}
		r := realRig(t, c, answer, reply{Text: "done"})
		r.allow(sdk.AccessNone)
		r.task.MaxTurns = 1
		r.task.Returns = sdk.SchemaOf[struct {
			Count int `json:"count" jsonschema:"how many sheep"`
		}]()
		equal(t, "value", string(r.succeed().Answer().Value), `{"count":12}`)
		holds(t, string(r.lastRequest().Body), "how many sheep")
	})
}

func TestSessionGetsOnlyNewMessagesAndIsChargedOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		r := realRig(t, c, reply{Text: "first answer", Usage: oneCall}, reply{Text: "second answer", Usage: oneCall})
		spent(t, r.succeed(), 1)
		r.ask("the second prompt")
		r.task.Instructions = "new instructions"
		step := r.succeed()
		equal(t, "answer", step.Answer().Text, "second answer")
		spent(t, step, 1)
		request := r.lastRequest()
		equal(t, "earlier answers", request.Turn(), 1)
		equal(t, "copies of the first prompt", strings.Count(request.Text(), "the first prompt"), 1)
		holds(t, request.Text(), "the second prompt")
		holds(t, request.SystemText(), "new instructions")
		lacks(t, request.Text(), "You were interrupted")
	})
}

func TestLostSessionStartsAgainWithATranscript(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		r := realRig(t, c, reply{Text: "done", Usage: oneCall})
		r.task.Messages = append(r.task.Messages, sdk.Message{Role: sdk.RoleAssistant, Text: "the first answer"})
		r.ask("the second prompt")
		r.task.State = []byte(encode(t, object{
			"cli": c.runner, "session": "0cb916db-26aa-40f2-86b5-1ba81b225fd2", "answered": 1, "open": true, "spent": sdk.Usage{InputTokens: 7},
		}))
		step := r.succeed()
		holds(t, r.lastRequest().Text(), "user: the first prompt\nassistant: the first answer\n</transcript>\n\nthe second prompt")
		holds(t, step.Text(sdk.EventNotice), "no longer has the session")
		spent(t, step, 1)
	})
}

func TestCancelEndsEveryProcessAndTheSessionGoesOn(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		work := calls(c.shell("(setsid sleep 600 >/dev/null 2>&1 &); echo yes >started; sleep 600"))
		work.Usage = oneCall
		r := realRig(t, c, work, reply{Text: "done", Usage: oneCall})
		r.allow(sdk.AccessFull)
		step, err := r.runUntil(func(*sdktest.Recorder) bool { return r.get("started") != "" })
		if err == nil || step.Answer().Role != "" {
			t.Fatalf("a cancelled task gave %v and %+v", err, step.Answer())
		}
		spent(t, step, 1)

		step = r.succeed()
		equal(t, "answer", step.Answer().Text, "done")
		holds(t, string(r.lastRequest().Body), "You were interrupted", "setsid sleep 600")
		spent(t, step, 1)
	})
}

func TestUsageThatACrashKeptFromTheJournalIsChargedOnResume(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		r := realRig(t, c, reply{Text: "done", Usage: oneCall})
		beforeTheAnswer := r.succeed().Turns()[0].State
		r.task.State, r.task.Messages = beforeTheAnswer, r.task.Messages[:1]
		spent(t, r.succeed(), 2)
	})
}

func TestMaxTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		again := calls(c.glob("*"))
		again.Usage = oneCall
		r := realRig(t, c, again)
		r.task.MaxTurns, r.task.Turns = 4, 1
		step := r.fail("max_turns = 4", true)
		equal(t, "requests", len(r.api.Requests()), 3)
		spent(t, step, 3)
	})
}

func TestOnlyTheRunnersOwnSecretsArePassedOn(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		r := fakeRig(t, c, "env >env; echo \"$@\" >argv; echo '"+c.result+"'")
		r.env = append(r.env, "OTHER_KEY=hidden", c.key+"=stale", "ORDINARY=kept", "COPILOT_LOG_LEVEL=debug", "HTTP_PROXY=http://proxy.invalid")
		r.task.Hidden = []string{"OTHER_KEY", c.key}
		r.settings["args"] = []string{"--extra"}
		r.succeed()
		holds(t, r.get("env"), c.key+"="+standin.Key, "ORDINARY=kept", "NO_PROXY=127.0.0.1")
		lacks(t, r.get("env"), "OTHER_KEY", "=stale")
		holds(t, r.get("argv"), " --extra\n")
		equal(t, "--log-level", strings.Contains(r.get("argv"), "--log-level debug"), c.runner == github.runner)
	})
}

func TestProbeFindsTheProgramWithoutStartingIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, github)
	for _, name := range []string{"bin/copilot", "variable", "setting"} {
		check(t, os.Chmod(r.put(name, "#!/bin/sh\necho yes >"+r.dir+"/started"), 0o700))
	}
	path, variable := "PATH="+r.dir+"/bin", "COPILOT_CLI_PATH="+r.dir+"/variable"
	for _, test := range []struct {
		name     string
		env      []string
		settings object
		want     string
	}{
		{"PATH", []string{path}, nil, filepath.Join(r.dir, "bin/copilot")},
		{"variable", []string{path, variable}, nil, r.dir + "/variable"},
		{"setting", []string{path, variable}, object{"command": r.dir + "/setting"}, r.dir + "/setting"},
		{"not installed", []string{"PATH=" + r.tmp}, nil, "npm install -g @github/copilot"},
		{"named, and not installed", []string{"PATH=" + r.tmp}, object{"command": "copilot"}, "npm install -g @github/copilot"},
		{"wrong setting", []string{path}, object{"command": "kopilot"}, "): correct the runner's command"},
		{"wrong variable", []string{path, variable + "x"}, nil, "correct COPILOT_CLI_PATH"},
		{"wrong time", []string{path}, object{"idle_timeout": "soon"}, `idle_timeout of runner copilot is "soon"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			found, err := sdktest.Launch(t, test.env...).Probe(t.Context(), sdk.Setup{Runner: "copilot", Settings: []byte(encode(t, test.settings))})
			if err != nil {
				found = err.Error()
			}
			holds(t, found, test.want)
			equal(t, "started", r.get("started"), "")
		})
	}
}
