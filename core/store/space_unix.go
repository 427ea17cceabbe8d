//go:build linux || darwin

package store

import (
	"os"
	"syscall"
)

// freeBytes is the room on the disk of a folder.
func freeBytes(dir string) (free uint64, known bool) {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil {
		return 0, false
	}
	if os.Geteuid() == 0 {
		disk.Bavail = disk.Bfree // root may use the reserve
	}
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks > 0 // a disk without a size reports none
}

// usedBytes leaves out the holes of a file.
func usedBytes(info os.FileInfo) uint64 { return uint64(info.Sys().(*syscall.Stat_t).Blocks) * 512 }
