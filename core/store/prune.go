package store

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// PruneMark stands in the place of a run's id, for all runs that were removed. In
// the feed of changes it follows the latest of them, and in the ledger it has their spending.
const PruneMark = "pruned"

// Removal names a run that is to go.
type Removal struct {
	Run string
	// Started is as in the run's first [Batch].
	Started int64
	// Remnant is kept for a run that leaves something elsewhere; see [Client.Remnants].
	Remnant []byte
}

// Remove takes runs out of sight, all or none, and leaves their data to
// [Client.Reclaim]. The caller must hold their locks.
func (c *Client) Remove(removals []Removal) error { return c.call("Remove", removals, new(bool)) }

// Pruned reports whether a run has been removed, and its space is still to be reclaimed.
func (c *Client) Pruned(run string) (pruned bool, err error) {
	err = c.call("Pruned", run, &pruned)
	return pruned, err
}

// Remnants yields what was kept of removed runs, by their ids.
func (c *Client) Remnants() iter.Seq2[Entry, error] { return c.pages("Remnants", Query{}) }

// Reclaim deletes the data of all removed runs, also those of a caller that
// was killed, and the ledger before today. [Client.Compact] follows it.
func (c *Client) Reclaim(today string) error {
	if !c.Exists() {
		return nil
	}
	return c.call("Reclaim", today, new(bool))
}

func (o *operations) Remove(removals []Removal, _ *bool) error {
	defer o.changes.Ring()
	var changes []change
	for _, r := range removals {
		changes = append(changes, change{key: summaryKeys + r.Run}, change{key: recencyKey(r.Run, r.Started)},
			change{key: ticketKeys + r.Run}, change{key: changeKeys, value: []byte(r.Run), stamped: true},
			change{key: removedKeys + r.Run, value: []byte(r.Run)}, change{key: remnantKeys + r.Run, value: r.Remnant})
	}
	return o.db.write(changes...)
}

func (o *operations) Pruned(run string, pruned *bool) error {
	mark, err := o.db.get(removedKeys + run)
	*pruned = mark != nil
	return err
}

func (o *operations) Remnants(query Query, page *Page) (err error) {
	*page, err = o.db.scan(remnantKeys, query.From, pageSize)
	return err
}

// Reclaim drops the marks of removal last, so it can be cut off anywhere and done again.
func (o *operations) Reclaim(today string, _ *bool) error {
	o.pruning.Lock()
	defer o.pruning.Unlock()
	removed := map[string]bool{}
	err := o.db.each(removedKeys, func(item *badger.Item) error {
		removed[string(item.Key()[len(removedKeys):])] = true
		return nil
	})
	if err != nil || len(removed) == 0 {
		return err
	}
	if err := errors.Join(o.foldFeed(removed), o.foldLedger(removed, today)); err != nil {
		return err
	}
	const together = 256
	for runs := range slices.Chunk(slices.Sorted(maps.Keys(removed)), together) {
		var prefixes []string
		var marks []change
		for _, run := range runs {
			prefixes, marks = append(prefixes, journalKeys+run+"/", inboxKeys+run+"/"), append(marks, change{key: removedKeys + run})
			err = errors.Join(err, disk.Remove(Folder(".").logPath(run)), disk.Remove(Folder(".").lockOf(run).Path()))
		}
		if err = errors.Join(err, o.db.erase(nil, prefixes...)); err == nil {
			err = o.db.write(marks...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// foldFeed puts one [PruneMark] in the place of the changes of removed runs, and of the last mark.
func (o *operations) foldFeed(removed map[string]bool) error {
	defer o.changes.Ring()
	if err := o.db.erase(func(item *badger.Item) bool {
		run, _ := item.ValueCopy(nil) // it is in the table, which has just been read
		return removed[string(run)] || string(run) == PruneMark
	}, changeKeys); err != nil {
		return err
	}
	return o.db.write(change{key: changeKeys, value: []byte(PruneMark), stamped: true})
}
