// Command maestro runs workflows of agents, commands and tools. The same
// binary is also the store process and each built-in plugin.
package main

import (
	"os"

	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/sdk/proc"
)

func main() {
	proc.RelaxTimers()
	keepHeapFloor()
	wiring.PlayRole(os.Args[1:])
	os.Exit(runCommand(os.Args[1:]))
}
