package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
)

// entry is a run with its ticket.
type entry struct {
	run string
	journal.Ticket
}

// before orders a lane. Work that was left halfway comes first, since what
// follows would find its files half changed.
func before(a, b *entry) int {
	rank := func(e *entry) int {
		if e.Begun {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Since, b.Since), cmp.Compare(a.run, b.run))
}

func sooner(a, b *entry) int { return cmp.Or(a.Wake.Compare(b.Wake), cmp.Compare(a.run, b.run)) }

// board holds the tickets in order, and says which runs may start. It does no I/O.
// Reading the head from Badger instead would pass over every ticket ever deleted.
type board struct {
	workers int
	entries map[string]*entry
	lanes   map[string][]*entry
	// sleepers are in no lane until their Wake.
	sleepers []*entry
	// working has the lane of each run that was started, and busy their number in each lane.
	working map[string]string
	busy    map[string]int
	// stirred are the lanes that have changed since the last look.
	stirred map[string]bool
}

func newBoard(workers int) *board {
	return &board{
		workers: workers, entries: map[string]*entry{}, lanes: map[string][]*entry{},
		working: map[string]string{}, busy: map[string]int{}, stirred: map[string]bool{},
	}
}

// set replaces a run's ticket, or removes it if ticket is nil.
func (b *board) set(run string, ticket *journal.Ticket) {
	if old := b.entries[run]; old != nil && !old.Wake.IsZero() {
		// After a jump of the clock they may be out of order, since only some times are monotonic.
		i := slices.Index(b.sleepers, old)
		b.sleepers = slices.Delete(b.sleepers, i, i+1)
	} else if old != nil {
		if b.lanes[old.Lane] = without(b.lanes[old.Lane], old); len(b.lanes[old.Lane]) == 0 {
			delete(b.lanes, old.Lane)
		}
	}
	if delete(b.entries, run); ticket == nil {
		return
	}
	e := &entry{run, *ticket}
	if b.entries[run] = e; e.Wake.IsZero() {
		b.lanes[e.Lane], b.stirred[e.Lane] = with(b.lanes[e.Lane], e, before), true
	} else {
		b.sleepers = with(b.sleepers, e, sooner)
	}
}

func with(list []*entry, e *entry, order func(a, b *entry) int) []*entry {
	i, _ := slices.BinarySearchFunc(list, e, order)
	return slices.Insert(list, i, e)
}

func without(list []*entry, e *entry) []*entry {
	i, _ := slices.BinarySearchFunc(list, e, before)
	return slices.Delete(list, i, i+1)
}

// postpone keeps a run from starting before a time.
func (b *board) postpone(run string, until time.Time) {
	if e := b.entries[run]; e != nil {
		ticket := e.Ticket
		ticket.Wake = until
		b.set(run, &ticket)
	}
}

// start returns the runs that are to start now. Each holds its place until finish.
func (b *board) start(now time.Time) (started []string) {
	for len(b.sleepers) > 0 && !b.sleepers[0].Wake.After(now) {
		b.postpone(b.sleepers[0].run, time.Time{})
	}
	for lane := range b.stirred {
		width := 1
		if lane == "" {
			width = b.workers
		}
		for _, e := range b.lanes[lane] {
			if b.busy[lane] >= width {
				break
			}
			if _, working := b.working[e.run]; !working {
				b.working[e.run], started = lane, append(started, e.run)
				b.busy[lane]++
			}
		}
	}
	clear(b.stirred)
	return started
}

// next returns the first run that waits for a worker, or "".
func (b *board) next() string {
	for _, e := range b.lanes[""] {
		if _, working := b.working[e.run]; !working {
			return e.run
		}
	}
	return ""
}

func (b *board) finish(run string) {
	lane := b.working[run]
	delete(b.working, run)
	if b.busy[lane]--; b.busy[lane] == 0 {
		delete(b.busy, lane)
	}
	b.stirred[lane] = true
}

// nextWake is zero if nothing sleeps.
func (b *board) nextWake() time.Time {
	if len(b.sleepers) == 0 {
		return time.Time{}
	}
	return b.sleepers[0].Wake
}
