package agentcli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// ModelError explains a model call that failed for good. Status is 0 if there was none.
func (r *Report) ModelError(status int, reason string) error {
	text := fmt.Sprintf("%s failed: %s", r.cli.Title, describe(status, reason))
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return r.LoginError(describe(status, reason))
	case http.StatusOK:
		text += ". Its model's server answered with something other than a reply: check that address, and any proxy"
	case http.StatusNotFound:
		text += fmt.Sprintf(". Check the model's name (%s)", cmp.Or(r.job.Task.Model, r.Model, "the CLI's default"))
	case http.StatusTooManyRequests:
		text += ". The rate limit was reached: resume the run later, or lower parallel"
	}
	return &sdk.Error{Message: text, Permanent: hopeless(status)}
}

// LoginError explains that the CLI has no login or key that works.
func (r *Report) LoginError(reason string) error {
	return sdk.Permanentf("%s is not logged in, or its key was refused (%s): %s", r.cli.Title, reason, r.cli.Login)
}

// CutOff is the error for a reply that reached the limit on output. Both CLIs
// would ask for the rest, and then give only that rest as the answer.
func (r *Report) CutOff() error {
	if r.cli.MaxTokensVariable == "" {
		return sdk.Permanentf("the reply was cut off at the max_tokens that %s sets: ask for less, or choose another model", r.cli.Title)
	}
	limit := "max_tokens"
	if r.job.Task.MaxTokens > 0 {
		limit = fmt.Sprintf("max_tokens = %d", r.job.Task.MaxTokens)
	}
	return sdk.Permanentf("the reply was cut off at %s: raise max_tokens, or ask for less", limit)
}

// Refusal is the error for a model that declined to answer.
func (r *Report) Refusal() error {
	return sdk.Permanentf("the model refused to answer: reword the prompt, or choose another model")
}

// Stopped is the error for a CLI that broke off its work, as it does on a signal.
func (r *Report) Stopped(reason string) error {
	return fmt.Errorf("%s was stopped before it had an answer (%s): resume the run to go on", r.cli.Title, reason)
}

// EmptyAnswer is the error for a model that ended its turn without a word.
func (r *Report) EmptyAnswer() error {
	return errors.New(r.cli.Title + " gave an empty answer: say in the prompt what the agent should reply, or add a retry block")
}

// OutOfTurns is the error for an agent that needs more model calls than it has.
func (r *Report) OutOfTurns() error { return outOfTurns(r.job.Task) }

// timedOut is the error for a CLI that has fallen silent. Stuck is the time since
// it last made progress, and said the end of what it printed besides events.
func (r *Report) timedOut(idle, stuck time.Duration, said string) error {
	why := fmt.Sprintf("it reported nothing for %s. It may be waiting for a login, a permission or the network", idle)
	switch {
	case r.pinged:
		why = fmt.Sprintf("its model sent only keep-alives for %s", stuck.Round(time.Second))
	case r.retried != "":
		why = fmt.Sprintf("it reported nothing for %s after %s", idle, r.retried)
	case r.called:
		why = fmt.Sprintf("it reported nothing for %s while it waited for its model", idle)
	}
	for _, call := range r.calls {
		why = fmt.Sprintf("it reported nothing for %s while its tool %s ran", patience*idle, call.tool)
	}
	if said != "" {
		said = "\nIt last printed: " + said
	}
	return fmt.Errorf("%s timed out: %s; if it is only slow, raise the runner's idle_timeout%s", r.cli.Title, why, said)
}

// verdict returns why there is no answer, or nil. Exit codes say little: both
// CLIs exit 0 on a signal, among other failures.
func (r *Report) verdict(end ending) error {
	switch {
	case r.failure != nil:
		return r.failure
	case r.answer == nil:
		said := cmp.Or(end.stderr, end.plain)
		text := fmt.Sprintf("%s ended without a result (%s)", r.cli.Title, end.exit)
		if said != "" {
			text += ": " + said
		}
		lower := strings.ToLower(said)
		switch {
		case strings.Contains(lower, "authenticat") || strings.Contains(lower, "not logged in"):
			return r.LoginError(said)
		case r.Awaited != "":
			return sdk.Permanentf("%s\n%s", text, r.Awaited)
		case strings.Contains(lower, "unknown option") || strings.Contains(lower, "unexpected argument"):
			return sdk.Permanentf("%s\nCheck the runner's args, or update the CLI with `%s`", text, r.cli.Install)
		case strings.Contains(lower, "model") && strings.Contains(lower, "not available"):
			return sdk.Permanentf("%s\nCheck the model's name", text)
		}
		return fmt.Errorf("%s\nIt may have been killed, not be logged in, or have wanted a permission: run `%s` by hand to see", text, r.cli.Program)
	case strings.TrimSpace(r.answer.Text) == "" && len(r.answer.Value) == 0:
		return r.EmptyAnswer()
	}
	return nil
}

// hopeless reports whether the same request would get the same HTTP status again.
func hopeless(status int) bool {
	return status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict && status != http.StatusTooManyRequests
}

func describe(status int, reason string) string {
	reason = strings.TrimRight(strings.TrimSpace(reason), ".")
	if status == 0 || strings.Contains(reason, fmt.Sprint(status)) {
		return cmp.Or(reason, "no reason given")
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, reason))
}
