package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

const (
	// verifyAllEvery finds a table that went bad with no write to it.
	verifyAllEvery = 24 * time.Hour
	// coarseTime is the most that a file system rounds a file's time by.
	coarseTime = 2 * time.Second
)

func manifestPath() string { return filepath.Join(dbName, badger.ManifestFilename) }

// inspect looks for damage before Badger opens anything. Badger deletes the
// tables that a missing or short manifest does not list. It reads a table without
// a look at its checksums, and if told to look, passes over a bad part in silence.
func inspect(config badger.Options, t *tally) (isNew bool, _ error) {
	tables, _ := filepath.Glob(filepath.Join(dbName, "*.sst"))
	manifest, err := readManifest(config, t.manifestBytes)
	if errors.Is(err, fs.ErrNotExist) {
		if len(tables) > 0 {
			return false, damagedf("%s is missing", manifestPath())
		}
		return true, nil
	} else if err != nil {
		return false, err
	}
	now, since := time.Now(), time.Unix(t.opened, 0).Add(-coarseTime)
	if now.Sub(time.Unix(t.verified, 0)).Abs() > verifyAllEvery {
		since, t.verified = time.Time{}, now.Unix()
	}
	for id := range manifest.Tables {
		if err := verifyTable(id, since); err != nil {
			return false, err
		}
	}
	// One that is not listed was being written or deleted, and may be what fills the disk.
	for _, path := range tables {
		if id, ok := table.ParseFileID(path); ok {
			if _, listed := manifest.Tables[id]; !listed {
				_ = os.Remove(path) // Badger tries again
			}
		}
	}
	t.opened, t.manifestBytes = now.Unix(), 0
	return false, nil
}

func readManifest(config badger.Options, wholeBytes int64) (manifest badger.Manifest, _ error) {
	file, err := os.Open(manifestPath())
	if err != nil {
		return manifest, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < wholeBytes {
		return manifest, damagedf("%s has %d bytes left of %d", manifestPath(), info.Size(), wholeBytes)
	}
	if manifest, _, err = badger.ReplayManifestFile(file, config.ExternalMagicVersion, config); err != nil {
		return manifest, damagedf("%s cannot be read (%.50v)", manifestPath(), err)
	}
	return manifest, nil
}

// verifyTable passes over one that was last written before since: an earlier process has read that.
func verifyTable(id uint64, since time.Time) error {
	path := table.NewFilename(id, dbName)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return damagedf("%s is missing", path)
	} else if err != nil || info.ModTime().Before(since) {
		return err
	}
	data, err := os.ReadFile(path)
	if err == nil && !isWholeTable(data) {
		return damagedf("%s does not match its checksums", path)
	}
	return err
}

func isWholeTable(data []byte) (whole bool) {
	defer func() { _ = recover() }() // that is how Badger reports most damage
	opened, err := table.OpenInMemoryTable(data, 0, &table.Options{})
	return err == nil && opened.VerifyChecksum() == nil
}

func damagedf(format string, args ...any) error {
	return fmt.Errorf("it is damaged: %s. Restore the folder from a backup, or move it away to start without its runs", fmt.Sprintf(format, args...))
}
