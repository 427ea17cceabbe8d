package sdk

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
)

// Protocol is the version of the plugin protocol that this SDK speaks.
const Protocol = 1

// CheckProtocol returns nil if Maestro can talk to a plugin that speaks version,
// and otherwise says which of the two to upgrade.
func CheckProtocol(version int) error {
	if version == Protocol {
		return nil
	}
	older := "the plugin"
	if version > Protocol {
		older = "Maestro"
	}
	return fmt.Errorf("it speaks protocol %d and this Maestro speaks %d: upgrade %s", version, Protocol, older)
}

// MaxValueBytes is the size of the largest value that a step can hand on.
const MaxValueBytes = 32 << 20

// Plugin is a named set of tools, runners and channels.
type Plugin struct {
	Name     string
	Version  string
	Tools    []Tool
	Runners  []Runner
	Channels []Channel
	Wants    Wants
}

// Wants is what a WASM plugin needs from its sandbox. `maestro plugin install`
// shows it, and writes it as the plugin's allow block if the user agrees. By
// itself it grants nothing, and it does not limit a process plugin.
type Wants struct {
	// Read and Write are folders, relative to the project.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// HTTP lists hosts, each as HOST or HOST:PORT.
	HTTP []string `json:"http,omitempty"`
	// Env names environment variables.
	Env []string `json:"env,omitempty"`
}

// Manifest describes a plugin as data, so that a workflow can be checked
// without starting it.
type Manifest struct {
	Name     string        `json:"name"`
	Version  string        `json:"version"`
	Protocol int           `json:"protocol"`
	Tools    []ToolSpec    `json:"tools,omitempty"`
	Runners  []RunnerSpec  `json:"runners,omitempty"`
	Channels []ChannelSpec `json:"channels,omitempty"`
	Wants    Wants         `json:"wants,omitzero"`
}

// Manifest describes p.
func (p Plugin) Manifest() Manifest {
	manifest := Manifest{Name: p.Name, Version: p.Version, Protocol: Protocol, Wants: p.Wants}
	for _, tool := range p.Tools {
		manifest.Tools = append(manifest.Tools, tool.Spec())
	}
	for _, runner := range p.Runners {
		manifest.Runners = append(manifest.Runners, runner.Spec())
	}
	for _, channel := range p.Channels {
		manifest.Channels = append(manifest.Channels, channel.Spec())
	}
	return manifest
}

// Check reports all that Maestro would refuse in m, its schemas aside.
func (m Manifest) Check() error {
	faults := []error{CheckProtocol(m.Protocol)}
	if m.Name == "" {
		faults = append(faults, errors.New(`it has no "name"`))
	}
	if len(m.Tools)+len(m.Runners)+len(m.Channels) == 0 {
		faults = append(faults, errors.New(`it offers nothing: it has no "tools"`))
	}
	seen := map[string]bool{}
	name := func(kind, name string) {
		if err := CheckName(kind, name); err != nil {
			faults = append(faults, err)
		} else if seen[kind+" "+name] {
			faults = append(faults, fmt.Errorf("two %ss are called %s", kind, name))
		}
		seen[kind+" "+name] = true
	}
	for _, tool := range m.Tools {
		if name("tool", tool.Name); !AccessFull.Allows(tool.Access) {
			faults = append(faults, fmt.Errorf("tool %s has the access %q, which is none of %v", tool.Name, tool.Access, AccessLevels()))
		}
	}
	for _, runner := range m.Runners {
		name("runner", runner.Name)
	}
	for _, channel := range m.Channels {
		name("channel", channel.Name)
	}
	return errors.Join(faults...)
}

// CheckName refuses a name that the model vendors would. kind says what it names, such as "tool".
func CheckName(kind, name string) error {
	if !validName().MatchString(name) {
		return fmt.Errorf("%q cannot name a %s: use up to 64 letters, digits, _ and -", name, kind)
	}
	return nil
}

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`) })

// Scope is where a call or a task works, and what it may do there.
type Scope struct {
	// Key is the run id and step address. It is the same when a step is
	// started again after a crash.
	Key string `json:"key,omitempty"`
	// Direct marks a call by `maestro tool call`, which has no run and no Key.
	Direct bool `json:"direct,omitempty"`
	// Dir is the step's directory and Root the project's, both absolute.
	Dir    string `json:"dir,omitempty"`
	Root   string `json:"root,omitempty"`
	Access Access `json:"access,omitempty"`
	// Project is set only for the agents of a conversation, whose Dir and Root
	// are the session's folder. It is the project's own.
	Project string `json:"project,omitempty"`
	// Worktree is the top of the step's worktree, if it has one, and Original
	// that of the user's own tree, which it stands in for.
	Worktree string `json:"worktree,omitempty"`
	Original string `json:"original,omitempty"`
	// Session and User are those of the run's [Origin].
	Session string `json:"session,omitempty"`
	User    string `json:"user,omitempty"`
	// Protected are further paths, from Root, that only full access may change.
	Protected []string `json:"protected,omitempty"`
	// Hidden names the environment variables that child processes must not get.
	Hidden []string `json:"hidden,omitempty"`
}

// InChat reports whether the work is for a conversation, in the session's folder.
func (s Scope) InChat() bool { return s.Project != "" }

// HowToAllow says what the user sets to give this work more access.
func (s Scope) HowToAllow(need Access) string {
	if s.Direct {
		return fmt.Sprintf("pass --access %s", need)
	}
	if s.InChat() {
		return fmt.Sprintf("set chat { access = %q } in maestro.hcl", need)
	}
	return fmt.Sprintf("set access = %q on the step", need)
}
