package main

import (
	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/core/service"
	editor "github.com/maestro-workflows/maestro/plugins/channels/mcp"
	"github.com/maestro-workflows/maestro/sdk"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let an editor's agent delegate tasks and run workflows, as an MCP server on stdio",
		Long: `Let an editor's agent delegate tasks and run workflows, as an MCP server on stdio. Its runs go to the
queue. While no server works that, this process executes them itself.`,
		Example: "  claude mcp add maestro -- maestro mcp",
		Args:    exactly(),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.service.CheckState(); err != nil {
				return err
			}
			a.service.Dir = a.service.Root
			return a.serveForeground(command.Context(), service.ChannelCall{
				Name: editor.Name, Settings: struct{}{}, Executes: func(origin sdk.Origin) bool { return origin.Channel == editor.Name },
			})
		},
	}
}
