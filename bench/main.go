// Command bench measures Maestro against its targets, beside make, DBOS and
// LangGraph, and prints Markdown. It needs Linux. From the repository's root:
//
//	go run ./bench [-rows one,chain] [-peers dbos] [-n 5]
//
// It builds the drivers of bench/peers in the user's cache, and leaves out,
// saying so, whatever this machine cannot run. Counting syncs needs strace, and
// the agent CLIs are taken only from the folder that MAESTRO_TEST_CLIS names.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// bench is one sitting.
type bench struct {
	sizes
	root    string
	out     io.Writer
	maestro tool
	peers   []tool
	// races are kept by the names of their rows, for the figures that combine them.
	races    map[string]race
	verdicts []verdict
}

// sizes are by default those that the targets speak of.
type sizes struct {
	samples, steps, items, history, turns, messages, tasks, backlog, shown, waiting, stored int
	wait                                                                                    time.Duration
	apart, syncs                                                                            bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	b := &bench{out: out, races: map[string]race{}}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	maestroPath := flags.String("maestro", "", "a built maestro (default: build ./cmd/maestro without cgo)")
	rowNames := flags.String("rows", namesOf(targetRows), "what to measure; there are also "+namesOf(otherRows))
	peerNames := flags.String("peers", "make,dbos,langgraph", "what runs beside Maestro; may be empty")
	parent := flags.String("dir", os.TempDir(), "where state is written; on tmpfs a sync costs nothing")
	b.declare(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case runtime.GOOS != "linux":
		return errors.New("it reads /proc, so it needs Linux")
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case min(b.samples, b.items, b.turns, b.tasks, b.waiting, b.stored) < 1 || min(b.steps, b.history) < 2:
		return errors.New("counts must be at least 1, and -steps and -history at least 2")
	}
	rows, err := pickRows(list(*rowNames))
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp(*parent, "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if b.root, err = realPath(root); err != nil {
		return err
	}
	if *maestroPath == "" {
		*maestroPath = filepath.Join(b.root, "maestro")
		if err := buildMaestro(ctx, *maestroPath); err != nil {
			return err
		}
	}
	if *maestroPath, err = realPath(*maestroPath); err != nil {
		return err
	}
	b.maestro = maestroTool(*maestroPath)
	if needPeers(rows) {
		if b.peers, err = b.installPeers(ctx, list(*peerNames)); err != nil {
			return err
		}
	}
	// After a failure too, the store process must be gone before its folder is.
	defer func() { _ = b.settle(context.WithoutCancel(ctx)) }()
	return b.report(ctx, rows)
}

func (s *sizes) declare(flags *flag.FlagSet) {
	flags.IntVar(&s.samples, "n", 5, "samples of each figure")
	flags.BoolVar(&s.syncs, "syncs", true, "count syncs, in one more run of each program")
	flags.IntVar(&s.steps, "steps", 1000, "steps in the rows chain, fan, calls, agents and validate; it scales the rows wide, channels and triggers too")
	flags.IntVar(&s.waiting, "waiting", 200, "steps in the uneven graph")
	flags.DurationVar(&s.wait, "wait", 1500*time.Millisecond, "how long a model takes, and at most a step of the uneven graph")
	flags.IntVar(&s.stored, "stored", 100_000, "runs in the full store")
	flags.IntVar(&s.items, "items", 10_000, "steps before a resume, and items in the smaller for_each of the row items")
	flags.IntVar(&s.history, "history", 200, "which run in one project the rows alive and exited time")
	flags.BoolVar(&s.apart, "apart", false, "let the store process exit after each of the earlier runs (takes minutes)")
	flags.IntVar(&s.turns, "turns", 10, "turns in each of the 200 sessions of the row chat")
	flags.IntVar(&s.messages, "messages", 10_000, "the length of the row session")
	flags.IntVar(&s.tasks, "tasks", 300, "tasks in each line of the queue's table")
	flags.IntVar(&s.backlog, "backlog", 100_000, "tasks that wait in the long queue; 0 leaves that out")
	flags.IntVar(&s.shown, "shown", 100_000, "how many of those have a file in the bridge's folder, which takes minutes to fill")
}

func list(commaSeparated string) []string {
	return strings.Fields(strings.ReplaceAll(commaSeparated, ",", " "))
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
