// Package agentcli runs an agent CLI as a Maestro runner. Start with [CLI].
//
// It owns what is the same for every CLI: settings, sessions, the process and
// its time limits, the guard that the CLI asks before each tool call, and the
// MCP server that gives it Maestro's other tools. A runner
// adds the flags and reads the events, as a [Dialect].
package agentcli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/maestro-workflows/maestro/sdk"
)

// defaultIdleTimeout leaves room for a CLI to compact a long session in silence.
const defaultIdleTimeout = 10 * time.Minute

// CLI describes an agent CLI, and is its [sdk.Runner].
type CLI struct {
	// Name is the runner's, and Title the product's.
	Name, Title string
	// Program is looked up in PATH, unless PathVariable or a setting names another.
	Program, PathVariable string
	// Install is the command that installs it, and Login says how to log in.
	Install, Login string
	Secrets        []string
	Tools          []Tool
	// RelayAll gives it Maestro's file and command tools too, in place of its own.
	RelayAll bool
	// NamesSessions says that it chooses its session ids; see [Report.Session].
	NamesSessions bool
	// WaitsForPrompt says that it may be started ahead: it does nothing until its stdin brings a prompt.
	WaitsForPrompt bool
	// TakesBudget says that it is told [Job.MaxUSD] when it starts.
	TakesBudget bool
	// Native, if set, returns the program that a launcher would start, or else the one that it is given.
	Native func(program string) string
	// RelayPrefix is what it puts before the name of a tool of [ServerName].
	RelayPrefix string
	// MaxTokensVariable limits the length of a reply, if the CLI has a way to.
	MaxTokensVariable string
	// UnknownSession is what it prints to stderr when it cannot resume.
	UnknownSession string
	// QuoteFor prices a model, which is empty for the CLI's own default.
	QuoteFor func(model string) sdk.Quote
	// Match is [sdk.Quote.Match], given the model in the runner's settings, if any.
	Match func(wish, configured string) string
	// Prepare completes job for one start of the CLI. For a CLI that waits, it is
	// called again when the prompt comes, and must tell job of all that it rests on.
	Prepare func(job *Job) (Dialect, error)
}

// Dialect understands one started CLI.
type Dialect interface {
	// Read takes one line of stdout, and skips what it does not know.
	Read(line []byte, report *Report)
	// Finish is called once the CLI is gone, however it ended.
	Finish(report *Report)
}

// Hooked is a [Dialect] whose CLI asks the guard before each tool call.
type Hooked interface {
	// Hook answers the CLI's request to use a tool. It is called concurrently.
	Hook(request []byte, judge Judge) (reply any)
}

// Talker is a [Dialect] whose CLI keeps reading stdin. It gets no [Job.Stdin]
// from anyone else. Its methods are never called at the same time as Read.
type Talker interface {
	// Open is called once the CLI has started.
	Open(stdin *Outbox, report *Report)
	// Interrupt asks the CLI to stop, shortly before it is ended.
	Interrupt()
}

// Plugin returns a plugin whose one runner is c.
func (c CLI) Plugin() sdk.Plugin {
	return sdk.Plugin{Name: c.Name, Version: "1.0.0", Runners: []sdk.Runner{c}}
}

// Spec implements [sdk.Runner].
func (c CLI) Spec() sdk.RunnerSpec {
	text := func(description string) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "string", Description: description}
	}
	return sdk.RunnerSpec{
		Name:     c.Name,
		Secrets:  c.Secrets,
		OwnTools: ownTools(),
		Expects:  c.WaitsForPrompt,
		Settings: &jsonschema.Schema{
			Type: "object",
			Properties: map[string]*jsonschema.Schema{
				"command":      {Types: []string{"string", "array"}, Items: text(""), Description: "the program, or a list of it and its first arguments"},
				"args":         {Type: "array", Items: text(""), Description: "further flags"},
				"model":        text("the model of an agent that names none"),
				"idle_timeout": text(`how long the CLI may be silent while no tool runs, such as "10m"`),
			},
			AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		},
	}
}

// Probe implements [sdk.Runner]. It only looks for the program.
func (c CLI) Probe(_ context.Context, setup sdk.Setup) (string, error) {
	settings, err := c.settings(setup)
	if err != nil {
		return "", err
	}
	return settings.Command[0], nil
}

// Quote implements [sdk.Runner].
func (c CLI) Quote(_ context.Context, task sdk.Task) (sdk.Quote, error) {
	settings, err := c.settings(task.Setup)
	quote := c.QuoteFor(cmp.Or(task.Model, settings.Model))
	quote.Match = c.Match(task.Model, settings.Model)
	return quote, err
}

type settings struct {
	Command     Command  `json:"command"`
	Args        []string `json:"args"`
	Model       string   `json:"model"`
	IdleTimeout string   `json:"idle_timeout"`
	idle        time.Duration
}

// Command is a list of words, which JSON may give as one string.
type Command []string

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Command) UnmarshalJSON(data []byte) error {
	var program string
	if json.Unmarshal(data, &program) != nil {
		return json.Unmarshal(data, (*[]string)(c))
	}
	if program != "" {
		*c = Command{program}
	}
	return nil
}

// settings fills in the defaults, and makes the program's path absolute.
func (c CLI) settings(setup sdk.Setup) (s settings, err error) {
	if len(setup.Settings) > 0 {
		if err := json.Unmarshal(setup.Settings, &s); err != nil {
			return s, sdk.Permanentf("the settings of runner %s are wrong: %v", c.Name, err)
		}
	}
	if s.idle, err = time.ParseDuration(cmp.Or(s.IdleTimeout, defaultIdleTimeout.String())); err != nil || s.idle <= 0 {
		return s, sdk.Permanentf(`the idle_timeout of runner %s is %q: give a time such as "10m"`, c.Name, s.IdleTimeout)
	}
	cure, install := "correct the runner's command", "install it with `"+c.Install+"`, or "
	if len(s.Command) == 0 {
		s.Command, cure = Command{c.Program}, install+"set the runner's command"
		if path := os.Getenv(c.PathVariable); path != "" {
			s.Command, cure = Command{path}, "correct "+c.PathVariable
		}
	} else if s.Command[0] == c.Program {
		cure = install + cure
	}
	path, err := exec.LookPath(s.Command[0])
	if err != nil {
		return s, sdk.Permanentf("cannot find %s (%v): %s", c.Title, err, cure)
	}
	s.Command[0], err = filepath.Abs(path)
	return s, err
}
