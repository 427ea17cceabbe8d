package service

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// toolHost is what a tool gets during one call. An agent chooses its arguments.
type toolHost struct {
	runs
	caller *execution
	vault  *secret.Vault
	plugin string
	access sdk.Access
}

func (x *execution) callTool(ctx context.Context, call sdk.Call, events sdk.Emitter) (sdk.ToolResult, error) {
	return x.callWithHost(ctx, x.run.Vault, call, events)
}

// callOutside calls a tool for no run, and so for no session.
func (s *Service) callOutside(ctx context.Context, p *program, vault *secret.Vault, call sdk.Call, events sdk.Emitter) (sdk.ToolResult, error) {
	return (&execution{program: p, service: s, header: &journal.Header{}}).callWithHost(ctx, vault, call, events)
}

func (x *execution) callWithHost(ctx context.Context, vault *secret.Vault, call sdk.Call, events sdk.Emitter) (sdk.ToolResult, error) {
	spec, _ := x.plugins.Tool(call.Tool) // the call reports a wrong name
	plugin, _, _ := strings.Cut(spec.Name, ".")
	return x.plugins.Call(sdk.WithHost(ctx, toolHost{runs{x.service, true}, x, vault, plugin, call.Access}), call, events)
}

func (h toolHost) Runs() sdk.Runs       { return h }
func (h toolHost) Catalog() sdk.Catalog { return catalog{h.Service} }

func (h toolHost) State() sdk.State {
	return hidingState{h.store.Values("tool " + h.plugin), h.vault}
}

func (h toolHost) Sessions() sdk.Sessions {
	return toolSessions{sessions{h.Service, func(name string) error {
		if own := h.caller.header.Origin.Session; name != own || own == "" {
			return invalidf("this tool works only in a conversation, and only on that one")
		}
		return nil
	}}}
}

type toolSessions struct{ sessions }

func (toolSessions) Override(context.Context) (sdk.DailyBudget, error) {
	return sdk.DailyBudget{}, invalidf("only a person lifts the budget")
}

func (h toolHost) Start(ctx context.Context, request sdk.StartRequest, events sdk.Emitter) (sdk.Run, error) {
	if err := h.admit(&request); err != nil {
		return sdk.Run{}, err
	}
	run, err := h.runs.Start(ctx, request, events)
	if run.Status == sdk.StatusInterrupted { // nobody would resume a child whose caller has gone
		return h.Service.Runs().Cancel(context.WithoutCancel(ctx), run.ID, noEvents)
	}
	return run, err
}

func (h toolHost) Enqueue(ctx context.Context, request sdk.QueueRequest) (sdk.Run, error) {
	if err := h.admit(&request.StartRequest); err != nil {
		return sdk.Run{}, err
	}
	run, err := h.runs.Enqueue(ctx, request)
	return h.withOutlook(run), err
}

func (h toolHost) withOutlook(run sdk.Run) sdk.Run {
	run.Unserved = run.Status == sdk.StatusPending && !h.foreground && !h.Served()
	return run
}

func (h toolHost) owns(run sdk.Run) bool {
	return run.Origin.Session != "" && run.Origin.Session == h.caller.header.Origin.Session
}

// Get does not tell another session's run from one that is not there.
func (h toolHost) Get(ctx context.Context, id string) (sdk.Run, error) {
	run, err := h.runs.Get(ctx, id)
	if _, unknown := errors.AsType[*store.UnknownRunError](err); unknown || err == nil && !h.owns(run) {
		return sdk.Run{}, notFoundf("no run %q was started from this conversation", id)
	}
	return h.withOutlook(run), err
}

func (h toolHost) List(ctx context.Context, filter sdk.Filter) ([]sdk.Run, error) {
	own := h.caller.header.Origin.Session
	if filter.Session = cmp.Or(filter.Session, own); filter.Session != own || own == "" {
		return []sdk.Run{}, nil
	}
	listed, err := h.runs.List(ctx, filter)
	for i, run := range listed {
		listed[i] = h.withOutlook(run)
	}
	return listed, err
}

func (h toolHost) Cancel(ctx context.Context, id string, events sdk.Emitter) (sdk.Run, error) {
	run, err := h.Get(ctx, id)
	if err != nil {
		return run, err
	}
	return h.runs.Cancel(ctx, run.ID, events)
}

func (h toolHost) Step(ctx context.Context, id, step string) (sdk.StepDetail, error) {
	run, err := h.Get(ctx, id)
	if err != nil {
		return sdk.StepDetail{}, err
	}
	return h.runs.Step(ctx, run.ID, step)
}

func (h toolHost) Outline(ctx context.Context, id string) (sdk.Outline, error) {
	run, err := h.Get(ctx, id)
	if err != nil {
		return sdk.Outline{}, err
	}
	return h.runs.Outline(ctx, run.ID)
}

func (h toolHost) Logs(ctx context.Context, id, step string, follow bool, events sdk.Emitter) error {
	run, err := h.Get(ctx, id)
	if err != nil {
		return err
	}
	return h.runs.Logs(ctx, run.ID, step, follow, events)
}

func (h toolHost) Tail(ctx context.Context, id, step string, before int64) (sdk.LogPage, error) {
	run, err := h.Get(ctx, id)
	if err != nil {
		return sdk.LogPage{}, err
	}
	return h.runs.Tail(ctx, run.ID, step, before)
}

func (h toolHost) Follow(ctx context.Context, id string, after int64, events sdk.Emitter) (sdk.Run, error) {
	run, err := h.Get(ctx, id)
	if err != nil {
		return run, err
	}
	return h.runs.Follow(ctx, run.ID, after, events)
}

func (toolHost) Changes(context.Context, string, bool) (sdk.Changes, error) {
	return sdk.Changes{}, invalidf("only a channel watches all runs")
}

func (toolHost) Metrics(context.Context) (string, error) {
	return "", invalidf("only a channel reads the metrics")
}

func (toolHost) Answer(context.Context, string, string, string, sdk.Emitter) (sdk.Run, error) {
	return sdk.Run{}, invalidf("only a person answers a run's question")
}

func (toolHost) Resume(context.Context, string, sdk.Options, sdk.Emitter) (sdk.Run, error) {
	return sdk.Run{}, invalidf("only a person resumes a run")
}

func (toolHost) Fire(context.Context, string, string, sdk.TriggerEvent) (sdk.Run, error) {
	return sdk.Run{}, invalidf("only a channel fires triggers")
}

// admit allows children only to a chat turn, whose budget they share. Those of
// a workflow would escape its budgets, its access and its tests.
func (h toolHost) admit(request *sdk.StartRequest) error {
	parent := h.caller.header
	if parent.Kind != sdk.KindChat || request.Kind == sdk.KindChat {
		return invalidf("only an agent in a conversation starts other runs: in a workflow, use a step")
	}
	if request.Access, request.Answers = "", nil; request.Kind == sdk.KindTask {
		request.Access = h.access
		if own := h.caller.run.Options; request.Runner == "" || request.Runner == own.Runner {
			request.Runner, request.Model = own.Runner, cmp.Or(request.Model, own.Model)
		}
	}
	request.Origin = sdk.Origin{Channel: parent.Origin.Channel, Parent: parent.ID, Session: parent.Origin.Session, User: parent.Origin.User, Labels: request.Origin.Labels}
	return h.confine(request)
}
