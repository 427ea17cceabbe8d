package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/maestro-workflows/maestro/plugins/internal/endpoint"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
)

const addressAdvice = "check the runner's base_url or " + baseURLVariable + ", which mostly ends in /v1"

// failure is an error that a server reported, by its status or in a stream.
type failure struct {
	status        int
	header        http.Header
	kind, message string
}

func (f *failure) Error() string { return f.message }

func newFailure(response *http.Response, body []byte) *failure {
	var parsed struct {
		Error struct {
			Message string `json:"message"`
			Type    string `json:"type"`
			Code    any    `json:"code"`
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &parsed) // any other shape is shown as it came
	code, _ := parsed.Error.Code.(string)
	f := &failure{response.StatusCode, response.Header, cmp.Or(code, parsed.Error.Type), cmp.Or(parsed.Error.Message, string(body), "no reason given")}
	if f.status != http.StatusOK {
		return f
	}
	// In a stream, llama.cpp, vLLM and OpenRouter give the status as the code.
	switch status, _ := parsed.Error.Code.(float64); {
	case status >= http.StatusBadRequest:
		f.status = int(status)
	case parsed.Error.Type == "invalid_request_error":
		f.status = http.StatusBadRequest
	case code == "rate_limit_exceeded":
		f.status = http.StatusTooManyRequests
	default:
		f.status = http.StatusInternalServerError
	}
	return f
}

// invalid reports whether the server objects to something in the request.
func (f *failure) invalid() bool {
	return f.status == http.StatusBadRequest || f.status == http.StatusUnprocessableEntity
}

// explain says what a request's failure means, and whether to try again.
func (m *model) explain(err error) error {
	if explained, ok := errors.AsType[*sdk.Error](err); ok {
		return explained
	}
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return &loop.Transient{Err: fmt.Errorf("no whole reply from %s: %s", m.config.Host, m.config.Quote(err.Error()))}
	}
	err = fmt.Errorf("%s answered %s: %s", m.config.Host, m.config.Quote(fmt.Sprintf("%d %s", f.status, f.kind)), m.config.Quote(f.message))
	// No wait ends these, although they may come as a 429 or a 500.
	switch {
	case f.status == http.StatusPaymentRequired, f.kind == "insufficient_quota":
		return sdk.Permanentf("%v; %s", err, loop.BillingAdvice)
	case f.status == http.StatusRequestEntityTooLarge, f.kind == "context_length_exceeded", f.kind == "exceed_context_size_error",
		endpoint.SaysTooLong(f.message):
		return sdk.TooLongf("%v; %s", err, loop.ShortenAdvice)
	}
	return loop.StatusError(f.status, f.header, err, m.advice(f))
}

func (m *model) advice(f *failure) string {
	switch {
	case f.status < http.StatusBadRequest, f.status == http.StatusMethodNotAllowed:
		return addressAdvice
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden:
		return m.config.KeyAdvice()
	case strings.Contains(f.message, "v1/responses"):
		return fmt.Sprintf("this runner uses only Chat Completions, so change the runner's reasoning_effort, or choose a model such as %s", defaultModel)
	case f.status == http.StatusNotFound:
		return fmt.Sprintf("check the model's name, %q, and %s", m.task.Model, addressAdvice)
	case strings.Contains(f.message, "'tools': array too long"):
		return "list only the tools that the agent needs, in place of all of a server's"
	case strings.Contains(f.message, "tool"):
		return "choose a model and a server that can call tools, or give the agent tools = []"
	}
	return fmt.Sprintf("check the agent's model (%s), max_tokens and tools", m.task.Model)
}
