package proc

import (
	"crypto/rand"
	"os"

	"golang.org/x/sys/windows"
)

// outputPipe returns a pipe whose reading end takes a deadline, which that of [os.Pipe] does not here.
func outputPipe() (ours readEnd, theirs *os.File, err error) {
	name := windows.StringToUTF16Ptr(`\\.\pipe\maestro-output-` + rand.Text())
	reader, err := windows.CreateNamedPipe(name, windows.PIPE_ACCESS_INBOUND|windows.FILE_FLAG_OVERLAPPED|windows.FILE_FLAG_FIRST_PIPE_INSTANCE,
		windows.PIPE_TYPE_BYTE|windows.PIPE_REJECT_REMOTE_CLIENTS, 1, 0, 64<<10, 0, nil)
	if err != nil {
		return readEnd{}, nil, os.NewSyscallError("CreateNamedPipe", err)
	}
	writer, err := windows.CreateFile(name, windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		_ = windows.CloseHandle(reader)
		return readEnd{}, nil, os.NewSyscallError("CreateFile", err)
	}
	return readEnd{os.NewFile(uintptr(reader), "|0")}, os.NewFile(uintptr(writer), "|1"), nil
}
