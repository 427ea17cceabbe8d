package store

import (
	"errors"
	"fmt"
	"log"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
)

const (
	// Badger's defaults suit a large server. Small tables open in milliseconds,
	// and cap a transaction at 15% of the memtable.
	memTableBytes = 8 << 20
	maxTxnBytes   = 768 << 10
	maxPageBytes  = 4 << 20
	// A larger value goes to a file of its own, and Badger holds its name.
	maxInlineBytes  = 128 << 10
	smallValueBytes = 1 << 10
	inBlob          = 1 // the user meta byte of such an entry
)

// db is Badger with merged commits. Its paths are relative to the working
// directory, so that a state folder made anew at the same path is never touched.
type db struct {
	badger *badger.DB
	// inUse is read-held for each read and write, none of which Badger allows while it drops keys.
	inUse sync.RWMutex

	mu      sync.Mutex // guards queued and stamp
	stamp   int64
	queued  []*commit
	writing sync.Mutex // held for a whole transaction; guards commit.done, commit.err, space and tally
	space   space
	tally   tally
	// unsynced is held from a commit until it is on disk, so that nobody reads what can be lost. It guards wal.
	unsynced sync.RWMutex
	wal      wal
}

// change sets a key, or deletes it if value is empty.
type change struct {
	key   string
	value []byte
	meta  byte
	// stamped adds to the key a stamp above those of all earlier commits.
	stamped bool
}

type commit struct {
	changes []change
	size    int
	grows   bool
	done    bool
	err     error
}

// write returns once changes are on disk, all or none. Writers that arrive
// during one sync share the next.
func (d *db) write(changes ...change) error {
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	inline := maxInlineBytes
	if sizeOf(changes) > maxTxnBytes {
		inline = min(inline, max(maxTxnBytes/len(changes), smallValueBytes))
	}
	for i := range changes {
		if len(changes[i].value) > inline {
			if err := d.spill(&changes[i]); err != nil {
				return err
			}
		}
	}
	mine := &commit{changes: changes, size: sizeOf(changes), grows: slices.ContainsFunc(changes, grows)}
	d.mu.Lock()
	for i := range changes {
		if changes[i].stamped {
			// The clock keeps stamps growing when the last one has been pruned.
			d.stamp = max(d.stamp+1, time.Now().UnixMicro())
			changes[i].key += fmt.Sprintf("%016x", d.stamp)
		}
	}
	d.queued = append(d.queued, mine)
	d.mu.Unlock()

	d.writing.Lock()
	defer d.writing.Unlock()
	for !mine.done {
		runtime.Gosched() // so that the requests that have arrived join this commit
		batch, size := d.takeBatch()
		err := d.space.check(2*uint64(size), batch[0].grows) // for the log, and for its table
		if err == nil {
			err = d.commit(batch, size)
		}
		for _, c := range batch {
			c.done, c.err = true, err
		}
	}
	return mine.err
}

// grows is false for what pruning writes, which may use the room that all else leaves.
func grows(c change) bool {
	space := c.key[:min(len(c.key), len(journalKeys))]
	return len(c.value) > 0 && (space == journalKeys || space == sessionKeys) || len(c.value) > smallValueBytes
}

func sizeOf(changes []change) (size int) {
	const overhead = 128
	for _, c := range changes {
		size += len(c.key) + len(c.value) + overhead
	}
	return size
}

func (d *db) commit(batch []*commit, size int) error {
	d.unsynced.Lock()
	defer d.unsynced.Unlock()
	txn, tally := d.badger.NewTransaction(true), d.tally
	defer txn.Discard()
	err := apply(txn, tally.next(size))
	for i := 0; i < len(batch) && err == nil; i++ {
		err = apply(txn, batch[i].changes...)
	}
	if err == nil {
		if err = txn.Commit(); err == nil {
			err = d.wal.sync()
		}
		// Badger may have no memtable now, and after a failed sync the next would pass over
		// what this one lost. Another process replays the log, and is sent the write again.
		if err != nil && !errors.Is(err, badger.ErrTxnTooBig) {
			log.Fatalf("writing to the database: %v", err) //nolint:gocritic // the transaction ends with the process
		}
	}
	if errors.Is(err, badger.ErrTxnTooBig) {
		return fmt.Errorf("%d entries of %d KiB are too much for one write: store them in parts", len(batch[0].changes), size>>10)
	} else if err != nil {
		return err
	}
	d.tally = tally
	d.space.add(uint64(size))
	_ = d.tally.save() // it may know less than Badger
	return nil
}

// view reads what is on disk now.
func (d *db) view(read func(*badger.Txn) error) error {
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	d.unsynced.RLock()
	txn := d.badger.NewTransaction(false)
	d.unsynced.RUnlock()
	defer txn.Discard()
	return read(txn)
}

func (d *db) takeBatch() ([]*commit, int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	count, size := 1, d.queued[0].size
	for ; count < len(d.queued) && size+d.queued[count].size <= maxTxnBytes && d.queued[count].grows == d.queued[0].grows; count++ {
		size += d.queued[count].size
	}
	batch := d.queued[:count:count]
	d.queued = d.queued[count:]
	return batch, size
}

func apply(txn *badger.Txn, changes ...change) (err error) {
	for _, c := range changes {
		if len(c.value) == 0 {
			err = txn.Delete([]byte(c.key))
		} else {
			err = txn.SetEntry(badger.NewEntry([]byte(c.key), c.value).WithMeta(c.meta))
		}
		if err != nil {
			break
		}
	}
	return err
}

// get returns nil for a key that is not there.
func (d *db) get(key string) (value []byte, err error) {
	err = d.view(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(key))
		if err == nil {
			value, err = valueOf(item)
		}
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	return value, err
}

// last returns what follows prefix in the highest key that has it, or "".
func (d *db) last(prefix string) (rest string, err error) {
	err = d.view(func(txn *badger.Txn) error {
		entries := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix), Reverse: true})
		defer entries.Close()
		if entries.Seek([]byte(prefix + "\xff")); entries.Valid() {
			rest = string(entries.Item().Key()[len(prefix):])
		}
		return nil
	})
	return rest, err
}

// scan returns the entries whose key is prefix and a rest not below from, in
// order, with that rest as their key. It stops at limit, or a few megabytes.
func (d *db) scan(prefix, from string, limit int) (Page, error) {
	return d.scanSome(prefix, from, limit, nil)
}

// scanSome is scan for the keys that keep picks, unless that is nil.
func (d *db) scanSome(prefix, from string, limit int, keep func(key []byte) bool) (page Page, err error) {
	err = d.view(func(txn *badger.Txn) error {
		entries := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
		defer entries.Close()
		size := 0
		for entries.Seek([]byte(prefix + from)); entries.Valid(); entries.Next() {
			if keep != nil && !keep(entries.Item().Key()) {
				continue
			}
			key := string(entries.Item().Key()[len(prefix):])
			if len(page.Entries) == limit || size > maxPageBytes {
				page.Next = key
				break
			}
			value, err := valueOf(entries.Item())
			if err != nil {
				return err
			}
			page.Entries, size = append(page.Entries, Entry{key, value}), size+len(value)
		}
		return nil
	})
	return page, err
}

// each visits the entries whose keys have prefix. visit must not use d.
func (d *db) each(prefix string, visit func(*badger.Item) error) error {
	return d.view(func(txn *badger.Txn) error { return walk(txn, prefix, visit) })
}

func walk(txn *badger.Txn, prefix string, visit func(*badger.Item) error) error {
	entries := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
	defer entries.Close()
	for entries.Rewind(); entries.Valid(); entries.Next() {
		if err := visit(entries.Item()); err != nil {
			return err
		}
	}
	return nil
}
