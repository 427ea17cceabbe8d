//go:build unix

package exec

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// terms keeps the first SIGTERM for good.
var terms = sync.OnceValue(func() chan os.Signal {
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGTERM)
	return received
})

func watchSignals() { terms() }

// terminated reports whether SIGTERM has been sent to this process, even if it
// is still on its way. It sends a harmless signal after it, and waits for that:
// the system and Go both deliver the lower number first.
func terminated() bool {
	echo := make(chan os.Signal, 1)
	signal.Notify(echo, syscall.SIGWINCH)
	defer signal.Stop(echo)
	if syscall.Kill(os.Getpid(), syscall.SIGWINCH) == nil {
		select {
		case <-echo:
		case <-time.After(longestDoubt): // whoever started Maestro may have blocked it
		}
	}
	return len(terms()) > 0
}
