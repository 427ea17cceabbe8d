package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Script picks a reply from the request alone, so a conversation gets the same
// answers after a crash. The first rule that matches applies.
type Script []Rule

// Rule answers the conversations whose system prompt or text contains Match.
type Rule struct {
	Match string `json:"match"`
	// Replies are indexed by [Request.Turn]. The last one repeats.
	Replies []Reply `json:"replies"`
}

// ParseScript reads a JSON list of rules. It refuses what looks like a typo.
func ParseScript(data []byte) (Script, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var script Script
	if err := decoder.Decode(&script); err != nil {
		return nil, fmt.Errorf("reading the stand-in's script: %w", err)
	}
	for _, rule := range script {
		if len(rule.Replies) == 0 {
			return nil, fmt.Errorf("the rule for %q has no replies", rule.Match)
		}
		for _, reply := range rule.Replies {
			switch reply.Fault {
			case "", Overloaded, Close, Drop, Reset, Pings, Hang, CutToolInput:
			default:
				return nil, fmt.Errorf("the rule for %q has the unknown fault %q", rule.Match, reply.Fault)
			}
		}
	}
	return script, nil
}

// Respond is the function to give to [Start]. With no rule, it answers 400.
func (s Script) Respond(request Request) Reply {
	conversation := request.SystemText() + "\n" + request.Text()
	for _, rule := range s {
		if strings.Contains(conversation, rule.Match) {
			return rule.Replies[min(request.Turn(), len(rule.Replies)-1)]
		}
	}
	return Reply{Status: http.StatusBadRequest, Error: fmt.Sprintf("no rule of the stand-in's script matches %.200q", request.Text())}
}

// ByTurn gives a conversation one reply for each turn. The last one repeats.
func ByTurn(replies ...Reply) func(Request) Reply {
	return Script{{Replies: replies}}.Respond
}

// InOrder gives one reply to each request, retries included. The last one repeats.
func InOrder(replies ...Reply) func(Request) Reply {
	return func(request Request) Reply { return replies[min(request.Number, len(replies)-1)] }
}
