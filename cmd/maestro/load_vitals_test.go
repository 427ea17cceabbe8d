//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
)

// vitalsVariable names a folder. The test's binary plays each of Maestro's roles, so any
// process that has this in its environment can say there what only its own runtime knows.
const vitalsVariable = "TEST_VITALS"

// vitalsSignal asks for that. It does nothing to a process that does not listen.
const vitalsSignal = syscall.SIGWINCH

func init() {
	dir := os.Getenv(vitalsVariable)
	if dir == "" {
		return
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, vitalsSignal)
	go func() {
		for path := filepath.Join(dir, strconv.Itoa(os.Getpid())); ; {
			<-asked
			runtime.GC()
			runtime.GC() // the first leaves what pools hold
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			text, _ := json.Marshal(map[string]int{"goroutines": runtime.NumGoroutine(), "live heap KiB": int(memory.HeapAlloc >> 10)})
			for _, name := range []string{"goroutine", "heap"} { // for whoever has to find a leak
				if file, err := os.Create(path + "." + name); err == nil {
					_, _ = pprof.Lookup(name).WriteTo(file, 0), file.Close()
				}
			}
			_ = os.WriteFile(path, text, 0o600)
		}
	}()
}

// gauge is one measure of one process, or of the project's disk.
type gauge struct{ of, measure string }

type vitals map[gauge]int

// residents returns the ids of Maestro's processes by their arguments.
func (p *markedProject) residents() map[string]int {
	pids := map[string]int{}
	for _, pid := range p.processes("maestro") {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if _, args, found := strings.Cut(strings.TrimSuffix(string(line), "\x00"), "\x00"); found {
			pids[strings.ReplaceAll(strings.TrimPrefix(args, "__"), "\x00", " ")] = pid
		}
	}
	return pids
}

// addProcess reports whether the process has answered.
func (v vitals) addProcess(role string, pid int, dir string) bool {
	proc := fmt.Sprintf("/proc/%d/", pid)
	status, _ := os.ReadFile(proc + "status")
	for measure, label := range map[string]string{"resident KiB": "VmRSS:", "threads": "Threads:"} {
		_, rest, _ := strings.Cut(string(status), label)
		var number int
		_, _ = fmt.Sscan(rest, &number) // a process that is gone does not answer below
		v[gauge{role, measure}] = number
	}
	open, _ := os.ReadDir(proc + "fd")
	v[gauge{role, "descriptors"}], v[gauge{role, "children"}] = len(open), 0
	lists, _ := filepath.Glob(proc + "task/*/children") // zombies too
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		v[gauge{role, "children"}] += len(strings.Fields(string(children)))
	}
	path, own := filepath.Join(dir, strconv.Itoa(pid)), map[string]int{}
	_ = os.Remove(path) // the first time, there is none
	answered := syscall.Kill(pid, vitalsSignal) == nil && eventually(func() bool {
		text, _ := os.ReadFile(path)
		return json.Unmarshal(text, &own) == nil
	})
	for measure, number := range own {
		v[gauge{role, measure}] = number
	}
	return answered
}

// addDisk counts the blocks that are in use, since Badger's files have holes.
func (v vitals) addDisk(dirs ...string) {
	for _, dir := range dirs {
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil { // files come and go
				v[gauge{"disk", "files"}]++
				v[gauge{"disk", "used KiB"}] += int(info.Sys().(*syscall.Stat_t).Blocks / 2)
			}
			return nil
		})
	}
}
