package store

import (
	"slices"
	"strconv"

	"github.com/dgraph-io/badger/v4"
)

const (
	// eraseBatch keys are deleted in one commit, so that other writers get their turn.
	eraseBatch = 2000
	// A database is rewritten once one part in wasteShare is dead, or while that takes only a moment.
	wasteShare, smallBytes = 4, 16 << 20
)

// Compact gives the space of what was deleted back to the disk. That rewrites the
// whole database, so unless it must, it waits until a large one has enough to gain.
func (c *Client) Compact(must bool) error {
	if !c.Exists() {
		return nil
	}
	return c.call("Compact", must, new(bool))
}

func (o *operations) Compact(must bool, _ *bool) error {
	o.pruning.Lock()
	defer o.pruning.Unlock()
	var waste, size int64
	err := o.db.each(wasteKeys, func(item *badger.Item) error {
		text, err := item.ValueCopy(nil)
		bytes, _ := strconv.ParseInt(string(text), 10, 64) // erase wrote it
		waste += bytes
		return err
	})
	for _, level := range o.db.badger.Levels() {
		size += level.Size
	}
	if err != nil || waste == 0 || !must && size > max(smallBytes, wasteShare*waste) {
		return err
	}
	// Deleting only adds tombstones. The first call moves them from memory into tables, and
	// the second, which holds up nobody, merges those with the tables that hold what they cancel.
	if err := o.db.flush(); err != nil {
		return err
	}
	return o.db.badger.Flatten(1)
}

func (d *db) flush() error {
	d.inUse.Lock()
	defer d.inUse.Unlock()
	defer d.wal.forget()
	if err := d.removeUnusedBlobs(); err != nil {
		return err
	}
	if err := d.space.check(0, true); err != nil {
		return err
	}
	return d.badger.DropPrefix([]byte(wasteKeys))
}

// erase deletes the dead ones among the keys with these prefixes, or all if dead is nil.
// They go in order, and the files of their values after them.
func (d *db) erase(dead func(*badger.Item) bool, prefixes ...string) error {
	var deletions []change
	var blobs []string
	var waste int64
	for _, prefix := range prefixes {
		if err := d.each(prefix, func(item *badger.Item) error {
			if dead != nil && !dead(item) {
				return nil
			}
			deletions, waste = append(deletions, change{key: string(item.Key())}), waste+item.EstimatedSize()
			name, err := blobOf(item)
			if name != "" {
				blobs = append(blobs, name)
			}
			return err
		}); err != nil {
			return err
		}
	}
	if len(deletions) == 0 {
		return nil
	}
	note := change{key: wasteKeys, value: strconv.AppendInt(nil, waste, 10), stamped: true}
	for batch := range slices.Chunk(slices.Insert(deletions, 0, note), eraseBatch) {
		if err := d.write(batch...); err != nil {
			return err
		}
	}
	return d.removeBlobs(blobs)
}
