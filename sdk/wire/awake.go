package wire

import (
	"time"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// keepAwake continues a plugin that stays suspended, since its steps would wait for ever.
func (c *child) keepAwake() {
	const lookEvery = 3 * time.Second
	for was := false; ; {
		select {
		case <-c.exited:
			return
		case <-time.After(lookEvery):
		}
		is := proc.Suspended(c.process.PID())
		if was && is {
			proc.Continue(c.process.PID())
		}
		was = is && !was
	}
}
