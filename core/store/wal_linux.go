package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// badgerSyncs is off here. Badger would flush the disk twice for each commit:
// for its write-ahead log, and for a value log that we leave empty.
const badgerSyncs = false

// wal is the file to which Badger writes commits: the highest numbered NUMBER.mem.
type wal struct {
	file *os.File
	// next is the path of the one that follows when this is full.
	next string
}

// sync makes the last commit durable. On Linux that covers writes through a mapping.
func (w *wal) sync() error {
	if w.file == nil || unix.Access(w.next, unix.F_OK) == nil {
		if err := w.find(); err != nil {
			return err
		}
	}
	// Readers and writers all wait for this, so the scheduler need not wake another thread for them.
	for {
		if _, _, errno := unix.RawSyscall(unix.SYS_FDATASYNC, w.file.Fd(), 0, 0); errno == 0 {
			return nil
		} else if errno != unix.EINTR {
			return errno
		}
	}
}

func (w *wal) find() (err error) {
	w.forget()
	entries, err := os.ReadDir(dbName)
	var numbers []int
	for _, entry := range entries {
		if stem, isLog := strings.CutSuffix(entry.Name(), ".mem"); isLog {
			number, _ := strconv.Atoi(stem) // Badger refuses to open with any other name
			numbers = append(numbers, number)
		}
	}
	if len(numbers) == 0 {
		return errors.Join(errors.New("the database has no write-ahead log"), err)
	}
	path := func(number int) string { return filepath.Join(dbName, fmt.Sprintf("%05d.mem", number)) }
	if err := disk.Sync(dbName); err != nil {
		return err
	}
	w.next = path(slices.Max(numbers) + 1)
	w.file, err = os.Open(path(slices.Max(numbers)))
	return err
}

// forget is for when Badger may have gone through several files.
func (w *wal) forget() {
	_ = w.file.Close() // it may be nil
	w.file = nil
}
