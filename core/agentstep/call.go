package agentstep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/schemas"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// maxOutcomeBytes keeps one result from filling a model's context: about 25,000 tokens.
const maxOutcomeBytes = 100_000

// CallTool makes a call of the last message or a relayed one, or returns what it gave before.
func (s *step) CallTool(ctx context.Context, call sdk.ToolCall) (sdk.ToolOutcome, error) {
	c := s.conversation()
	if !slices.ContainsFunc(c.last().ToolCalls, func(made sdk.ToolCall) bool { return made.ID == call.ID }) {
		if !s.tools.relayed {
			return sdk.ToolOutcome{}, fmt.Errorf("the runner asked for the tool call %s without committing it first", call.ID)
		}
		message := &sdk.Message{Role: sdk.RoleAssistant, ToolCalls: []sdk.ToolCall{call}}
		if err := s.Record(journal.Talk{Turn: sdk.Turn{Message: message}, Relayed: true}); err != nil {
			return sdk.ToolOutcome{}, err
		}
	}
	fitted := func(outcome sdk.ToolOutcome) (sdk.ToolOutcome, error) {
		if limit := s.outcomeBytes(c.squeezes); limit < maxOutcomeBytes {
			outcome.Text = shorten(outcome.Text, limit)
		}
		return outcome, nil
	}
	if outcome, ok := c.outcomes[call.ID]; ok {
		return fitted(outcome)
	}
	s.Emit(sdk.Event{Kind: sdk.EventToolCall, Tool: call.Name, CallID: call.ID, Text: string(call.Args)})
	outcome, rejected, err := s.settle(ctx, call, c.begun[call.ID])
	if err != nil {
		return sdk.ToolOutcome{}, err
	}
	status := sdk.StatusCompleted
	if outcome.Failed {
		status = sdk.StatusFailed
	}
	s.Emit(sdk.Event{Kind: sdk.EventToolResult, Tool: call.Name, CallID: call.ID, Status: status, Text: outcome.Text})
	if rejected && s.conversation().rejections > maxCorrections {
		return sdk.ToolOutcome{}, errors.New("too many wrong results")
	}
	return fitted(outcome)
}

// settle records the outcome of a call. It returns an error only if the step must stop.
func (s *step) settle(ctx context.Context, call sdk.ToolCall, begun bool) (_ sdk.ToolOutcome, rejected bool, _ error) {
	move := journal.Talk{Outcome: new(interrupted(call))}
	switch {
	case begun:
	case call.Name == submitTool && s.result != nil:
		move.Outcome, move.Rejected = s.result.submit(call)
	default:
		outcome, handoff, err := s.invoke(ctx, call)
		if err == nil && handoff != nil {
			outcome, err = s.acceptHandoff(call, *handoff)
		}
		if err != nil || handoff != nil {
			return outcome, false, err
		}
		move.Outcome = &outcome
		if s.leftBehind(ctx) {
			return s.follow(outcome)
		}
	}
	return *move.Outcome, move.Rejected, s.Record(move)
}

func (s *step) invoke(ctx context.Context, call sdk.ToolCall) (sdk.ToolOutcome, *sdk.Handoff, error) {
	spec, failure := s.tools.find(call.Name)
	if failure == nil {
		if err := schemas.Validate(spec.Input, call.Args); err != nil {
			failure = fmt.Errorf("the arguments do not fit the schema of %s, so it was not called: %w", call.Name, err)
		} else if marker := s.Withheld.MarkerIn(string(call.Args)); marker != "" && spec.Access.Allows(sdk.AccessEdit) {
			// A file that was read and is written back would lose its secret.
			failure = fmt.Errorf("%s stands for a secret that you are not shown, so %s was not called: leave that text as it is, and change only what is around it", marker, call.Name)
		}
	}
	var result sdk.ToolResult
	if failure == nil {
		perform := func(error) error {
			scope, err := s.work.Scope, error(nil)
			if !spec.HandsOff { // which touches no file
				scope, err = s.scope(ctx)
			}
			if err != nil {
				return err
			}
			result, err = s.Call(ctx, sdk.Call{Scope: scope, Tool: spec.Name, Args: call.Args}, s)
			return err
		}
		if spec.ReadOnly {
			failure = plughost.Persist(perform)
		} else if err := s.Record(journal.Talk{Calling: call.ID}); err != nil {
			return sdk.ToolOutcome{}, nil, err
		} else {
			failure = perform(nil)
		}
		switch crashed := plughost.Crashed(failure); {
		case ctx.Err() != nil:
			return sdk.ToolOutcome{}, nil, ctx.Err()
		case crashed && !spec.ReadOnly:
			return interrupted(call), nil, nil
		}
	}
	if failure != nil && sdk.AsError(failure).Denied {
		s.Emit(sdk.Event{Kind: sdk.EventDenied, Tool: call.Name, Text: failure.Error()})
	}
	if failure != nil || !spec.HandsOff {
		result.Handoff = nil
	}
	return sdk.ToolOutcome{CallID: call.ID, Text: describe(result, failure, s.Withheld.Hide), Failed: failure != nil}, result.Handoff, nil
}

// describe writes a result for a model to read. It hides secrets before it cuts.
func describe(result sdk.ToolResult, failure error, hide func(string) string) string {
	var parts []string
	add := func(label, name string, data json.RawMessage) {
		text := string(data)
		_ = json.Unmarshal(data, &text) // anything but a string stays JSON
		if size := result.Oversize[name]; size > 0 {
			text = fmt.Sprintf("[only the end of %d bytes]\n%s", size, text)
		}
		if text != "" {
			parts = append(parts, label+shorten(rawtext.Readable(hide(text)), maxOutcomeBytes))
		}
	}
	add("", "output", result.Output)
	for _, name := range slices.Sorted(maps.Keys(result.Details)) {
		add(name+": ", name, result.Details[name])
	}
	if failure != nil {
		parts = append(parts, "error: "+shorten(rawtext.Readable(hide(failure.Error())), maxOutcomeBytes))
	}
	if len(parts) == 0 {
		return "(no output)"
	}
	return strings.Join(parts, "\n")
}

// shorten leaves out the middle, visibly.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := text[:limit/2], text[len(text)-limit/2:]
	// Whole lines, where there are any.
	if i := strings.LastIndexByte(head, '\n'); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < len(tail)/2 {
		tail = tail[i+1:]
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[shortened: %d bytes are left out here; ask for a smaller part to see them]\n%s",
		head, len(text)-len(head)-len(tail), tail), "")
}
