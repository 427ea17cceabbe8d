package exec

import (
	"context"
	"time"

	"github.com/maestro-workflows/maestro/sdk/sleep"
)

// awaitShutdown gives a shutdown that has signalled a command first the time to
// end ctx: the command may trap the signal and exit with any code, which is no
// result. Nothing tells that from a real exit, so each waits a hundredth of its time.
func awaitShutdown(ctx context.Context, ran time.Duration) {
	if wait := min(ran/100, 200*time.Millisecond); wait >= time.Millisecond {
		_ = sleep.For(ctx, wait) // the host drops what ends after a signal
	}
}
