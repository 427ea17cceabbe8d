// Package journal is the record of a run: what is written, how secrets are
// kept out of it, and how it folds into a run's state. A [Writer] adds to a
// journal and [Read] returns it. Package store keeps the bytes.
package journal

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/sdk"
)

// Record is one entry. It never changes once it has been added.
//
// Events, with their results, and memos are what a resume replays. Changes
// repeat what the scheduler made of them, so that showing a run needs neither
// the workflow nor the scheduler.
type Record struct {
	// Time is in microseconds since 1970.
	Time int64     `json:"t"`
	Addr addr.Addr `json:"at,omitempty"`

	Header *Header `json:"header,omitempty"`
	// Place makes the run one of the queue's from then on.
	Place *Place `json:"place,omitempty"`
	// Try says that a server is about to take the run up.
	Try bool `json:"try,omitempty"`
	// Taken says that a machine has begun the work at Addr, and counts those that have.
	Taken int `json:"taken,omitempty"`
	// Options opens each execution, with the choices that hold from then on.
	Options *sdk.Options    `json:"options,omitempty"`
	Event   *schedule.Event `json:"event,omitempty"`
	Change  *Change         `json:"change,omitempty"`
	// Result goes with an Event or a Change.
	Result *Result `json:"result,omitempty"`
	Memo   *Memo   `json:"memo,omitempty"`
	// Agents are those that the run took from files, by the names it used.
	Agents map[string]*sdk.Agent `json:"agents,omitempty"`
	// Lift ends the budgets that are used up, for a run that was given a new one.
	Lift bool `json:"lift,omitempty"`
	// Tree is the state in which an execution left the repository's files.
	Tree json.RawMessage `json:"tree,omitempty"`
	Talk *Talk           `json:"talk,omitempty"`

	// plain says that its batch has no markers, which spares copying it.
	plain bool
}

// When returns the record's time.
func (r Record) When() time.Time { return time.UnixMicro(r.Time).UTC() }

// Options returns the choices of a run's latest execution, or those for its first.
func Options(records []Record) sdk.Options {
	for _, record := range slices.Backward(records) {
		if record.Options != nil {
			return *record.Options
		}
	}
	return records[0].Header.Flags
}

// Agents returns the agents that a run has taken from files.
func Agents(records []Record) map[string]*sdk.Agent {
	agents := map[string]*sdk.Agent{}
	for _, record := range records {
		maps.Copy(agents, record.Agents)
	}
	return agents
}

// Header is the first record: all that whoever continues the run needs, but
// for the environment. Paths inside the project are relative to it.
type Header struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Dir is where the run was started, and File its workflow.
	Dir     string                     `json:"dir"`
	File    string                     `json:"file"`
	Sources map[string]string          `json:"sources"`
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`
	// Flags are the options as the user gave them, and Reuse names a whole id.
	Flags sdk.Options `json:"flags,omitzero"`
	Reuse sdk.Reuse   `json:"reuse,omitzero"`
	// Steps are the names of the top-level steps, in the file's order.
	Steps []string `json:"steps"`
	// Secrets and Keys name the variables whose values are masked.
	Secrets []string `json:"secrets,omitempty"`
	Keys    []string `json:"keys,omitempty"`

	// Kind is empty for a workflow.
	Kind   sdk.Kind   `json:"kind,omitempty"`
	Title  string     `json:"title,omitempty"`
	Origin sdk.Origin `json:"origin,omitzero"`
	// Trace is the W3C traceparent under which the run was started.
	Trace string `json:"trace,omitempty"`
}

// InChat reports whether the run is a chat turn, or was started by one.
func (h *Header) InChat() bool { return h.Kind == sdk.KindChat || h.Origin.Parent != "" }

// Result is the values that a step, or an evaluation for one, came to.
type Result struct {
	sdk.ToolResult
	Error string `json:"error,omitempty"`
	// Values are a for_each's items, or a sub-workflow's inputs.
	Values json.RawMessage `json:"values,omitempty"`
	// Timeout and Pause are the durations that the scheduler does not see.
	Timeout time.Duration `json:"timeout,omitempty"`
	Pause   time.Duration `json:"pause,omitempty"`
	Budget  sdk.Budget    `json:"budget,omitzero"`
	// Fingerprint is a hash of all that the result rests on. Reused says that it
	// was taken from an earlier run, which had the same.
	Fingerprint string `json:"fingerprint,omitempty"`
	Reused      bool   `json:"reused,omitempty"`
	// Worktree says that the result is of the step's worktree, not of its work.
	Worktree bool `json:"worktree,omitempty"`
}

// Change is a new status of a step, or at the root of the run.
type Change struct {
	Status  sdk.Status `json:"status"`
	Attempt int        `json:"attempt,omitempty"`
	// Agent is the one that a running step names outright.
	Agent string `json:"agent,omitempty"`
	// Note is an error, a question, or the reason for a skip.
	Note string `json:"note,omitempty"`
	// Expects and Choices go with a question, and Deadline is when it times out.
	Expects  string    `json:"expects,omitempty"`
	Choices  []string  `json:"choices,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Reused says that a step completed with no work done at or inside it.
	Reused bool `json:"reused,omitempty"`
	// Void says that what was known of the steps inside no longer holds.
	Void bool `json:"void,omitempty"`
}

// Memo is what an impure function returned.
type Memo struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value,omitempty"`
	Error string          `json:"error,omitempty"`
}

// Talk is one move in an agent's conversation.
type Talk struct {
	sdk.Turn
	// Opening voids the conversation before this record.
	Opening bool `json:"opening,omitempty"`
	// Exchange, with Opening, names this conversation within a session, which
	// had Earlier exchanges when it began.
	Exchange string `json:"exchange,omitempty"`
	Earlier  int    `json:"earlier,omitempty"`
	// Agent and Took go with Usage.
	Agent string        `json:"agent,omitempty"`
	Took  time.Duration `json:"took,omitempty"`
	// Runner is for the event of that Usage alone.
	Runner string `json:"-"`
	// Relayed marks a Message that the host wrote for one call by a runner with its own tools.
	Relayed bool `json:"relayed,omitempty"`
	// Calling is the id of a tool call that is about to have an effect.
	Calling string           `json:"calling,omitempty"`
	Outcome *sdk.ToolOutcome `json:"outcome,omitempty"`
	// Handoff goes with the Outcome of the call that asked for it. As, with the
	// Message for that agent, names the one that the step goes on as.
	Handoff *sdk.Handoff `json:"handoff,omitempty"`
	As      string       `json:"as,omitempty"`
	// Squeeze says how much less is sent from here on, since the model refused the conversation as too long.
	Squeeze int `json:"squeeze,omitempty"`
	// Rejected marks an outcome or a message that tells the agent of a wrong result.
	Rejected bool `json:"rejected,omitempty"`
	// Denied describes a call that the agent's access forbade.
	Denied string `json:"denied,omitempty"`
}
