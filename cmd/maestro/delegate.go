package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
)

func (a *app) delegateCommand() *cobra.Command {
	var task sdk.Delegation
	var options sdk.Options
	var how queueing
	textFirst, whole := true, false
	command := &cobra.Command{
		Use:   "delegate TEXT",
		Short: "Put a task for an agent in the queue",
		Long:  "Put a task for an agent in the queue, which `maestro serve` works. It prints the task's id.\nA TEXT of - is read from stdin.",
		Example: `  maestro delegate 'Cover rounding in Total' -t tester -f cart/total.go cart/tax.go
  maestro delegate 'Fix the failing test' --priority 5 --wait
  maestro delegate - < task.md`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 1 && len(task.Files) == 0 {
				return errors.New("TEXT is one argument: put it in quotes")
			}
			return exactly("TEXT")(command, args[:min(len(args), 1)])
		},
		RunE: func(command *cobra.Command, args []string) error {
			text := len(args) - 1
			if textFirst {
				text = 0
			}
			task.Instructions, task.Files = args[text], slices.Concat(task.Files, args[:text], args[text+1:])
			for i, file := range task.Files {
				task.Files[i] = a.fromRoot(file)
			}
			if err := readTask(command.Context(), &task, whole); err != nil {
				return err
			}
			request, err := task.Request()
			if request.Options = options; err != nil {
				return err
			}
			return a.enqueue(command.Context(), request, how)
		},
	}
	flags := command.Flags()
	flags.FuncP("files", "f", "the `files` that the task is about; several may follow one flag", func(file string) error {
		textFirst = textFirst && flags.NArg() > 0
		task.Files = append(task.Files, file)
		return nil
	})
	flags.StringVarP(&task.Action, "action", "a", "implement", "a `word` for the kind of work, such as test, fix or review")
	flags.StringVarP(&task.AgentType, "agent-type", "t", "", "the `agent` that does it (default: a plain one)")
	flags.StringVarP(&task.Context, "context", "c", "", "`text` that the agent should know too")
	flags.BoolVar(&task.Worktree, "worktree", false, "work in a copy of the repository, and merge it on success")
	flags.BoolVar(&whole, "from-json", false, "TEXT is a JSON object with instructions, and any of files, action, agent_type, context and worktree")
	how.flags(command)
	a.optionFlags(command, &options)
	flags.Lookup("access").Usage = "the agent's access `level`: none, read, edit or full (default: the queue's, or edit)"
	for _, name := range []string{"answer", "parallel", "keep-going"} {
		flags.Lookup(name).Hidden = true // only a project's own task workflow has use for them
	}
	completeFlag(command, "files", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	return a.jsonFlag(command)
}

// withoutEmptyFiles drops each --files that has no value, as from an empty list in a
// script. The parser would take the next flag for a file's name.
func withoutEmptyFiles(args []string) (kept []string) {
	for i, arg := range args {
		if arg == "--" {
			return append(kept, args[i:]...)
		}
		if empty := i+1 == len(args) || strings.HasPrefix(args[i+1], "-"); !empty || arg != "-f" && arg != "--files" {
			kept = append(kept, arg)
		}
	}
	return kept
}

// readTask replaces instructions of - with stdin, and then reads them as a whole task if told to.
func readTask(ctx context.Context, task *sdk.Delegation, whole bool) error {
	if task.Instructions == "-" {
		var raw []byte
		read := make(chan error, 1)
		go func() { // so that Ctrl-C need not wait for the end of the input
			var err error
			raw, err = io.ReadAll(io.LimitReader(os.Stdin, workflow.MaxFileBytes+1))
			read <- err
		}()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-read:
			if err != nil {
				return fmt.Errorf("stdin: %w", err)
			}
		}
		if len(raw) > workflow.MaxFileBytes {
			return sdk.Invalidf("the task is over the limit of %d MiB: put long text in a file, and name that with --files", workflow.MaxFileBytes>>20)
		}
		task.Instructions = string(source.Decode(raw))
	}
	if !whole {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(task.Instructions))
	decoder.DisallowUnknownFields()
	task.Instructions = ""
	err := decoder.Decode(task)
	if err == nil && decoder.More() {
		err = errors.New("more follows it")
	}
	if err != nil {
		return sdk.Invalidf(`with --from-json, the task is one object such as {"instructions": "Fix it", "files": ["a.go"]}: %v`, err)
	}
	return nil
}

// fromRoot gives the path from the project's folder of a file that is named from the working directory.
func (a *app) fromRoot(file string) string {
	if within, err := filepath.Rel(a.service.Root, a.service.Dir); err == nil && filepath.IsLocal(within) && file != "" && !filepath.IsAbs(file) {
		return filepath.ToSlash(filepath.Join(within, file))
	}
	if within, err := filepath.Rel(a.service.Root, file); err == nil && filepath.IsLocal(within) {
		return filepath.ToSlash(within)
	}
	return file
}

func (a *app) retryCommand() *cobra.Command {
	var instructions string
	var how queueing
	command := &cobra.Command{
		Use:   "retry ID -i TEXT",
		Short: "Queue a failed task again, with new instructions",
		Long: `Queue a failed or cancelled task again as a new one, with new instructions and all else as before.
For a workflow's run, TEXT is the input called prompt. To go on where a run stopped, use resume.`,
		Args:              exactly("ID"),
		ValidArgsFunction: a.positional(a.runsBut(sdk.StatusCompleted, sdk.StatusRunning, sdk.StatusPending, sdk.StatusWaiting, sdk.StatusInterrupted)),
		PreRunE: func(command *cobra.Command, _ []string) error {
			if !command.Flags().Changed("instructions") {
				return usageError("give the new instructions with -i TEXT, or go on with the old ones with `maestro resume ID`")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			a.catchUp(command.Context())
			old, file, err := a.runOrFile(command.Context(), args[0])
			if err != nil {
				return err
			}
			if old.Status != sdk.StatusFailed && old.Status != sdk.StatusCancelled {
				return fmt.Errorf("run %s is %s, and only one that failed or was cancelled can be retried", old.ID, old.Status)
			}
			request, dir, err := a.retryRequest(old.ID, file, instructions)
			if err != nil {
				return err
			}
			input := "prompt"
			if old.Kind == sdk.KindTask {
				if _, err := (sdk.Delegation{Instructions: instructions}).Request(); err != nil {
					return err
				}
				input, request.Title = "instructions", instructions
			}
			if !command.Flags().Changed("priority") {
				how.priority = request.Priority
			}
			a.service.Dir, request.Inputs[input] = dir, instructions
			request.Origin.Labels = map[string]string{"retry_of": old.ID}
			return a.enqueue(command.Context(), request, how)
		},
	}
	command.Flags().StringVarP(&instructions, "instructions", "i", "", "the new `text`")
	how.flags(command)
	return a.jsonFlag(command)
}

// queueing is the flags of a command that adds to the queue.
type queueing struct {
	priority int
	wait     bool
}

func (q *queueing) flags(command *cobra.Command) {
	command.Flags().IntVar(&q.priority, "priority", 0, "in the queue, a higher `number` goes first")
	command.Flags().BoolVar(&q.wait, "wait", false, "follow the queued run until it ends or asks, and print its result")
}

func (a *app) enqueue(ctx context.Context, request sdk.QueueRequest, how queueing) error {
	request.Priority = how.priority
	run, err := a.service.Runs().Enqueue(ctx, request)
	if err != nil {
		return err
	}
	a.catchUp(ctx)
	if !how.wait {
		return a.reportQueued(run)
	}
	fmt.Fprintln(os.Stderr, "ID:", run.ID)
	a.mentionServer()
	err = a.execute(func(events sdk.Emitter) (sdk.Run, error) {
		return a.service.Runs().Follow(ctx, run.ID, 0, render.Trim(run.Kind, events))
	})
	if ctx.Err() != nil {
		fmt.Fprintf(os.Stderr, "The run stays in the queue. Follow it with `maestro logs -f %s`, or stop it with `maestro cancel %[1]s`.\n", run.ID)
	}
	return err
}

func (a *app) reportQueued(run sdk.Run) (err error) {
	if a.json {
		err = printJSON(run)
	} else {
		_, err = fmt.Println("ID:", run.ID)
	}
	a.mentionServer()
	return err
}

func (a *app) mentionServer() {
	if !a.service.Served() {
		fmt.Fprintln(os.Stderr, "It is queued, and no server is running: start one with `maestro serve`.")
	}
}
