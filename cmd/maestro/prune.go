package main

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
)

func (a *app) pruneCommand() *cobra.Command {
	request := sdk.PruneRequest{OlderThan: 30 * day}
	command := &cobra.Command{
		Use:               "prune [ID...]",
		Short:             "Remove old runs, and free their disk space",
		Long:              "Remove the runs that completed, failed or were cancelled long enough ago, with their logs and\nworktrees. With IDs, remove just those, even if they are interrupted or waiting.",
		ValidArgsFunction: a.repeated(a.runsBut(sdk.StatusRunning)),
		RunE: func(command *cobra.Command, args []string) error {
			if request.IDs = args; len(args) > 0 && (command.Flags().Changed("older-than") || command.Flags().Changed("keep")) {
				return usageError("--older-than and --keep choose runs, so they cannot be given with IDs")
			}
			a.catchUp(command.Context()) // a result reaches its file before it is removed
			pruned, err := a.service.Prune(command.Context(), request)
			switch {
			case err != nil && len(pruned.Removed) == 0:
			case a.json:
				return cmp.Or(printJSON(pruned), err)
			default:
				render.Pruned(os.Stdout, pruned, request.DryRun, os.Getenv)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.Var((*age)(&request.OlderThan), "older-than", "only runs that ended this long ago, such as 12h or 7d; 0 for all")
	flags.Func("keep", "spare the newest `N` runs, however old", func(text string) (err error) {
		if request.Keep, err = strconv.Atoi(text); err != nil || request.Keep < 0 {
			return errors.New("it must be a whole number from 0")
		}
		return nil
	})
	flags.Func("sessions", "also remove the conversations that have been idle for this `AGE`, and summarised messages as old", func(text string) error {
		request.Sessions = new(time.Duration)
		return (*age)(request.Sessions).Set(text)
	})
	flags.BoolVar(&request.DryRun, "dry-run", false, "list the runs, and remove nothing")
	flags.BoolVar(&request.Force, "force", false, "also remove worktrees that hold work")
	completeFlag(command, "older-than", oneOf("0", "24h", "7d", "30d"))
	completeFlag(command, "sessions", oneOf("0", "24h", "7d", "30d"))
	return a.jsonFlag(command)
}
