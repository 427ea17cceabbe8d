package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// badgerSyncs is off, since Badger's sync of a mapped file does nothing on Windows.
const badgerSyncs = false

type wal struct{}

// sync makes the last commit durable. Windows wants the mapping written out first, and then its file.
func (wal) sync() error {
	if err := flushMappings(); err != nil {
		return err
	}
	dir, err := os.OpenRoot(dbName) // a file that is opened through it can still be deleted
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := fs.Glob(dir.FS(), "*.mem")
	if len(names) == 0 {
		return errors.Join(errors.New("the database has no write-ahead log"), err)
	}
	// The older ones were synced while they were the last, and Badger may be deleting them.
	file, err := dir.OpenFile(slices.MaxFunc(names, byNumber), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func byNumber(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func (wal) forget() {}

// flushMappings looks for the log among this process's mappings, since Badger keeps its address to itself.
func flushMappings() error {
	const mapped = 0x40000 // MEM_MAPPED
	var region windows.MemoryBasicInformation
	for at := uintptr(0); windows.VirtualQuery(at, &region, unsafe.Sizeof(region)) == nil; at = region.BaseAddress + region.RegionSize {
		if region.Type != mapped || region.Protect != windows.PAGE_READWRITE || region.RegionSize < memTableBytes {
			continue
		}
		err := windows.FlushViewOfFile(region.BaseAddress, region.RegionSize)
		for try := 0; errors.Is(err, windows.ERROR_LOCK_VIOLATION) && try < 100; try++ { // Windows is writing those pages itself
			time.Sleep(10 * time.Millisecond)
			err = windows.FlushViewOfFile(region.BaseAddress, region.RegionSize)
		}
		// An older log may have been unmapped meanwhile.
		if now := region; err != nil && windows.VirtualQuery(at, &now, unsafe.Sizeof(now)) == nil && now == region {
			return os.NewSyscallError("FlushViewOfFile", err)
		}
	}
	return nil
}
