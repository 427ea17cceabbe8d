package openai

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
	"github.com/maestro-workflows/maestro/sdk/price"
)

// request holds only what was asked for, since servers differ in what they refuse.
type request struct {
	Model               string         `json:"model"`
	Messages            []message      `json:"messages"`
	Tools               []tool         `json:"tools,omitempty"`
	Temperature         *float64       `json:"temperature,omitempty"`
	MaxTokens           int            `json:"max_tokens,omitempty"`
	MaxCompletionTokens int            `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string         `json:"reasoning_effort,omitempty"`
	Stream              bool           `json:"stream"`
	StreamOptions       map[string]any `json:"stream_options,omitempty"`
}

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

var (
	// reasoningModel matches OpenAI's models that refuse max_tokens.
	reasoningModel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(o\d|gpt-[5-9])`) })
	// toolsOrReasoning matches those that refuse tools unless told not to reason.
	toolsOrReasoning = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^gpt-(5-6(-|$)|6-(sol|luna)$)`) })
)

// newRequest returns all of a task's request but its messages.
func newRequest(config config, task sdk.Task) (request, error) {
	r := request{
		Model: task.Model, Temperature: task.Temperature, ReasoningEffort: config.effort,
		Stream: true, StreamOptions: map[string]any{"include_usage": true},
	}
	// Ollama ignores the newer field.
	if config.Official || reasoningModel().MatchString(task.Model) {
		r.MaxCompletionTokens = task.MaxTokens
	} else {
		r.MaxTokens = task.MaxTokens
	}
	for _, spec := range task.Tools {
		schema, err := loop.InputSchema(spec)
		if err != nil {
			return r, err
		}
		r.Tools = append(r.Tools, tool{"function", function{spec.Name, spec.Description, schema}})
	}
	if r.ReasoningEffort == "" && len(r.Tools) > 0 && toolsOrReasoning().MatchString(price.Name(task.Model)) {
		r.ReasoningEffort = "none"
	}
	return r, nil
}

// adapt changes the request to do without what a server has refused, and
// reports whether it could. No change is made twice.
func (r *request) adapt(refusal string, progress *loop.Progress) bool {
	switch {
	case r.Temperature != nil && strings.Contains(refusal, "temperature"):
		progress.Notice(r.Model + " takes no temperature: going on without it")
		r.Temperature = nil
	case r.MaxTokens > 0 && strings.Contains(refusal, "Use 'max_completion_tokens'"):
		r.MaxTokens, r.MaxCompletionTokens = 0, r.MaxTokens
	case r.StreamOptions != nil && strings.Contains(refusal, "stream_options"):
		r.StreamOptions = nil
	case strings.Contains(refusal, "function.description': string too long"):
		return r.shortenDescriptions()
	default:
		return false
	}
	return true
}

// shortenDescriptions reports whether any tool's was over Azure's limit.
func (r *request) shortenDescriptions() (shortened bool) {
	for i, tool := range r.Tools {
		r.Tools[i].Function.Description = fmt.Sprintf("%.1024s", tool.Function.Description)
		shortened = shortened || r.Tools[i].Function.Description != tool.Function.Description
	}
	return shortened
}
