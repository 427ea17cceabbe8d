package proc

import (
	"bytes"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// childAttributes asks for SIGTERM at the parent's death, which covers a
// plugin that is itself killed. SIGKILL would keep an agent CLI from ending
// its own commands.
func childAttributes() *attributes {
	return &attributes{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

// Adopt makes this process the parent of its descendants' orphans, so that
// [EndAll] finds even one that left its session and cleared its environment.
// From then on it must start children only through this package.
func Adopt() {
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil || adopting.Swap(true) {
		return
	}
	// Hearing of each child's exit would tax every step, and a timer alone an idle server.
	go func() {
		for exited := make(chan os.Signal, 1); ; signal.Stop(exited) {
			time.Sleep(250 * time.Millisecond)
			signal.Notify(exited, unix.SIGCHLD)
			if reapOrphans(); !hasZombie() {
				<-exited
			}
		}
	}()
}

// reapOrphans collects the adopted processes that have exited.
func reapOrphans() {
	if adopting.Load() && hasZombie() {
		reapAll()
	}
}

var reapAll = shared(func() (done struct{}) {
	self := os.Getpid()
	for _, pid := range pids() {
		if e, zombie, ok := readStat(pid); ok && zombie && e.parent == self {
			children.starting.Lock()
			if _, awaited := children.byPID.Load(pid); !awaited {
				_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
			}
			children.starting.Unlock()
		}
	}
	return done
})

func hasZombie() bool {
	exited, _ := peekChildren()
	return exited
}

// mayHaveChild is much quicker than a look at the whole table, and false only if no child matches.
func mayHaveChild(matches func(pid int) bool) bool {
	if _, exist := peekChildren(); !exist {
		return false
	}
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		list, err := os.ReadFile("/proc/self/task/" + thread.Name() + "/children")
		if err != nil {
			return true
		}
		for word := range strings.FieldsSeq(string(list)) {
			if pid, _ := strconv.Atoi(word); matches(pid) {
				return true
			}
		}
	}
	return err != nil
}

func peekChildren() (exited, exist bool) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return info.Signo != 0, !errors.Is(err, unix.ECHILD)
}

func liveProcesses() []entry {
	var table []entry
	for _, pid := range pids() {
		if e, zombie, ok := readStat(pid); ok && !zombie {
			table = append(table, e)
		}
	}
	return table
}

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// readStat reads /proc/PID/stat, whose fields proc(5) counts from the pid.
func readStat(pid int) (e entry, zombie, ok bool) {
	const state, parent, session, threads, started = 0, 1, 3, 17, 19 // counted from after the name
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return entry{}, false, false
	}
	e.pid = pid
	e.parent, _ = strconv.Atoi(fields[parent])
	e.session, _ = strconv.Atoi(fields[session])
	e.started, _ = strconv.ParseUint(fields[started], 10, 64)
	// A process whose first thread has ended shows as a zombie while its others work on.
	return e, fields[state] == "Z" && fields[threads] == "1", true
}

func environOf(pid int) []string {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Split(string(env), "\x00")
}

// StopAdopting undoes [Adopt], so that what a detached child leaves behind is not ended by [EndAll].
func StopAdopting() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) } // it fails only where Adopt did
