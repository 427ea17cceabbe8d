package store

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"sync"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/maestro-workflows/maestro/sdk"
)

// Log appends a run's events to a file, one line of JSON each. It is not
// synced: the journal alone decides what a resume does.
type Log struct {
	mu      sync.Mutex
	file    *os.File
	lines   *bufio.Writer
	encoder *json.Encoder
	err     error

	folder Folder
	// logged is the output so far, and checked what it was at the last look at the disk.
	logged, checked uint64
	// cut is why output is left out by now.
	cut error
}

const (
	logCheckBytes = 256 << 10
	// maxResultBytes is the room that a step's output may need again in the journal.
	maxResultBytes = 2 * sdk.MaxValueBytes
)

// OpenLog opens the run's log. Only the holder of the run's lock may.
func (f Folder) OpenLog(run string) (*Log, error) {
	file, err := os.OpenFile(f.logPath(run), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, f.explain(err)
	}
	log := &Log{folder: f, file: file, lines: bufio.NewWriter(file)}
	log.encoder = json.NewEncoder(log.lines)
	log.encoder.SetEscapeHTML(false)
	_, log.err = log.lines.WriteString("\n") // a kill may have cut the last line short
	return log, nil
}

// Emit appends event.
func (l *Log) Emit(event sdk.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if isOutput := event.Kind == sdk.EventStdout || event.Kind == sdk.EventStderr; isOutput && l.cut != nil {
		return
	} else if isOutput && !l.hasRoom(len(event.Text)) {
		event.Kind, event.Text, event.More = sdk.EventNotice, l.cut.Error(), false
	}
	if l.err == nil {
		l.err = l.encoder.Encode(event)
	}
	if l.err == nil && !event.More {
		l.err = l.lines.Flush()
	}
}

// hasRoom keeps a step's output from taking the room that its result needs.
func (l *Log) hasRoom(size int) bool {
	if l.logged += uint64(size); l.logged-l.checked >= logCheckBytes {
		l.checked = l.logged
		if free, known := freeBytes(string(l.folder)); known && free < plentyBytes {
			if room := l.folder.space(); room.check(min(l.logged, maxResultBytes)+2*logCheckBytes, true) != nil {
				l.cut = errors.New("the disk is nearly full, so the rest of the steps' output is not logged")
			}
		}
	}
	return l.cut == nil
}

// Close reports whether anything could not be written.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(cmp.Or(l.err, l.cut), l.file.Close())
}

// LogReader reads a run's events as they are written. The log need not exist yet.
type LogReader struct {
	// Only, if set, picks the steps whose events are wanted. The others' are not decoded.
	Only func(step string) bool

	path string
	// offset is that of the end of line, which is a part of one.
	offset int64
	line   []byte
	file   *os.File
	lines  *bufio.Reader
}

// ReadLog begins after the event with this Seq, or at 0.
func (f Folder) ReadLog(run string, after int64) *LogReader {
	return &LogReader{path: f.logPath(run), offset: max(after, 0)}
}

// Drain passes on the events that have been written since it last returned.
func (r *LogReader) Drain(ctx context.Context, out func(sdk.Event)) (err error) {
	if r.file == nil {
		if r.file, err = os.Open(r.path); errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		r.lines = bufio.NewReaderSize(io.NewSectionReader(r.file, r.offset, math.MaxInt64-r.offset), 32<<10)
	}
	for ctx.Err() == nil {
		more, err := r.lines.ReadSlice('\n')
		r.line, r.offset = append(r.line, more...), r.offset+int64(len(more))
		switch {
		case err == nil:
			var event sdk.Event
			if len(bytes.TrimSpace(r.line)) > 0 && (r.Only == nil || r.Only(stepOf(r.line))) && fastjson.Unmarshal(r.line, &event) == nil {
				event.Seq = r.offset
				out(event)
			}
			r.line = r.line[:0]
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	return ctx.Err()
}

// Close frees the file.
func (r *LogReader) Close() { _ = r.file.Close() } // it may be nil

func (f Folder) logPath(run string) string { return f.path(runsName, run+".log") }
