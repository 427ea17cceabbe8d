package loop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

const (
	// keptAlive times [Retry.Silence] is how long keep-alives alone sustain a
	// call. By default that is an hour, in which a model can think 128,000 tokens.
	keptAlive = 12
	// maxResponseBytes leaves a thousand bytes of events for each of those tokens.
	maxResponseBytes = 128 << 20
)

// Progress is how a [Model] shows that its reply is arriving. A call that
// shows nothing for [Retry.Silence] is cancelled and tried again. One that
// shows only keep-alives for twelve times as long, or never ends, fails.
type Progress struct {
	events        sdk.Emitter
	silence       time.Duration
	silent, stuck *time.Timer
	cancel        context.CancelCauseFunc
}

// Advance counts a piece of the reply that is not shown, such as thinking.
func (p *Progress) Advance() {
	p.silent.Reset(p.silence)
	p.stuck.Reset(keptAlive * p.silence)
}

// Text shows the user a piece of the reply.
func (p *Progress) Text(piece string) {
	p.Advance()
	p.events.Emit(sdk.Event{Kind: sdk.EventText, Text: piece})
}

// Notice shows the user a line about the call.
func (p *Progress) Notice(line string) {
	p.events.Emit(sdk.Event{Kind: sdk.EventNotice, Text: line})
}

// Watch counts every read of body as a sign of life, since a model that is
// thinking may send only keep-alives, which vendors' libraries hide.
func (p *Progress) Watch(body io.ReadCloser) io.ReadCloser {
	return &watchedBody{ReadCloser: body, progress: p}
}

type watchedBody struct {
	io.ReadCloser
	progress *Progress
	size     int
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	if b.size > maxResponseBytes {
		b.progress.cancel(errEndless)
		return 0, errEndless
	}
	b.progress.silent.Reset(b.progress.silence)
	n, err := b.ReadCloser.Read(buffer)
	b.size += n
	return n, err
}

var (
	errSilent  = errors.New("the model sent nothing")
	errStuck   = errors.New("the model sent only keep-alives")
	errEndless = errors.New("the model's reply did not end")
)

func callWatched(ctx context.Context, events sdk.Emitter, model Model, messages []sdk.Message, silence time.Duration) (Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silent := time.AfterFunc(silence, func() { cancel(errSilent) })
	defer silent.Stop()
	stuck := time.AfterFunc(keptAlive*silence, func() { cancel(errStuck) })
	defer stuck.Stop()

	reply, err := model.Call(ctx, messages, &Progress{events, silence, silent, stuck, cancel})
	// The last two are not worth another request, which may be paid for in full.
	switch cause := context.Cause(ctx); {
	case err == nil:
	case errors.Is(cause, errSilent):
		err = &Transient{Err: fmt.Errorf("%w for %v (the runner's idle_timeout)", cause, silence)}
	case errors.Is(cause, errStuck):
		err = fmt.Errorf("%w for %v: resume the run later, or raise the runner's idle_timeout", cause, keptAlive*silence)
	case errors.Is(cause, errEndless):
		err = fmt.Errorf("%w within %d MiB: check the server, or set max_tokens", cause, maxResponseBytes>>20)
	}
	return reply, err
}
