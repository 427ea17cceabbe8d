package queue

import (
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/maestro-workflows/maestro/core/journal"
)

// skewed is what time.Now gives after elapsed, if the clock has also jumped.
func skewed(from time.Time, elapsed, jump time.Duration) time.Time {
	moment := from.Add(elapsed + jump)
	(*struct {
		_         uint64
		monotonic time.Duration
	})(unsafe.Pointer(&moment)).monotonic -= jump
	return moment
}

func TestAJumpOfTheClockLosesNoSleeper(t *testing.T) {
	now, b := time.Now(), newBoard(3)
	b.set("before the jump", &journal.Ticket{Wake: now.Add(setAside)})
	b.set("deadline", &journal.Ticket{Wake: now.Round(0).Add(-time.Minute)})
	b.set("after the jump", &journal.Ticket{Wake: skewed(now, setAside+time.Second, -time.Hour)})
	b.set("deadline", nil)
	b.set("after the jump", nil)
	if started := b.start(now.Add(time.Hour)); !slices.Equal(started, []string{"before the jump"}) {
		t.Errorf("started %q", started)
	}
}
