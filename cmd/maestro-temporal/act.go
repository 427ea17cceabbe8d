package main

import (
	"context"
	"io"

	"github.com/maestro-workflows/maestro/cmd/internal/remote"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/submit"
	"github.com/maestro-workflows/maestro/sdk"
)

// act does what a command of maestro with --on asks for.
func act(ctx context.Context, request remote.Request, events sdk.Emitter) (run sdk.Run, err error) {
	var to connection
	if err := to.parse(request.On); err != nil {
		return run, err
	}
	c := submit.Client{TaskQueue: to.taskQueue, Events: events}
	if c.Service, err = openService(request.Root); err != nil {
		return run, err
	}
	defer c.Service.Close()
	if c.Server, err = to.dial(ctx, "", io.Discard); err != nil {
		return run, err
	}
	defer c.Close()
	switch request.Do {
	case remote.Start:
		return c.Start(ctx, request.Start, !request.Wait)
	case remote.Resume:
		run, err = c.Resume(ctx, request.Run, request.Changes)
	case remote.Answer:
		run, err = c.Answer(ctx, request.Run, request.Step, request.Value)
	case remote.Cancel:
		run, err = c.Cancel(ctx, request.Run)
	case remote.Get:
		return c.Get(ctx, request.Run, request.Wait)
	case remote.Logs:
		return run, c.Logs(ctx, request.Run, request.Step, request.Wait)
	default:
		return run, sdk.Invalidf("this maestro-temporal cannot %s: install the one of the same version as maestro", request.Do)
	}
	if failure := sdk.AsError(err); failure != nil && failure.NotFound {
		return run, sdk.Invalidf("%v", err) // nothing ran
	}
	return run, err
}
