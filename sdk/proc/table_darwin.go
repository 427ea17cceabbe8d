package proc

import (
	"strings"

	"golang.org/x/sys/unix"
)

func childAttributes() *attributes { return &attributes{Setsid: true} }

// Adopt does nothing on macOS, where orphans always go to launchd.
func Adopt() {}

// StopAdopting undoes [Adopt].
func StopAdopting() {}

func reapOrphans() {}

func mayHaveChild(func(int) bool) bool { return true }

func liveProcesses() []entry {
	const zombie = 5 // SZOMB
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []entry
	for _, info := range all {
		pid := int(info.Proc.P_pid)
		session, err := unix.Getsid(pid)
		if err != nil || pid == 0 || info.Proc.P_stat == zombie {
			continue
		}
		table = append(table, entry{pid: pid, parent: int(info.Eproc.Ppid), session: session, started: uint64(info.Proc.P_starttime.Nano())})
	}
	return table
}

// environOf includes the arguments, which come first and so lose to the environment.
func environOf(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(block), "\x00")
}
