package sdk

import (
	"encoding/json"
	"time"
)

// Kind says what a run is for.
type Kind string

// The kinds of run. A task and a chat turn are runs of the workflow that has their kind's name.
const (
	KindWorkflow Kind = "workflow"
	KindTask     Kind = "task"
	KindChat     Kind = "chat"
)

// Origin says where a run came from, and so where its questions and its result go.
type Origin struct {
	// Channel, Trigger, Key and Parent, the run whose tool started this one, are set by the host.
	Channel string `json:"channel,omitempty"`
	Trigger string `json:"trigger,omitempty"`
	Key     string `json:"key,omitempty"`
	Parent  string `json:"parent,omitempty"`
	// Session and User start with their channel's name and a colon, as in
	// "telegram:123". A channel can name only its own.
	Session string `json:"session,omitempty"`
	User    string `json:"user,omitempty"`
	// Labels are the caller's own notes, such as the id of a message.
	Labels map[string]string `json:"labels,omitempty"`
}

// QueueRequest says what to put in the queue. The highest priority goes first,
// and then the oldest.
type QueueRequest struct {
	StartRequest
	Priority int `json:"priority,omitempty"`
	// Since is when the work was asked for, if that was before now.
	Since time.Time `json:"since,omitzero"`
	// Key makes the request safe to repeat: as long as the caller's first run with
	// this key is stored, that run is returned and nothing is added.
	Key string `json:"key,omitempty"`
	// ID becomes the run's id if it is free, and is 8 to 32 of 0-9 and a-f.
	ID string `json:"id,omitempty"`
}

// The cursors with which [Runs.Changes] can begin. Any other is one that it
// returned, and stays good when Maestro is restarted.
const (
	FromStart = ""
	FromNow   = "now"
)

// Changes is a part of what has changed, oldest first. The runs have no steps or
// inputs, and may lack long outputs. A run comes again with each change, so a reader must know what it has acted on.
type Changes struct {
	Runs   []Run  `json:"runs"`
	Cursor string `json:"cursor"`
	// More says that further changes are waiting already.
	More bool `json:"more,omitempty"`
	// Pruned says that runs have been removed, of which no change will come. It does not say which.
	Pruned bool `json:"pruned,omitempty"`
}

// Trigger is a trigger block of maestro.hcl. It has Cron or WebhookSecret.
type Trigger struct {
	Name     string `json:"name"`
	Workflow string `json:"workflow"`
	Cron     string `json:"cron,omitempty"`
	// Timezone is an IANA name, or empty for the machine's.
	Timezone      string `json:"timezone,omitempty"`
	WebhookSecret string `json:"webhook_secret,omitempty"`
	// Overlap lets it fire while its last run is still pending or running.
	Overlap bool `json:"overlap,omitempty"`
}

// TriggerEvent is what made a trigger fire.
type TriggerEvent struct {
	Time time.Time `json:"time"`
	// Type is the sender's name for it, such as "push".
	Type string          `json:"type"`
	Body json.RawMessage `json:"body"`
}
