package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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

// removeUnusedBlobs finds those of values that were replaced. Nobody may be writing.
func (d *db) removeUnusedBlobs() error {
	files, err := os.ReadDir(blobsName)
	if err != nil || len(files) == 0 {
		return err
	}
	used := map[string]bool{}
	err = d.badger.View(func(txn *badger.Txn) error {
		return walk(txn, "", func(item *badger.Item) error {
			name, err := blobOf(item)
			used[name] = true
			return err
		})
	})
	for _, file := range files {
		if err == nil && !used[file.Name()] {
			err = removeFile(filepath.Join(blobsName, file.Name()))
		}
	}
	return err
}

// blobOf returns "" for a value that has no file.
func blobOf(item *badger.Item) (string, error) {
	if item.UserMeta() != inBlob {
		return "", nil
	}
	name, err := item.ValueCopy(nil)
	return string(name), err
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

func (d *db) removeBlobs(names []string) (err error) {
	if len(names) == 0 {
		return nil
	}
	d.inUse.Lock() // a read that is under way may still want them
	defer d.inUse.Unlock()
	for _, name := range names {
		err = errors.Join(err, removeFile(filepath.Join(blobsName, name)))
	}
	return err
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

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
