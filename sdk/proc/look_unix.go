//go:build linux || darwin

package proc

import (
	"os"
	"sync"
	"sync/atomic"
)

// entry is a live process in the system's table.
type entry struct {
	pid, parent, session int
	started              uint64 // tells a process from a later one with its pid
	// marks reads the process's environment when it is first called.
	marks func() marks
}

// marks are the values of Maestro's variables.
type marks struct{ tags, stepKey, owner string }

// table is one look at the system's processes. Nobody may change it.
type table struct {
	entries []entry
	// kin has the children of each pid, and the members of its session.
	kin map[int][]entry
	// above has this process and its ancestors.
	above map[int]bool
}

// look is shared, or else ending a thousand steps would read a million processes.
var look = shared(func() table {
	t := table{entries: liveProcesses(), kin: map[int][]entry{}, above: map[int]bool{}}
	parents := make(map[int]int, len(t.entries))
	for i := range t.entries {
		e := &t.entries[i]
		e.marks = sync.OnceValue(func() marks {
			env := environOf(e.pid)
			return marks{lookup(env, tagsVariable), lookup(env, StepKeyVariable), lookup(env, ownerVariable)}
		})
		parents[e.pid] = e.parent
		t.kin[e.parent] = append(t.kin[e.parent], *e)
		t.kin[e.session] = append(t.kin[e.session], *e)
	}
	for pid := os.Getpid(); pid > 0 && !t.above[pid]; pid = parents[pid] {
		t.above[pid] = true
	}
	return t
})

// shared returns a function that gives the result of a read which began after
// it was called. Callers that arrive during one read share the next.
func shared[T any](read func() T) func() T {
	var mu sync.Mutex
	var begun atomic.Int64
	var last T
	return func() T {
		before := begun.Load()
		mu.Lock()
		defer mu.Unlock()
		if begun.CompareAndSwap(before, before+1) {
			last = read()
		}
		return last
	}
}

// withKin returns the matching entries, their descendants and the members of
// the sessions that they lead, but never this process or its ancestors.
func (t table) withKin(matches func(entry) bool) (found []entry) {
	added := map[int]bool{}
	var add func(entry)
	add = func(e entry) {
		if added[e.pid] || t.above[e.pid] {
			return
		}
		added[e.pid] = true
		found = append(found, e)
		for _, relative := range t.kin[e.pid] {
			add(relative)
		}
	}
	for _, e := range t.entries {
		if matches(e) {
			add(e)
		}
	}
	return found
}
