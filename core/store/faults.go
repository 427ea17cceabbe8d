package store

import (
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
)

// cureOf says what to do about a fault of the machine, or returns "". It goes by
// the text, since neither Badger nor the socket keeps more of an error.
func cureOf(err error) string {
	names := func(cause syscall.Errno) bool { return strings.Contains(err.Error(), cause.Error()) }
	switch {
	case names(syscall.ENOSPC), names(syscall.EDQUOT):
		return "the disk is full: free some space on it"
	case names(syscall.EROFS), names(syscall.EACCES), names(syscall.EPERM):
		return "make the folder writable, even to read it, or work in a copy of the project"
	case names(syscall.EMFILE):
		return "raise the limit with `ulimit -n`"
	case names(syscall.EFBIG):
		return "raise the limit with `ulimit -f`"
	case names(syscall.ENOMEM):
		return "free some memory, or raise the limit with `ulimit -v`"
	case strings.HasPrefix(err.Error(), "rpc: can't find"):
		return "its store process is of another version of Maestro: end the commands of that one, and wait two seconds"
	}
	return ""
}

// explain adds the folder and the cure to an error.
func (f Folder) explain(err error) error {
	if cure := cureOf(err); cure != "" && !strings.Contains(err.Error(), cure) {
		return fmt.Errorf("the state in %s: %w; %s", f, err, cure)
	}
	return fmt.Errorf("the state in %s: %w", f, err)
}

// keepLastWords has the store process, which has no terminal, write why it dies to a file.
func keepLastWords() error {
	file, err := os.OpenFile(lastWordsName, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	log.SetFlags(0)
	log.SetOutput(file)
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}

// lastWords says why the last store process died. On a full disk it could not write that down.
func (f Folder) lastWords() string {
	text, _ := os.ReadFile(f.path(lastWordsName))
	line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	if line == "" || strings.Contains(string(text), "SIGBUS") {
		return "is the disk full?"
	}
	return fmt.Sprintf("%.300s (%s has the rest)", line, lastWordsName)
}
