package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

const instantReply = "That is all there is to say about it, and it takes about as many words as a short answer in a chat."

// instantModel plays the Messages API without parsing a request, so that the
// cores are left to Maestro. The tests have the stand-in that checks requests.
type instantModel struct{ calls, summaries atomic.Int64 }

func (m *instantModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return // the client left
	}
	number := m.calls.Add(1)
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"`+instantReply+`"}`, "end_turn"
	switch {
	case bytes.Contains(body, []byte("You keep the notes")):
		m.summaries.Add(1)
	case bytes.Contains(body, []byte("Decide whether it is clear enough")):
		delta = `{"type":"text_delta","text":"{\"questions\":[]}"}`
	case bytes.Contains(body, []byte("Say whether you approve")):
		delta = `{"type":"text_delta","text":"{\"approved\":true,\"findings\":[]}"}`
	case bytes.Contains(body, []byte("You route messages")):
		block, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%024d","name":"delegate_to_agent","input":{}}`, number), "tool_use"
		delta = `{"type":"input_json_delta","partial_json":"{\"agent_name\":\"personal-assistant\",\"message\":\"Say more.\"}"}`
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, instantStream, block, delta, stop)
}

const instantStream = `event: message_start
data: {"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","model":"claude-sonnet-5-5","content":[],"usage":{"input_tokens":100,"output_tokens":1}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":%s}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":%s}

event: content_block_stop
data: {"type":"content_block_stop","index":0}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":20}}

event: message_stop
data: {"type":"message_stop"}

`
