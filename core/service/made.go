package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// The limits of the agents that are made in conversation. Each is in every routing prompt.
const (
	maxMadeAgents        = 100
	maxDescriptionBytes  = 1000
	maxInstructionsBytes = 100_000
)

// library adds the agents that were made in conversation to those in files.
type library struct {
	files   workflow.Library
	service *Service
	program *program
}

func (s *Service) shelf(p *program, kind sdk.Kind, taken map[string]*sdk.Agent) *workflow.Shelf {
	files := s.Library
	if kind == sdk.KindChat {
		files = s.ChatLibrary
	}
	if files == nil {
		return workflow.NewShelf(nil, taken)
	}
	return workflow.NewShelf(library{files, s, p}, taken)
}

func (s *Service) madeAgents() store.Values { return s.store.Values("agents") }

func (l library) Find(name string) (*sdk.Agent, error) {
	if found, err := l.files.Find(name); found != nil || err != nil {
		return found, err
	}
	text, err := l.service.madeAgents().Get(context.Background(), strings.ToLower(name))
	if text == "" || err != nil {
		return nil, err
	}
	return l.decode(text)
}

func (l library) Names() []string {
	made, _ := l.service.madeAgents().List(context.Background(), "") // these are only for a hint
	return slices.AppendSeq(l.files.Names(), maps.Keys(made))
}

func (l library) All() ([]sdk.Agent, []error) {
	agents, broken := l.files.All()
	made, err := l.service.madeAgents().List(context.Background(), "")
	for _, name := range slices.Sorted(maps.Keys(made)) {
		agent, damaged := l.decode(made[name])
		if shadow, _ := l.files.Find(name); damaged == nil && shadow == nil {
			agents = append(agents, *agent)
		}
		err = errors.Join(err, damaged)
	}
	if err != nil {
		broken = append(broken, err)
	}
	return agents, broken
}

// decode holds an agent to what chat is granted now, which may be less than when it was made.
func (l library) decode(text string) (agent *sdk.Agent, _ error) {
	if err := json.Unmarshal([]byte(text), &agent); err != nil {
		return nil, err
	}
	agent.Tools = slices.DeleteFunc(append([]string{}, agent.Tools...), func(tool string) bool {
		refused := l.checkGrant(tool) != nil
		if refused {
			agent.MissingTools = append(agent.MissingTools, tool)
		}
		return refused
	})
	agent.MostAccess = chatAccess(l.program.Config)
	agent.Access = agent.MostAccess.AtMost(sdk.AccessEdit)
	return agent, nil
}

func (l library) checkGrant(name string) error {
	config, plugins := l.program.Config, l.program.plugins
	spec, err := plugins.Tool(name)
	if err != nil {
		return err
	}
	granted := config.ChatTools
	for _, builtIn := range l.service.Programs() {
		if config.ChatTools == nil {
			granted = append(granted, builtIn.Manifest.Name+".*")
		}
	}
	if isInternal(spec) || !slices.ContainsFunc(granted, func(pattern string) bool {
		specs, _ := plugins.Tools(pattern) // a pattern that names nothing grants nothing
		return slices.ContainsFunc(specs, func(other sdk.ToolSpec) bool { return other.Name == spec.Name })
	}) {
		return fmt.Errorf("chat is not granted the tool %s: the project's owner can list it in chat { tools = [...] } in %s", name, workflow.ConfigName)
	}
	if !chatAccess(config).Allows(spec.Access) {
		return fmt.Errorf("the tool %s needs more access than chat has: the project's owner can set chat { access = %q } in %s", name, spec.Access, workflow.ConfigName)
	}
	return nil
}

func (c catalog) Agents(ctx context.Context) ([]sdk.Agent, error) {
	agents, _ := c.roster(ctx, sdk.KindChat) // a broken file is an error for whoever names it
	return agents, ctx.Err()
}

func (c catalog) Agent(ctx context.Context, name string) (sdk.Agent, error) {
	return c.agent(ctx, sdk.KindChat, name)
}

func (c catalog) SaveAgent(ctx context.Context, given sdk.Agent) (sdk.Agent, error) {
	p := c.agentsOf(ctx, sdk.KindChat)
	defer p.plugins.Close()
	made, err := c.madeAgents().List(ctx, "")
	if err != nil {
		return sdk.Agent{}, err
	}
	if err = cmp.Or(p.Err(), checkMade(given), c.checkOwn(ctx, given.Name)); made[given.Name] == "" && len(made) >= maxMadeAgents {
		err = cmp.Or(err, fmt.Errorf("%d agents have been made, which is the limit: delete one first", maxMadeAgents))
	}
	l := library{c.ChatLibrary, c.Service, p}
	for _, tool := range given.Tools {
		err = cmp.Or(err, l.checkGrant(tool))
	}
	if err != nil {
		return sdk.Agent{}, invalid(err)
	}
	secrets, keys := p.secretNames()
	hide := secret.Open(c.Root, secrets, keys).Hide
	data, err := json.Marshal(sdk.Agent{
		Name: given.Name, Description: hide(given.Description), Instructions: hide(given.Instructions), Source: sdk.SourceChat,
		Models: given.Models, Tools: given.Tools, Temperature: given.Temperature, MaxTokens: given.MaxTokens,
	})
	if err == nil {
		err = c.madeAgents().Put(ctx, map[string]string{given.Name: string(data)})
	}
	if err != nil {
		return sdk.Agent{}, err
	}
	return c.Agent(ctx, given.Name)
}

func checkMade(agent sdk.Agent) error {
	switch name := agent.Name; {
	case len(name) < 3 || len(name) > 30 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || strings.Trim(name, "-") != name:
		return fmt.Errorf("%q cannot be an agent's name: use 3 to 30 of a-z, 0-9 and -, with no - at either end", name)
	case strings.TrimSpace(agent.Description) == "" || len(agent.Description) > maxDescriptionBytes:
		return fmt.Errorf("the description must say what the agent is for, in at most %d bytes", maxDescriptionBytes)
	case len(agent.Instructions) > maxInstructionsBytes:
		return fmt.Errorf("the instructions are over the limit of %d bytes", maxInstructionsBytes)
	case agent.Temperature != nil && !(*agent.Temperature >= 0 && *agent.Temperature <= 2):
		return errors.New("the temperature must be from 0 to 2")
	case agent.MaxTokens < 0:
		return errors.New("max_tokens must be a whole number from 1")
	}
	return nil
}

// checkOwn refuses a name that chat or a workflow has from anywhere but a conversation.
func (c catalog) checkOwn(ctx context.Context, name string) error {
	for _, kind := range []sdk.Kind{sdk.KindChat, sdk.KindWorkflow} {
		if found, err := c.agent(ctx, kind, name); err != nil && !errors.Is(err, sdk.ErrNotFound) {
			return err
		} else if err == nil && found.Source != sdk.SourceChat {
			return invalidf("the agent %s (%s) was not made in conversation, so it cannot be replaced, changed or deleted here", found.Name, found.Source)
		}
	}
	return nil
}

func (c catalog) DeleteAgent(ctx context.Context, name string) error {
	agent, err := c.Agent(ctx, name)
	if err = cmp.Or(c.checkOwn(ctx, name), err); err != nil {
		return err
	}
	return c.madeAgents().Put(ctx, map[string]string{agent.Name: ""})
}
