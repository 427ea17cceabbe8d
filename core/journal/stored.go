package journal

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	fastjson "github.com/segmentio/encoding/json"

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
	damaged := func(entry int, err error) error {
		return fmt.Errorf("the journal of run %s is damaged at entry %d (%w): restore %s from a backup, or give the run up with `maestro prune %[1]s`", id, entry, err, from.Folder)
	}
	var batches [][]byte
	room := 0 // growing the list of records would cost more than decoding them
	for entry, err := range from.Journal(id) {
		if err != nil {
			return Stored{}, err
		}
		if number, _ := strconv.Atoi(entry.Key); number != len(batches) {
			return Stored{}, damaged(number-1, errors.New("it is missing"))
		}
		batches, room = append(batches, entry.Value), room+likelyRecords(entry.Value)
	}
	stored := Stored{Records: make([]Record, 0, room)}
	for i, batch := range batches {
		if err := stored.Append(batch); err != nil {
			return Stored{}, damaged(i, err)
		}
		batches[i] = nil
	}
	if len(stored.Records) == 0 || stored.Records[0].Header == nil {
		return Stored{}, fmt.Errorf("the journal of run %s is missing its start", id)
	}
	return stored, nil
}

// likelyRecords is too high only where an output looks like records, and then in proportion to its size.
func likelyRecords(batch []byte) int {
	const shortestRecord = len(`{"t":1700000000000000}`)
	return min(bytes.Count(batch, []byte(`{"t":`)), len(batch)/shortestRecord)
}

// Append adds the next batch: the Records of what a [Sink] was given.
func (s *Stored) Append(batch []byte) error {
	records := s.Records[len(s.Records):] // in place, if there is room
	if err := fastjson.Unmarshal(batch, &records); err != nil {
		clear(s.Records[len(s.Records):cap(s.Records)])
		return err
	}
	notePlain(records, batch)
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

// Follow adds a batch that was written elsewhere, and gives its events as its [Writer] did.
func (s *Stored) Follow(batch []byte, events sdk.Emitter) error {
	view, had := s.Fold(), len(s.Records)
	if err := s.Append(batch); err != nil {
		return err
	}
	s.view = view
	for _, record := range s.Records[had:] {
		view.add(shown(record))
	}
	view.tell(s.Records[had:], events)
	return nil
}

// Pack returns records as a batch, without secrets, for [Stored.Append].
func Pack(records []Record, vault *secret.Vault) ([]byte, error) {
	safe := make([]Record, len(records))
	for i, record := range records {
		safe[i] = masked(record, vault)
	}
	return encode(safe)
}

// Unpack undoes [Pack].
func Unpack(batch []byte, vault *secret.Vault) ([]Record, error) {
	var stored Stored
	if err := stored.Append(batch); err != nil {
		return nil, err
	}
	return Unmask(stored.Records, vault)
}
