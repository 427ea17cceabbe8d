package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

const (
	// tallyKeys, with a slot, is the number of its last commit.
	tallyKeys  = "n/"
	tallySlots = 16
	// slotBytes is well under a memtable, so that each table has the last commit of some slot.
	slotBytes = memTableBytes / 4
)

// tally knows, outside Badger, which commits were made. Badger takes a damaged
// write-ahead log for one that a crash cut short, and drops the rest in silence.
//
// Each commit stores its number under the key of a slot, and once it is on disk, in
// the tally's file. That is never synced, so it may know less than Badger and never
// more. Each process moves on to the next slot, so later commits hide no lost one.
type tally struct {
	commits [tallySlots]int64
	// manifestBytes is the size of Badger's manifest if the database is closed, or 0.
	manifestBytes int64
	// opened and verified are when the new tables and when all were last read, in Unix seconds.
	opened, verified int64

	file         *os.File
	slot, filled int
}

func (t *tally) fields() []*int64 {
	fields := append(make([]*int64, 0, tallySlots+3), &t.manifestBytes, &t.opened, &t.verified)
	for i := range t.commits {
		fields = append(fields, &t.commits[i])
	}
	return fields
}

// load knows nothing from a file that is missing or damaged.
func (t *tally) load() (err error) {
	if t.file, err = os.OpenFile(tallyName, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	data, err := io.ReadAll(t.file)
	size := 8 * len(t.fields())
	if len(data) >= size+crc32.Size && binary.BigEndian.Uint32(data[size:]) == crc32.ChecksumIEEE(data[:size]) {
		for i, field := range t.fields() {
			*field = int64(binary.BigEndian.Uint64(data[8*i:]))
		}
	}
	return err
}

func (t *tally) save() error {
	data := make([]byte, 0, 256)
	for _, field := range t.fields() {
		data = binary.BigEndian.AppendUint64(data, uint64(*field))
	}
	_, err := t.file.WriteAt(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0)
	return err
}

func slotKey(slot int) string { return tallyKeys + string(rune('a'+slot)) }

// compare fails if the database lacks a commit. Otherwise the tally goes on from what that has.
func (t *tally) compare(get func(key string) ([]byte, error)) error {
	for slot, made := range t.commits {
		value, err := get(slotKey(slot))
		if err != nil {
			return err
		}
		if t.commits[slot], _ = binary.Varint(value); t.commits[slot] < made { // 0 if there is none
			return fmt.Errorf("it is damaged: %s has lost writes that were on disk. Restore the folder from a backup, or delete its file %s "+
				"to go on with what is left: finished steps may then run again, and queued runs be missing", dbName, tallyName)
		}
	}
	t.slot, t.filled = slices.Index(t.commits[:], slices.Max(t.commits[:])), slotBytes
	return nil
}

// next returns the change that goes with a commit of this size. Once that is on disk, save follows.
func (t *tally) next(size int) change {
	number := t.commits[t.slot] + 1
	if t.filled >= slotBytes {
		t.slot, t.filled = (t.slot+1)%tallySlots, 0
	}
	t.commits[t.slot], t.filled = number, t.filled+size
	return change{key: slotKey(t.slot), value: binary.AppendVarint(nil, number)}
}
