package store

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// openDB refuses a database that has lost anything, where Badger would go on without it.
func openDB() (*db, error) {
	config := badger.DefaultOptions(dbName).
		WithSyncWrites(badgerSyncs).
		WithLogger(lastResort{}).
		WithMetricsEnabled(false).
		WithBypassLockGuard(true). // store.lock does that
		WithDetectConflicts(false).
		WithMemTableSize(memTableBytes).
		WithValueThreshold(2 * maxInlineBytes).
		WithValueLogFileSize(1 << 20).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithNumCompactors(2)
	removeMatches(filepath.Join(blobsName, disk.DraftPrefix+"*"))
	d := &db{}
	if err := d.tally.load(); err != nil {
		return nil, err
	}
	isNew, err := inspect(config, &d.tally)
	if err != nil {
		return nil, err
	}
	d.space = Folder(".").space()
	if err := d.space.check(0, false); err != nil {
		return nil, err
	}
	if err := d.tally.save(); err != nil {
		return nil, err
	}
	if d.badger, err = openBadger(config); err != nil {
		return nil, err
	}
	if isNew {
		if err := errors.Join(disk.Sync("."), disk.Sync(".."), disk.Sync("../..")); err != nil {
			return nil, err
		}
	}
	if err := d.tally.compare(d.get); err != nil {
		return nil, errors.Join(err, d.badger.Close())
	}
	last, err := d.last(changeKeys)
	d.stamp, _ = strconv.ParseInt(last, 16, 64) // 0 if there is none
	return d, err
}

func openBadger(config badger.Options) (opened *badger.DB, err error) {
	// A kill can leave an empty log file, which fails one open and is mended by it.
	for range 3 {
		if opened, err = badger.Open(config); err == nil || cureOf(err) != "" {
			return opened, err
		}
		// Without encryption and a value log these hold nothing, and Badger makes them again.
		for _, name := range []string{badger.KeyRegistryFileName, "DISCARD", "*.vlog"} {
			removeMatches(filepath.Join(dbName, name))
		}
	}
	return nil, damagedf("the database does not open (%v)", err)
}

// close is only tidiness, since every write is synced.
func (d *db) close() error {
	if err := d.space.check(0, false); err != nil {
		return err // the last table would take the disk's last room, and not fit
	}
	if err := d.badger.Close(); err != nil {
		return err
	}
	manifest, err := os.Stat(manifestPath())
	if err != nil {
		return err
	}
	d.tally.manifestBytes = manifest.Size()
	return errors.Join(d.tally.save(), d.tally.file.Close())
}

func removeMatches(pattern string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		_ = os.Remove(path) // it only wastes space, or the next open says what is wrong
	}
}

// lastResort is Badger's logger. Badger only logs that it cannot write a table
// or merge some, and tries for ever while writers wait, even within an open that has
// failed. Ending the process makes its clients start another, and tell of the cause if that fares no better.
type lastResort struct{}

func (lastResort) Errorf(format string, args ...any) {
	if strings.Contains(format, "error flushing memtable") {
		log.Fatalf(format, args...)
	}
}

func (lastResort) Warningf(format string, args ...any) {
	if strings.HasPrefix(format, "While running doCompact: ") {
		log.Fatalf(format, args...)
	}
}

func (lastResort) Infof(string, ...any)  {}
func (lastResort) Debugf(string, ...any) {}
