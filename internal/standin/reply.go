package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// Reply is what the stand-in answers. The zero value is an empty message.
type Reply struct {
	Thinking  string     `json:"thinking,omitempty"`
	Text      string     `json:"text,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// StopReason is by default max_tokens with Fault [CutToolInput], else
	// tool_use if there are calls, else end_turn.
	StopReason string `json:"stop_reason,omitempty"`
	// Usage is by default 100 tokens of input and 20 of output.
	Usage Usage `json:"usage,omitzero"`

	// Status, if set, makes the reply an HTTP error with the message Error
	// and the header RetryAfter.
	Status     int    `json:"status,omitempty"`
	Error      string `json:"error,omitempty"`
	RetryAfter string `json:"retry_after,omitempty"`

	// Raw, if set, is sent in place of all else, with Status.
	Raw *Raw `json:"raw,omitempty"`

	Fault Fault `json:"fault,omitempty"`
	// DelayMS is the wait before the first byte.
	DelayMS int `json:"delay_ms,omitempty"`
}

// Fault is a way in which a stream goes wrong once its content has been sent.
type Fault string

// The faults.
const (
	Overloaded   Fault = "overloaded"     // an overloaded_error event ends the stream
	Close        Fault = "close"          // the response ends in good order, but before the message does
	Drop         Fault = "drop"           // the connection breaks
	Reset        Fault = "reset"          // the connection is reset
	Pings        Fault = "pings"          // only keep-alives come until the client leaves
	Hang         Fault = "hang"           // nothing more comes until the client leaves
	CutToolInput Fault = "cut_tool_input" // only half of the last call's input comes
)

// ToolCall is a call that the model makes.
type ToolCall struct {
	// ID is by default made of the turn and the call's position.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Input is by default an empty object.
	Input json.RawMessage `json:"input,omitempty"`
}

// Usage is the token counts of a reply.
type Usage struct {
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_input_tokens"`
	CacheWriteTokens int64 `json:"cache_creation_input_tokens"`
}

// Call makes a call whose input is the JSON of input. It panics if there is none.
func Call(name string, input any) ToolCall {
	return ToolCall{Name: name, Input: mustMarshal(input)}
}

type object = map[string]any

const statusOverloaded = 529

func (r Reply) message(request Request) object {
	return object{
		"id": fmt.Sprintf("msg_standin_%d", request.Time.UnixNano()), "type": "message", "role": "assistant",
		"model": request.Model, "content": r.content(request),
		"stop_reason": r.stopReason(), "stop_sequence": nil, "usage": r.usage(),
	}
}

func (r Reply) content(request Request) []object {
	blocks := []object{}
	if r.Thinking != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": r.Thinking, "signature": sign(r.Thinking, request)})
	}
	if r.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.Text})
	}
	for i, call := range r.ToolCalls {
		id := cmp.Or(call.ID, fmt.Sprintf("toolu_standin_%d_%d", request.Turn(), i))
		input := json.RawMessage(cmp.Or(string(call.Input), "{}"))
		blocks = append(blocks, object{"type": "tool_use", "id": id, "name": call.Name, "input": input})
	}
	return blocks
}

func (r Reply) stopReason() string {
	switch {
	case r.StopReason != "":
		return r.StopReason
	case r.Fault == CutToolInput:
		return "max_tokens"
	case len(r.ToolCalls) > 0:
		return "tool_use"
	}
	return "end_turn"
}

func (r Reply) usage() Usage { return cmp.Or(r.Usage, Usage{InputTokens: 100, OutputTokens: 20}) }

func errorBody(status int, message string) object {
	kind := cmp.Or(map[int]string{
		http.StatusBadRequest:            "invalid_request_error",
		http.StatusUnauthorized:          "authentication_error",
		http.StatusPaymentRequired:       "billing_error",
		http.StatusForbidden:             "permission_error",
		http.StatusNotFound:              "not_found_error",
		http.StatusRequestEntityTooLarge: "request_too_large",
		http.StatusTooManyRequests:       "rate_limit_error",
		http.StatusGatewayTimeout:        "timeout_error",
		statusOverloaded:                 "overloaded_error",
	}[status], "api_error")
	return object{"type": "error", "error": object{"type": kind, "message": cmp.Or(message, http.StatusText(status), "Overloaded")}}
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, errorBody(status, message))
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(mustMarshal(body)) // a client may leave at any time
}

func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
