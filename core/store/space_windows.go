package store

import (
	"os"

	"golang.org/x/sys/windows"
)

// freeBytes is the room on the disk of a folder, within the user's quota.
func freeBytes(dir string) (free uint64, known bool) {
	err := windows.GetDiskFreeSpaceEx(windows.StringToUTF16Ptr(dir), &free, nil, nil)
	return free, err == nil
}

func usedBytes(info os.FileInfo) uint64 { return uint64(info.Size()) }
