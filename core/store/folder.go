// Package store keeps a project's runs: journals in Badger, and beside it
// their logs, locks and large values. It treats what it stores as bytes.
//
// Badger admits one process, but users run many. So a store process ([Serve])
// alone opens it, and every command is a [Client] on a socket in the state
// folder. The first client starts the process, and any client starts another
// if it dies. Every write is safe to send twice.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// The contents of the state folder.
const (
	socketName    = "store.sock"
	lockName      = "store.lock"
	lastWordsName = "store.log"
	tallyName     = "tally"
	dbName        = "db"
	blobsName     = "blobs"
	runsName      = "runs"
	ignoreName    = ".gitignore"
	// The format version is the name of an empty file, which cannot be half written.
	formatPrefix = "format-"
	formatName   = formatPrefix + "1"
)

// Folder is the path of a project's state.
type Folder string

// FolderOf returns the state folder of the project at root.
func FolderOf(root string) Folder { return Folder(filepath.Join(root, ".maestro", "state")) }

// Exists reports whether anything was ever stored here.
func (f Folder) Exists() bool {
	_, err := os.Stat(string(f))
	return !errors.Is(err, os.ErrNotExist)
}

func (f Folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

// prepare makes what the folder lacks, or refuses one of another format untouched.
func (f Folder) prepare() error {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	missing := []string{formatName, dbName, blobsName, runsName, ignoreName}
	for _, entry := range entries {
		var version int
		if _, err := fmt.Sscanf(entry.Name(), formatPrefix+"%d", &version); err == nil && fmt.Sprint(formatPrefix, version) != formatName {
			return fmt.Errorf("it has format %d, which a newer Maestro wrote: upgrade this one", version)
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == entry.Name() })
	}
	if len(missing) == 0 {
		return nil
	}
	return f.create()
}

// create writes the format last, so that a folder which a full disk left half made is finished later.
func (f Folder) create() error {
	for _, name := range []string{dbName, blobsName, runsName} {
		if err := os.MkdirAll(f.path(name), 0o700); err != nil {
			return err
		}
	}
	if err := errors.Join(os.Chmod(string(f), 0o700), os.WriteFile(f.path(ignoreName), []byte("*\n"), 0o600)); err != nil {
		return err
	}
	return os.WriteFile(f.path(formatName), nil, 0o600)
}
