// Package acp is the runner for any agent that speaks the Agent Client
// Protocol. It is the protocol's client; package agentcli does the rest.
//
// The protocol leaves it to an agent whether to ask before it acts. Copilot is
// set up so that it need not ask; any other agent gets less than full access
// only where the user has said that it can be trusted to.
package acp

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/maestro-workflows/maestro/plugins/internal/agentcli"
	"github.com/maestro-workflows/maestro/plugins/internal/models"
	"github.com/maestro-workflows/maestro/plugins/runners/copilot"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	name    = "acp"
	version = "1.0.0"
)

// Plugin returns the acp plugin.
func Plugin() sdk.Plugin {
	return sdk.Plugin{Name: name, Version: version, Runners: []sdk.Runner{runner{}}}
}

type runner struct{}

// settings are those that agentcli does not know, and the command.
type settings struct {
	Command agentcli.Command  `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Trust   bool              `json:"trust"`
}

func (runner) Spec() sdk.RunnerSpec {
	spec := copilot.ACPCLI().Spec()
	spec.Name, spec.NamedOnly = name, true
	spec.Settings.Properties["env"] = &jsonschema.Schema{
		Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "string"},
		Description: "variables for the agent, such as its key, given with secret()",
	}
	spec.Settings.Properties["trust"] = &jsonschema.Schema{
		Type: "boolean", Description: "rely on the agent to ask before it acts, and so run it below full access",
	}
	return spec
}

func (runner) Probe(ctx context.Context, setup sdk.Setup) (string, error) {
	s, err := settingsOf(setup)
	if err != nil {
		return "", err
	}
	return s.cli().Probe(ctx, setup)
}

func (runner) Quote(ctx context.Context, task sdk.Task) (sdk.Quote, error) {
	s, err := settingsOf(task.Setup)
	if err != nil {
		return sdk.Quote{}, err
	}
	quote, err := s.cli().Quote(ctx, task)
	quote.Unconfined = s.unconfined()
	return quote, err
}

func (runner) Run(ctx context.Context, task sdk.Task, step sdk.Step) error {
	s, err := settingsOf(task.Setup)
	if err != nil {
		return err
	}
	if why := s.unconfined(); why != "" && task.Access != sdk.AccessFull {
		return sdk.Permanentf("%s", why)
	}
	if !s.isCopilot() {
		task.Secrets = nil // they are Copilot's
	}
	return s.cli().Run(ctx, task, step)
}

// unconfined is [sdk.Quote.Unconfined].
func (s settings) unconfined() string {
	if s.Trust || s.isCopilot() {
		return ""
	}
	return "Maestro cannot hold " + s.cli().Title + " to less than full access: an ACP agent can read .env, or run a repository's hooks, without asking. " +
		`Set trust = true in the runner's block to rely on it to ask, or access = "full" on the step`
}

func settingsOf(setup sdk.Setup) (s settings, err error) {
	if len(setup.Settings) > 0 {
		if err := json.Unmarshal(setup.Settings, &s); err != nil {
			return s, sdk.Permanentf("the settings of runner %s are wrong: %v", name, err)
		}
	}
	if len(s.Command) == 0 {
		return s, sdk.Permanentf(`it has no agent: name one, as in runner "acp" { command = ["copilot", "--acp"] }`)
	}
	return s, nil
}

// isCopilot also sees through a launcher, such as npx.
func (s settings) isCopilot() bool {
	words := slices.Concat(s.Command, s.Args)
	flag := slices.Index(words, "--acp")
	return flag > 0 && slices.ContainsFunc(words[:flag], func(word string) bool {
		program, _, _ := strings.Cut(strings.ToLower(filepath.Base(word)), "@")
		return slices.Contains([]string{"copilot", "copilot.exe", "copilot.cmd"}, program)
	})
}

func (s settings) cli() agentcli.CLI {
	cli := agentcli.CLI{
		Title:       "the ACP agent " + filepath.Base(s.Command[0]),
		Program:     s.Command[0],
		Login:       `log in with the agent itself, or give it its key in the runner's block, as in env = { NAME = secret("NAME") }`,
		Tools:       kinds(),
		RelayPrefix: relayPrefix,
		QuoteFor:    func(model string) sdk.Quote { return sdk.Quote{Model: model} },
		Match:       func(wish, configured string) string { return models.Match(wish, configured) },
	}
	if s.isCopilot() {
		cli = copilot.ACPCLI()
	}
	cli.Name, cli.NamesSessions = name, true
	cli.Prepare = func(job *agentcli.Job) (dialect agentcli.Dialect, err error) {
		for variable, value := range s.Env {
			job.Setenv(variable, value)
		}
		job.Dir = job.Fence.Dir
		c := &client{job: job, title: cli.Title, calls: map[string]*call{}}
		if s.isCopilot() {
			c.copilot, err = copilot.PrepareACP(job)
		}
		job.AskInText()
		return c, err
	}
	return cli
}
