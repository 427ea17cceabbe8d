package wiring

import (
	"fmt"
	"os"
	"runtime"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk/serve"
)

// The first arguments with which a binary starts itself in another role.
const (
	StoreRole  = "__store"
	PluginRole = "__plugin"
)

// PlayRole is the store process or a built-in plugin, if args say so, and then never returns.
func PlayRole(args []string) {
	switch {
	case len(args) == 1 && args[0] == StoreRole:
		// Its work is one commit after another, which a second thread only slows by waking.
		runtime.GOMAXPROCS(1)
		if store.Serve(os.Stdin, os.Stdout) != nil {
			os.Exit(1) // it has reported why
		}
		os.Exit(0)
	case len(args) == 2 && args[0] == PluginRole:
		if args[1] == "exec" {
			// A fork keeps its share of the scheduler until the child gets a core, and idles one meanwhile.
			runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
		}
		for _, builtin := range Builtins {
			if builtin.Name == args[1] {
				serve.Main(builtin.Plugin())
			}
		}
		fmt.Fprintf(os.Stderr, "there is no built-in plugin %q\n", args[1])
		os.Exit(2)
	}
}
