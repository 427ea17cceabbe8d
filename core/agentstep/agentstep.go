// Package agentstep does one agent step. It gives the task to a runner,
// journals each turn, makes the tool calls, and holds the agent to the step's
// returns. All that it knows of a conversation comes from the journal, so a
// resumed step goes on from its last turn.
package agentstep

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/session"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/price"
)

// step implements [sdk.Step].
type step struct {
	engine.Progress
	work engine.Work
	Services
	runner  sdk.RunnerSpec
	tools   *toolbox
	result  *resultForm      // nil without returns
	session *session.Session // nil without one
	// approved is when the latest model call was allowed to start.
	approved atomic.Pointer[time.Time]
	// handing lets only one of a turn's calls hand the step on.
	handing sync.Mutex
	room    room
	// noNotes says that a summary has failed.
	noNotes bool
}

// Services is what agent steps work with.
type Services struct {
	Plugins *plughost.Host
	// Prices are the project's own, by [price.Name].
	Prices   map[string]price.Price
	Sessions *session.Memory
	// Withheld has the secrets that no tool's result may show to a model.
	Withheld *secret.Vault
	// Said holds the notices that are given only once in a run.
	Said *sync.Map
	// Call calls a tool, as Plugins does, with the host that the tool is to have.
	Call func(context.Context, sdk.Call, sdk.Emitter) (sdk.ToolResult, error)
	// Chat is nil outside a conversation.
	Chat *Chat
	// Left returns the dollars that remain of a budget that needs no prices. It, or its result, may be nil.
	Left func(context.Context, sdk.Emitter) (*float64, error)
}

// Chat is what is different for the agents of a conversation.
type Chat struct {
	// Access is the most that any of them gets.
	Access sdk.Access
	// Directory returns the only folder that they see. A tool may change it in mid-turn.
	Directory func(context.Context) (string, error)
}

// Run returns the step's output.
func (services Services) Run(ctx context.Context, work engine.Work, progress engine.Progress) (output json.RawMessage, err error) {
	s := &step{Progress: progress, work: work, Services: services, result: newResultForm(work.Step.Returns)}
	talk, _ := s.History()
	fresh, agent, access := !opensWith(talk, work.Agent.Prompt), work.Agent, work.Access
	if chain := s.conversation().handedTo; !fresh && len(chain) > 0 {
		agent, access, err = s.As(chain[len(chain)-1])
	}
	if err != nil {
		return nil, err
	}
	if key := work.Agent.Session; key != "" {
		if s.session, err = services.Sessions.Open(ctx, key); err != nil {
			return nil, err
		}
		defer s.session.Close()
	}
	// Only now, since the turn before may have changed the directory or the agents.
	if err := s.become(ctx, agent, access); err != nil {
		return nil, err
	}
	if fresh {
		if err := s.open(); err != nil {
			return nil, err
		}
	}
	output, err = s.converse(ctx)
	if s.session != nil && (err == nil || s.Chat != nil) {
		err = cmp.Or(err, s.remember(output, err))
	}
	if err != nil && sdk.AsError(err).OverBudget {
		// The host's own message names the budget, and how to raise it.
		_, exhausted := s.Approve(ctx)
		err = cmp.Or(exhausted, err)
	}
	return output, err
}

// become makes the step that of an agent. No runner may be at work on it.
func (s *step) become(ctx context.Context, agent *engine.Agent, access sdk.Access) (err error) {
	if s.work.Agent, s.work.Access = agent, access; s.Chat != nil {
		s.work.Access = access.AtMost(s.Chat.Access)
	}
	if s.work.Scope, err = s.scope(ctx); err != nil {
		return err
	}
	if info, err := os.Stat(s.work.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no directory %s for the agent to work in", s.work.Dir)
	}
	if err := s.equip(ctx, s.Progress); err != nil {
		return err
	}
	s.introduceOthers()
	return s.recallRoom(ctx)
}

// equip settles the agent's runner, model and tools.
func (s *step) equip(ctx context.Context, notices sdk.Emitter) (err error) {
	runners := s.Plugins.Runners()
	s.runner = runners[slices.IndexFunc(runners, func(spec sdk.RunnerSpec) bool { return spec.Name == s.work.Agent.Setup.Runner })]
	if s.work.Agent, err = s.grant(ctx, s.work, s.runner, notices); err != nil {
		return err
	}
	if s.tools, err = newToolbox(s.Plugins, s.runner, s.work.Agent.Tools, s.work.Scope); err != nil {
		return sdk.Permanentf("%v", err)
	}
	return nil
}

func (s *step) scope(ctx context.Context) (scope sdk.Scope, err error) {
	if scope = s.work.Scope; s.Chat != nil {
		scope.Dir, err = s.Chat.Directory(ctx)
		scope.Root, scope.Project = scope.Dir, cmp.Or(scope.Project, scope.Root)
		scope.Protected = nil // those are paths of the project
	}
	return scope, err
}

func opensWith(talk []journal.Talk, prompt string) bool {
	return len(talk) > 0 && talk[0].Opening && talk[0].Message.Text == prompt
}

func (s *step) open() error {
	opening := journal.Talk{Opening: true, Turn: sdk.Turn{Message: &sdk.Message{Role: sdk.RoleUser, Text: s.work.Agent.Prompt}}}
	if s.session != nil {
		opening.Exchange, opening.Earlier = rand.Text(), s.session.Len()
		if err := s.takeState(opening); err != nil {
			return err
		}
	}
	s.Note(opening)
	// The model never sees such a tool, so no call would show that it was listed in vain.
	if s.work.Agent.Tools != nil && (s.Chat == nil || s.work.Agent.Wishes.Tools == nil) {
		for _, event := range s.tools.withheld() {
			s.Emit(event)
		}
	}
	return nil
}

func (s *step) converse(ctx context.Context) (json.RawMessage, error) {
	for ran := false; ; {
		c := s.conversation()
		answer, answered := c.answer()
		switch {
		case c.handoff != nil:
			if err := s.handOver(ctx, c); err != nil {
				return nil, err
			}
		case answered && s.result == nil:
			return json.Marshal(answer.Text)
		case answered:
			output, mistake := s.result.read(answer)
			if mistake == nil {
				return output, nil
			}
			if c.rejections >= maxCorrections {
				return nil, s.result.gaveUp(mistake)
			}
			if err := s.correct(mistake); err != nil {
				return nil, err
			}
		case c.rejections > maxCorrections:
			return nil, s.result.gaveUp(errors.New(c.lastRejection))
		case ran:
			return nil, fmt.Errorf("the runner %s ended without an answer", s.runner.Name)
		}
		ran = true
		if err := s.runToFit(ctx); err != nil && s.conversation().rejections <= maxCorrections {
			return nil, err
		}
	}
}

func (s *step) correct(mistake error) error {
	s.Emit(sdk.Event{Kind: sdk.EventNotice, Text: fmt.Sprintf("asking again, since the answer does not fit returns: %v", mistake)})
	message := &sdk.Message{Role: sdk.RoleUser, Text: s.result.correction(mistake, s.runner.OwnTools == nil)}
	return s.Record(journal.Talk{Turn: sdk.Turn{Message: message}, Rejected: true})
}

func (s *step) task(c conversation) sdk.Task {
	agent := s.work.Agent
	task := sdk.Task{
		Scope: s.work.Scope, Setup: agent.Setup,
		Agent: agent.Name, Description: agent.Description,
		Instructions: agent.Instructions, Model: agent.Model, Temperature: agent.Temperature,
		MaxTokens: agent.MaxTokens, MaxTurns: agent.MaxTurns, Turns: c.turns,
		Tools: s.tools.offered(), Messages: c.messages, State: c.state,
	}
	if s.session != nil {
		s.recall(&task, c)
	}
	switch {
	case s.result == nil:
	case s.runner.OwnTools != nil:
		task.Returns = s.result.schema
	default:
		task.Tools = append(task.Tools, s.result.tool())
	}
	return task
}
