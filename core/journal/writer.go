package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	fastjson "github.com/segmentio/encoding/json"
	"golang.org/x/sync/errgroup"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// Stored is a run's journal as it was read, with its secrets masked.
type Stored struct {
	Records []Record
	batches int
	view    *View
}

// Read returns the journal of the run with this whole id.
func Read(from *store.Client, id string) (Stored, error) {
	const batchesPerPart = 256
	var parts []*Stored
	var decoders errgroup.Group
	damaged := func(entry any, err error) error {
		return fmt.Errorf("the journal of run %s is damaged at entry %v (%w): restore %s from a backup, or give the run up with `maestro prune %[1]s`", id, entry, err, from.Folder)
	}
	decode := func(entries []store.Entry) {
		part := &Stored{}
		parts = append(parts, part)
		decoders.Go(func() error {
			for _, entry := range entries {
				if err := part.Append(entry.Value); err != nil {
					return damaged(entry.Key, err)
				}
			}
			return nil
		})
	}
	var entries []store.Entry
	for entry, err := range from.Journal(id) {
		if err != nil {
			return Stored{}, err
		}
		if number, _ := strconv.Atoi(entry.Key); number != len(parts)*batchesPerPart+len(entries) {
			return Stored{}, damaged(number-1, errors.New("it is missing"))
		}
		if entries = append(entries, entry); len(entries) == batchesPerPart {
			decode(entries)
			entries = nil
		}
	}
	decode(entries)
	if err := decoders.Wait(); err != nil {
		return Stored{}, err
	}
	stored := joined(parts)
	if len(stored.Records) == 0 || stored.Records[0].Header == nil {
		return Stored{}, fmt.Errorf("the journal of run %s is missing its start", id)
	}
	return stored, nil
}

func joined(parts []*Stored) (whole Stored) {
	lists := make([][]Record, len(parts))
	for i, part := range parts {
		lists[i], whole.batches = part.Records, whole.batches+part.batches
	}
	whole.Records = slices.Concat(lists...)
	return whole
}

// Append adds the next batch: the Records of what a [Sink] was given.
func (s *Stored) Append(batch []byte) error {
	var records []Record
	if err := fastjson.Unmarshal(batch, &records); err != nil {
		return err
	}
	if !secret.HasMarker(batch) {
		for i := range records {
			records[i].plain = true
		}
	}
	s.Records = append(s.Records, records...)
	s.batches, s.view = s.batches+1, nil
	return nil
}

// Fold adds up the records once. A [Writer] that goes on after them takes the view over.
func (s *Stored) Fold() *View {
	if s.view == nil {
		s.view = Fold(s.Records)
	}
	return s.view
}

// Header returns the first record's header.
func (s Stored) Header() *Header { return s.Records[0].Header }

// Events yields those that the records gave rise to, without their text.
func (s Stored) Events(yield func(sdk.Event) bool) {
	for _, record := range s.Records {
		event, ok := record.event(sdk.Run{ID: s.Header().ID})
		if event.Text = ""; ok && !yield(event) {
			return
		}
	}
}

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

func (w *Writer) append(records []Record, consumed []string) (err error) {
	summarise := false
	for i := range records {
		records[i] = masked(records[i], w.vault)
		w.view.add(shown(records[i]))
		summarise = summarise || records[i].spends()
	}
	run := w.view.run
	batch := store.Batch{Run: run.ID, Number: w.batches, Started: run.StartedAt.UnixNano(), Consumed: consumed}
	if batch.Records, err = encode(records); err == nil && (summarise || w.view.news) {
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

func (r Record) event(run sdk.Run) (sdk.Event, bool) {
	event := sdk.Event{Step: string(r.Addr), Run: run.ID, Time: r.When()}
	switch change := r.Change; {
	case r.spends():
		event.Kind, event.Usage = sdk.EventUsage, r.Talk.Usage
		event.Agent, event.Runner, event.Model, event.Seconds = r.Talk.Agent, r.Talk.Runner, secret.Show(r.Talk.Model), r.Talk.Took.Seconds()
	case change == nil || change.Status == sdk.StatusPending && change.Note == "":
		return event, false
	case r.Addr != addr.Root:
		event.Kind, event.Status, event.Attempt, event.Text = sdk.EventStep, change.Status, change.Attempt, change.Note
		event.Agent = change.Agent
	case change.Status == sdk.StatusRunning:
		event.Kind, event.Status, event.Text = sdk.EventRun, change.Status, run.Name
	default:
		event.Kind, event.Status, event.Text = sdk.EventRun, change.Status, change.Note
	}
	return event, true
}
