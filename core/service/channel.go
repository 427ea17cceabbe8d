package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// channelHost is what a channel gets. Whoever writes to a channel must not
// reach the machine's files through it, nor another channel's sessions.
type channelHost struct {
	runs
	name string
	// builtIn are the built-in workflows that it may start.
	builtIn []string
	// vault keeps secrets out of its state, which has what people typed.
	vault *secret.Vault
}

func (h channelHost) Runs() sdk.Runs         { return h }
func (h channelHost) Catalog() sdk.Catalog   { return catalog{h.Service} }
func (h channelHost) Sessions() sdk.Sessions { return sessions{h.Service, h.owns} }
func (h channelHost) State() sdk.State {
	return hidingState{h.store.Values("channel " + h.name), h.vault}
}

func (h channelHost) Start(ctx context.Context, request sdk.StartRequest, events sdk.Emitter) (sdk.Run, error) {
	if err := h.admit(&request); err != nil {
		return sdk.Run{}, err
	}
	run, err := h.runs.Start(ctx, request, events)
	return run, h.unquoted(err)
}

func (h channelHost) Enqueue(ctx context.Context, request sdk.QueueRequest) (sdk.Run, error) {
	if err := h.admit(&request.StartRequest); err != nil {
		return sdk.Run{}, err
	}
	run, err := h.runs.Enqueue(ctx, request)
	return run, h.unquoted(err)
}

func (h channelHost) Fire(ctx context.Context, name, key string, event sdk.TriggerEvent) (sdk.Run, error) {
	run, err := h.runs.Fire(ctx, name, key, event)
	return run, h.unquoted(err)
}

// unquoted keeps the lines of the project's files, where a key may stand, from all but its own terminal.
func (s *Service) unquoted(err error) error {
	if _, quotes := errors.AsType[*workflow.Report](err); quotes && !s.foreground {
		return invalidf("%s", workflow.Brief(err))
	}
	return err
}

func (h channelHost) admit(request *sdk.StartRequest) error {
	origin := &request.Origin
	origin.Channel, origin.Trigger, origin.Key, origin.Parent = h.name, "", "", ""
	for _, name := range []string{origin.Session, origin.User} {
		if err := h.owns(name); err != nil && name != "" {
			return err
		}
	}
	return h.confine(request, h.builtIn...)
}

func (h channelHost) owns(name string) error {
	if !strings.HasPrefix(name, h.name+":") {
		return invalidf("the sessions and users of this channel start with %q, and %q does not", h.name+":", name)
	}
	return nil
}

// confine keeps a request from naming a file.
func (s *Service) confine(request *sdk.StartRequest, builtIn ...string) (err error) {
	if request.InputFile != "" {
		return invalidf("a channel cannot read inputs from a file: give their values")
	}
	if request.Kind == "" || request.Kind == sdk.KindWorkflow {
		if request.Workflow == string(sdk.KindChat) { // the project's own takes anyone's session as an input
			return invalidf("the workflow chat is started only by sending a message")
		}
		request.Workflow, err = s.offered(request.Workflow, builtIn...)
	}
	return err
}

// offered returns the path of a workflow in the project's workflows folder, or of one in builtIn.
func (s *Service) offered(name string, builtIn ...string) (string, error) {
	if names := append(workflow.Names(s.Root), builtIn...); !slices.Contains(names, name) {
		return "", notFoundf("workflows are started here by their names in the project's workflows folder, which has no %q.%s", name, suggest.Alternatives(name, names))
	}
	return s.named(name), nil
}
