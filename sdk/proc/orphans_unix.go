//go:build linux || darwin

package proc

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// adopting says that the system hands this process its descendants' orphans. macOS never does.
var adopting atomic.Bool

// orphans has, by pid, the start of each process that a child left in its session.
var orphans sync.Map

// noteOrphans comes just after the child's exit, since later the session's id may be another's.
func (p *Process) noteOrphans() {
	if adopting.Load() || p.tag == "" || syscall.Kill(-p.PID(), 0) != nil {
		return
	}
	for _, e := range look().entries {
		if e.session == p.PID() {
			orphans.Store(e.pid, e.started)
		}
	}
}

// unadopted returns a test for the orphans that went to another parent.
func unadopted() func(entry) bool {
	var born uint64
	for _, e := range look().entries {
		if e.pid == os.Getpid() {
			born = e.started
		}
	}
	return func(e entry) bool {
		started, _ := orphans.Load(e.pid)
		return started == e.started || e.started >= born && strings.Contains(e.marks().tags, ownTag())
	}
}
