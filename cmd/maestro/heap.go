package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// heapFloor is how large a heap grows before its garbage is collected. With Go's
// own 4 MB, every start pays for a collection, and a busy process for a hundred a second.
const heapFloor = 32 << 20

// Stacks this large mean many hundreds of steps that wait for models. Such a
// process has time to spare, so it collects sooner.
const crowdStacks, crowdPercent = 3 << 20, 20

// serving is set in a server, whose crowd is of short turns that leave it no time to spare.
var serving atomic.Bool

// A process with this much in use is busy, as a server or with a long workflow, and lets its heap grow further.
const busyHeap, busyFloor = 12 << 20, 96 << 20

// keepHeapFloor sets the collector's pace, now and after each collection.
func keepHeapFloor() {
	const goFloor, usualPercent = 4 << 20, 100
	if os.Getenv("GOGC") != "" {
		return
	}
	setPace := func(live uint64) {
		floor := uint64(heapFloor)
		if live > busyHeap {
			floor = busyFloor
		}
		debug.SetGCPercent(max(int(100*floor/max(live, goFloor)), usualPercent))
	}
	var again func(struct{})
	watch := func() { runtime.AddCleanup(new(*int), again, struct{}{}) }
	again = func(struct{}) {
		used := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
		if metrics.Read(used); used[1].Value.Uint64() > crowdStacks && !serving.Load() {
			debug.SetGCPercent(crowdPercent)
		} else {
			setPace(used[0].Value.Uint64())
		}
		watch()
	}
	setPace(0)
	watch()
}
