package agentcli

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// linesOf delivers lines, none of them empty. After one that passes maxLineBytes it delivers no more.
func linesOf(output io.Reader) <-chan []byte {
	lines := make(chan []byte)
	go func() {
		defer close(lines)
		reader := bufio.NewReaderSize(output, 64<<10)
		defer io.Copy(io.Discard, reader) //nolint:errcheck // it ends with the CLI
		for {
			var parts [][]byte
			size, err := 0, bufio.ErrBufferFull
			for size <= maxLineBytes && errors.Is(err, bufio.ErrBufferFull) {
				var part []byte
				part, err = reader.ReadSlice('\n')
				parts, size = append(parts, bytes.Clone(part)), size+len(part)
			}
			if size > 0 {
				lines <- slices.Concat(parts...)
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

// tail keeps the end of a stream.
type tail struct{ kept []byte }

func (t *tail) add(data []byte) {
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(len(t.kept)-tailBytes-1, 0):]
}

func (t *tail) String() string {
	return strings.TrimSpace(strings.ToValidUTF8(rawtext.Tail(string(t.kept), tailBytes), ""))
}

// errorLog passes a CLI's stderr on to the step's log.
type errorLog struct {
	mu sync.Mutex
	tail
	events sdk.Emitter // nil while the CLI waits
}

func (l *errorLog) attach(events sdk.Emitter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.events = events; len(l.kept) > 0 {
		events.Emit(sdk.Event{Kind: sdk.EventStderr, Text: string(l.kept)})
	}
}

func (l *errorLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.add(data); l.events != nil {
		l.events.Emit(sdk.Event{Kind: sdk.EventStderr, Text: string(data)})
	}
	return len(data), nil
}
