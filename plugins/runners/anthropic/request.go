package anthropic

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
)

// request is a conversation in the API's shape. It depends on nothing but the
// task and the messages, so each one extends the last, also after a resume.
// The library's own types take several times as long to encode.
type request struct {
	Model     string  `json:"model"`
	MaxTokens int     `json:"max_tokens"`
	Stream    bool    `json:"stream"`
	Tools     []tool  `json:"tools,omitempty"`
	System    []block `json:"system,omitempty"`
	Messages  []turn  `json:"messages"`

	// prefix hashes what has been added so far, cache marks aside, but for the parts in unhashed.
	prefix   hash.Hash
	unhashed []any
}

type cacheMark struct {
	Type string `json:"type"`
}

type tool struct {
	CacheControl *cacheMark      `json:"cache_control,omitempty"`
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
}

// turn has blocks as its content, or the library's form of a reply with thinking.
type turn struct {
	Role    sdk.Role `json:"role"`
	Content []any    `json:"content"`
}

// block is a piece of content. Its type says which fields are set.
type block struct {
	CacheControl *cacheMark      `json:"cache_control,omitempty"`
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      []block         `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
}

// textBlocks is empty for blank text, which the service refuses, even its own.
func textBlocks(text string) []block {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []block{{Type: "text", Text: text}}
}

func newRequest(task sdk.Task, messages []sdk.Message) (*request, error) {
	r := &request{Model: task.Model, MaxTokens: task.MaxTokens, Stream: true, System: textBlocks(task.Instructions), prefix: sha256.New()}
	for _, spec := range task.Tools {
		spec.Input = loop.PlainKeys(spec.Input)
		schema, err := loop.InputSchema(spec)
		if err != nil {
			return nil, err
		}
		r.Tools = append(r.Tools, tool{Name: spec.Name, Description: spec.Description, InputSchema: schema})
	}
	r.unhashed = []any{task.Instructions, slices.Clone(r.Tools)}
	var prompts []int
	for _, message := range messages {
		if r.add(message); message.Role == sdk.RoleUser && message.From == "" {
			prompts = append(prompts, len(r.Messages)-1)
		}
	}
	r.markForCache(prompts)
	return r, nil
}

// add appends a message, to the one before it if that is from the same side.
func (r *request) add(message sdk.Message) {
	blocks, role := contentOf(message, r.digest), sdk.RoleUser
	if message.Role == sdk.RoleAssistant {
		role = sdk.RoleAssistant
	}
	if count := len(r.Messages); count == 0 || r.Messages[count-1].Role != role {
		r.Messages = append(r.Messages, turn{Role: role})
	}
	last := &r.Messages[len(r.Messages)-1]
	last.Content, r.unhashed = append(last.Content, blocks...), append(r.unhashed, turn{role, blocks})
}

// digest is needed only around thinking, so it puts the work off until then.
func (r *request) digest() string {
	for _, part := range r.unhashed {
		_ = json.NewEncoder(r.prefix).Encode(part) // encoding the whole request meets the same error
	}
	r.unhashed = nil
	return hex.EncodeToString(r.prefix.Sum(nil))
}

// markForCache marks the end of what other steps of this agent share, the end
// of this request, and the end of the last one: the service looks back only so
// far from a mark, and one turn may add many blocks. For an agent that handed
// the last prompt on, the last request ended with that prompt.
func (r *request) markForCache(prompts []int) {
	mark := &cacheMark{"ephemeral"}
	if len(r.System) > 0 {
		r.System[0].CacheControl = mark
	} else if count := len(r.Tools); count > 0 {
		r.Tools[count-1].CacheControl = mark
	}
	marked := slices.Clone(r.Messages[max(len(r.Messages)-3, 0):])
	if count := len(prompts); count > 1 && prompts[count-1] == len(r.Messages)-1 {
		marked = append(marked, r.Messages[prompts[count-2]])
	}
	for _, message := range marked {
		if end := len(message.Content) - 1; message.Role == sdk.RoleUser && end >= 0 {
			if last, ok := message.Content[end].(block); ok {
				last.CacheControl = mark
				message.Content[end] = last
			}
		}
	}
}
