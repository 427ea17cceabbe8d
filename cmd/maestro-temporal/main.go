// Command maestro-temporal runs Maestro's workflows on many machines, by way of a
// Temporal service. It is the worker, and it speaks to Temporal for `maestro --on`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/cmd/internal/remote"
	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
)

// release is set by the linker in a release's build.
var release string

func main() {
	proc.RelaxTimers()
	wiring.PlayRole(os.Args[1:])
	os.Exit(runCommand())
}

func runCommand() int {
	proc.Adopt()
	defer proc.EndAll()
	if len(os.Args) == 2 && os.Args[1] == remote.Role {
		remote.Serve(os.Stdin, os.Stdout, act)
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	accepted := false
	root := &cobra.Command{
		Use:   "maestro-temporal",
		Short: "Run Maestro's workflows on many machines, by way of Temporal",
		Long: `Start a worker on each machine, in its copy of the project. Then, with this program on PATH:

  maestro run FILE --on temporal://HOST:PORT/NAMESPACE`,
		Version: wiring.Version(release), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { accepted = true },
	}
	root.AddCommand(workerCommand())
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "Error:", err)
	if !accepted {
		fmt.Fprintf(os.Stderr, "See `%s --help`.\n", command.CommandPath())
	}
	if !accepted || errors.Is(err, sdk.ErrInvalid) {
		return 2
	}
	return 1
}
