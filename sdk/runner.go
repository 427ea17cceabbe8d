package sdk

import (
	"context"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
)

// Runner carries on a conversation with a model. Tasks arrive concurrently.
type Runner interface {
	Spec() RunnerSpec
	// Probe says whether the runner can work here, quickly and without
	// spending anything. It returns what it found, such as a program's path,
	// or an error that says what to install or set.
	Probe(ctx context.Context, setup Setup) (string, error)
	// Quote says which model a task would use, and whether its turns will come
	// with a cost. Only the task's Setup and Model are set. A runner that
	// fails here, as for want of a model, is not picked by default.
	Quote(ctx context.Context, task Task) (Quote, error)
	// Run continues task.Messages until it has committed the answer: an
	// assistant message without tool calls, or a call whose outcome is Final.
	// A reply that is cut off or refused is an error, and only its usage is
	// committed. When ctx ends, Run must stop what it started and return.
	Run(ctx context.Context, task Task, step Step) error
}

// Expecter is a [Runner] that gains from hearing of a task before it is due,
// such as one whose program is slow to start. Its spec sets Expects.
type Expecter interface {
	// Expect gets ready for a task, and spends nothing. The task may never come,
	// or differ in all but its Key: Run must then act as if it had heard nothing.
	// Expect returns once Run has taken over what is ready, or once that is gone,
	// which it must be soon after ctx ends.
	Expect(ctx context.Context, forecast Forecast)
}

// MaxForecasts bounds the calls of Expect that are under way. Each may hold a process of 300 MB.
const MaxForecasts = 4

// Forecast is a task that is likely to come, without its Messages and State.
type Forecast struct {
	Task
	// Metered says that a budget counts its dollars, so its [Allowance] cannot be foreseen.
	Metered bool `json:"metered,omitempty"`
}

// Quote lets the host refuse a dollar budget that it could not keep.
type Quote struct {
	// Model is empty if the runner cannot tell.
	Model  string `json:"model,omitempty"`
	Priced bool   `json:"priced,omitempty"`
	// Match is the runner's id for the task's Model, read as a wish in any
	// spelling, such as "sonnet" or "Claude Sonnet 4.5 (copilot)". It is empty
	// if the runner does not have that model.
	Match string `json:"match,omitempty"`
	// Unconfined is set by a runner with OwnTools that refuses every task below
	// [AccessFull]. It says why and what to do, so that the host can refuse the run.
	Unconfined string `json:"unconfined,omitempty"`
}

// Allowance is what is left of a step's budgets.
type Allowance struct {
	// USD is nil if no budget counts dollars.
	USD *float64 `json:"usd,omitempty"`
}

// RunnerSpec describes a runner.
type RunnerSpec struct {
	Name string `json:"name"`
	// Settings describes the attributes of a runner block.
	Settings *jsonschema.Schema `json:"settings,omitempty"`
	// Secrets names the variables that hold this runner's keys. The host looks
	// them up, masks their values and hides them from other agents.
	Secrets []string `json:"secrets,omitempty"`
	// OwnTools is set by a runner that drives an agent with tools of its own.
	// It lists the Maestro tools that the agent has an equivalent of; no other
	// tool of a task has such a name. The rest go through [Step.CallTool].
	// Empty, as against nil, is an agent that has an equivalent of none.
	OwnTools []string `json:"own_tools,omitzero"`
	// NamedOnly keeps the runner from being picked by default.
	NamedOnly bool `json:"named_only,omitempty"`
	// Expects asks for forecasts; see [Expecter].
	Expects bool `json:"expects,omitempty"`
}

// Setup is how the user configured a runner.
type Setup struct {
	Runner   string          `json:"runner"`
	Settings json.RawMessage `json:"settings,omitempty"`
	// Secrets holds those of [RunnerSpec.Secrets] that are set.
	Secrets map[string]string `json:"secrets,omitempty"`
}

// Decode reads the settings, if there are any, into what settings points to.
func (s Setup) Decode(settings any) error {
	if len(s.Settings) == 0 {
		return nil
	}
	if err := json.Unmarshal(s.Settings, settings); err != nil {
		return Permanentf("the settings of the %s runner are wrong: %v", s.Runner, err)
	}
	return nil
}

// Task is one agent's work in one step.
type Task struct {
	Scope
	Setup
	// Agent and Description are empty for a step that names no agent.
	Agent        string `json:"agent,omitempty"`
	Description  string `json:"description,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	// Model, Temperature and MaxTokens are unset for the runner's default.
	Model       string   `json:"model,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	MaxTokens   int      `json:"max_tokens,omitempty"`
	// MaxTurns bounds the model calls of the step, of which Turns are spent.
	MaxTurns int `json:"max_turns"`
	Turns    int `json:"turns,omitempty"`
	// Tools are all that the agent may call. Tasks share their schemas, so a runner changes only a copy.
	Tools []ToolSpec `json:"tools,omitempty"`
	// Returns is the schema of the answer, always of an object, for a runner
	// with its own tools. Other runners find a submit_result tool in Tools.
	// Either way the host checks the answer and asks again if it is wrong.
	Returns *jsonschema.Schema `json:"returns,omitempty"`
	// Messages is the conversation so far. It ends with a user message, or
	// after a crash with an assistant message whose tool calls are to be
	// passed to [Step.CallTool] again.
	Messages []Message `json:"messages"`
	// State is the last [Turn.State] that the runner committed.
	State json.RawMessage `json:"state,omitempty"`
}

// Step is the host, as a running task sees it. It is safe for concurrent use.
type Step interface {
	Emitter
	// Approve must be called before each request to a model, or each prompt to
	// an agent. An error means that a budget is used up, and the task must stop.
	Approve(ctx context.Context) (Allowance, error)
	// Commit returns once turn is on disk. An error means that the task must stop.
	Commit(ctx context.Context, turn Turn) error
	// CallTool runs a call of the last committed message, at most once however
	// often it is asked. A tool's failure is an outcome for the model to read;
	// an error means that the task must stop.
	//
	// A runner with OwnTools commits no message first: it gives each call a new
	// id, and the host adds the call to the conversation. The host emits the
	// events of every call.
	CallTool(ctx context.Context, call ToolCall) (ToolOutcome, error)
}

// Turn is progress that must survive a crash. Any part may be absent.
type Turn struct {
	Message *Message `json:"message,omitempty"`
	// Usage is what Model used since the last turn.
	Usage Usage  `json:"usage,omitzero"`
	Model string `json:"model,omitempty"`
	// State is the runner's own, such as a CLI's session id.
	State json.RawMessage `json:"state,omitempty"`
}
