package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
)

func (a *app) runCommand() *cobra.Command {
	request := sdk.StartRequest{Inputs: map[string]string{}}
	var prompt string
	var detach bool
	var how queueing
	command := &cobra.Command{
		Use:               "run FILE|NAME",
		Short:             "Check a workflow and run it",
		Long:              "Check a workflow and run it. NAME is a file in the project's workflows folder, without .hcl.\nWith --help after the workflow, it also lists that workflow's inputs.",
		Args:              exactly("FILE|NAME"),
		ValidArgsFunction: a.positional(a.workflows),
		RunE: func(command *cobra.Command, args []string) error {
			if request.Workflow = args[0]; command.Flags().Changed("prompt") {
				request.Inputs["prompt"] = prompt
			}
			switch ranked := command.Flags().Changed("priority"); {
			case a.on != "" && ranked:
				return usageError("--priority is for the queue of maestro serve, so it cannot go with --on")
			case a.on != "" && detach && !how.wait:
				return elsewhere{a}.submit(command.Context(), request)
			case a.on == "" && detach:
				return a.enqueue(command.Context(), sdk.QueueRequest{StartRequest: request}, how)
			case !detach && (ranked || how.wait):
				return usageError("--priority and --wait are for a run in the queue: add --detach")
			}
			return a.execute(func(events sdk.Emitter) (sdk.Run, error) {
				return a.runs().Start(command.Context(), request, events)
			})
		},
	}
	flags := command.Flags()
	flags.VarP(pairs(request.Inputs), "input", "i", "set an input: a string as typed, other types as HCL or JSON")
	flags.StringVar(&request.InputFile, "input-file", "", "read inputs from a JSON or HCL `file`")
	flags.StringVar(&prompt, "prompt", "", "set the input called prompt")
	flags.StringVar(&request.From, "from", "", "take the inputs of this `run`, and reuse those of its results that still hold")
	flags.StringArrayVar(&request.Rerun, "rerun", nil, "with --from, run this `step` again all the same")
	flags.BoolVar(&request.TrustTree, "trust-tree", false, "with --from, reuse results although files have changed since")
	flags.BoolVar(&detach, "detach", false, "put the run in the queue, for maestro serve; with --on, submit it and do not follow it")
	how.flags(command)
	a.optionFlags(command, &request.Options)
	completeFlag(command, "input", a.completion(a.inputs))
	completeFlag(command, "input-file", cobra.FixedCompletions([]string{"json", "hcl"}, cobra.ShellCompDirectiveFilterFileExt))
	completeFlag(command, "from", a.completion(a.runsBut(sdk.StatusRunning)))
	completeFlag(command, "rerun", a.completion(a.stepsOfWorkflow))
	completeFlag(command, "answer", a.completion(a.questionsOfWorkflow))
	command.SetHelpFunc(a.runHelp)
	return a.jsonFlag(command)
}

// runHelp adds the inputs of the workflow, if the command line names one.
func (a *app) runHelp(command *cobra.Command, args []string) {
	command.Parent().HelpFunc()(command, args)
	if command.Flags().NArg() == 0 {
		return
	}
	var outline sdk.Outline
	err := a.open()
	if err == nil {
		outline, err = a.service.Glance(command.Flags().Arg(0))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr)
		complain(err)
		return
	}
	render.Inputs(os.Stdout, outline, os.Getenv)
}

func (a *app) resumeCommand() *cobra.Command {
	var changes sdk.Options
	command := &cobra.Command{
		Use:               "resume ID",
		Short:             "Go on with a run that was interrupted, failed or cancelled",
		Long:              "Go on with a run. Finished steps stand, and failed ones get fresh attempts.\nThe run keeps its workflow's text, its inputs, and the flags that are not given again.",
		ValidArgsFunction: a.positional(a.runsBut(sdk.StatusCompleted, sdk.StatusRunning)),
		Args:              exactly("ID"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.execute(func(events sdk.Emitter) (sdk.Run, error) {
				return a.runs().Resume(command.Context(), args[0], changes, events)
			})
		},
	}
	a.optionFlags(command, &changes)
	return a.jsonFlag(command)
}

func (a *app) answerCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:               "answer ID STEP VALUE",
		Short:             "Answer a run's question, and go on with the run",
		Long:              "Answer a run's question, and go on with the run. Put -- before a value that starts with a dash.",
		ValidArgsFunction: a.positional(a.runsThatAsk, a.questionsOfRun),
		Args:              exactly("ID", "STEP", "VALUE"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.execute(func(events sdk.Emitter) (sdk.Run, error) {
				return a.runs().Answer(command.Context(), args[0], args[1], args[2], events)
			})
		},
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:               "cancel ID",
		Short:             "Stop a run, and wait until it has cleaned up",
		Long:              "Stop a run, and wait until its always steps have ended. Cancelling again stops those too.",
		ValidArgsFunction: a.positional(a.runsBut(sdk.StatusCompleted, sdk.StatusFailed, sdk.StatusCancelled)),
		Args:              exactly("ID"),
		RunE: func(command *cobra.Command, args []string) error {
			if a.on == "" {
				a.catchUp(command.Context())
				defer a.catchUp(command.Context())
			}
			run, err := a.follow(func(events sdk.Emitter) (sdk.Run, error) {
				return a.runs().Cancel(command.Context(), args[0], events)
			})
			if err == nil && a.json {
				err = printJSON(run)
			}
			if err != nil || run.Status == sdk.StatusCancelled {
				return err
			}
			return exitCodeOf(run.Status)
		},
	})
}

func (a *app) optionFlags(command *cobra.Command, options *sdk.Options) {
	options.Answers = map[string]string{}
	flags := command.Flags()
	flags.Var(pairs(options.Answers), "answer", "answer the question of the step NAME ahead")
	flags.StringVar(&options.Runner, "runner", "", "the `runner` of agents that name none")
	flags.StringVar(&options.Model, "model", "", "the `model` of agents that name none")
	flags.StringVar((*string)(&options.Access), "access", "", "the access `level` of agents that name none: none, read, edit or full (default read)")
	flags.Var((*positive)(&options.Parallel), "parallel", "how many steps work at once (default: the workflow's, or 8)")
	flags.Func("budget-usd", "the most `dollars` that the whole run may spend", func(text string) error {
		usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if options.Budget.USD = &usd; err != nil || !(usd >= 0) || math.IsInf(usd, 0) {
			return errors.New("it must be an amount of dollars, such as 2.50")
		}
		return nil
	})
	flags.Func("budget-tokens", "the most `tokens` that the whole run may use", func(text string) error {
		var tokens positive
		err := tokens.Set(text)
		options.Budget.Tokens = new(int64(tokens))
		return err
	})
	flags.BoolVar(&options.KeepGoing, "keep-going", false, "after a failure, run all that does not depend on it")
	completeFlag(command, "runner", a.completion(a.runners))
	completeFlag(command, "access", oneOf("none", "read", "edit", "full"))
}

// follow shows a run's progress on stderr, and then a summary.
func (a *app) follow(run func(sdk.Emitter) (sdk.Run, error)) (sdk.Run, error) {
	keepGoingWithoutReader()
	progress := render.NewProgress(os.Stderr, os.Getenv)
	result, err := run(withAsker(progress))
	progress.Close()
	if err == nil && result.Status != sdk.StatusPending {
		render.Summary(os.Stderr, result, os.Getenv)
	}
	a.mentionOn(result, err)
	return result, err
}

// execute also prints the run's results, and gives its exit code.
func (a *app) execute(run func(sdk.Emitter) (sdk.Run, error)) error {
	result, err := a.follow(run)
	if err != nil {
		return err
	}
	if result.Status == sdk.StatusPending {
		return a.reportRequeued(result)
	}
	if a.json {
		err = printJSON(result)
	} else if result.Status == sdk.StatusCompleted || hasValue(result.Outputs) {
		err = printOutputs(result.Outputs)
	}
	return cmp.Or(err, exitCodeOf(result.Status))
}

func hasValue(outputs map[string]json.RawMessage) bool {
	for _, output := range outputs {
		if string(output) != "null" {
			return true
		}
	}
	return false
}

func exitCodeOf(status sdk.Status) error {
	switch status {
	case sdk.StatusFailed, sdk.StatusCancelled:
		return exitCode(exitFailed)
	case sdk.StatusWaiting:
		return exitCode(exitWaiting)
	case sdk.StatusInterrupted:
		return exitCode(exitInterrupted)
	}
	return nil
}
