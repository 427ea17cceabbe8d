package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Host is Maestro as a plugin sees it. A [Channel] is given one, and a tool has
// a narrower one from [HostOf]. It is safe for concurrent use.
type Host interface {
	Runs() Runs
	Sessions() Sessions
	Catalog() Catalog
	State() State
}

type hostKey struct{}

// WithHost returns a context from which [HostOf] gives host.
func WithHost(ctx context.Context, host Host) context.Context {
	return context.WithValue(ctx, hostKey{}, host)
}

// HostOf returns the host of a tool's call. It is nil in a WASM module. A tool
// can start runs only in a chat turn, and reaches only the session of its [Scope]
// and that session's runs, which it can neither answer nor resume.
func HostOf(ctx context.Context) Host {
	host, _ := ctx.Value(hostKey{}).(Host)
	return host
}

// Catalog is what a project offers.
type Catalog interface {
	// Workflows describes those in the project's workflows folder. One that has
	// mistakes is listed with them.
	Workflows(ctx context.Context) ([]Outline, error)
	Workflow(ctx context.Context, name string) (Outline, error)

	// Agents lists those that chat can reach. Agent takes any of their names.
	Agents(ctx context.Context) ([]Agent, error)
	Agent(ctx context.Context, name string) (Agent, error)
	// SaveAgent makes or replaces an agent whose Source is [SourceChat]. It refuses
	// another agent's name, and a tool that chat is not granted. The host sets the access.
	SaveAgent(ctx context.Context, agent Agent) (Agent, error)
	DeleteAgent(ctx context.Context, name string) error
}

// State is a plugin's own lasting memory in a project. A channel has one for
// each name that it is configured under.
type State interface {
	// Get returns "" for a key that is not there.
	Get(ctx context.Context, key string) (string, error)
	// List returns the entries whose keys start with prefix.
	List(ctx context.Context, prefix string) (map[string]string, error)
	// Put returns once all entries are on disk, or none. An empty value deletes its key.
	// A key has up to 1024 bytes.
	Put(ctx context.Context, entries map[string]string) error
}

// Runs starts, continues and reads runs. An id may be any unique prefix.
//
// The calls that take an [Emitter] execute the run, and return when it has
// ended, waits for an answer, or ctx ends, which leaves it interrupted. A run
// that failed is a result, not an error. If the emitter is also an [Asker],
// questions go to it. Instead of being executed, a run goes to the queue, and the
// call returns at once, when it came from there and is answered, and when a
// channel of `maestro serve` answers or resumes it.
type Runs interface {
	Start(ctx context.Context, request StartRequest, events Emitter) (Run, error)
	// Resume goes on with a run. Its failed steps get fresh attempts.
	Resume(ctx context.Context, id string, changes Options, events Emitter) (Run, error)
	// Answer gives a waiting step the text that a person typed.
	Answer(ctx context.Context, id, step, value string, events Emitter) (Run, error)
	// Cancel stops a run, and returns once its always steps have ended.
	Cancel(ctx context.Context, id string, events Emitter) (Run, error)

	// Enqueue checks a run and stores it, pending, for `maestro serve` to execute.
	Enqueue(ctx context.Context, request QueueRequest) (Run, error)
	// Fire enqueues the workflow of a [Trigger]. key is as in [QueueRequest], and
	// event is what the trigger's inputs see under that name.
	Fire(ctx context.Context, trigger, key string, event TriggerEvent) (Run, error)

	Get(ctx context.Context, id string) (Run, error)
	// Step returns one step of a run, by its ID.
	Step(ctx context.Context, id, step string) (StepDetail, error)
	// Outline describes the run's workflow as it was when the run began.
	Outline(ctx context.Context, id string) (Outline, error)
	// List returns runs without their steps, newest first.
	List(ctx context.Context, filter Filter) ([]Run, error)
	// Logs passes on the events of a run, or of one step and those inside it.
	// With follow, it goes on while the run does.
	Logs(ctx context.Context, id, step string, follow bool, events Emitter) error
	// Tail returns the end of what Logs would pass on, however long that is. before is
	// 0, or the Earlier of a page, for the one before it. step is a step's whole ID, or empty.
	Tail(ctx context.Context, id, step string, before int64) (LogPage, error)
	// Follow passes on the events whose Seq is above after, whoever executes the
	// run. It returns when the run has ended, waits for an answer, or is
	// interrupted and not in the queue. The end of ctx does not touch the run.
	// Here and in Logs, an emitter that blocks holds up only its own call, and few events wait for it.
	Follow(ctx context.Context, id string, after int64, events Emitter) (Run, error)
	// Changes returns the runs whose status or questions have changed since a
	// cursor, as they are now. With wait, it returns only once there are some, or after a prune.
	// Package feed keeps the cursor, and knows what is news.
	Changes(ctx context.Context, cursor string, wait bool) (Changes, error)
	// Stats adds up what has happened since a time, which may be zero.
	Stats(ctx context.Context, since time.Time) (Stats, error)
	// Metrics returns those of `maestro serve`, in Prometheus's text format. Other commands keep none.
	Metrics(ctx context.Context) (string, error)
}

// ErrInvalid matches the errors of a request that was refused before anything ran.
var ErrInvalid = errors.New("invalid request")

// ErrNotFound matches the errors of a request for a run, workflow, agent or trigger that is not there.
var ErrNotFound = errors.New("not found")

// StartRequest says what to run.
type StartRequest struct {
	// Workflow is a name in the project's workflows folder. Only Maestro's own commands may give a path.
	Workflow string `json:"workflow"`
	// Inputs are as a person types them: a string as it is, other types as JSON
	// or HCL. They win over those in InputFile, which a plugin may not set.
	Inputs    map[string]string `json:"inputs,omitempty"`
	InputFile string            `json:"input_file,omitempty"`
	Options
	Reuse
	// Kind is empty for [KindWorkflow]. The other kinds name their workflow themselves.
	Kind Kind `json:"kind,omitempty"`
	// Title tells the run from others of its workflow. Only its start is kept, as one line.
	Title  string `json:"title,omitempty"`
	Origin Origin `json:"origin,omitzero"`
}

// Typed returns a JSON value as a person would type or read it: a string without
// its quotes, and anything else as JSON. It suits inputs, answers and outputs.
func Typed(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // anything but a string stays JSON
	return text
}

// Reuse lets a run take the results of an earlier one, where nothing that they rest on has changed.
type Reuse struct {
	From string `json:"from,omitempty"`
	// Rerun names steps that run again all the same.
	Rerun []string `json:"rerun,omitempty"`
	// TrustTree allows it although files have changed since that run ended.
	TrustTree bool `json:"trust_tree,omitempty"`
}

// Options are the choices that a run keeps, as the flags of `maestro run` give them. Zero values choose nothing.
type Options struct {
	// Runner, Model and Access apply where neither a step nor its agent says.
	Runner string `json:"runner,omitempty"`
	Model  string `json:"model,omitempty"`
	Access Access `json:"access,omitempty"`
	// PreferModel, in any spelling, wins over an agent's own model on a runner that has it.
	PreferModel string `json:"prefer_model,omitempty"`
	// Answers answer questions ahead, by step name or address.
	Answers   map[string]string `json:"answers,omitempty"`
	Parallel  int               `json:"parallel,omitempty"`
	KeepGoing bool              `json:"keep_going,omitempty"`
	// Budget replaces the workflow's own, part by part.
	Budget Budget `json:"budget,omitzero"`
}

// Budget bounds what may be spent. A nil part is no bound.
type Budget struct {
	USD    *float64 `json:"usd,omitempty"`
	Tokens *int64   `json:"tokens,omitempty"`
}

// Or returns b with the parts that it lacks taken from other.
func (b Budget) Or(other Budget) Budget {
	return Budget{cmp.Or(b.USD, other.USD), cmp.Or(b.Tokens, other.Tokens)}
}

// Filter picks runs. Zero values pick all.
type Filter struct {
	Status Status `json:"status,omitempty"`
	Kind   Kind   `json:"kind,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	// Session is as in [Origin].
	Session string `json:"session,omitempty"`
	// Sessionless leaves out the runs that belong to a conversation.
	Sessionless bool   `json:"sessionless,omitempty"`
	Name        string `json:"name,omitempty"`
	// Search has words that must each be in the run's id, name, title, error, trigger or session, in any case.
	Search string `json:"search,omitempty"`
	// Cursor is the [Run.Cursor] of the run after which to go on.
	Cursor string `json:"cursor,omitempty"`
}

// Stats are a project's totals. Days are in UTC and in order, and the rest has the dearest first.
type Stats struct {
	Total      Totals   `json:"total"`
	ByDay      []Totals `json:"by_day"`
	ByWorkflow []Totals `json:"by_workflow"`
	ByAgent    []Totals `json:"by_agent"`
	ByModel    []Totals `json:"by_model"`
	// DailyUSD is what all runs together may spend on one day, if the project says.
	DailyUSD *float64 `json:"daily_usd,omitempty"`
}

// Totals add up the runs that have a day, workflow, agent or model in common.
type Totals struct {
	Name     string         `json:"name"`
	Runs     int            `json:"runs"`
	Statuses map[Status]int `json:"statuses"`
	// Seconds is from the runs' starts to their ends. For an agent or a model, it is as in [Spending].
	Seconds float64 `json:"seconds"`
	Usage   Usage   `json:"usage"`
	// KnownCostUSD leaves out what has no price.
	KnownCostUSD float64 `json:"known_cost_usd"`
}

// PruneRequest is for commands, not plugins. It says which runs to remove: those in IDs, or else those that
// ended at least OlderThan ago and are not among the newest Keep.
type PruneRequest struct {
	IDs       []string      `json:"ids,omitempty"`
	OlderThan time.Duration `json:"older_than,omitempty"`
	Keep      int           `json:"keep,omitempty"`
	DryRun    bool          `json:"dry_run,omitempty"`
	// Force also removes worktrees that hold work.
	Force bool `json:"force,omitempty"`
	// Sessions, if set, also removes the conversations that have been idle for so
	// long, and from the others the messages of that age that a summary stands for.
	Sessions *time.Duration `json:"sessions,omitempty"`
}

// Pruned is what a prune did.
type Pruned struct {
	Removed       []Run          `json:"removed"`
	KeptWorktrees []KeptWorktree `json:"kept_worktrees"`
	// Sessions counts the conversations that were removed whole.
	Sessions int `json:"sessions,omitempty"`
}

// KeptWorktree holds work of a run that is gone. A later prune of that run still finds it.
type KeptWorktree struct {
	Run  string `json:"run"`
	Path string `json:"path"`
}

// Asker puts a run's questions to a person, one at a time.
type Asker interface {
	// Ask returns an answer that question.Check took. After an error, the run
	// waits for [Runs.Answer] instead.
	Ask(ctx context.Context, question Question) (string, error)
}

// Question is what an ask step wants to know.
type Question struct {
	Step string `json:"step"`
	Text string `json:"text"`
	// Expects describes a good answer, and is empty for free text.
	Expects string `json:"expects,omitempty"`
	// Choices are all the good answers, if they can be listed.
	Choices []string `json:"choices,omitempty"`
	// Since tells it from an earlier question of the same step.
	Since time.Time `json:"since,omitzero"`
	// Check is set only for an [Asker].
	Check func(answer string) error `json:"-"`
}
