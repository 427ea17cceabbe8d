package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	// maxOffered is more than anyone reads in a shell's menu. Typing on narrows it.
	maxOffered = 200
	wordsOnly  = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
)

// offers gathers the completions of a word.
type offers struct {
	command *cobra.Command
	args    []string
	typed   string
	list    []cobra.Completion
	// partial says that a word is not finished, so no space may follow it.
	partial bool
}

// completer adds what a word may be. It keeps quiet about errors, which would land in the user's prompt.
type completer func(*offers)

func (o *offers) add(word, description string) {
	if len(o.list) < maxOffered && strings.HasPrefix(word, o.typed) && word == oneLine(word) {
		o.list = append(o.list, strings.TrimSuffix(cobra.CompletionWithDesc(word, oneLine(description)), "\t"))
		o.partial = o.partial || strings.HasSuffix(word, "=") || os.IsPathSeparator(word[len(word)-1])
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(render.Printable(text)), " ") }

func (a *app) completion(complete completer) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		o := &offers{command: command, args: args, typed: typed}
		// Only now has cobra read --project-root.
		if a.open() == nil {
			complete(o)
		}
		if o.partial {
			return o.list, wordsOnly | cobra.ShellCompDirectiveNoSpace
		}
		return o.list, wordsOnly
	}
}

// positional completes each argument in its own way.
func (a *app) positional(completers ...completer) cobra.CompletionFunc {
	return a.completion(func(o *offers) {
		if len(o.args) < len(completers) {
			completers[len(o.args)](o)
		}
	})
}

// repeated completes any number of different arguments.
func (a *app) repeated(complete completer) cobra.CompletionFunc {
	return a.completion(func(o *offers) {
		complete(o)
		o.list = slices.DeleteFunc(o.list, func(offer string) bool {
			word, _, _ := strings.Cut(offer, "\t")
			return slices.Contains(o.args, word)
		})
	})
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // only a mistake in the flag's name
	}
}

func oneOf(words ...string) cobra.CompletionFunc { return cobra.FixedCompletions(words, wordsOnly) }

// runsBut offers the runs that have none of these statuses, newest first.
func (a *app) runsBut(unfit ...sdk.Status) completer {
	return func(o *offers) {
		fit := slices.DeleteFunc(sdk.RunStatuses(), func(status sdk.Status) bool { return slices.Contains(unfit, status) })
		runs, _ := a.service.RunsLike(o.command.Context(), o.typed, maxOffered, fit...)
		for _, run := range runs {
			o.add(run.ID, run.Name+", "+string(run.Status))
		}
	}
}

// runsThatAsk also offers a run that goes on with other steps while one waits.
func (a *app) runsThatAsk(o *offers) {
	runs, _ := a.service.RunsLike(o.command.Context(), o.typed, 0, sdk.StatusWaiting, sdk.StatusRunning, sdk.StatusInterrupted)
	for _, run := range runs {
		if run.Status == sdk.StatusRunning || run.Status == sdk.StatusInterrupted {
			run, _ = a.service.Runs().Get(o.command.Context(), run.ID)
		}
		if run.Status == sdk.StatusWaiting || slices.ContainsFunc(run.Steps, asks) {
			o.add(run.ID, run.Name+", "+string(run.Status))
		}
	}
}

func asks(step sdk.StepState) bool { return step.Status == sdk.StatusWaiting && step.Note != "" }

func (a *app) stepsOfRun(o *offers) {
	run, _ := a.service.Runs().Get(o.command.Context(), o.args[0])
	for _, step := range run.Steps {
		o.add(step.ID, string(step.Status))
	}
}

func (a *app) questionsOfRun(o *offers) {
	run, _ := a.service.Runs().Get(o.command.Context(), o.args[0])
	for _, step := range run.Steps {
		if asks(step) {
			o.add(step.ID, step.Note)
		}
	}
}

// workflows lists files itself, since a shell offers either words or its own files.
func (a *app) workflows(o *offers) {
	for _, name := range a.service.WorkflowNames() {
		o.add(name, "")
	}
	offerFiles(o, func(name string) bool {
		return isPipeline(name) || isHCL(name) && name != workflow.ConfigName && !strings.HasSuffix(name, ".test.hcl")
	})
}

func hclFiles(o *offers) { offerFiles(o, isHCL) }

func pipelineFiles(o *offers) { offerFiles(o, isPipeline) }

func isHCL(name string) bool { return filepath.Ext(name) == ".hcl" }

func isPipeline(name string) bool {
	return wiring.Translators()[strings.ToLower(filepath.Ext(name))] != nil
}

func offerFiles(o *offers, fits func(name string) bool) {
	dir, begun := filepath.Split(o.typed)
	listed := dir
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(dir, "~/") {
		listed = home + dir[1:]
	}
	entries, _ := os.ReadDir(filepath.Clean(listed))
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, begun) || begun == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(listed + name); err == nil && info.IsDir() {
			o.add(dir+name+string(filepath.Separator), "")
		} else if fits(name) {
			o.add(dir+name, "")
		}
	}
}

// glance describes the workflow that the command line names, or else none.
func (a *app) glance(o *offers) (outline sdk.Outline) {
	if len(o.args) > 0 {
		outline, _ = a.service.Glance(o.args[0])
	}
	return outline
}

func (a *app) inputs(o *offers) {
	for _, input := range a.glance(o).Inputs {
		if word := input.Name + "="; !strings.HasPrefix(o.typed, word) {
			o.add(word, strings.TrimSuffix(input.Type+": "+input.Description, ": "))
		} else if input.Type == "bool" {
			o.add(word+"true", "")
			o.add(word+"false", "")
		}
	}
}

func (a *app) teamInputs(o *offers) {
	o.args = []string{teamWorkflow}
	a.inputs(o)
	o.list = slices.DeleteFunc(o.list, func(offer string) bool { return strings.HasPrefix(offer, "prompt=") })
}

func (a *app) agents(o *offers) {
	agents, _ := a.service.Agents(o.command.Context())
	for _, agent := range agents {
		o.add(agent.Name, agent.Source)
	}
}

func (a *app) stepsOfWorkflow(o *offers) {
	eachStep(a.glance(o).Steps, func(step sdk.OutlineStep) { o.add(step.ID, step.Kind) })
}

func (a *app) questionsOfWorkflow(o *offers) {
	eachStep(a.glance(o).Steps, func(step sdk.OutlineStep) {
		if step.Kind == string(workflow.KindAsk) {
			o.add(step.ID+"=", "")
		}
	})
}

func eachStep(steps []sdk.OutlineStep, visit func(sdk.OutlineStep)) {
	for _, step := range steps {
		visit(step)
		eachStep(step.Steps, visit)
	}
}

func (a *app) runners(o *offers) {
	for _, name := range a.service.RunnerNames() {
		o.add(name, "")
	}
}
