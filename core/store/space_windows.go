package store

import "golang.org/x/sys/windows"

// freeBytes is the room on the disk of the working directory, within the user's quota.
func freeBytes() (free uint64, known bool) {
	err := windows.GetDiskFreeSpaceEx(windows.StringToUTF16Ptr("."), &free, nil, nil)
	return free, err == nil
}
