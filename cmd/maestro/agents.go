package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
)

func (a *app) agentCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "agent",
		Short: "List or show the project's agents",
		Args:  exactly(),
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.agentListCommand(), a.agentShowCommand())
	return command
}

func (a *app) agentListCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "list",
		Short: "List the agents of maestro.hcl and of agent files, and the built-in ones, chat's included",
		Args:  exactly(),
		RunE: func(command *cobra.Command, _ []string) error {
			agents, broken := a.service.Agents(command.Context())
			var namesakes []string // each name is listed once, as the agent that `agent show` gives
			for _, chats := range a.service.ChatAgents(command.Context()) {
				if slices.ContainsFunc(agents, func(agent sdk.Agent) bool { return strings.EqualFold(agent.Name, chats.Name) }) {
					namesakes = append(namesakes, chats.Name)
				} else {
					agents = append(agents, chats)
				}
			}
			defer func() { // last, so that a long list does not scroll them away
				for _, err := range broken {
					fmt.Fprintln(os.Stderr, "Warning:", render.Printable(err.Error()))
				}
			}()
			if a.json {
				return printJSON(agents)
			}
			render.Agents(os.Stdout, agents, os.Getenv)
			for _, name := range namesakes {
				fmt.Printf("\nChat uses its own built-in %s, not the one above.\n", name)
			}
			return nil
		},
	})
}

func (a *app) agentShowCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "show NAME",
		Short: "Show an agent, with its instructions",
		Args:  exactly("NAME"),

		ValidArgsFunction: a.positional(a.agents),
		RunE: func(command *cobra.Command, args []string) error {
			agent, err := a.service.Agent(command.Context(), args[0])
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(agent)
			}
			render.Agent(os.Stdout, agent, os.Getenv)
			return nil
		},
	})
}
