package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/core/service"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "doctor",
		Short: "Check the project, and say which runners can work here",
		Long:  "Check the project, and say which runners can work here. It calls no model, so it does not\nprove a key or a login. Having no runner is not a failure: only agent steps need one.",
		Args:  exactly(),
		RunE: func(command *cobra.Command, _ []string) error {
			health := a.service.Doctor(command.Context())
			var failed error
			if slices.ContainsFunc(health.Checks, func(f service.Finding) bool { return !f.OK }) {
				failed = exitCode(exitFailed)
			}
			if a.json {
				return cmp.Or(printJSON(health), failed)
			}
			return cmp.Or(printHealth(health), failed)
		},
	})
}

func printHealth(health service.Health) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Project %s\n", health.Project)
	rows := func(findings []service.Finding, bad string) {
		for _, f := range findings {
			state := bad
			if f.OK {
				state = "ok"
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\n", state, f.Name, f.Detail)
		}
	}
	rows(health.Checks, "broken")
	fmt.Fprintln(table, "\nRunners")
	rows(health.Runners, "not set up")
	switch {
	case health.DefaultRunner != nil && slices.ContainsFunc(health.Runners, func(f service.Finding) bool { return !f.OK && f.Name == *health.DefaultRunner }):
		fmt.Fprintf(table, "\nAgent steps that name no runner use %s, which is not set up: see above, or change default_runner in maestro.hcl.\n", *health.DefaultRunner)
	case health.DefaultRunner != nil:
		fmt.Fprintf(table, "\nAgent steps that name no runner use %s.\n", *health.DefaultRunner)
	case slices.ContainsFunc(health.Runners, func(f service.Finding) bool { return f.OK }):
		fmt.Fprintln(table, "\nNo runner is the default: set default_runner in maestro.hcl, or name one in each agent step.")
	default:
		fmt.Fprintln(table, "\nNo runner is set up. Command and tool steps work without one.")
	}
	return table.Flush()
}
