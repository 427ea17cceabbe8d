package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/maestro-workflows/maestro/sdk"
)

const (
	dbos      = "DBOS"
	langGraph = "LangGraph"
)

// tool is a program that can run a workload.
type tool struct {
	name, path string
	// setUp returns the files of a project, and the arguments that run it there, which are nil if it cannot.
	setUp func(w workload) (files map[string]string, args []string)
	// ran reads from its output how many steps it completed.
	ran func(stdout []byte) (int, error)
}

func maestroTool(path string) tool {
	return tool{
		name: "Maestro", path: path,
		setUp: func(w workload) (map[string]string, []string) {
			// maestro.hcl makes this folder the project, whatever lies above it.
			return map[string]string{"maestro.hcl": "", "bench.hcl": w.hcl()}, []string{"run", "bench.hcl", "--json"}
		},
		ran: func(stdout []byte) (int, error) {
			var run sdk.Run
			err := json.Unmarshal(stdout, &run)
			completed := map[string]bool{}
			for _, s := range run.Steps {
				if s.Status == sdk.StatusCompleted && s.Attempts == 1 {
					completed[s.ID] = true
				}
			}
			if completed["last"] {
				delete(completed, "each") // a fan's for_each does no work of its own
			}
			return len(completed), err
		},
	}
}

func makeTool(path string) tool {
	return tool{
		name: "make", path: path,
		setUp: func(w workload) (map[string]string, []string) {
			if w.command == nil && w.graph == nil {
				return nil, nil
			}
			return map[string]string{"Makefile": w.makefile()}, []string{fmt.Sprint("-j", w.parallel())}
		},
		ran: func(stdout []byte) (int, error) { return bytes.Count(stdout, []byte("/bin/")), nil },
	}
}

// driverTool is one of the programs in bench/peers.
func driverTool(name, path string, first ...string) tool {
	return tool{
		name: name, path: path,
		setUp: func(w workload) (map[string]string, []string) {
			if w.source != "" || w.graph != nil {
				return nil, nil
			}
			shape := "chain"
			if w.fan {
				shape = "fan"
			}
			return nil, slices.Concat(first, []string{shape, fmt.Sprint(w.size), fmt.Sprint(parallel)}, w.command)
		},
		ran: func(stdout []byte) (int, error) {
			var counts struct{ Ran, Stored int }
			err := json.Unmarshal(stdout, &counts)
			return min(counts.Ran, counts.Stored), err
		},
	}
}
