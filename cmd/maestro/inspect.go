package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/plugins/channels/bridge"
	"github.com/maestro-workflows/maestro/sdk"
)

// tableRows is how many runs `list` shows a person unless told otherwise.
const tableRows = 20

func (a *app) statusCommand() *cobra.Command {
	var wait bool
	command := &cobra.Command{
		Use:               "status ID",
		Short:             "Show a run and its steps",
		Args:              exactly("ID"),
		ValidArgsFunction: a.positional(a.runsBut()),
		RunE: func(command *cobra.Command, args []string) error {
			run, file, err := a.lookUp(command.Context(), args[0], wait)
			if a.json && errors.Is(err, sdk.ErrNotFound) {
				fmt.Println("null") // by which a program tells this failure from others
			}
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(run)
			}
			if file != nil {
				render.StatusOfFile(os.Stdout, run, os.Getenv)
				return nil
			}
			render.Status(os.Stdout, run, os.Getenv)
			if a.mentionOn(run, nil); a.on == "" {
				a.mentionUnserved(run)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&wait, "wait", false, "first wait until the run ends, asks, or is interrupted outside the queue")
	return a.jsonFlag(command)
}

// lookUp also returns the file of a task that has no run.
func (a *app) lookUp(ctx context.Context, id string, wait bool) (sdk.Run, *bridge.Task, error) {
	if a.on != "" {
		run, err := elsewhere{a}.get(ctx, id, wait)
		return run, nil, err
	}
	a.catchUp(ctx)
	run, file, err := a.runOrFile(ctx, id)
	if err == nil && wait && file == nil {
		if run.Queued && (run.Status == sdk.StatusPending || run.Status == sdk.StatusInterrupted) {
			a.mentionServer()
		}
		run, err = a.service.Runs().Follow(ctx, run.ID, 0, sdk.EmitterFunc(func(sdk.Event) {}))
	}
	return run, file, err
}

func (a *app) listCommand() *cobra.Command {
	var filter sdk.Filter
	command := &cobra.Command{
		Use:   "list",
		Short: "List the project's runs, newest first",
		Args:  exactly(),
		RunE: func(command *cobra.Command, _ []string) error {
			abridged := filter.Limit == 0 && !a.json && isTerminal(os.Stdout)
			if abridged {
				filter.Limit = tableRows + 1
			}
			a.catchUp(command.Context())
			runs, err := a.service.Runs().List(command.Context(), filter)
			if limit := cmp.Or(filter.Limit, math.MaxInt); err == nil && len(runs) < limit {
				runs = append(runs, a.earlierTasks(command.Context(), filter)...)
				runs = runs[:min(len(runs), limit)]
			}
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(runs)
			case abridged && len(runs) > tableRows:
				render.List(os.Stdout, runs[:tableRows], os.Getenv)
				fmt.Fprintln(os.Stderr, "There are more: --limit shows them.")
			default:
				render.List(os.Stdout, runs, os.Getenv)
			}
			a.mentionUnserved(runs...)
			return nil
		},
	}
	choiceFlag(command, (*string)(&filter.Status), "status", "s", "only runs with this `status`",
		"pending", "running", "waiting", "completed", "failed", "cancelled", "interrupted")
	choiceFlag(command, (*string)(&filter.Kind), "kind", "", "only runs of this `kind`", "workflow", "task", "chat")
	command.Flags().VarP((*positive)(&filter.Limit), "limit", "n", fmt.Sprintf("at most this many (default: %d on a terminal, else all)", tableRows))
	return a.jsonFlag(command)
}

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:               "logs ID [STEP]",
		Short:             "Print what a run, or one of its steps, wrote",
		ValidArgsFunction: a.positional(a.runsBut(), a.stepsOfRun),
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				return nil
			}
			return exactly("ID", "[STEP]")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			id, step := args[0], strings.Join(args[1:], "")
			if a.json {
				return a.runs().Logs(command.Context(), id, step, follow, sdk.EmitterFunc(printEvent))
			}
			log := render.NewLog(os.Stdout, step != "")
			defer log.Close()
			return a.runs().Logs(command.Context(), id, step, follow, log)
		},
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing while the run does")
	return a.jsonFlag(command)
}
