package loop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

// mend returns messages as any API takes them, although they may have been
// trimmed, interrupted or written by another vendor. When more messages
// follow, what it made of the earlier ones stays the same, as caches need.
func mend(messages []sdk.Message) []sdk.Message {
	var mended []sdk.Message
	if messages[0].Role == sdk.RoleAssistant {
		mended = append(mended, sdk.Message{Role: sdk.RoleUser, Text: "(Earlier messages are left out.)"})
	}
	ids := callIDs{}
	for i := 0; i < len(messages); {
		var outcomes []sdk.ToolOutcome
		message := messages[i]
		if message.Role != sdk.RoleTool {
			i++
		}
		for ; i < len(messages) && messages[i].Role == sdk.RoleTool; i++ {
			outcomes = append(outcomes, messages[i].Outcomes...)
		}

		switch {
		case len(message.ToolCalls) > 0:
			answers := sdk.Message{Role: sdk.RoleTool}
			message.ToolCalls = slices.Clone(message.ToolCalls)
			for j, call := range message.ToolCalls {
				outcome := takeOutcome(&outcomes, call.ID)
				outcome.CallID = ids.claim(call.ID)
				message.ToolCalls[j] = sdk.ToolCall{ID: outcome.CallID, Name: plainName(call.Name), Args: objectOrEmpty(call.Args)}
				answers.Outcomes = append(answers.Outcomes, outcome)
			}
			mended = append(mended, message, answers)
		case message.Role != sdk.RoleTool && !isBlank(message.Text):
			mended = append(mended, message)
		case len(message.Value) > 0:
			mended = append(mended, sdk.Message{Role: message.Role, Text: string(normalJSON(message.Value))})
		}
		for _, stray := range outcomes {
			mended = append(mended, sdk.Message{Role: sdk.RoleUser, Text: "An earlier tool call gave:\n" + stray.Text})
		}
	}
	return mended
}

// takeOutcome removes the outcome of a call from outcomes, or says that it has none.
func takeOutcome(outcomes *[]sdk.ToolOutcome, id string) sdk.ToolOutcome {
	at := slices.IndexFunc(*outcomes, func(outcome sdk.ToolOutcome) bool { return outcome.CallID == id })
	if at < 0 {
		return sdk.ToolOutcome{Text: "The call was interrupted, and may have taken effect.", Failed: true}
	}
	outcome := (*outcomes)[at]
	*outcomes = slices.Delete(*outcomes, at, at+1)
	if isBlank(outcome.Text) {
		outcome.Text = "(no output)"
	}
	return outcome
}

// callIDs holds the ids that a conversation has used.
type callIDs map[string]bool

// claim returns id, changed only if it is taken, is too long or has unusual characters.
func (used callIDs) claim(id string) string {
	const longest, stem = 40, 32 // OpenAI's limit, and what leaves room for a number
	id = plain(cmp.Or(id, "call"))
	for base, n := id[:min(len(id), stem)], len(used); used[id] || len(id) > longest; n++ {
		id = base + "_" + strconv.Itoa(n)
	}
	used[id] = true
	return id
}

// plainName mends a name that a model has made up, which would have every later request refused.
func plainName(name string) string {
	const longest = 64
	name = plain(cmp.Or(name, "unnamed"))
	return name[:min(len(name), longest)]
}

// plain replaces the characters that an API refuses in an id or a tool's name.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

func objectOrEmpty(args json.RawMessage) json.RawMessage {
	if args = normalJSON(args); bytes.HasPrefix(args, []byte("{")) {
		return args
	}
	return json.RawMessage("{}")
}

// normalJSON spells value as it will be spelt after a trip through the
// journal. It returns nil for what is not JSON.
func normalJSON(value json.RawMessage) json.RawMessage {
	normal, _ := json.Marshal(value)
	return normal
}
