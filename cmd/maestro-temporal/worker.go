package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/worker"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

func workerCommand() *cobra.Command {
	var to connection
	var config worker.Config
	var root string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Take steps from Temporal, and do them in this machine's copy of the project",
		Long: `Take steps from Temporal, and do them in this machine's copy of the project, with its environment,
secrets and plugins. Whoever can start a workflow in the namespace can run commands here.

The connection is also read from TEMPORAL_ variables and temporal.toml, as by Temporal's own CLI.
MAESTRO_BLOBS names the blob store, if this machine reaches it under another name than the submitter.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.Parallel < 1 || config.Drain < 0 {
				return sdk.Invalidf("--parallel must be at least 1, and --drain no less than 0s")
			}
			for i, queue := range config.Queues {
				if err := workflow.CheckQueue(queue); err != nil {
					return sdk.Invalidf("--queue %s: %v", queue, err)
				}
				if queue == workflow.DefaultQueue {
					config.Queues[i] = ""
				}
			}
			if config.Service, err = openService(root); err != nil {
				return sdk.Invalidf("%v", err)
			}
			defer config.Service.Close()
			cache, err := os.UserCacheDir()
			if err != nil {
				cache = filepath.Join(config.Service.Root, ".maestro")
			}
			host, _ := os.Hostname() // it is only a label
			config.CacheDir, config.Log = filepath.Join(cache, "maestro", "trees"), slog.New(slog.NewTextHandler(os.Stderr, nil))
			config.Identity = cmp.Or(config.Identity, fmt.Sprint(os.Getpid(), "@", host))
			config.TaskQueue = to.taskQueue
			if config.Server, err = to.dial(command.Context(), config.Identity, os.Stderr); err != nil {
				return err
			}
			defer config.Close()
			return worker.Serve(command.Context(), config)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&root, "project-root", "p", "", "the project's `folder` (default: the nearest with maestro.hcl or .git)")
	flags.StringSliceVar(&config.Queues, "queue", []string{workflow.DefaultQueue}, "take the steps of these `queues`; one worker at least must have default")
	flags.IntVar(&config.Parallel, "parallel", workflow.DefaultParallel, "how many steps of each queue work at once here")
	flags.DurationVar(&config.Drain, "drain", 30*time.Second, "how long steps may go on after Ctrl-C or SIGTERM, before other workers get them")
	flags.StringVar(&config.Identity, "identity", "", "the `name` by which Temporal and users know this worker (default: PID@HOST)")
	to.flags(flags)
	return command
}
