package installed

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// stampOf differs after any write. It has the file's change time, which
// programs that set the modification time back leave alone.
func stampOf(path string) (stamp string, changed time.Time, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", changed, err
	}
	defer file.Close()
	var id windows.ByHandleFileInformation
	var times struct { // FILE_BASIC_INFO
		_       [3]int64
		changed windows.Filetime
		_       int64
	}
	handle := windows.Handle(file.Fd())
	if err := errors.Join(
		windows.GetFileInformationByHandle(handle, &id),
		windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times))),
	); err != nil {
		return "", changed, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	stamp = fmt.Sprint(id.VolumeSerialNumber, id.FileIndexHigh, id.FileIndexLow, id.FileSizeHigh, id.FileSizeLow, id.LastWriteTime, times.changed)
	return stamp, time.Unix(0, max(times.changed.Nanoseconds(), id.LastWriteTime.Nanoseconds())), nil // FAT has no change time
}
