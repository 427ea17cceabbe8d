package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func (a *app) toolCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tool",
		Short: "List the project's tools, or call one",
		Args:  exactly(),
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.toolListCommand(), a.toolCallCommand())
	return command
}

func (a *app) toolListCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "list",
		Short: "List the built-in tools, and those of the plugins and MCP servers in maestro.hcl",
		Args:  exactly(),
		RunE: func(command *cobra.Command, _ []string) error {
			tools, err := a.service.Tools(command.Context())
			if tools == nil {
				return err
			}
			if a.json {
				return cmp.Or(printJSON(tools), err)
			}
			render.Tools(os.Stdout, tools, os.Getenv)
			return err
		},
	})
}

func (a *app) toolCallCommand() *cobra.Command {
	var access string
	command := a.jsonFlag(&cobra.Command{
		Use:     "call NAME [JSON]",
		Short:   "Call a tool once, outside any run",
		Example: `  maestro tool call calculator '{"expression": "6 * 7"}'`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) < 2 {
				return exactly("NAME")(command, args)
			}
			return exactly("NAME", "JSON")(command, args)
		},

		ValidArgsFunction: a.positional(a.tools),
		RunE: func(command *cobra.Command, args []string) error {
			args = append(args, "{}")
			result, err := a.service.CallTool(command.Context(), args[0], json.RawMessage(rawtext.Encode(args[1])), access,
				func(text string) { fmt.Fprint(os.Stderr, render.Printable(rawtext.Readable(text))) })
			if _, refused := errors.AsType[*workflow.Report](err); refused || errors.Is(err, sdk.ErrInvalid) {
				return err
			}
			return cmp.Or(a.printToolResult(result, err), err)
		},
	})
	command.Flags().StringVar(&access, "access", "", "the call's access `level` (default: what the tool needs)")
	return command
}

// tools offers short names too, once something is typed.
func (a *app) tools(o *offers) {
	for _, tool := range a.service.KnownTools(context.Background()) {
		if _, short, _ := strings.Cut(tool.Name, "."); strings.HasPrefix(tool.Name, o.typed) {
			o.add(tool.Name, tool.Description)
		} else {
			o.add(short, tool.Description)
		}
	}
}

func (a *app) printToolResult(result sdk.ToolResult, failure error) error {
	switch {
	case a.json:
		shown := struct {
			sdk.ToolResult
			Error string `json:"error,omitempty"`
		}{ToolResult: result}
		if failure != nil {
			shown.Error = failure.Error()
		}
		return printJSON(shown)
	case len(result.Output) == 0:
		return nil
	case result.Output[0] == '"':
		return printOutputs(map[string]json.RawMessage{"output": result.Output})
	}
	return printJSON(result.Output)
}
