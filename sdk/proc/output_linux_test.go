package proc_test

import (
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// Run reads a stream only once the child has written to it.
func TestRunLosesNoOutputWheneverItComes(t *testing.T) {
	t.Parallel()
	lots := strings.Repeat("\x00", 300_000)
	for _, c := range []struct{ script, stdout, stderr string }{
		{"true", "", ""},
		{"printf a", "a", ""},
		{"printf a; printf b >&2", "a", "b"},
		{"exec >&-; sleep 0.05; printf b >&2", "", "b"},
		{"exec >&- 2>&-; sleep 0.05", "", ""},
		{"head -c 300000 /dev/zero >&2; head -c 300000 /dev/zero", lots, lots},
		{"(sleep 0.02; printf late) &", "late", ""},
	} {
		var runs sync.WaitGroup
		for range 20 { // more than there are spare watchers, and each forks while others have pipes open
			runs.Go(func() {
				var stdout, stderr strings.Builder
				command := shell("", c.script)
				command.Stdout, command.Stderr = &stdout, &stderr
				exit, err := proc.Run(t.Context(), command)
				if err != nil || exit.Code != 0 || stdout.String() != c.stdout || stderr.String() != c.stderr {
					t.Errorf("%s: got %.20q and %.20q, with %v and %v", c.script, &stdout, &stderr, exit, err)
				}
			})
		}
		runs.Wait()
	}
}

func TestRunLeavesNoDescriptorOpen(t *testing.T) {
	open := func() int {
		fds, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(fds)
	}
	const rounds, spare = 30, 8
	before := open()
	for range rounds {
		for _, args := range [][]string{{"/bin/true"}, {"/bin/echo", "a"}, {"/no/such/program"}} {
			_, err := proc.Run(t.Context(), proc.Command{Args: args, Stdout: io.Discard, Stderr: io.Discard})
			if (err != nil) != strings.HasPrefix(args[0], "/no") {
				t.Fatalf("%v: %v", args, err)
			}
		}
	}
	for deadline := time.Now().Add(5 * time.Second); open() > before+spare; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d descriptors are open, and %d were before", open(), before)
		}
	}
}
