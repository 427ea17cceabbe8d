// Command maestro runs workflows of agents, commands and tools. The same
// binary is also the store process and each built-in plugin.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/serve"
)

// The first arguments with which the binary starts itself in another role.
const (
	storeRole  = "__store"
	pluginRole = "__plugin"
)

func main() {
	proc.RelaxTimers()
	keepHeapFloor()
	os.Exit(playRole(os.Args[1:]))
}

func playRole(args []string) int {
	switch {
	case len(args) == 1 && args[0] == storeRole:
		// Its work is one commit after another, which a second thread only slows by waking.
		runtime.GOMAXPROCS(1)
		if store.Serve(os.Stdin, os.Stdout) != nil {
			return exitFailed // it has reported why
		}
		return exitOK
	case len(args) == 2 && args[0] == pluginRole:
		for _, builtin := range builtins {
			if builtin.name == args[1] {
				serve.Main(builtin.plugin())
			}
		}
		fmt.Fprintf(os.Stderr, "there is no built-in plugin %q\n", args[1])
		return exitInvalid
	}
	return runCommand(args)
}
