package service

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// Replica is this machine's copy of a run that was submitted. All that it takes
// and gives is without secrets. It either advances the run or performs its orders.
type Replica struct {
	x      *execution
	stored journal.Stored
	// batches are what the journal was given since they were last taken.
	batches []json.RawMessage
}

// Files stand in for the project's folder, in a run whose files travel between machines.
type Files interface {
	engine.Worktrees
	// Root names the project's folder, in the same way on every machine.
	Root() string
	// View returns a folder that shows what the one of that name holds now.
	View(dir string) (string, error)
	// Around returns an executor whose steps work in real folders.
	Around(engine.Executor) engine.Executor
}

// Replicate makes a copy of a run from the batches of its journal. files may be nil.
func (s *Service) Replicate(ctx context.Context, batches []json.RawMessage, files Files) (*Replica, error) {
	r := &Replica{}
	for _, batch := range batches {
		if err := r.stored.Append(batch); err != nil {
			return nil, err
		}
	}
	x, records, err := s.restore(ctx, r.stored, sdk.Options{})
	if err != nil {
		return nil, err
	}
	run := x.run
	r.x, run.Unbounded, run.DailyUSD = x, true, nil
	if files != nil {
		run.Root, run.Dir = files.Root(), filepath.Join(files.Root(), x.header.Dir)
		run.Worktrees, run.View, run.Executor = files, files.View, files.Around(run.Executor)
	} else if _, err = os.Stat(run.Dir); err != nil {
		err = invalidf("the run was started in the project's folder %s, which this worker's copy lacks: %w", x.header.Dir, err)
	}
	if err == nil {
		err = run.Follow(records)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the run's plugins on this machine, and all that its steps have left running.
func (r *Replica) Close() { r.x.plugins.Close() }

// Hide returns text without the run's secrets.
func (r *Replica) Hide(text string) string { return r.x.run.Vault.Hide(text) }

// Status is as far as the batches tell that this copy was made of, or has written.
func (r *Replica) Status() sdk.Status { return r.stored.Fold().Summary().Status }

// Check makes the checks of a start or a resume, under the changes that [Service.PackOptions]
// gave, if any. It returns what the user should be told.
func (r *Replica) Check(ctx context.Context, changes []byte) (notices []string, _ error) {
	x := r.x
	if changes != nil {
		records, err := journal.Unpack(changes, x.run.Vault)
		if err != nil {
			return nil, invalid(err)
		}
		x.run.Options, x.run.Lift = merged(x.run.Options, *records[0].Options), records[0].Options.Budget != sdk.Budget{}
	}
	x.checkSpreadable()
	x.checkExecutable(ctx)
	return x.warnings(), x.refusal()
}

// News is [engine.News] as it travels.
type News struct {
	engine.News
	Batch json.RawMessage
}

// Advance is [engine.Run.Advance], and returns the batches that it wrote.
func (r *Replica) Advance(ctx context.Context, now time.Time, open bool, packed []News, notices sdk.Emitter) (batches []json.RawMessage, wake time.Time, err error) {
	run := r.x.run
	if run.Events = notices; run.Journal == nil {
		r.stored.Fold() // the writer keeps this view up to date
		run.Journal = journal.NewWriter((*collector)(r), r.stored, run.Vault, noEvents)
	}
	news := make([]engine.News, len(packed))
	for i, one := range packed {
		if news[i] = one.News; one.Batch != nil {
			news[i].Records, err = journal.Unpack(one.Batch, run.Vault)
		} else if one.Signal != nil {
			news[i].Signal = new(*one.Signal)
			news[i].Signal.Answer, err = run.Vault.UnmaskJSON(one.Signal.Answer)
		}
		if err != nil { // it holds a secret that only the machine that sent it has
			news[i], err = engine.News{Order: one.Order, Lost: err.Error()}, nil
		}
	}
	wake, err = run.Advance(ctx, now, open, news)
	batches, r.batches = r.batches, nil
	return batches, wake, err
}

type collector Replica

func (c *collector) Append(batch store.Batch) error {
	c.batches = append(c.batches, slices.Clone(batch.Records))
	return nil
}

// Follow takes in a batch that another copy wrote.
func (r *Replica) Follow(batch json.RawMessage) error {
	records, err := journal.Unpack(batch, r.x.run.Vault)
	if err != nil {
		return invalid(err)
	}
	return r.x.run.Follow(records)
}

// Link is [engine.Link] for what travels.
type Link interface {
	sdk.Emitter
	Send(batch json.RawMessage) error
}

type packingLink struct {
	Link
	replica *Replica
}

func (l packingLink) Send(records ...journal.Record) error {
	batch, err := journal.Pack(records, l.replica.x.run.Vault)
	if err != nil {
		return err
	}
	return l.Link.Send(batch)
}

// Perform is [engine.Run.Perform], for many orders at once.
func (r *Replica) Perform(ctx context.Context, order engine.Order, try int, link Link) (batch json.RawMessage, _ error) {
	ending, err := r.x.run.Perform(ctx, order, try, packingLink{link, r})
	if err != nil {
		return nil, err
	}
	return journal.Pack([]journal.Record{ending}, r.x.run.Vault)
}

// Stopped is [engine.Run.Stopped].
func (r *Replica) Stopped(order engine.Order) bool { return r.x.run.Stopped(order) }

// Failure returns a batch that fails a run before its first step. why must hold no secret.
func Failure(why string) json.RawMessage {
	batch, _ := json.Marshal([]journal.Record{statusRecord(sdk.StatusFailed, why)}) // it is plain data
	return batch
}
