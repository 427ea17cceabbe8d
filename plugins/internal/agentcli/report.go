package agentcli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// Report is where a [Dialect] says what its CLI did.
type Report struct {
	// Model is the model that answered.
	Model string
	// SessionUsage is the total over the whole session, and PromptUsage what
	// was seen of this start alone. Either may stay unknown.
	SessionUsage, PromptUsage sdk.Usage
	// Awaited, until a [Talker] clears it, says what it means if the CLI exits or stays silent now.
	Awaited string

	cli    CLI
	job    *Job
	guard  *guard
	relay  *relay
	events sdk.Emitter
	stop   context.CancelCauseFunc
	open   func(session string) error
	awake  func()
	meter  *meter

	calls   map[string]call // those still running, by id
	retryAt time.Time
	// retried is the notice of the last failed model call, unless the model has answered since.
	retried    string
	keyRefused bool
	// called says that the CLI has called its model, and pinged that its last event was a keep-alive.
	called, pinged bool
	lost           bool
	spoke          bool
	concluded      bool
	answer         *sdk.Message
	failure        error
}

type call struct {
	tool string
	args json.RawMessage
}

// ModelCall reports that the CLI is calling the model, which it may not do
// unguarded below full access.
func (r *Report) ModelCall() {
	r.awake()
	r.called = true
	if !r.guard.ready.Load() && !r.job.Full() && len(r.job.Tools) > 0 {
		r.Fail(sdk.Permanentf(`%s did not run the hook that holds it to access = %q: a setting, a flag or a policy has turned hooks off, `+
			`or the CLI is too old. Allow HTTP hooks to %s, update it, or set access = "full"`, r.cli.Title, r.job.Task.Access, loopback))
	}
	r.CheckRelay()
	if err := r.meter.approve(); err != nil {
		r.Fail(err)
	}
}

// Paid records PromptUsage so far, for a CLI that tells of each model call when it ends.
func (r *Report) Paid() {
	if err := r.meter.record(r.PromptUsage, r.Model); err != nil {
		r.Fail(err)
	}
}

// CheckRelay fails a CLI that has not asked for Maestro's tools by now.
func (r *Report) CheckRelay() {
	if len(r.job.Relayed) > 0 && !r.relay.listed.Load() {
		r.Fail(sdk.Permanentf("%s did not load the MCP server that gives it the tool %s: allow the server %q on %s in its settings or policy, "+
			"update it, or use another runner", r.cli.Title, r.relay.tools[0].Name, ServerName, loopback))
	}
}

// Session records the id that the CLI gave its session, which is empty if it
// cannot be resumed. The prompt must not be sent before, nor after an error.
func (r *Report) Session(id string) error { return r.open(id) }

// SessionLost ends a CLI that cannot resume. It is started again with a new session.
func (r *Report) SessionLost() {
	r.lost = true
	r.Fail(errUnknownSession)
}

// Judge is the guard's [Judge], for a CLI that asks on stdout.
func (r *Report) Judge(tool string, args json.RawMessage) error {
	_, err := r.guard.judge(tool, args)
	return err
}

// Denied reports a refusal that is no tool call's result.
func (r *Report) Denied(tool string, err error) {
	r.events.Emit(sdk.Event{Kind: sdk.EventDenied, Tool: tool, Text: err.Error()})
}

// Text reports a piece of the model's reply.
func (r *Report) Text(text string) {
	if text != "" {
		r.spoke, r.retried = true, ""
		r.events.Emit(sdk.Event{Kind: sdk.EventText, Text: text})
	}
}

// KeepAlive reports that the line being read shows only that the model's stream is open.
func (r *Report) KeepAlive() { r.pinged = true }

// Notice passes a line on to the user.
func (r *Report) Notice(text string) { r.events.Emit(sdk.Event{Kind: sdk.EventNotice, Text: text}) }

// ToolCall reports that the model calls one of the CLI's tools.
func (r *Report) ToolCall(id, tool string, args json.RawMessage) {
	r.calls[id], r.retried = call{tool, args}, ""
	if !slices.Contains(r.job.Relayed, tool) { // the host reports those
		r.events.Emit(sdk.Event{Kind: sdk.EventToolCall, Tool: tool, CallID: id, Text: string(args)})
	}
}

// Amend corrects what [Report.ToolCall] said of a call that is still running.
func (r *Report) Amend(id, tool string, args json.RawMessage) { r.calls[id] = call{tool, args} }

// ToolResult reports what the model was told. Refused says that the CLI put
// the failure down to a permission.
func (r *Report) ToolResult(id, text string, failed, refused bool) {
	call, known := r.calls[id]
	delete(r.calls, id)
	result := sdk.Event{Kind: sdk.EventToolResult, Tool: call.tool, CallID: id, Text: text, Status: sdk.StatusCompleted}
	if failed {
		result.Status = sdk.StatusFailed
	}
	if failed && known {
		// The CLI turns some calls down without asking the guard, so ask it here.
		if _, err := r.guard.judge(call.tool, call.args); err != nil && sdk.AsError(err).Denied {
			r.Denied(call.tool, err)
		} else if err == nil && refused {
			cure := r.job.Task.HowToAllow(sdk.AccessFull)
			if r.job.Full() {
				cure = "change the permissions in its own settings"
			}
			r.events.Emit(sdk.Event{Kind: sdk.EventDenied, Tool: call.tool, Text: fmt.Sprintf("%s refused the call (%s); to allow it, %s", r.cli.Title, text, cure)})
		}
	}
	if !slices.Contains(r.job.Relayed, call.tool) {
		r.events.Emit(result)
	}
}

// Retry reports a failed model call that the CLI may repeat. Status is 0 if
// there was none, and wait if it is unknown. Where no repeat can succeed, the
// CLI is ended.
func (r *Report) Retry(status int, reason string, wait time.Duration) {
	// A login, unlike a key, may be renewed by the CLI when it is first refused.
	renewable := status == http.StatusUnauthorized && len(r.job.Task.Secrets) == 0 && !r.keyRefused
	r.keyRefused = status == http.StatusUnauthorized
	if hopeless(status) && !renewable {
		r.Fail(r.ModelError(status, reason))
		return
	}
	r.retryAt = time.Now().Add(wait)
	notice := fmt.Sprintf("a model call of %s failed (%s)", r.cli.Title, describe(status, reason))
	if wait > 0 {
		notice += "; retrying in " + wait.Round(100*time.Millisecond).String()
	}
	r.retried = notice
	r.Notice(notice)
}

// Answer reports the CLI's result. Value is its structured output, if any.
func (r *Report) Answer(text string, value json.RawMessage) {
	if !r.spoke {
		r.Text(text)
	}
	r.concluded, r.answer = true, &sdk.Message{Role: sdk.RoleAssistant, Text: text, Value: value}
}

// Conclude reports that the CLI has given up with err, and is about to exit.
func (r *Report) Conclude(err error) {
	r.concluded, r.failure = true, cmp.Or(r.failure, err)
}

// Fail ends the CLI. The first failure is the one that the step gets.
func (r *Report) Fail(err error) {
	r.Conclude(err)
	r.stop(err)
}
