//go:build linux || darwin

package proc

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestCallersShareOnlyAReadThatBeganAfterTheirCall(t *testing.T) {
	const callers, calls = 100, 5
	var changes, reads atomic.Int64
	read := shared(func() int64 {
		defer time.Sleep(5 * time.Millisecond)
		reads.Add(1)
		return changes.Load()
	})
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for range calls {
				if own, seen := changes.Add(1), read(); seen < own {
					t.Errorf("a read from before change %d gave %d", own, seen)
				}
			}
		})
	}
	if group.Wait(); reads.Load() > callers*calls/2 {
		t.Errorf("%d calls made %d reads", callers*calls, reads.Load())
	}
}
