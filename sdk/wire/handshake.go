package wire

import (
	"fmt"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

// killedCode is the exit code of SIGKILL, which says nothing about the program itself.
const killedCode = 137

// explain replaces go-plugin's account of a failed start, which neither shows
// what was printed nor says what to do. The child has ended.
func (c *child) explain(cause error, timedOut bool) error {
	if c.process == nil {
		return cause
	}
	stdout := c.stdout.String()
	printed := quote(strings.TrimSpace(stdout) + "\n" + c.stderr.String())
	var version int
	_, notHandshake := fmt.Sscanf(stdout, "1|%d|", &version)
	switch {
	case notHandshake == nil && version != sdk.Protocol:
		return sdk.CheckProtocol(version)
	case timedOut:
		return fmt.Errorf("it gave no handshake within %v, so it hangs or is no Maestro plugin%s", startTimeout, printed)
	case (notHandshake == nil || stdout == "") && c.process.Wait().Code == killedCode:
		return &CrashError{fmt.Sprintf("it was killed (%s)%s", c.process.Wait(), printed)}
	case notHandshake == nil:
		return fmt.Errorf("after its handshake: %w%s", cause, printed)
	case stdout != "":
		return fmt.Errorf("its first line on stdout is no handshake, so it is no Maestro plugin, or prints there what belongs on stderr%s", printed)
	}
	return fmt.Errorf("it ended without a handshake (%s), so it is broken or no Maestro plugin%s", c.process.Wait(), printed)
}
