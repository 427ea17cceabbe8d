package agentstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	// maxHandoffs bounds how often one step changes hands.
	maxHandoffs = 5
	// rosterSlot is where an agent's instructions want the list of the others.
	rosterSlot = "{{AVAILABLE_AGENTS}}"
)

// introduceOthers tells an agent that can hand the step on whom there is.
func (s *step) introduceOthers() {
	agent := s.work.Agent
	slot := strings.Contains(agent.Instructions, rosterSlot)
	if !slot && !s.tools.handsOff() {
		return
	}
	var lines []string
	others, _ := s.work.Step.File.Roster() // a broken file is an error for whoever names it
	for _, other := range others {
		line := fmt.Sprintf("- **%s**: %s", other.Name, strings.Join(strings.Fields(other.Description), " "))
		if len(other.Tools) > 0 {
			line += " (tools: " + strings.Join(other.Tools, ", ") + ")"
		}
		if !strings.EqualFold(other.Name, agent.Name) {
			lines = append(lines, line)
		}
	}
	if !slot {
		agent.Instructions += "\n\n## Available agents\n\n" + rosterSlot
	}
	agent.Instructions = strings.ReplaceAll(agent.Instructions, rosterSlot, cmp.Or(strings.Join(lines, "\n"), "(none)"))
}

// acceptHandoff records the outcome of a call that asked for one. What is wrong with it is the model's to mend.
func (s *step) acceptHandoff(call sdk.ToolCall, handoff sdk.Handoff) (sdk.ToolOutcome, error) {
	s.handing.Lock()
	defer s.handing.Unlock()
	next, _, mistake := s.As(cmp.Or(handoff.Agent, " "))
	switch {
	case mistake != nil:
	case next.Name == s.work.Agent.Name:
		mistake = errors.New("that is you: do the work, or name another agent")
	case s.conversation().handoff != nil:
		mistake = errors.New("another agent has been handed the conversation already, and only one can be")
	}
	move := journal.Talk{Outcome: &sdk.ToolOutcome{CallID: call.ID, Text: describe(sdk.ToolResult{}, mistake, s.Withheld.Hide), Failed: true}}
	if mistake == nil {
		move.Handoff = &sdk.Handoff{Agent: next.Name, Message: handoff.Message}
		move.Outcome = &sdk.ToolOutcome{CallID: call.ID, Final: true, Text: "Handed over to " + next.Name + "."}
	}
	if spec, _ := s.tools.find(call.Name); !spec.ReadOnly {
		return *move.Outcome, s.Record(move)
	}
	s.Note(move)
	return *move.Outcome, nil
}

// handOver has the step go on as the agent that the last turn named.
func (s *step) handOver(ctx context.Context, c conversation) error {
	from, to := cmp.Or(s.work.Agent.Name, "the first agent"), c.handoff.Agent
	if c.handoffs >= maxHandoffs {
		return sdk.Permanentf("the agents have handed the work on %d times, which is the limit, and none has done it (%s): ask one of them by name, or make their descriptions clearer",
			maxHandoffs, strings.Join(append(slices.Clone(c.handedTo), to), " -> "))
	}
	agent, access, err := s.As(to)
	if err == nil {
		err = s.become(ctx, agent, access)
	}
	if talk, _ := s.History(); err == nil && s.session != nil {
		err = s.takeState(talk[0])
	}
	if err != nil {
		return err
	}
	text := fmt.Sprintf("(You are now %s. %s has handed you the conversation, and your reply goes straight to the user.)\n\n%s", to, from, c.handoff.Message)
	s.Note(journal.Talk{As: to, Turn: sdk.Turn{Message: &sdk.Message{Role: sdk.RoleUser, From: from, Text: text}}})
	s.Emit(sdk.Event{Kind: sdk.EventHandoff, Agent: to})
	return nil
}
