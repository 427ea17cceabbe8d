package store

import (
	"github.com/maestro-workflows/maestro/internal/disk"
)

// badgerSyncs is on, since only Badger can write its mappings out here.
const badgerSyncs = true

type wal struct{}

// sync empties the drive's own cache, where Badger's msync leaves a commit. Go's
// Sync does that for the whole drive, with F_FULLFSYNC.
func (wal) sync() error { return disk.Sync(dbName) }

func (wal) forget() {}
