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
	"github.com/maestro-workflows/maestro/cmd/internal/telemetry"
	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// The exit codes.
const (
	exitOK          = 0
	exitFailed      = 1
	exitInvalid     = 2
	exitWaiting     = 3
	exitInterrupted = 130
)

// exitCode ends a command that has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// usageError is a mistake in the command line that cobra cannot see.
type usageError string

func (e usageError) Error() string { return string(e) }
func (e usageError) Unwrap() error { return sdk.ErrInvalid }

// app is what all commands share.
type app struct {
	projectRoot string
	json        bool
	// on is the address of the machines that have the run, or empty.
	on string
	// lastWord is what those machines had to add about the run, for which an [sdk.Run] has no place.
	lastWord string
	// service and telemetry are set once the command line has been accepted.
	service   *service.Service
	telemetry *telemetry.Telemetry
}

// stopSignals leaves out SIGHUP under nohup, which listening for it would undo.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func runCommand(args []string) int {
	proc.Adopt()
	defer proc.EndAll()
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	a := &app{}
	root := a.rootCommand()
	if command, _, _ := root.Find(args); command != nil && command.Name() == "delegate" {
		args = withoutEmptyFiles(args)
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if a.service != nil {
		a.service.Close()
		if err := a.telemetry.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "Warning:", err)
		}
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	switch {
	case err == nil:
		return exitOK
	case ctx.Err() != nil:
		return exitInterrupted
	case a.service == nil:
		fmt.Fprintf(os.Stderr, "Error: %v\nSee `%s --help`.\n", err, command.CommandPath())
		return exitInvalid
	}
	return complain(err)
}

// complain prints err, and returns its exit code.
func complain(err error) int {
	if mistakes, ok := errors.AsType[remote.Mistakes](err); ok {
		fmt.Fprintln(os.Stderr, mistakes)
		return exitInvalid
	}
	if report, ok := errors.AsType[*workflow.Report](err); ok {
		fmt.Fprintln(os.Stderr, report.Text(render.Colourful(os.Stderr)))
		return exitInvalid
	}
	fmt.Fprintln(os.Stderr, "Error:", rawtext.Readable(err.Error()))
	if errors.Is(err, sdk.ErrInvalid) {
		return exitInvalid
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "maestro",
		Short: "Run workflows of AI agents, commands and tools, and never lose finished work",
		Long: `Maestro runs a graph of agent, command and tool steps, written in HCL. It checks the
workflow before the first step, and journals every result, so a run resumes after any crash.

Exit codes: 0 completed, 1 failed or cancelled, 2 invalid and nothing ran,
3 waiting for an answer, 130 interrupted.`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.open() },
	}
	root.PersistentFlags().StringVarP(&a.projectRoot, "project-root", "p", "", "the project's `folder` (default: the nearest with maestro.hcl or .git)")
	completeFlag(root, "project-root", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	root.AddCommand(
		a.onFlag(a.runCommand()), a.onFlag(a.resumeCommand()), a.onFlag(a.answerCommand()), a.onFlag(a.cancelCommand()),
		a.onFlag(a.statusCommand()), a.listCommand(), a.onFlag(a.logsCommand()), a.doctorCommand(),
		a.validateCommand(), a.fmtCommand(), a.testCommand(), a.graphCommand(), a.statsCommand(), a.pruneCommand(),
		a.initCommand(),
		a.serveCommand(), a.uiCommand(), a.delegateCommand(), a.retryCommand(),
		a.chatCommand(), a.mcpCommand(), a.teamCommand(), a.agentCommand(), a.toolCommand(), a.pluginCommand(), a.convertCommand(),
	)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	return root
}

func (a *app) jsonFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return command
}

func (a *app) open() error {
	config, err := wiring.Config(a.projectRoot)
	if err != nil {
		return err
	}
	a.telemetry = telemetry.New(&config, version)
	a.service = service.New(config)
	return nil
}

// release is set by the linker in a release's build.
var release string

func version() string { return wiring.Version(release) }
