package wiring

import (
	"slices"

	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/plugins/channels/bridge"
	"github.com/maestro-workflows/maestro/plugins/channels/cli"
	"github.com/maestro-workflows/maestro/plugins/channels/cron"
	editor "github.com/maestro-workflows/maestro/plugins/channels/mcp"
	"github.com/maestro-workflows/maestro/plugins/channels/rest"
	"github.com/maestro-workflows/maestro/plugins/channels/telegram"
	"github.com/maestro-workflows/maestro/plugins/runners/acp"
	"github.com/maestro-workflows/maestro/plugins/runners/anthropic"
	"github.com/maestro-workflows/maestro/plugins/runners/claudecode"
	"github.com/maestro-workflows/maestro/plugins/runners/copilot"
	"github.com/maestro-workflows/maestro/plugins/runners/openai"
	"github.com/maestro-workflows/maestro/plugins/tools/agents"
	"github.com/maestro-workflows/maestro/plugins/tools/calculator"
	"github.com/maestro-workflows/maestro/plugins/tools/clones"
	"github.com/maestro-workflows/maestro/plugins/tools/datetime"
	"github.com/maestro-workflows/maestro/plugins/tools/exec"
	"github.com/maestro-workflows/maestro/plugins/tools/fail"
	"github.com/maestro-workflows/maestro/plugins/tools/files"
	"github.com/maestro-workflows/maestro/plugins/tools/mcp"
	"github.com/maestro-workflows/maestro/plugins/tools/memory"
	"github.com/maestro-workflows/maestro/plugins/tools/workflows"
	"github.com/maestro-workflows/maestro/plugins/tools/worktree"
	"github.com/maestro-workflows/maestro/sdk"
)

// Builtins has the runners in the order in which one is picked by default.
var Builtins = []struct {
	Name   string
	Plugin func() sdk.Plugin
}{
	{"anthropic", anthropic.Plugin},
	{"claude-code", claudecode.Plugin},
	{"copilot", copilot.Plugin},
	{"openai", openai.Plugin},
	{"acp", acp.Plugin},
	{"exec", exec.Plugin},
	{"files", files.Plugin},
	{"calculator", calculator.Plugin},
	{"datetime", datetime.Plugin},
	{"fail", fail.Plugin},
	{"mcp", mcp.Plugin},
	{"worktree", worktree.Plugin},
	{"agents", agents.Plugin},
	{"memory", memory.Plugin},
	{"clones", clones.Plugin},
	{"workflows", workflows.Plugin},
	{bridge.Name, bridge.Plugin},
	{cli.Name, cli.Plugin},
	{cron.Name, cron.Plugin},
	{rest.Name, rest.Plugin},
	{editor.PluginName, editor.Plugin},
	{telegram.Name, telegram.Plugin},
}

// childless are the built-in plugins that start no process, so that a server needs only one of each.
var childless = []string{"anthropic", "openai", "files", "calculator", "datetime", "fail", "agents", "memory", "workflows"}

// stateful are the built-in plugins whose tools work on the project's own store.
var stateful = []string{"agents", "memory", "clones", "workflows"}

// programs describes the built-in plugins, each served by the binary at self.
func programs(self string) []plughost.Program {
	list := make([]plughost.Program, len(Builtins))
	for i, builtin := range Builtins {
		list[i] = plughost.Program{Manifest: builtin.Plugin().Manifest(), Command: []string{self, PluginRole, builtin.Name}}
		list[i].Childless = slices.Contains(childless, builtin.Name)
	}
	return list
}
