package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	// A plain decoder of server-sent events, which the binary has already.
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/maestro-workflows/maestro/plugins/internal/endpoint"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
	"github.com/maestro-workflows/maestro/sdk/price"
)

// bytesPerToken is for a server that does not count.
const bytesPerToken = 4

var errEndedEarly = errors.New("the stream ended before the reply did")

// model implements [loop.Model] for one task.
type model struct {
	config  config
	task    sdk.Task
	request request
	// estimating is set once the user knows that the server reports no usage.
	estimating bool
}

func newModel(config config, task sdk.Task) (*model, error) {
	request, err := newRequest(config, task)
	return &model{config: config, task: task, request: request}, err
}

func (m *model) Call(ctx context.Context, messages []sdk.Message, progress *loop.Progress) (loop.Reply, error) {
	thinker := m.config.Host + " " + m.task.Model
	m.request.Messages = conversation(m.task.Instructions, messages, thinker)
	body, err := json.Marshal(m.request)
	if err != nil {
		return loop.Reply{}, fmt.Errorf("encoding the request: %w", err)
	}
	var got reply
	err = m.post(ctx, body, &got, progress)
	if refusal, ok := errors.AsType[*failure](err); ok && refusal.invalid() && m.request.adapt(refusal.message, progress) {
		return m.Call(ctx, messages, progress)
	}

	result := loop.Reply{Model: m.task.Model, MaxTokens: m.task.MaxTokens}
	// A local server may answer with the path of a file, which no price block would name.
	if _, listed := price.Of(got.model); listed {
		result.Model = got.model
	}
	result.Usage = got.usage.neutral(result.Model)
	if err != nil {
		return result, m.explain(err)
	}
	if result.Usage.Tokens() == 0 {
		result.Usage = m.estimate(len(body), got.size, progress)
	}

	switch got.finish {
	case "stop", "tool_calls", "eos":
		if got.refusal.Len() > 0 {
			result.Stop, result.Detail = loop.StopRefusal, m.config.Quote(got.refusal.String())
		}
	case "length":
		result.Stop = loop.StopMaxTokens
	case "content_filter":
		result.Stop, result.Detail = loop.StopRefusal, "a content filter stopped the reply"
	case "error", "abort":
		return result, m.explain(errEndedEarly)
	default:
		return result, loop.UnknownStop(result.Model, got.finish)
	}
	result.Message, err = got.message().neutral(thinker)
	return result, err
}

// estimate keeps a budget in tokens at work. It gives no cost, which would be a guess.
func (m *model) estimate(sent, received int, progress *loop.Progress) sdk.Usage {
	if !m.estimating {
		progress.Notice(m.config.Host + " reported no usage: tokens are estimated from the length of the text")
		m.estimating = true
	}
	return sdk.Usage{InputTokens: int64(sent / bytesPerToken), OutputTokens: int64((received + bytesPerToken - 1) / bytesPerToken)}
}

// post makes one request. With an error, got holds what had arrived.
func (m *model) post(ctx context.Context, body []byte, got *reply, progress *loop.Progress) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.config.URL.JoinPath("chat/completions").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if m.config.Key != "" {
		request.Header.Set("Authorization", "Bearer "+m.config.Key)
	}
	response, err := endpoint.Client().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	response.Body = progress.Watch(response.Body)
	if endpoint.IsStream(response) {
		return readStream(response, got, progress)
	}

	data, err := endpoint.ReadBody(response)
	if response.StatusCode != http.StatusOK {
		return newFailure(response, data)
	}
	if err != nil {
		return err
	}
	err = take(response, data, got, progress)
	if _, refused := errors.AsType[*failure](err); !refused && got.finish == "" {
		return m.config.NotTheAPI(response, data, "a completion", addressAdvice)
	}
	return err
}

func readStream(response *http.Response, got *reply, progress *loop.Progress) error {
	events := ssestream.NewDecoder(response)
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			break
		}
		if len(data) == 0 {
			continue
		}
		if err := take(response, data, got, progress); err != nil {
			return err
		}
	}
	// Only this proves a reply whole: a proxy may put [DONE] after a fragment.
	if got.finish == "" {
		return cmp.Or(events.Err(), errEndedEarly)
	}
	return nil
}

// take adds the chunk in data to got, and shows its text.
func take(response *http.Response, data []byte, got *reply, progress *loop.Progress) error {
	var next chunk
	if err := json.Unmarshal(data, &next); err != nil {
		return fmt.Errorf("reading an event: %w", err)
	}
	// A gateway's keep-alive may be a chunk with nothing in it.
	size := got.size
	if text := got.add(next); text != "" {
		progress.Text(text)
	} else if got.size > size {
		progress.Advance()
	}
	if next.Error != nil {
		return newFailure(response, data)
	}
	return nil
}
