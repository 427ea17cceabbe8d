package exec

import (
	"context"
	"time"

	"github.com/maestro-workflows/maestro/sdk/sleep"
)

// A command that ran for less than brief is not held up at all, and none for more than longestDoubt.
const brief, longestDoubt = 50 * time.Millisecond, 200 * time.Millisecond

// awaitShutdown gives a shutdown that signals every process the time to end ctx.
// A command may trap the signal and exit with any code, and that is no result.
func awaitShutdown(ctx context.Context, ran time.Duration) {
	if ran < brief {
		return
	}
	// The command may have been signalled first. A hundredth of its time is not missed.
	if ran >= time.Second {
		_ = sleep.For(ctx, min(ran/100, longestDoubt))
	}
	if terminated() {
		_ = sleep.For(ctx, time.Minute) // the plugin leaves
	}
}
