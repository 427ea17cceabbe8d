package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// page is how many characters of outputs or of a log one reply holds. Editors refuse much more.
const page = 20_000

type brief struct {
	ID        string     `json:"id"`
	Workflow  string     `json:"workflow"`
	Title     string     `json:"title,omitempty"`
	Status    sdk.Status `json:"status"`
	StartedAt time.Time  `json:"started_at"`
}

func briefOf(run sdk.Run) brief {
	return brief{run.ID, run.Name, run.Title, run.Status, run.StartedAt.Truncate(time.Second)}
}

// report is a run as a model is told of it.
type report struct {
	brief
	Error     string         `json:"error,omitempty"`
	Outputs   map[string]any `json:"outputs,omitempty"`
	CostUSD   *float64       `json:"cost_usd,omitempty"`
	Working   []string       `json:"working,omitempty"`
	Denied    []string       `json:"denied,omitempty"`
	Questions []sdk.Question `json:"questions,omitempty"`
	Next      string         `json:"next,omitempty"`
}

func reportOf(run sdk.Run) report {
	const maxDenied = 10
	r := report{brief: briefOf(run), Outputs: map[string]any{}, CostUSD: run.Usage.CostUSD, Working: working(run), Questions: run.Questions}
	if run.Error != nil {
		r.Error = fmt.Sprintf("%.*s", page, *run.Error)
	}
	for name, output := range run.Outputs {
		r.Outputs[name] = output
		if text, room := []rune(sdk.Typed(output)), page/len(run.Outputs); len(text) > room {
			r.Outputs[name] = part(text, 0, room)
		}
	}
	for _, step := range run.Steps {
		r.Denied = append(r.Denied, step.Denied[:min(len(step.Denied), maxDenied-len(r.Denied))]...)
	}
	switch {
	case len(run.Questions) > 0:
		r.Next = fmt.Sprintf("The question is for the user alone: do not answer it. wait_for_run puts it to them if the editor can. "+
			"Otherwise show it to them, and say that they answer in a terminal of their own with: maestro answer %s '%s' VALUE", run.ID, run.Questions[0].Step)
	case run.Status == sdk.StatusInterrupted && !run.Queued:
		r.Next = "It was stopped. The user can go on with it: maestro resume " + run.ID
	case !run.Status.Ended():
		r.Next = "It has not ended: call wait_for_run."
	}
	return r
}

func working(run sdk.Run) (steps []string) {
	const most = 10
	for _, step := range run.Steps {
		if step.Status == sdk.StatusRunning && len(steps) < most {
			steps = append(steps, step.ID)
		}
	}
	return steps
}

func shown(run sdk.Run, err error) (*mcp.CallToolResult, any, error) {
	if err != nil {
		return nil, nil, err
	}
	result := asJSON(reportOf(run))
	result.IsError = run.Status == sdk.StatusFailed
	return result, nil, nil
}

// asJSON gives text, in which a long number keeps its digits whatever the client is written in.
func asJSON(value any) *mcp.CallToolResult {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is made of JSON
	return asText(text.String())
}

func asText(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: rawtext.Readable(text)}}}
}

func part(text []rune, offset, size int) string {
	if end := offset + size; end < len(text) {
		return fmt.Sprintf("%s\n[cut at %d of %d characters: read_output goes on from that offset]", string(text[offset:end]), end, len(text))
	}
	return string(text[offset:])
}

type outputPart struct {
	runID
	Name   string `json:"name" jsonschema:"the output's name; a task's is result"`
	Offset int    `json:"offset,omitempty" jsonschema:"in characters"`
}

func (r runs) readOutput(ctx context.Context, _ *mcp.CallToolRequest, in outputPart) (*mcp.CallToolResult, any, error) {
	run, err := r.find(ctx, in.ID)
	if err != nil {
		return nil, nil, err
	}
	output, ok := run.Outputs[in.Name]
	if !ok {
		return nil, nil, fmt.Errorf("run %s is %s, and has no output %q: it has %q", run.ID, run.Status, in.Name, slices.Sorted(maps.Keys(run.Outputs)))
	}
	text := []rune(sdk.Typed(output))
	if in.Offset < 0 || in.Offset > len(text) {
		return nil, nil, fmt.Errorf("the offset must be from 0 to %d", len(text))
	}
	return asText(part(text, in.Offset, page)), nil, nil
}

type logPart struct {
	runID
	Step string `json:"step,omitempty" jsonschema:"only this step's"`
}

func (r runs) readLog(ctx context.Context, _ *mcp.CallToolRequest, in logPart) (*mcp.CallToolResult, any, error) {
	run, err := r.find(ctx, in.ID)
	if err != nil {
		return nil, nil, err
	}
	var log []rune
	cut, err := r.endOfLog(ctx, run, in.Step, func(event sdk.Event) {
		switch event.Kind {
		case sdk.EventStdout, sdk.EventStderr, sdk.EventText:
			log = append(log, []rune(event.Text)...)
		case sdk.EventStep, sdk.EventToolCall, sdk.EventDenied, sdk.EventNotice:
			log = append(log, []rune(fmt.Sprintf("\n[%s]\n", strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %.200s", event.Step, event.Status, event.Tool, event.Text)), " ")))...)
		}
		log = log[max(len(log)-page, 0):]
	})
	if err != nil {
		return nil, nil, err
	}
	if len(log) == page || cut && len(log) > 0 {
		log[0] = '…'
	}
	return asText(cmp.Or(strings.TrimSpace(string(log)), "Nothing has been written yet.")), nil, nil
}

// endOfLog reads a log from its start only for a step that is not named by its whole ID.
func (r runs) endOfLog(ctx context.Context, run sdk.Run, step string, take sdk.EmitterFunc) (cut bool, _ error) {
	if step != "" && !slices.ContainsFunc(run.Steps, func(s sdk.StepState) bool { return s.ID == step }) {
		return false, r.Logs(ctx, run.ID, step, false, take)
	}
	tail, err := r.Tail(ctx, run.ID, step, 0)
	for _, event := range tail.Events {
		take(event)
	}
	return tail.Earlier > 0, err
}
