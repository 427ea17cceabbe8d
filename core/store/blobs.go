package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// spill moves a large value to a synced file, named by its key and content.
func (d *db) spill(c *change) error {
	d.writing.Lock()
	err := d.space.check(uint64(len(c.value)), true)
	if d.writing.Unlock(); err != nil {
		return err
	}
	name := blobName(c.key, c.value)
	if err := disk.Write(filepath.Join(blobsName, name), c.value, 0o600); err != nil {
		return err
	}
	c.value, c.meta = []byte(name), inBlob
	return nil
}

func blobName(key string, value []byte) string {
	hash := sha256.New()
	hash.Write([]byte(key))
	hash.Write(value)
	return hex.EncodeToString(hash.Sum(nil))
}

func valueOf(item *badger.Item) ([]byte, error) {
	name, err := item.ValueCopy(nil)
	if err != nil || item.UserMeta() != inBlob {
		return name, err
	}
	path := filepath.Join(blobsName, string(name))
	value, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && blobName(string(item.Key()), value) != string(name) {
		return nil, fmt.Errorf("it is damaged: %s is missing or has changed. Restore that file from a backup, or give up what it belongs to: "+
			"`maestro prune ID` for a run, /clear for a conversation", path)
	}
	return value, err
}

// blobOf returns "" for a value that has no file.
func blobOf(item *badger.Item) (string, error) {
	if item.UserMeta() != inBlob {
		return "", nil
	}
	name, err := item.ValueCopy(nil)
	return string(name), err
}

func (d *db) removeBlobs(names []string) (err error) {
	if len(names) == 0 {
		return nil
	}
	d.inUse.Lock() // a read that is under way may still want them
	defer d.inUse.Unlock()
	for _, name := range names {
		err = errors.Join(err, disk.Remove(filepath.Join(blobsName, name)))
	}
	return err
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
			err = disk.Remove(filepath.Join(blobsName, file.Name()))
		}
	}
	return err
}
