package store

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"
)

// The key space.
const (
	journalKeys = "j/" // run id, batch number: records
	summaryKeys = "r/" // run id: summary
	recencyKeys = "t/" // time until the end of days, run id: run id
	inboxKeys   = "i/" // run id, signal id: signal
	ledgerKeys  = "l/" // account, run id: dollars
	sessionKeys = "s/" // session id, number: exchange
	removedKeys = "d/" // run id: run id, until its space has been reclaimed
	remnantKeys = "k/" // run id: what is kept of a removed run
	ticketKeys  = "q/" // run id: its place in the queue
	changeKeys  = "c/" // stamp: run id
	valueKeys   = "v/" // owner, NUL, key: value
	wasteKeys   = "w/" // stamp: bytes that were deleted, and are still in the tables
)

func recencyKey(run string, started int64) string {
	return fmt.Sprintf("%s%016x/%s", recencyKeys, math.MaxInt64-started, run)
}

const pageSize = 1000

// maxWait bounds a wait for signals, since net/rpc cannot take a call back.
const maxWait = 2 * time.Second

// Entry is a stored value with its name.
type Entry struct {
	Key   string
	Value []byte
}

// Page is a part of a listing. Next is where the rest starts, or empty.
type Page struct {
	Entries []Entry
	Next    string
}

// Batch is one atomic addition to a run.
type Batch struct {
	Run string
	// Number counts a run's batches from 0, so a batch sent twice is stored once.
	Number  int
	Records []byte
	// Summary replaces the run's summary, unless it is empty.
	Summary []byte
	// Started, in nanoseconds, places the run in listings. Batch 0 gives it.
	Started int64
	// Spent is the run's whole spending in dollars, by account. An account's name starts with its day.
	Spent map[string]float64
	// Consumed are the signals that these records account for.
	Consumed []string
	// Announce adds the run to the feed of changes. Along with that, a run that
	// is Queued gets Ticket as its ticket, or loses it if that is empty.
	Announce, Queued bool
	Ticket           []byte
	// Holder names the client, which fills it in.
	Holder string
}

// Claim says which client alone may add to a run from now on.
type Claim struct{ Run, Holder string }

// claims need no disk: the requests that they fence off end with this process.
type claims struct {
	sync.RWMutex // read-held for a whole append
	// Such a request lands within moments, so a claim is forgotten after two periods.
	holders, older map[string]string
	since          time.Time
}

const claimPeriod = time.Minute

// Query picks entries of a run, or of all runs.
type Query struct {
	Run   string
	From  string
	Limit int
	// Pages counts those that the listing has had.
	Pages int
	Clues []Clue
	// Seen are the signals to leave out. Wait is for a signal or a change to come, up to maxWait.
	Seen []string
	Wait bool
	// Tickets asks for the tickets of changed runs, in place of their summaries.
	Tickets bool
}

// Signal is a message to whoever executes a run, now or later.
type Signal struct {
	Run string
	Entry
}

// operations is what the store process offers on one connection. net/rpc
// dictates the shape of its methods.
type operations struct {
	*shared
	gone <-chan struct{} // closed when the client has left
}

// shared is what all connections have in common.
type shared struct {
	db               *db
	signals, changes Bell
	ledger           ledger
	claims           claims
	// pruning is held to reclaim or to compact.
	pruning sync.Mutex
}

// Claim returns once no append of an earlier holder can land any more.
func (o *operations) Claim(claim Claim, _ *bool) error {
	o.claims.Lock()
	defer o.claims.Unlock()
	if time.Since(o.claims.since) > claimPeriod {
		o.claims.holders, o.claims.older, o.claims.since = map[string]string{}, o.claims.holders, time.Now()
	}
	o.claims.holders[claim.Run] = claim.Holder
	return nil
}

func (o *operations) Append(batch Batch, _ *bool) error {
	o.claims.RLock()
	defer o.claims.RUnlock()
	if holder := cmp.Or(o.claims.holders[batch.Run], o.claims.older[batch.Run], batch.Holder); holder != batch.Holder {
		return ErrHeld
	}
	changes := []change{{key: fmt.Sprintf("%s%s/%010d", journalKeys, batch.Run, batch.Number), value: batch.Records}}
	if len(batch.Summary) > 0 {
		changes = append(changes, change{key: summaryKeys + batch.Run, value: batch.Summary})
	}
	if batch.Number == 0 {
		changes = append(changes, change{key: recencyKey(batch.Run, batch.Started), value: []byte(batch.Run)})
	}
	for day, usd := range batch.Spent {
		changes = append(changes, change{key: ledgerKeys + day + "/" + batch.Run, value: strconv.AppendFloat(nil, usd, 'g', -1, 64)})
	}
	for _, signal := range batch.Consumed {
		changes = append(changes, change{key: inboxKeys + batch.Run + "/" + signal})
	}
	if batch.Queued {
		changes = append(changes, change{key: ticketKeys + batch.Run, value: batch.Ticket})
	}
	if batch.Announce {
		changes = append(changes, change{key: changeKeys, value: []byte(batch.Run), stamped: true})
		defer o.changes.Ring()
	}
	if err := o.db.write(changes...); err != nil {
		return err
	}
	o.ledger.note(batch)
	return nil
}

func (o *operations) Journal(query Query, page *Page) (err error) {
	if mark, err := o.db.get(removedKeys + query.Run); mark != nil || err != nil {
		return cmp.Or(err, fmt.Errorf("run %s has been pruned", query.Run))
	}
	*page, err = o.db.scan(journalKeys+query.Run+"/", query.From, pageSize)
	return err
}

// Find lists the summaries of the runs whose id starts with query.Run.
func (o *operations) Find(query Query, page *Page) (err error) {
	// A whole id is the rule, wins over the longer ones that it opens, and costs far less than a scan.
	if summary, err := o.db.get(summaryKeys + query.Run); summary != nil || err != nil {
		page.Entries = []Entry{{Value: summary}}
		return err
	}
	*page, err = o.db.scan(summaryKeys+query.Run, "", query.Limit)
	return err
}

// Send stores a signal, or withdraws it if its value is empty.
func (o *operations) Send(signal Signal, _ *bool) error {
	defer o.signals.Ring()
	return o.db.write(change{key: inboxKeys + signal.Run + "/" + signal.Key, value: signal.Value})
}

// Receive lists the run's signals.
func (o *operations) Receive(query Query, page *Page) error {
	return o.await(&o.signals, func() (done bool, err error) {
		*page, err = o.db.scan(inboxKeys+query.Run+"/", "", pageSize)
		page.Entries = slices.DeleteFunc(page.Entries, func(e Entry) bool { return slices.Contains(query.Seen, e.Key) })
		return len(page.Entries) > 0 || !query.Wait, err
	})
}

// await looks again at each ring of bell, until look is done or maxWait is over.
func (o *operations) await(bell *Bell, look func() (done bool, err error)) error {
	for overdue := time.After(maxWait); ; {
		rung := bell.Next()
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-rung:
		case <-overdue:
			return nil
		case <-o.gone:
			return net.ErrClosed
		}
	}
}
