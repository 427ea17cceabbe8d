package proc

import (
	"strings"
	"testing"
	"time"
)

// The writer stays open, as when a child has left a process behind.
func TestOutputThatWaitsPastTheDeadlineIsDelivered(t *testing.T) {
	for name, want := range map[string]string{"nothing": "", "a line": "the last line\n"} {
		t.Run(name, func(t *testing.T) {
			end, theirs, err := outputPipe()
			if err != nil {
				t.Fatal(err)
			}
			ours := end.file()
			defer ours.Close()
			defer theirs.Close()
			leave := func() {
				if want != "" {
					if _, err := theirs.WriteString(want); err != nil {
						t.Fatal(err)
					}
				}
				if err := ours.SetReadDeadline(time.Unix(1, 0)); err != nil {
					t.Fatal(err)
				}
			}

			leave()
			buffer := make([]byte, 64)
			if got := string(buffer[:readWaiting(ours, buffer)]); got != want {
				t.Errorf("read %q, want %q", got, want)
			}

			leave()
			var got strings.Builder
			if atEnd := deliver(&got, ours); atEnd || got.String() != want {
				t.Errorf("delivered %q, at the end: %t; want %q and false", &got, atEnd, want)
			}
		})
	}
}
