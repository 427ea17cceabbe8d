package proc

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// handlesVariable lists the handles of [Command.Files], which have no fixed numbers here.
const handlesVariable = "MAESTRO_HANDLES"

// handOver has cmd inherit files. The caller calls done after the start, or after an error.
func handOver(cmd *exec.Cmd, files []*os.File) (done func(), err error) {
	child, self := cmd.SysProcAttr, windows.CurrentProcess()
	done = func() {
		for _, handle := range child.AdditionalInheritedHandles {
			_ = syscall.CloseHandle(handle)
		}
	}
	var numbers []string
	for _, file := range files {
		var handle windows.Handle
		if err := windows.DuplicateHandle(self, windows.Handle(file.Fd()), self, &handle, 0, true, windows.DUPLICATE_SAME_ACCESS); err != nil {
			return done, err
		}
		child.AdditionalInheritedHandles = append(child.AdditionalInheritedHandles, syscall.Handle(handle))
		numbers = append(numbers, strconv.FormatUint(uint64(handle), 10))
		// A console's handle works only in a process that shares the console.
		// The child's own process group still keeps Ctrl-C from it.
		if windows.GetConsoleMode(handle, new(uint32)) == nil {
			child.CreationFlags &^= windows.CREATE_NO_WINDOW
		}
	}
	if cmd.Env = without(cmd.Env, handlesVariable); len(numbers) > 0 {
		cmd.Env = append(cmd.Env, handlesVariable+"="+strings.Join(numbers, ","))
	}
	return done, nil
}

// Inherited returns, in a child, the file at index in its [Command.Files].
// The child's own children do not get it.
func Inherited(index int, name string) *os.File {
	numbers := strings.Split(os.Getenv(handlesVariable), ",")
	if index >= len(numbers) {
		return nil
	}
	handle, err := strconv.ParseUint(numbers[index], 10, 64)
	if err != nil || windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, 0) != nil {
		return nil
	}
	return os.NewFile(uintptr(handle), name)
}

// LendInput has nothing to prepare on Windows, which has no job control.
func LendInput(*os.File) (ok bool) { return true }
