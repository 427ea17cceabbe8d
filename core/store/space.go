package store

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// spareBytes is left free beyond a write, for Badger's own files and for what
// other programs write meanwhile. It is a constant, but for tests.
var spareBytes uint64 = 256 << 10

const (
	// plentyBytes is so much room that a second's writing is unlikely to fill it.
	plentyBytes = 4 << 30
	// mergeBytes is about the most that Badger writes in one merge of tables.
	mergeBytes = 64 << 20
)

// space is what is known of the disk's room, and of what Badger needs of it. Badger
// writes through mapped files, so a full disk would kill the process and not give an error.
type space struct {
	folder  Folder
	free    uint64
	checked time.Time
	// unflushed is yet to be written as a table, and stored is all that a merge could write again.
	unflushed, stored uint64
}

func (f Folder) space() space {
	s := space{folder: f}
	entries, _ := os.ReadDir(f.path(dbName)) // whoever opens it meets the same error
	for _, entry := range entries {
		if kind := filepath.Ext(entry.Name()); kind == ".sst" || kind == ".mem" {
			if info, err := entry.Info(); err == nil && kind == ".mem" {
				s.add(min(usedBytes(info), memTableBytes))
			} else if err == nil {
				s.stored += uint64(info.Size())
			}
		}
	}
	return s
}

func (s *space) add(size uint64) {
	s.unflushed, s.stored = min(s.unflushed+size, memTableBytes+maxTxnBytes), s.stored+size
}

// check fails unless size more bytes leave room for Badger's next table. With
// merge they must also leave room for one, without which pruning frees nothing there.
func (s *space) check(size uint64, merge bool) error {
	need := func() uint64 {
		if merge {
			return size + spareBytes + s.unflushed + min(s.stored, mergeBytes)
		}
		return size + spareBytes + s.unflushed
	}
	if s.free >= need()+plentyBytes && time.Since(s.checked) < time.Second {
		return nil
	}
	free, known := freeBytes(string(s.folder))
	if known && free < need() {
		*s = s.folder.space() // what was added up may have been flushed or pruned since
	}
	if s.free, s.checked = free, time.Now(); known && free < need() {
		return fmt.Errorf("the disk is full (%d KiB are left, and %d are needed): free some space on it, for example with `maestro prune` or by deleting %s",
			free>>10, need()>>10, filepath.Join(runsName, "*.log"))
	}
	return nil
}
