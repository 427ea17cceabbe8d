package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

var start = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

// hostile would retitle the window, clear it, write the clipboard and reorder a line.
const hostile = "a\x1b]0;title\ab\x1b[2J\x1b]52;c;eA==\x1b\\c\u009b\u202e\x00\b\x1b(0d"

func noEnv(string) string { return "" }

func state(step string, status sdk.Status, seconds int, text string) sdk.Event {
	return sdk.Event{Kind: sdk.EventStep, Step: step, Status: status, Text: text, Time: start.Add(time.Duration(seconds) * time.Second)}
}

func says(step string, kind sdk.EventKind, text string) sdk.Event {
	return sdk.Event{Kind: kind, Step: step, Text: text}
}

func play(p Progress, events ...sdk.Event) {
	for _, event := range events {
		p.Emit(event)
	}
	p.Close()
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func terminal(width, height int) screen {
	return screen{size: func() (int, int) { return width, height }}
}

func story() []sdk.Event {
	again := state("test", sdk.StatusRunning, 3, "")
	again.Attempt = 2
	return []sdk.Event{
		{Kind: sdk.EventRun, Run: "7f3a", Status: sdk.StatusRunning, Text: "build"},
		state("plan", sdk.StatusRunning, 0, ""),
		state("test", sdk.StatusRunning, 0, ""),
		says("plan", sdk.EventText, "I will "),
		says("test", sdk.EventStdout, "FA"),
		says("test", sdk.EventStderr, "warning\r\n"),
		says("plan", sdk.EventText, "look."),
		says("test", sdk.EventStdout, "IL\n"),
		{Kind: sdk.EventToolCall, Step: "plan", Tool: "exec", Text: `{"shell":"ls"}`},
		{Kind: sdk.EventDenied, Step: "plan", Tool: "exec", Text: "it needs full access"},
		{Kind: sdk.EventUsage, Step: "plan", Usage: sdk.Usage{InputTokens: 9, CostUSD: new(0.0039)}},
		state("plan", sdk.StatusCompleted, 2, ""),
		state("test", sdk.StatusPending, 2, "exit 1\nwarning"),
		again,
		state("test", sdk.StatusFailed, 65, "exit 1"),
		state("ship", sdk.StatusSkipped, 65, "test failed"),
		{Kind: "from-the-future", Step: "plan", Text: "?"},
	}
}

func TestPlainProgress(t *testing.T) {
	var out bytes.Buffer
	play(NewProgress(&out, noEnv), story()...)
	same(t, out.String(), `run 7f3a: build
plan: running
test: running
plan: denied exec: it needs full access
plan: completed in 2.0s, $0.0039
test: will retry: exit 1
test: running, attempt 2
test: failed after 1m05s: exit 1
ship: skipped: test failed
`)
}

func TestRunLog(t *testing.T) {
	var out bytes.Buffer
	play(NewLog(&out, false), append(story()[:12], says("test", sdk.EventStdout, "no newline"))...)
	same(t, out.String(), `run 7f3a: running: build
plan: running
test: running
test | warning
test | FAIL
plan | I will look.
plan | → exec {"shell":"ls"}
plan | ! denied exec: it needs full access
plan: completed in 2.0s, $0.0039
test | no newline
`)
}

func TestRunLogDoesNotHoardALine(t *testing.T) {
	var out bytes.Buffer
	log := NewLog(&out, false)
	for range 1000 {
		log.Emit(says("a", sdk.EventStdout, strings.Repeat("x", 1000)))
	}
	if held := 1_000_000 - strings.Count(out.String(), "x"); held > maxPartialLine {
		t.Errorf("%d bytes are held back", held)
	}
}

func TestStepLog(t *testing.T) {
	var out bytes.Buffer
	raw := "\xff\r\n" + hostile
	play(NewLog(&out, true), state("a", sdk.StatusRunning, 0, ""), says("a", sdk.EventStdout, rawtext.Encode(raw)),
		says("a", sdk.EventNotice, "slow"), says("a", sdk.EventStderr, "end"))
	same(t, out.String(), raw+"\n! slow\nend")
}

func TestScrubbingAStreamCutAnywhere(t *testing.T) {
	raw := hostile + "\t日本\r\n\x1b]never closed\n\xffz"
	for cut := range len(raw) {
		var out bytes.Buffer
		play(&stream{w: &out, format: &stepLog{}},
			says("a", sdk.EventStdout, rawtext.Encode(raw[:cut])), says("a", sdk.EventStdout, rawtext.Encode(raw[cut:])))
		same(t, out.String(), "abcd\t日本\n\n\ufffdz\n")
	}
}

var ownEscapes = regexp.MustCompile(`\x1b\[(\?7[lh]|\d+A|[JK])|\r`)

func TestLiveFrame(t *testing.T) {
	b := board{screen: terminal(80, 24), width: 80, height: 24, steps: newOpenSteps(), started: start}
	for _, event := range story()[:14] {
		b.apply(event)
	}
	b.apply(says("test", sdk.EventStdout, "one\n10%\r90%"))
	same(t, ownEscapes.ReplaceAllString(string(b.frame(nil, start.Add(4*time.Second), true)), ""), `build  7f3a
! plan  denied exec: it needs full access
✓ plan                       2.0s  $0.0039
↻ test                       2.0s  will retry: exit 1 warning

⠋ test                         4s  attempt 2  90%
  1 completed, 1 running · 4s · 9 tokens · $0.0039`)
}

func TestLiveAreaFits(t *testing.T) {
	b := board{screen: terminal(0, 0), steps: newOpenSteps(), started: start}
	for i := range 1000 {
		id := fmt.Sprintf("翻訳[%q]", strings.Repeat("語", i%30)+fmt.Sprint(i))
		b.apply(state(id, sdk.StatusRunning, 0, ""))
		b.apply(says(id, sdk.EventStdout, strings.Repeat("日本\t👩‍👩‍👧 e\u0301", 20)+strings.Repeat("\n", i%2)))
	}
	for _, b.height = range []int{1, 2, 3, 4, 5, 24, 200} {
		for _, b.width = range []int{1, 2, 9, 40, 41, 80, 133} {
			area := b.area(start)
			if len(area) >= b.height || b.height > 2 && len(area) == 0 {
				t.Errorf("%d lines in a height of %d", len(area), b.height)
			}
			for _, line := range area {
				if widthOf(line) >= b.width {
					t.Errorf("%q in a width of %d", line, b.width)
				}
			}
		}
	}
}

func TestPauseHoldsLinesBack(t *testing.T) {
	for name, open := range map[string]func(*bytes.Buffer) Progress{
		"plain": func(w *bytes.Buffer) Progress { return NewProgress(w, noEnv) },
		"live":  func(w *bytes.Buffer) Progress { return newLive(w, terminal(80, 24)) },
	} {
		var out bytes.Buffer
		p := open(&out)
		p.Emit(state("before", sdk.StatusCompleted, 0, ""))
		p.Pause(func() {
			var emitters sync.WaitGroup
			for range 4 {
				emitters.Go(func() { p.Emit(state("during", sdk.StatusCompleted, 0, "")) })
			}
			emitters.Wait()
			time.Sleep(2 * frameInterval)
			out.WriteString("question\n")
		})
		p.Close()
		p.Close()
		if !regexp.MustCompile(`(?s)before.*question(.*during){4}`).MatchString(out.String()) {
			t.Errorf("%s: got %q", name, out.String())
		}
	}
}

func failedRun() sdk.Run {
	return sdk.Run{
		ID: "7f3a", Name: "build", Status: sdk.StatusFailed, Error: new("step build[0].test failed: exit 1\nFAIL"),
		StartedAt: start, EndedAt: start.Add(90 * time.Second), Usage: sdk.Usage{InputTokens: 12_345},
		Outputs: map[string]json.RawMessage{"notes": []byte(`"one\ntwo"`), "url": []byte(`null`)},
		Steps: []sdk.StepState{
			{
				ID: "plan", Status: sdk.StatusCompleted, Attempts: 1, Output: []byte(`{"n":1}`), Denied: []string{"exec needs full access"},
				StartedAt: start, EndedAt: start.Add(time.Second), Usage: sdk.Usage{InputTokens: 12_345},
			},
			{ID: "build[0].test", Status: sdk.StatusFailed, Attempts: 2, Error: new("exit 1\nFAIL")},
			{ID: `ok["it's"]`, Status: sdk.StatusWaiting, Note: "Ship?"},
		},
	}
}

const (
	headline = `build failed after 1m30s
  run 7f3a, 1 completed, 1 failed, 1 waiting, 12.3k tokens, cost unknown
`
	attention = `
build[0].test failed:
    exit 1
    FAIL

Denied calls:
    plan: exec needs full access

ok["it's"] asks:
    Ship?
`
	advice = `
  Answer: maestro answer 7f3a 'ok["it'\''s"]' VALUE
  Logs:   maestro logs 7f3a 'build[0].test'
  Resume: maestro resume 7f3a
`
)

func TestSummary(t *testing.T) {
	var out bytes.Buffer
	Summary(&out, failedRun(), noEnv)
	same(t, out.String(), attention+"\n"+headline+advice)

	out.Reset()
	Summary(&out, sdk.Run{ID: "7f3a", Name: "a", Status: sdk.StatusCompleted, Usage: sdk.Usage{CostUSD: new(0.0)}}, noEnv)
	same(t, out.String(), "\na completed\n  run 7f3a\n")
}

func TestSummaryGivesOnlyTheCauseInFull(t *testing.T) {
	cause := "step build[1].test failed: exit 1\nreal"
	run := sdk.Run{ID: "7f3a", Name: "a", Status: sdk.StatusFailed, Error: &cause, Usage: sdk.Usage{CostUSD: new(0.0)}, Steps: []sdk.StepState{
		{ID: "build", Status: sdk.StatusFailed, Error: &cause},
		{ID: "build[1].test", Status: sdk.StatusFailed, Error: new("exit 1\nreal")},
		{ID: "lint", Status: sdk.StatusFailed, Error: new("exit 2\nnoise")},
	}}
	var out bytes.Buffer
	Summary(&out, run, noEnv)
	same(t, out.String(), `
  lint also failed: exit 2

build[1].test failed:
    exit 1
    real

a failed
  run 7f3a, 3 failed

  Logs:   maestro logs 7f3a 'build[1].test'
  Resume: maestro resume 7f3a
`)
}

func TestSummaryIsBounded(t *testing.T) {
	run, long := failedRun(), strings.Repeat(strings.Repeat("x", 1000)+"\n", 1000)+"the cause"
	run.Error = new("step s7 failed: " + long)
	for i := range 1000 {
		run.Steps = append(run.Steps, sdk.StepState{ID: fmt.Sprint("s", i), Status: sdk.StatusFailed, Error: &long, Denied: []string{long}})
	}
	var out bytes.Buffer
	Summary(&out, run, noEnv)
	if got := out.String(); strings.Count(got, "\n") > 100 || !strings.Contains(got, "the cause") || !strings.Contains(got, "995 more failed steps") {
		t.Errorf("got %d bytes:\n%.2000s", len(got), got)
	}
}

func TestStatus(t *testing.T) {
	var out bytes.Buffer
	Status(&out, failedRun(), noEnv)
	same(t, out.String(), headline+`
STEP           STATUS     TIME  TRIES  COST  RESULT
plan           completed  1.0s      1    $?  {"n":1}
build[0].test  failed               2        exit 1
ok["it's"]     waiting                       Ship?

Outputs:
  notes = one
          two
  url = null
`+attention+advice)
}

func TestList(t *testing.T) {
	var out bytes.Buffer
	List(&out, []sdk.Run{{ID: "1", Name: "日本", Status: sdk.StatusInterrupted}, {ID: "2", Name: "b", Status: sdk.StatusFailed, Error: new("no")}}, noEnv)
	same(t, out.String(), "ID  NAME  STATUS       ERROR\n1   日本  interrupted\n2   b     failed       no\n")
}

func TestNothingHostileIsShown(t *testing.T) {
	var out bytes.Buffer
	events := story()
	for i := range events {
		e := &events[i]
		e.Step, e.Run, e.Tool, e.Text = e.Step+hostile, hostile, hostile, hostile
	}
	b := board{screen: terminal(80, 24), width: 80, height: 24, steps: newOpenSteps()}
	for _, event := range events {
		b.apply(event)
		out.Write(ownEscapes.ReplaceAll(b.frame(nil, start, true), nil))
	}
	play(NewProgress(&out, noEnv), events...)
	play(NewLog(&out, false), events...)
	run := failedRun()
	quoted, _ := json.Marshal(hostile)
	run.ID, run.Name, run.Error, run.Outputs = hostile, hostile, new(hostile+"!"), map[string]json.RawMessage{hostile: quoted}
	run.Steps[0].Output, run.Steps[0].Denied, run.Steps[1].Error = quoted, []string{hostile}, new(hostile)
	run.Steps[1].ID, run.Steps[2].ID, run.Steps[2].Note = hostile, hostile, hostile
	Status(&out, run, noEnv)
	List(&out, []sdk.Run{run}, noEnv)
	if got := out.String(); strings.ContainsAny(got, "\x1b\a\b\x00\u009b\u202e") || strings.Contains(got, "title") || !strings.Contains(got, "abcd") {
		t.Errorf("got %q", got)
	}
}

func TestAToolThatNamesNoAccessNeedsNone(t *testing.T) {
	var out bytes.Buffer
	Tools(&out, []sdk.ToolSpec{{Name: "words.count", Description: "Counts."}}, func(string) string { return "" })
	if want := "words.count  none    Counts."; !strings.Contains(out.String(), want) {
		t.Errorf("got %q, want %q in it", out.String(), want)
	}
}
