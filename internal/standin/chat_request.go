package standin

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// chatRequest has the fields that the stand-in knows. It refuses any other.
type chatRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	Tools               []chatTool    `json:"tools"`
	Temperature         *float64      `json:"temperature"`
	MaxTokens           *int          `json:"max_tokens"`
	MaxCompletionTokens *int          `json:"max_completion_tokens"`
	ReasoningEffort     string        `json:"reasoning_effort"`
	Stream              bool          `json:"stream"`
	StreamOptions       *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chatMessage struct {
	Role       string   `json:"role"`
	Content    *Content `json:"content"`
	ToolCallID string   `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

type chatTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Parameters  map[string]any `json:"parameters"`
	} `json:"function"`
}

const (
	maxChatCallID   = 40
	maxChatToolName = 64
	maxChatTools    = 128
)

var (
	reasoningModel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(o\d|gpt-[5-9])`) })
	// toolsOrReasoning matches the models that take tools only with reasoning off.
	toolsOrReasoning = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^gpt-(5\.6|[6-9])`) })
)

func (c chatRequest) check() error {
	reasons := reasoningModel().MatchString(c.Model) && c.ReasoningEffort != "none"
	switch {
	case c.Model == "":
		return invalid("you must provide a model parameter")
	case len(c.Messages) == 0:
		return invalid("Invalid 'messages': empty array.")
	case c.Tools != nil && len(c.Tools) == 0:
		return invalid("Invalid 'tools': empty array.")
	case len(c.Tools) > maxChatTools:
		return invalid("Invalid 'tools': array too long. Expected an array with maximum length %d.", maxChatTools)
	case c.StreamOptions != nil && !c.Stream:
		return invalid("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
	case c.MaxTokens != nil && reasoningModel().MatchString(c.Model):
		return invalid("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	case *cmp.Or(c.MaxTokens, c.MaxCompletionTokens, new(1)) < 1:
		return invalid("Invalid 'max_tokens': integer below minimum value.")
	case c.Temperature != nil && (*c.Temperature < 0 || *c.Temperature > 2 || reasons && *c.Temperature != 1):
		return invalid("Unsupported value: 'temperature' does not support %v with this model.", *c.Temperature)
	case reasons && len(c.Tools) > 0 && toolsOrReasoning().MatchString(c.Model):
		return invalid("Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. "+
			"To use function tools, use /v1/responses or set reasoning_effort to 'none'.", c.Model)
	}
	return errors.Join(checkChatTools(c.Tools), checkChatMessages(c.Messages))
}

func checkChatTools(tools []chatTool) error {
	for i, tool := range tools {
		name, schema := tool.Function.Name, tool.Function.Parameters
		has := func(keyword string) bool { return schema[keyword] != nil }
		switch {
		case tool.Type != "function":
			return invalid("Invalid value for 'tools[%d].type'.", i)
		case !toolName().MatchString(name) || len(name) > maxChatToolName:
			return invalid("Invalid 'tools[%d].function.name': string does not match pattern.", i)
		case schema == nil:
		case schema["type"] != "object" || slices.ContainsFunc([]string{"oneOf", "anyOf", "allOf", "enum", "not"}, has):
			return invalid("Invalid schema for function '%s': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.", name)
		case !has("properties"):
			return invalid("Invalid schema for function '%s': In context=(), object schema missing properties.", name)
		case hasPart(schema, lacksItems):
			return invalid("Invalid schema for function '%s': array schema missing items, or items is not an object.", name)
		}
	}
	return nil
}

func lacksItems(schema object) bool {
	types, _ := schema["type"].([]any)
	_, described := schema["items"].(object)
	return !described && (schema["type"] == "array" || slices.Contains(types, "array"))
}

func checkChatMessages(messages []chatMessage) error {
	var open []string // calls that still want a result
	for i, message := range messages {
		if message.Role != "tool" && len(open) > 0 {
			break
		}
		switch at := slices.Index(open, message.ToolCallID); {
		case !slices.Contains([]string{"system", "developer", "user", "assistant", "tool"}, message.Role):
			return invalid("Invalid value for 'messages[%d].role': %q.", i, message.Role)
		case message.Content == nil && len(message.ToolCalls) == 0:
			return invalid("Invalid value for 'messages[%d].content': expected a string, got null.", i)
		case message.ToolCalls != nil && (len(message.ToolCalls) == 0 || message.Role != "assistant"):
			return invalid("Invalid 'messages[%d].tool_calls'.", i)
		case message.Role == "tool" && at < 0:
			return invalid("Invalid parameter: messages with role 'tool' must be a response to a preceding message with 'tool_calls'.")
		case message.Role == "tool":
			open = slices.Delete(open, at, at+1)
		}
		for j, call := range message.ToolCalls {
			// OpenAI takes any arguments, but vLLM and Ollama parse them.
			if call.ID == "" || len(call.ID) > maxChatCallID || slices.Contains(open, call.ID) || call.Type != "function" ||
				!toolName().MatchString(call.Function.Name) || !json.Valid([]byte(call.Function.Arguments)) {
				return invalid("Invalid 'messages[%d].tool_calls[%d]'.", i, j)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return invalid("An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "+
			"The following tool_call_ids did not have response messages: %s", strings.Join(open, ", "))
	}
	return nil
}

// fill gives request the content of c.
func (c chatRequest) fill(request *Request) {
	request.Model, request.Temperature, request.Stream = c.Model, c.Temperature, c.Stream
	request.MaxTokens = cmp.Or(c.MaxCompletionTokens, c.MaxTokens)
	for _, tool := range c.Tools {
		request.Tools = append(request.Tools, Tool{Name: tool.Function.Name, Description: tool.Function.Description, InputSchema: tool.Function.Parameters})
	}
	for i, from := range c.Messages {
		message := Message{from.Role, *cmp.Or(from.Content, &Content{})}
		for _, call := range from.ToolCalls {
			message.Content = append(message.Content, Block{Type: "tool_use", ID: call.ID, Name: call.Function.Name, Input: json.RawMessage(call.Function.Arguments)})
		}
		if from.Role == "tool" {
			failed := strings.HasPrefix(message.Content.Text(), "Error: ")
			message = Message{"user", Content{{Type: "tool_result", ToolUseID: from.ToolCallID, Content: message.Content, IsError: failed}}}
		}
		switch {
		case from.Role == "system" || from.Role == "developer":
			request.System = append(request.System, message.Content...)
		case message.Role == "user" && i > 0 && c.Messages[i-1].Role == "tool":
			last := &request.Messages[len(request.Messages)-1]
			last.Content = append(last.Content, message.Content...)
		default:
			request.Messages = append(request.Messages, message)
		}
	}
}
