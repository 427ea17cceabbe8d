package sdk

import (
	"encoding/json"
	"fmt"
	"time"
)

// Status is the state of a run or a step.
type Status string

// The statuses. Only a step can be skipped.
const (
	StatusPending     Status = "pending"
	StatusRunning     Status = "running"
	StatusWaiting     Status = "waiting"
	StatusCompleted   Status = "completed"
	StatusFailed      Status = "failed"
	StatusCancelled   Status = "cancelled"
	StatusInterrupted Status = "interrupted"
	StatusSkipped     Status = "skipped"
)

// RunStatuses returns those that a run can have.
func RunStatuses() []Status {
	return []Status{StatusPending, StatusRunning, StatusWaiting, StatusCompleted, StatusFailed, StatusCancelled, StatusInterrupted}
}

// Ended reports whether the status is completed, failed or cancelled. A run
// that is resumed ends again, with a later EndedAt.
func (s Status) Ended() bool {
	return s == StatusCompleted || s == StatusFailed || s == StatusCancelled
}

// Run is the state of one run. Secrets in it are masked.
type Run struct {
	ID        string                     `json:"id"`
	Kind      Kind                       `json:"kind"`
	Name      string                     `json:"name"`
	Status    Status                     `json:"status"`
	Error     *string                    `json:"error"`
	Outputs   map[string]json.RawMessage `json:"outputs"`
	Usage     Usage                      `json:"usage"`
	StartedAt time.Time                  `json:"started_at"`
	EndedAt   time.Time                  `json:"ended_at,omitzero"`
	Title     string                     `json:"title,omitempty"`
	// Queued says that the run came from the queue. Its StartedAt is when it got there.
	Queued   bool   `json:"queued,omitempty"`
	Priority int    `json:"priority,omitempty"`
	Origin   Origin `json:"origin,omitzero"`
	// BegunAt is when a run of the queue was first executed.
	BegunAt time.Time `json:"begun_at,omitzero"`
	// Unserved is set only for a tool, on a pending run that no process is there to execute.
	Unserved bool `json:"unserved,omitempty"`
	// Questions are the first twenty of those that wait for an answer.
	Questions []Question `json:"questions,omitempty"`
	// Deadline is the earliest of those of a waiting run's questions.
	Deadline time.Time `json:"deadline,omitzero"`
	// Spending breaks Usage down.
	Spending []Spending `json:"spending,omitempty"`
	// Inputs are those that were given. They and Steps are nil in a listing.
	Inputs map[string]json.RawMessage `json:"inputs,omitempty"`
	Steps  []StepState                `json:"steps,omitzero"`
}

// Began is when work on the run began, or zero if it has only waited in the queue.
func (r Run) Began() time.Time {
	if r.Queued {
		return r.BegunAt
	}
	return r.StartedAt
}

// Cursor is the run's place in listings, which stays good if the run is pruned.
func (r Run) Cursor() string { return fmt.Sprintf("%d-%s", r.StartedAt.UnixNano(), r.ID) }

// Spending is what one agent of a run used of one model on one day.
type Spending struct {
	// Day is in UTC, as 2006-01-02. Agent is empty for a step that names none.
	Day   string `json:"day"`
	Agent string `json:"agent,omitempty"`
	Model string `json:"model,omitempty"`
	Usage Usage  `json:"usage"`
	// Seconds is the time spent waiting for the model, or for an agent CLI.
	Seconds float64 `json:"seconds"`
}

// StepState is the state of one step, item or pass of a run.
type StepState struct {
	ID       string          `json:"id"`
	Status   Status          `json:"status"`
	Output   json.RawMessage `json:"output"`
	Error    *string         `json:"error"`
	Attempts int             `json:"attempts"`
	// Note says why the step was skipped, what it asks, where its result or its
	// worktree is, or why its output is missing.
	Note string `json:"note,omitempty"`
	// Deadline is when a waiting question times out. With no process alive, it
	// goes on waiting past that until the run is next taken up.
	Deadline time.Time `json:"deadline,omitzero"`
	// Unstarted counts the items of a for_each that are not listed, since they have not begun.
	Unstarted int `json:"unstarted,omitempty"`
	// Reused says that the result was taken from an earlier run.
	Reused bool `json:"reused,omitempty"`
	// Denied lists the calls that its access forbade, each with how to allow it.
	Denied    []string  `json:"denied,omitempty"`
	Usage     Usage     `json:"usage,omitzero"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}
