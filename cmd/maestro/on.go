package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/cmd/internal/remote"
	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
)

// anyRuns is the part of [sdk.Runs] that --on has too.
type anyRuns interface {
	Start(context.Context, sdk.StartRequest, sdk.Emitter) (sdk.Run, error)
	Resume(ctx context.Context, id string, changes sdk.Options, events sdk.Emitter) (sdk.Run, error)
	Answer(ctx context.Context, id, step, value string, events sdk.Emitter) (sdk.Run, error)
	Cancel(ctx context.Context, id string, events sdk.Emitter) (sdk.Run, error)
	Logs(ctx context.Context, id, step string, follow bool, events sdk.Emitter) error
}

func (a *app) onFlag(command *cobra.Command) *cobra.Command {
	command.Flags().Func("on", "work with a run on other machines, at this `URL`: temporal://HOST:PORT/NAMESPACE", func(text string) error {
		if a.on = text; text == "" { // an unset variable must not start a run here
			return errors.New("it is empty: write temporal://HOST:PORT/NAMESPACE")
		}
		return nil
	})
	return command
}

func (a *app) runs() anyRuns {
	if a.on != "" {
		return elsewhere{a}
	}
	return a.service.Runs()
}

// elsewhere is the runs of --on.
type elsewhere struct{ *app }

func (e elsewhere) call(ctx context.Context, request remote.Request, events sdk.Emitter) (sdk.Run, error) {
	request.On, request.Root, request.Colour = e.on, e.projectRoot, render.Colourful(os.Stderr)
	e.lastWord = ""
	return remote.Call(ctx, request, sdk.EmitterFunc(func(event sdk.Event) {
		if event.Kind == remote.EventLastWord {
			e.lastWord = event.Text
		} else {
			events.Emit(event)
		}
	}))
}

// drive follows a run, and puts its questions to a person who is there.
func (e elsewhere) drive(ctx context.Context, request remote.Request, events sdk.Emitter) (sdk.Run, error) {
	id := request.Run
	shown := sdk.EmitterFunc(func(event sdk.Event) {
		if events.Emit(event); event.Run != "" {
			id = event.Run
		}
	})
	run, err := e.call(ctx, request, shown)
	asker, asks := events.(sdk.Asker)
	for asks && err == nil && run.Status == sdk.StatusWaiting && len(run.Questions) > 0 {
		question := run.Questions[0]
		question.Check = func(string) error { return nil } // only the workflow can tell
		typed, unanswered := asker.Ask(ctx, question)
		if unanswered != nil {
			break
		}
		var after sdk.Run
		if after, err = e.call(ctx, remote.Request{Do: remote.Answer, Run: run.ID, Step: question.Step, Value: typed}, shown); errors.Is(err, sdk.ErrInvalid) {
			events.Emit(sdk.Event{Kind: sdk.EventNotice, Text: err.Error()})
			after, err = e.get(ctx, run.ID, true)
		}
		run = after
	}
	if err != nil && ctx.Err() != nil && id != "" {
		return run, leftRunning{id}
	}
	return run, err
}

// leftRunning reports a run that Ctrl-C has only stopped following.
type leftRunning struct{ id string }

func (l leftRunning) Error() string { return "run " + l.id + " goes on" }

// mentionOn completes the commands that a summary suggests, and says where the run's files are.
func (a *app) mentionOn(run sdk.Run, err error) {
	if left, ok := errors.AsType[leftRunning](err); ok {
		fmt.Fprintf(os.Stderr, "Run %s goes on.\n  Follow it: maestro resume %[1]s --on %[2]s\n  Stop it:   maestro cancel %[1]s --on %[2]s\n", left.id, render.ShellWord(a.on))
	} else if a.on != "" && err == nil && run.Status != sdk.StatusCompleted {
		fmt.Fprintf(os.Stderr, "Commands about this run need --on %s\n", render.ShellWord(a.on))
	}
	if err == nil && a.lastWord != "" {
		fmt.Fprintln(os.Stderr, render.Printable(a.lastWord))
	}
}

func (e elsewhere) Start(ctx context.Context, request sdk.StartRequest, events sdk.Emitter) (sdk.Run, error) {
	return e.drive(ctx, remote.Request{Do: remote.Start, Start: request, Wait: true}, events)
}

func (e elsewhere) Resume(ctx context.Context, id string, changes sdk.Options, events sdk.Emitter) (sdk.Run, error) {
	return e.drive(ctx, remote.Request{Do: remote.Resume, Run: id, Changes: changes}, events)
}

func (e elsewhere) Answer(ctx context.Context, id, step, value string, events sdk.Emitter) (sdk.Run, error) {
	return e.drive(ctx, remote.Request{Do: remote.Answer, Run: id, Step: step, Value: value}, events)
}

func (e elsewhere) Cancel(ctx context.Context, id string, events sdk.Emitter) (sdk.Run, error) {
	return e.call(ctx, remote.Request{Do: remote.Cancel, Run: id}, events)
}

func (e elsewhere) Logs(ctx context.Context, id, step string, follow bool, events sdk.Emitter) error {
	_, err := e.call(ctx, remote.Request{Do: remote.Logs, Run: id, Step: step, Wait: follow}, events)
	return err
}

func (e elsewhere) get(ctx context.Context, id string, wait bool) (sdk.Run, error) {
	return e.call(ctx, remote.Request{Do: remote.Get, Run: id, Wait: wait}, sdk.EmitterFunc(func(sdk.Event) {}))
}

// submit starts a run, and does not follow it.
func (e elsewhere) submit(ctx context.Context, request sdk.StartRequest) error {
	run, err := e.call(ctx, remote.Request{Do: remote.Start, Start: request}, sdk.EmitterFunc(func(event sdk.Event) {
		fmt.Fprintln(os.Stderr, render.Printable(event.Text))
	}))
	if err != nil {
		return err
	}
	if e.json {
		return printJSON(run)
	}
	_, err = fmt.Println("ID:", run.ID)
	fmt.Fprintf(os.Stderr, "Follow it with: maestro resume %s --on %s\n", run.ID, render.ShellWord(e.on))
	return err
}
