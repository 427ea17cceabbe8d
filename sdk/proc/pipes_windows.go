package proc

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

// readWaiting takes what a pipe holds now, whatever its deadline, and never waits.
func readWaiting(pipe *os.File, buffer []byte) int {
	var waiting uint32
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(handle uintptr) {
			_, _, _ = peekNamedPipe.Call(handle, 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0) // a failure leaves 0
		})
	}
	if waiting == 0 {
		return 0
	}
	_ = pipe.SetReadDeadline(time.Time{}) // nobody else reads, so this cannot block
	n, _ := pipe.Read(buffer)
	return n
}
