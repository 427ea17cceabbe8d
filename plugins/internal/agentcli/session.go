package agentcli

import (
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"github.com/maestro-workflows/maestro/sdk"
)

// interruption comes before a repeated prompt. Nothing tells whether the CLI
// saved that prompt before it died, so leaving it out could lose it.
const interruption = "You were interrupted while working on the message below, which is repeated in case it was lost. " +
	"Some of the work may have taken effect: check before you do anything again, and then finish it."

// session is the runner's [sdk.Turn.State].
type session struct {
	CLI string    `json:"cli"`
	ID  uuid.UUID `json:"session"`
	// Own is the id that the CLI gave the session, if it names its sessions.
	Own string `json:"own,omitempty"`
	// Answered counts the user's messages up to the CLI's last answer.
	Answered int `json:"answered,omitempty"`
	// Open says that the CLI was started on the rest and has not answered.
	Open bool `json:"open,omitempty"`
	// Spent is the session's usage that has been committed.
	Spent sdk.Usage `json:"spent,omitzero"`
}

func (c CLI) newSession() session { return session{CLI: c.Name, ID: uuid.New()} }

// sessionOf returns the session that task goes on with, or else a new one.
func (c CLI) sessionOf(task sdk.Task) (s session, resumed bool) {
	if json.Unmarshal(task.State, &s) != nil || s.CLI != c.Name || s.Answered < 0 || s.Answered >= len(prompts(task.Messages)) {
		return c.newSession(), false
	}
	if c.NamesSessions && s.Own == "" {
		return c.replace(s), false
	}
	return s, true
}

// replace returns a new session for one that cannot be resumed.
func (c CLI) replace(lost session) session {
	fresh := c.newSession()
	fresh.Open = lost.Open
	return fresh
}

// prompts returns the places of the user's messages.
func prompts(messages []sdk.Message) (places []int) {
	for i, message := range messages {
		if message.Role == sdk.RoleUser {
			places = append(places, i)
		}
	}
	return places
}

func (s session) state() json.RawMessage { return json.RawMessage(JSON(s)) }

// prompt returns what the CLI has not seen of messages.
func (s session) prompt(messages []sdk.Message) string {
	var text strings.Builder
	if s.Open {
		text.WriteString(interruption + "\n\n")
	}
	earlier, last := messages, "Go on from there."
	if s.Answered > 0 {
		earlier = messages[prompts(messages)[s.Answered]:]
	}
	if end := len(earlier) - 1; earlier[end].Role == sdk.RoleUser {
		earlier, last = earlier[:end], earlier[end].Text
	}
	if len(earlier) > 0 {
		text.WriteString("The conversation so far:\n\n<transcript>\n" + sdk.Transcript(earlier) + "</transcript>\n\n")
	}
	text.WriteString(last)
	return text.String()
}

// charge returns what the session has used since the last charge.
func (s *session) charge(report *Report) sdk.Usage {
	total, spent := report.SessionUsage, s.Spent
	used := less(total, spent)
	// A CLI that is killed prints no total, and may leave that prompt out of later ones.
	if min(used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens) < 0 || used.Tokens() < report.PromptUsage.Tokens() || total.Tokens() == 0 {
		used = report.PromptUsage
	}
	if s.Spent = total; total.Tokens() == 0 {
		s.Spent = spent.Add(used)
	}
	return report.meter.rest(used)
}
