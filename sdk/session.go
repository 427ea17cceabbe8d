package sdk

import (
	"context"
	"time"
)

// Sessions are the conversations of chat. A session's name is as in [Origin].
type Sessions interface {
	// History returns the messages of the last so many turns, or with 0 of all.
	// It is the full record, whatever a model is shown of it.
	History(ctx context.Context, session string, turns int) ([]Message, error)
	// Clear forgets the messages, once the turn that is under way has ended.
	Clear(ctx context.Context, session string) error
	// Directory is the only folder whose files the session's agents see, or empty for none.
	Directory(ctx context.Context, session string) (string, error)
	SetDirectory(ctx context.Context, session, dir string) error

	// Budget is the day's, for all sessions together. Override lifts it for an hour; a tool may not.
	Budget(ctx context.Context) (DailyBudget, error)
	Override(ctx context.Context) (DailyBudget, error)
}

// DailyBudget is what chat may spend on one day, in UTC.
type DailyBudget struct {
	LimitUSD float64 `json:"limit_usd"`
	SpentUSD float64 `json:"spent_usd"`
	// LiftedUntil is zero unless an override holds.
	LiftedUntil time.Time `json:"lifted_until,omitzero"`
}

// ChatTurn returns the request for one message. Its run's output "reply" is the
// answer, which also streams as [EventText]. Give it to [Runs.Enqueue], which
// keeps a session's turns in order across a crash, or without a server to [Runs.Start].
func ChatTurn(session, user, text string) StartRequest {
	return StartRequest{Kind: KindChat, Title: text, Inputs: map[string]string{"prompt": text}, Origin: Origin{Session: session, User: user}}
}
