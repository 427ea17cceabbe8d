package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"

	api "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/maestro-workflows/maestro/plugins/internal/endpoint"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
	"github.com/maestro-workflows/maestro/sdk/price"
)

// apiVersion is the one that every gateway knows, and the last with a temperature.
const apiVersion = "2023-06-01"

var (
	errEndedEarly   = errors.New("the stream ended before the reply did")
	errBadArguments = errors.New("the arguments of a tool call are not JSON")
)

// model implements [loop.Model] for one task.
type model struct {
	config config
	task   sdk.Task
	// chosenLimit says that the task's MaxTokens is not the default, which an older model refuses.
	chosenLimit bool
}

func (m *model) Call(ctx context.Context, messages []sdk.Message, progress *loop.Progress) (loop.Reply, error) {
	request, err := newRequest(m.task, messages)
	if err != nil {
		return loop.Reply{}, err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return loop.Reply{}, fmt.Errorf("encoding the request: %w", err)
	}
	message, err := m.stream(ctx, body, progress)
	if m.adapt(err, progress) {
		return m.Call(ctx, messages, progress)
	}

	reply := loop.Reply{Model: cmp.Or(message.Model, m.task.Model), MaxTokens: m.task.MaxTokens, Usage: sdk.Usage{
		InputTokens:      message.Usage.InputTokens,
		OutputTokens:     message.Usage.OutputTokens,
		CacheReadTokens:  message.Usage.CacheReadInputTokens,
		CacheWriteTokens: message.Usage.CacheCreationInputTokens,
	}}
	reply.Usage.CostUSD = price.Cost(reply.Model, reply.Usage)
	if err != nil {
		return reply, m.explain(err)
	}

	switch message.StopReason {
	case api.StopReasonEndTurn, api.StopReasonToolUse, api.StopReasonStopSequence:
		reply.Stop = loop.StopDone
	case api.StopReasonMaxTokens:
		reply.Stop = loop.StopMaxTokens
	case api.StopReasonModelContextWindowExceeded:
		reply.Stop = loop.StopContextFull
	case api.StopReasonRefusal:
		reply.Stop, reply.Detail = loop.StopRefusal, message.StopDetails.Explanation
	default:
		return reply, loop.UnknownStop(reply.Model, string(message.StopReason))
	}
	reply.Message, err = neutralMessage(message.Content, request.digest)
	return reply, err
}

// stream makes one request. With an error, it returns what had arrived.
func (m *model) stream(ctx context.Context, body []byte, progress *loop.Progress) (*api.Message, error) {
	var response *http.Response
	err := m.client(progress).Post(ctx, "v1/messages", body, &response)
	events := ssestream.NewStream[json.RawMessage](ssestream.NewDecoder(response), err)
	defer events.Close()

	got := arrival{message: new(api.Message)}
	for !got.whole && events.Next() {
		decoders <- struct{}{}
		text, err := got.add(events.Current())
		if <-decoders; err != nil {
			return got.message, err
		}
		if progress.Advance(); text != "" {
			progress.Text(text)
		}
	}
	switch {
	case !got.whole:
		return got.message, cmp.Or(events.Err(), errEndedEarly)
	case got.badArguments && (got.message.StopReason == api.StopReasonToolUse || got.message.StopReason == api.StopReasonEndTurn):
		return got.message, errBadArguments
	}
	return got.message, nil
}

// decoders keeps a thousand replies that come at once from all being half decoded, at 100 KB each.
var decoders = make(chan struct{}, runtime.NumCPU())

// arrival is a reply as far as it has come.
type arrival struct {
	message             *api.Message
	whole, badArguments bool
	// growing holds the text or thinking that was last added to.
	growing strings.Builder
}

// grow appends piece to text. The library would copy all of the text for each piece.
func (a *arrival) grow(text *string, piece string) {
	if a.growing.String() != *text {
		a.growing.Reset()
		a.growing.WriteString(*text)
	}
	a.growing.WriteString(piece)
	*text = a.growing.String()
}

// add alone holds an event in the library's form. That takes many kilobytes,
// which would otherwise be on the stack of every call that waits for its model.
func (a *arrival) add(data []byte) (text string, _ error) {
	event := new(api.MessageStreamEventUnion)
	if err := event.UnmarshalJSON(data); err != nil {
		return "", err
	}
	// Accumulate is about to replace broken arguments with an empty object.
	for i := range a.message.Content {
		block, ends := &a.message.Content[i], event.Type == "message_stop" || event.Type == "content_block_stop" && event.Index == int64(i)
		a.badArguments = a.badArguments || ends && block.Type == "tool_use" && !json.Valid(block.Input)
	}
	switch known := event.Type == "content_block_delta" && 0 <= event.Index && event.Index < int64(len(a.message.Content)); {
	case known && event.Delta.Type == "text_delta":
		a.grow(&a.message.Content[event.Index].Text, event.Delta.Text)
	case known && event.Delta.Type == "thinking_delta":
		a.grow(&a.message.Content[event.Index].Thinking, event.Delta.Thinking)
	default:
		if err := a.message.Accumulate(*event); err != nil {
			return "", err
		}
	}
	text = event.ContentBlock.Text + event.Delta.Text
	for i := range event.Message.Content {
		text += event.Message.Content[i].Text
	}
	a.whole = event.Type == "message_stop"
	return text, nil
}

// client looks for no credentials of its own, unlike one from the library's constructor.
func (m *model) client(progress *loop.Progress) *api.Client {
	watch := func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		response, err := next(request)
		if err != nil {
			return nil, err
		}
		response.Body = progress.Watch(response.Body)
		if !endpoint.IsStream(response) {
			if response.Body, err = m.asStream(response); err != nil {
				return nil, err
			}
		}
		return response, nil
	}
	options := []option.RequestOption{
		option.WithBaseURL(m.config.URL.String()),
		option.WithHeader("anthropic-version", apiVersion),
		option.WithHTTPClient(endpoint.Client()),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
		option.WithMiddleware(watch),
	}
	if key := m.config.Key; key != "" {
		// The library sends only a bearer token, which many gateways do not read.
		options = append(options, option.WithAPIKey(key), option.WithHeader("x-api-key", key))
	}
	if m.task.Temperature != nil {
		options = append(options, option.WithJSONSet("temperature", *m.task.Temperature))
	}
	return &api.Client{Options: options}
}

// asStream makes events of a whole message, as a gateway that cannot stream sends it.
// The body of an error is only bounded.
func (m *model) asStream(response *http.Response) (io.ReadCloser, error) {
	body, err := endpoint.ReadBody(response)
	if response.StatusCode >= http.StatusBadRequest {
		return io.NopCloser(bytes.NewReader(body)), nil
	}
	if err != nil {
		return nil, err
	}
	var message api.Message
	if json.Unmarshal(body, &message) != nil || message.StopReason == "" {
		return nil, m.config.NotTheAPI(response, body, "a message", addressAdvice)
	}
	line, err := json.Marshal(json.RawMessage(body))
	return io.NopCloser(strings.NewReader(fmt.Sprintf(wholeStream, line))), err
}

const wholeStream = `event: message_start
data: {"type":"message_start","message":%s}

event: message_stop
data: {"type":"message_stop"}

`
