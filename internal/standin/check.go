package standin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Refusal records a request that the real service would not have taken.
type Refusal struct {
	Time    time.Time
	Status  int
	Message string
}

const (
	maxCacheMarks = 4
	maxCalledName = 200
)

var (
	// newerModel matches the models that take no temperature, and that bind
	// thinking to what came before it.
	newerModel  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^claude-[a-z]+-[5-9]`) })
	toolName    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`) })
	propertyKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`) })
	toolUseID   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]+$`) })
)

// invalid makes an error in the service's words, which are whole sentences.
func invalid(format string, args ...any) error { return fmt.Errorf(format, args...) }

// checkGeneration holds the rules that counting tokens is spared.
func checkGeneration(r Request) error {
	switch {
	case r.MaxTokens == nil:
		return invalid("max_tokens: Field required")
	case *r.MaxTokens < 1:
		return invalid("max_tokens: Input should be greater than or equal to 1")
	case r.Temperature != nil && r.Header.Get("Anthropic-Version") >= "2026-10-21":
		return invalid("temperature: Extra inputs are not permitted")
	case r.Temperature != nil && *r.Temperature != 1 && newerModel().MatchString(r.Model):
		return invalid("`temperature` is deprecated for this model.")
	case r.Temperature != nil && (*r.Temperature < 0 || *r.Temperature > 1):
		return invalid("temperature: range: 0..1")
	case r.Messages[len(r.Messages)-1].Role == "assistant":
		return invalid("This model does not support assistant message prefill. The conversation must end with a user message.")
	}
	return nil
}

func checkContent(r Request) error {
	switch {
	case r.Model == "":
		return invalid("model: Field required")
	case len(r.Messages) == 0:
		return invalid("messages: at least one message is required")
	case r.CacheMarks() > maxCacheMarks:
		return invalid("A maximum of %d blocks with cache_control may be provided. Found %d.", maxCacheMarks, r.CacheMarks())
	}
	return errors.Join(checkTools(r.Tools), checkBlocks("system", r.System), checkMessages(r.Messages), checkThinking(r))
}

func checkTools(tools []Tool) error {
	seen := map[string]bool{}
	for i, tool := range tools {
		if seen[tool.Name] {
			return invalid("tools: Tool names must be unique.")
		}
		seen[tool.Name] = true
		if tool.Type != "" && tool.Type != "custom" {
			continue // one of the service's own, which has no schema
		}
		switch schema := tool.InputSchema; {
		case !toolName().MatchString(tool.Name):
			return invalid("tools.%d.custom.name: String should match pattern '%s'", i, toolName())
		case schema == nil:
			return invalid("tools.%d.custom.input_schema: Field required", i)
		case schema["type"] != "object":
			return invalid("tools.%d.custom.input_schema.type: Input should be 'object'", i)
		case schema["oneOf"] != nil || schema["allOf"] != nil || schema["anyOf"] != nil:
			return invalid("tools.%d.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level", i)
		case hasPart(schema, func(part object) bool { _, tuple := part["items"].([]any); return tuple }):
			return invalid("tools.%d.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12.", i)
		}
		properties, _ := tool.InputSchema["properties"].(object)
		for key := range properties {
			if !propertyKey().MatchString(key) {
				return invalid("tools.%d.custom.input_schema.properties: Property keys should match pattern '%s'", i, propertyKey())
			}
		}
	}
	return nil
}

// hasPart reports whether any object within a schema is wrong.
func hasPart(value any, wrong func(object) bool) bool {
	parts, _ := value.([]any)
	if schema, ok := value.(object); ok {
		if wrong(schema) {
			return true
		}
		parts = slices.Collect(maps.Values(schema))
	}
	return slices.ContainsFunc(parts, func(part any) bool { return hasPart(part, wrong) })
}

func checkMessages(messages []Message) error {
	used := map[string]bool{}
	var open []string // calls that still want a result
	var openAt int
	unanswered := func() error {
		return invalid("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
			"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", openAt, strings.Join(open, ", "))
	}
	for i, message := range messages {
		if !slices.Contains([]string{"user", "assistant", "system"}, message.Role) {
			return invalid("messages: Unexpected role %q. Allowed roles are \"user\" or \"assistant\"", message.Role)
		}
		if len(message.Content) == 0 && message.Role != "system" {
			return invalid("messages.%d: all messages must have non-empty content except for the optional final assistant message", i)
		}
		if err := checkBlocks(fmt.Sprintf("messages.%d.content", i), message.Content); err != nil {
			return err
		}
		for j, block := range message.Content {
			switch {
			case block.Type == "tool_result":
				at := slices.Index(open, block.ToolUseID)
				if at < 0 || message.Role != "user" {
					return invalid("messages.%d.content.%d: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
						"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", i, j, block.ToolUseID)
				}
				open = slices.Delete(open, at, at+1)
			case len(open) > 0 && openAt != i:
				return unanswered()
			case block.Type == "tool_use":
				if message.Role != "assistant" {
					return invalid("messages.%d: `tool_use` blocks can only be in `assistant` messages", i)
				}
				if used[block.ID] {
					return invalid("messages.%d.content.%d: `tool_use` ids must be unique", i, j)
				}
				used[block.ID], open, openAt = true, append(open, block.ID), i
			}
		}
	}
	if len(open) > 0 {
		return unanswered()
	}
	return nil
}

func checkBlocks(path string, content Content) error {
	for i, block := range content {
		switch block.Type {
		case "":
			return invalid("%s.%d.type: Field required", path, i)
		case "text":
			if block.Text == "" {
				return invalid("%s.%d: text content blocks must be non-empty", path, i)
			}
			if strings.TrimSpace(block.Text) == "" {
				return invalid("%s.%d: text content blocks must contain non-whitespace text", path, i)
			}
		case "thinking":
			if countMark(block.CacheControl) > 0 {
				return invalid("%s.%d.thinking.cache_control: Extra inputs are not permitted", path, i)
			}
		case "tool_use":
			if !toolUseID().MatchString(block.ID) {
				return invalid("%s.%d.tool_use.id: String should match pattern '%s'", path, i, toolUseID())
			}
			if len(block.Name) > maxCalledName {
				return invalid("%s.%d.tool_use.name: String should have at most %d characters", path, i, maxCalledName)
			}
			if !bytes.HasPrefix(block.Input, []byte("{")) {
				return invalid("%s.%d.tool_use.input: Input should be a valid dictionary", path, i)
			}
		case "tool_result":
			if block.IsError && len(block.Content) == 0 {
				return invalid("%s.%d.tool_result: content cannot be empty if `is_error` is true", path, i)
			}
			if err := checkBlocks(fmt.Sprintf("%s.%d.tool_result.content", path, i), block.Content); err != nil {
				return err
			}
		}
	}
	return nil
}
