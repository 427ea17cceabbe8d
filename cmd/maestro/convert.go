package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func (a *app) convertCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "convert FILE",
		Short: "Print a YAML pipeline as an HCL workflow",
		Long:  "Check a Team Copilot pipeline (.yml or .yaml), and print the workflow that it runs as.",
		Args:  exactly("FILE"),

		ValidArgsFunction: a.positional(pipelineFiles),
		RunE: func(command *cobra.Command, args []string) error {
			w, report := a.service.Validate(command.Context(), args[0])
			if w == nil {
				return report
			}
			if w.Translated() == "" {
				fmt.Fprintf(os.Stderr, "Error: %s is HCL already; convert takes a pipeline that ends in .yml or .yaml\n", args[0])
				return exitCode(exitInvalid)
			}
			_, err := os.Stdout.WriteString(w.Translated())
			return err
		},
	}
}
