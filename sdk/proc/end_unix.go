//go:build linux || darwin

package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	termGrace = 2 * time.Second
	// killPatience bounds the wait for a process that even SIGKILL cannot end.
	killPatience = 3 * time.Second
	// emptyLooks is how many looks in a row must find no process.
	emptyLooks = 2
)

type attributes = syscall.SysProcAttr

// family needs no handle here: the process table tells who belongs.
type family struct{} //nolint:unused // Windows has one

func (p *Process) enlist() error { return nil }

func (p *Process) end() {
	_, unreaped := children.byPID.Load(p.PID())
	endWhere(func(e entry) bool {
		// The leader's pid is not reused while its session has members.
		if e.session == p.PID() && (unreaped || syscall.Kill(p.PID(), 0) != nil) {
			return true
		}
		return p.tag != "" && strings.Contains(e.marks().tags, p.tag)
	})
}

// EndSteps ends every process whose step key starts with prefix, and all that
// those started, whoever their parent is now. It spares those that another
// live process has [Owned]: a copy of a project has the same keys.
func EndSteps(prefix string) {
	table := sync.OnceValue(look)
	endWhere(func(e entry) bool {
		if !strings.HasPrefix(e.marks().stepKey, prefix) {
			return false
		}
		owner, _ := strconv.Atoi(e.marks().owner)
		return owner == os.Getpid() || !slices.ContainsFunc(table().entries, func(other entry) bool {
			return other.pid == owner && other.started <= e.started // a younger one has only its pid
		})
	})
}

// EndAll ends all that this process started and did not detach, including the
// orphans that those have left.
func EndAll() {
	attached := func(pid int) bool {
		child, known := children.byPID.Load(pid)
		return !known || child.(*Process).tag != ""
	}
	self := os.Getpid()
	child := func(e entry) bool { return e.parent == self && attached(e.pid) }
	if !adopting.Load() {
		orphan := unadopted()
		endWhere(func(e entry) bool { return child(e) || orphan(e) })
	} else if mayHaveChild(attached) {
		endWhere(child)
	}
}

// endWhere ends the processes that match and their kin. It looks again until
// none is left, since they may start others as they go.
func endWhere(matches func(entry) bool) {
	begun := time.Now()
	seen, empty := map[int]uint64{}, 0
	for pause := time.Millisecond; time.Since(begun) < termGrace+killPatience; pause = min(2*pause, 50*time.Millisecond) {
		victims := look().withKin(func(e entry) bool {
			started, known := seen[e.pid]
			return known && started == e.started || matches(e)
		})
		// The table is not read in one instant, so one look can miss a process
		// whose parent forked it and exited meanwhile.
		if empty++; len(victims) > 0 {
			empty = 0
		} else if empty == emptyLooks {
			break
		} else {
			continue
		}
		for _, victim := range victims {
			if time.Since(begun) > termGrace {
				_ = syscall.Kill(victim.pid, syscall.SIGKILL)
			} else if seen[victim.pid] != victim.started {
				_ = syscall.Kill(victim.pid, syscall.SIGTERM)
				_ = syscall.Kill(victim.pid, syscall.SIGCONT)
			}
			seen[victim.pid] = victim.started
		}
		time.Sleep(pause)
	}
	reapOrphans()
}

func detachedAttributes() *attributes { return &attributes{Setsid: true} }

func platformExit(state *os.ProcessState) Exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: status.Signal().String()}
	}
	return Exit{Code: state.ExitCode()}
}
