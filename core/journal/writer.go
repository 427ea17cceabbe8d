package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// Sink takes a run's batches, and returns once each is safe.
type Sink interface {
	Append(store.Batch) error
}

// Writer adds to one run's journal. It is safe for concurrent use.
type Writer struct {
	sink   Sink
	vault  *secret.Vault
	events sdk.Emitter

	mu       sync.Mutex // guards the three fields below
	pending  []Record
	consumed []string
	added    int

	// safe is the highest mark that is on disk, for those who need not wait for a later append.
	safe atomic.Int64

	syncing sync.Mutex // held for a whole append; guards the rest
	synced  int
	batches int
	view    *View
	err     error
}

// NewWriter goes on after stored, which is empty for a new run. Each record's
// events go to events once it is on disk, so nothing is shown that can be lost.
func NewWriter(sink Sink, stored Stored, vault *secret.Vault, events sdk.Emitter) *Writer {
	view := stored.Fold()
	view.news = false
	return &Writer{sink: sink, vault: vault, events: events, batches: stored.batches, view: view}
}

// Add queues records, to be written all or none, along with the removal of
// the signals that they consumed. Its result is for [Writer.Sync].
func (w *Writer) Add(records []Record, consumed ...string) (mark int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending, w.consumed = append(w.pending, records...), append(w.consumed, consumed...)
	w.added++
	return w.added
}

// Sync returns once all that was added up to mark is on disk. Callers that
// arrive during one append share the next. After an error nothing more is written.
func (w *Writer) Sync(mark int) error {
	if int64(mark) <= w.safe.Load() {
		return nil
	}
	w.syncing.Lock()
	defer w.syncing.Unlock()
	if w.synced >= mark || w.err != nil {
		return w.err
	}
	runtime.Gosched() // results that have arrived by now may share this commit
	w.mu.Lock()
	records, consumed := w.pending, w.consumed
	w.pending, w.consumed, w.synced = nil, nil, w.added
	w.mu.Unlock()
	if len(records)+len(consumed) > 0 {
		w.err = w.append(records, consumed)
	}
	if w.err == nil {
		w.safe.Store(int64(w.synced))
	}
	return w.err
}

func (w *Writer) append(records []Record, consumed []string) error {
	summarise := false
	for i := range records {
		records[i] = masked(records[i], w.vault)
		summarise = summarise || records[i].spends()
	}
	encoded, err := encode(records)
	notePlain(records, encoded)
	for _, record := range records {
		w.view.add(shown(record))
	}
	run := w.view.run
	batch := store.Batch{Run: run.ID, Number: w.batches, Records: encoded, Started: run.StartedAt.UnixNano(), Consumed: consumed}
	if err == nil && (summarise || w.view.news) {
		batch.Summary, err = encode(w.view.Summary())
		batch.Spent = w.view.daily
	}
	batch.Announce, batch.Queued, w.view.news = w.view.news, w.view.news && run.Queued, false
	if ticket := w.view.Ticket(); batch.Queued && ticket != nil && err == nil {
		batch.Ticket, err = encode(ticket)
	}
	if err != nil {
		return fmt.Errorf("encoding the journal: %w", err)
	}
	if err := w.sink.Append(batch); err != nil {
		return err
	}
	w.batches++
	w.view.tell(records, w.events)
	return nil
}

// Run returns the state that has been written.
func (w *Writer) Run() sdk.Run {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	return w.view.Run(true)
}

func encode(v any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return data.Bytes(), err
}

func (r Record) spends() bool { return r.Talk != nil && r.Talk.Usage != sdk.Usage{} }
