package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// Enqueue leaves runners and secrets unchecked: the server has its own.
func (s runs) Enqueue(ctx context.Context, request sdk.QueueRequest) (sdk.Run, error) {
	if request.From != "" {
		return sdk.Run{}, invalidf("a queued run cannot reuse results, since the files may change while it waits: leave out --from or --detach")
	}
	request.Origin.Key = request.Key
	p := s.load(&request.StartRequest)
	defer p.plugins.Close()
	x, err := s.prepare(ctx, p, request.StartRequest, (*execution).checkQueued)
	if err != nil {
		return sdk.Run{}, err
	}
	now := time.Now()
	place := &journal.Place{Priority: request.Priority, Since: cmp.Or(request.Since, now).UnixMicro()}
	if request.Kind == sdk.KindChat {
		place.Lane, place.Since = request.Origin.Session, s.turns.after(place.Since)
	}
	if request.Kind == sdk.KindTask && request.ID+request.Key == "" {
		request.ID = store.FolderOf(s.Root).TakeReserved() // an agent may be waiting under that id
	}
	records := []journal.Record{{Time: now.UnixMicro(), Header: x.header}, {Time: now.UnixMicro(), Place: place}}
	if request.ID+request.Key == "" { // its random id is nobody else's
		unlock, err := s.store.Lock(x.header.ID)
		if err != nil {
			return sdk.Run{}, err
		}
		defer unlock()
		return s.writeFirst(x, records)
	}
	for attempt := 0; ctx.Err() == nil; attempt++ {
		x.header.ID = candidateID(request, attempt)
		run, err := s.create(ctx, x, records)
		if !errors.Is(err, errTaken) {
			return run, err
		}
	}
	return sdk.Run{}, ctx.Err()
}

// checkQueued tells of a task's misspelt agent now, and not when its turn comes.
func (x *execution) checkQueued() {
	if x.checkOptions(); x.header.Kind != sdk.KindTask || x.Err() != nil {
		return
	}
	x.walk(func(_ addr.Addr, step *workflow.Step) bool {
		forecast := x.run.Foresee(step)
		if forecast.Err != nil {
			x.Errorf(step.Range, "Invalid task", "%s", eval.Sentence(forecast.Err))
		}
		return !forecast.Idle
	})
}

// candidateID gives a request with a key the same ids each time, so that a
// repeat meets the first run under that run's own lock.
func candidateID(request sdk.QueueRequest, attempt int) string {
	switch id, origin := request.ID, request.Origin; {
	case attempt == 0 && len(id) >= 8 && len(id) <= 32 && strings.Trim(id, "0123456789abcdef") == "":
		return id
	case request.Key != "":
		return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", origin.Channel, origin.Trigger, request.Key, attempt)))
	}
	return newID()
}

var errTaken = errors.New("another run has this id")

// create stores a new run, or returns the one that an earlier request with its key made.
func (s *Service) create(ctx context.Context, x *execution, records []journal.Record) (sdk.Run, error) {
	id, origin := x.header.ID, x.header.Origin
	for unlock := (func())(nil); ctx.Err() == nil; {
		entry, err := s.store.Find(id)
		if _, unknown := errors.AsType[*store.UnknownRunError](err); err != nil && !unknown {
			return sdk.Run{}, err
		}
		switch {
		case entry.Key == id:
			run, err := s.get(id)
			if theirs := run.Origin; err == nil && (origin.Key == "" || theirs.Key != origin.Key || theirs.Channel != origin.Channel || theirs.Trigger != origin.Trigger) {
				return sdk.Run{}, errTaken
			}
			return run, err
		case unlock != nil:
			// A pruned run may have had this id, and its journal lies there until it is reclaimed.
			if pruned, err := s.store.Pruned(id); pruned || err != nil {
				return sdk.Run{}, cmp.Or(err, errTaken)
			}
			return s.writeFirst(x, records)
		}
		if unlock, err = s.store.Lock(id); err == nil {
			defer unlock()
			// An enqueuer that was killed may have a first batch under way, which the next look must see.
			if origin.Key != "" {
				err = s.store.Claim(id)
			}
		}
		if err != nil && !errors.Is(err, store.ErrHeld) {
			return sdk.Run{}, err
		}
	}
	return sdk.Run{}, ctx.Err()
}

func (s *Service) writeFirst(x *execution, records []journal.Record) (sdk.Run, error) {
	writer := journal.NewWriter(s.store, journal.Stored{}, x.run.Vault, noEvents)
	err := writer.Sync(writer.Add(records))
	return writer.Run(), err
}

// requeue needs the run's lock.
func (s *Service) requeue(stored journal.Stored, before sdk.Run, changes sdk.Options) (sdk.Run, error) {
	now := time.Now().UnixMicro()
	records := []journal.Record{{Time: now, Options: new(merged(journal.Options(stored.Records), changes))}}
	if changes.Budget != (sdk.Budget{}) {
		records = append(records, journal.Record{Time: now, Lift: true})
	}
	if !before.Queued {
		records = append(records, journal.Record{Time: now, Place: &journal.Place{Since: now}})
	}
	if before.Status.Ended() {
		if err := s.dropSignals(before.ID); err != nil {
			return sdk.Run{}, err
		}
	}
	return s.amend(stored, append(records, statusRecord(sdk.StatusPending, ""))...)
}

// dropSignals is for a run that has ended, which they reached too late.
func (s *Service) dropSignals(id string) error {
	late, err := s.store.Signals(id)
	for _, entry := range late {
		err = cmp.Or(err, s.store.Send(store.Signal{Run: id, Entry: store.Entry{Key: entry.Key}}))
	}
	return err
}

func statusRecord(status sdk.Status, note string) journal.Record {
	return journal.Record{Time: time.Now().UnixMicro(), Change: &journal.Change{Status: status, Note: note}}
}

// amend adds to the journal of a run that is not being executed. It needs the run's lock.
func (s *Service) amend(stored journal.Stored, records ...journal.Record) (sdk.Run, error) {
	header := stored.Header()
	events, closeLog, err := s.openLog(header.ID, s.observed(header, stored, nil, noEvents))
	if err != nil {
		return sdk.Run{}, err
	}
	defer closeLog() //nolint:errcheck // the journal has all that counts
	writer := journal.NewWriter(s.store, stored, secret.Open(s.Root, header.Secrets, header.Keys), events)
	err = writer.Sync(writer.Add(records))
	return writer.Run(), err
}

// RequestOf returns a request that starts a run like this one afresh, and the
// directory from which to make it.
func (s *Service) RequestOf(id string) (request sdk.QueueRequest, dir string, _ error) {
	records, err := s.readPast(id)
	if err != nil {
		return request, "", err
	}
	header := records[0].Header
	request.StartRequest = sdk.StartRequest{Workflow: s.located(header.File), Inputs: map[string]string{}, Options: header.Flags, Kind: header.Kind}
	for name, input := range header.Inputs {
		request.Inputs[name] = rawtext.Decode(sdk.Typed(input))
	}
	request.Priority = journal.Fold(records).Summary().Priority
	return request, s.located(header.Dir), nil
}
