package anthropic

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	api "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/maestro-workflows/maestro/plugins/internal/endpoint"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
)

const addressAdvice = "check the runner's base_url or " + baseURLVariable + ", which takes no /v1"

// explain says what a request's failure means, and whether to try again.
func (m *model) explain(err error) error {
	if explained, ok := errors.AsType[*sdk.Error](err); ok {
		return explained
	}
	failure, ok := errors.AsType[*api.Error](err)
	if !ok {
		return &loop.Transient{Err: fmt.Errorf("no whole reply from %s: %s", m.config.Host, m.config.Quote(err.Error()))}
	}

	status := failure.StatusCode
	if status < http.StatusBadRequest {
		status = statusInStream(string(failure.Type()))
	}
	label := strings.TrimSpace(fmt.Sprintf("%d %s", status, failure.Type()))
	err = fmt.Errorf("%s answered %s: %s", m.config.Host, label, m.config.Quote(cmp.Or(failure.Message, failure.RawJSON(), "no reason given")))
	if code := failure.ErrorCode(); code == api.ErrorCodeContractSpendLimitReached || code == api.ErrorCodeEnforcedSpendLimitReached {
		return sdk.Permanentf("%v; %s", err, loop.BillingAdvice) // a 429 that no wait ends
	}
	if status == http.StatusRequestEntityTooLarge || endpoint.SaysTooLong(failure.Message) {
		return sdk.TooLongf("%v; %s", err, loop.ShortenAdvice)
	}
	return loop.StatusError(status, failure.Response.Header, err, m.advice(status, failure.Message))
}

// statusInStream returns the status that an error has outside a stream.
func statusInStream(kind string) int {
	return cmp.Or(map[string]int{
		"invalid_request_error": http.StatusBadRequest,
		"authentication_error":  http.StatusUnauthorized,
		"billing_error":         http.StatusPaymentRequired,
		"permission_error":      http.StatusForbidden,
		"not_found_error":       http.StatusNotFound,
		"rate_limit_error":      http.StatusTooManyRequests,
		"timeout_error":         http.StatusGatewayTimeout,
		"overloaded_error":      loop.StatusOverloaded,
	}[kind], http.StatusInternalServerError)
}

func (m *model) advice(status int, message string) string {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden && m.config.Key == "":
		return m.config.KeyAdvice()
	case status == http.StatusPaymentRequired, strings.Contains(message, "credit balance"), strings.Contains(message, "API usage limits"):
		return loop.BillingAdvice
	case status == http.StatusForbidden:
		return fmt.Sprintf("check that the key in %s may use %s", m.config.KeySource, m.task.Model)
	case status == http.StatusNotFound:
		return fmt.Sprintf("check the model's name, %q, and %s", m.task.Model, addressAdvice)
	}
	return fmt.Sprintf("check the agent's model (%s), max_tokens (%d) and tools", m.task.Model, m.task.MaxTokens)
}

// adapt changes the task to do without what the model has refused, and reports
// whether it could. No change is made twice.
func (m *model) adapt(err error, progress *loop.Progress) bool {
	failure, ok := errors.AsType[*api.Error](err)
	if !ok || failure.StatusCode != http.StatusBadRequest {
		return false
	}
	var asked, most int
	_, other := fmt.Sscanf(failure.Message, "max_tokens: %d > %d, which is the maximum", &asked, &most)
	switch {
	case m.task.Temperature != nil && strings.Contains(failure.Message, "temperature"):
		progress.Notice(m.task.Model + " takes no temperature: going on without it")
		m.task.Temperature = nil
	case other == nil && most > 0 && !m.chosenLimit:
		m.task.MaxTokens, m.chosenLimit = most, true
	default:
		return false
	}
	return true
}
