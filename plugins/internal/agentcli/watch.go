package agentcli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
)

const (
	// resultGrace is how long a CLI has to save its session after its result.
	resultGrace = 3 * time.Second
	// greetingLimit is how long a [Talker] has for its first reply, which may follow a download.
	greetingLimit = 2 * time.Minute
	// interruptGrace is how long a [Talker] has to stop by itself, and say what it used.
	interruptGrace = time.Second
	// patience times idle_timeout is how long a tool of the CLI's own may be silent, or its model send only keep-alives.
	patience = 12
	// maxLineBytes is several times what a model takes in or gives.
	maxLineBytes = 128 << 20
	// tailBytes is how much of a CLI's own words an error quotes.
	tailBytes = 2000
)

// ending is how a CLI's process ended.
type ending struct {
	exit proc.Exit
	// stderr and plain are the ends of its errors and of stdout that was no event.
	stderr, plain string
}

// watch runs the CLI until it exits, fails, falls silent or ctx ends. By then
// all that it printed has been read, and all that it started is gone.
func (l *launch) watch(idle time.Duration, report *Report) (ending, error) {
	ctx, dialect := l.relay.running, l.dialect
	idle = min(idle, math.MaxInt64/(2*patience))
	talker, talks := dialect.(Talker)
	l.stderr.attach(report.events)
	outbox, err := l.begin(talks)
	if err != nil {
		return ending{}, err
	}
	if talks {
		defer outbox.Close()
	}

	var plain tail
	process, exited, stderr := l.process, l.exited, &l.stderr
	// Reading goes on meanwhile, or the CLI could block on its last words.
	defer context.AfterFunc(ctx, func() {
		// A CLI that has overstepped its access gets no time.
		if talks && !sdk.AsError(context.Cause(ctx)).Denied {
			select {
			case <-exited:
			case <-time.After(interruptGrace):
			}
		}
		process.End()
	})()
	defer process.End()

	silence := time.NewTimer(idle)
	defer silence.Stop()
	var interrupted <-chan struct{}
	progressed := time.Now()
	var relayed int64 // the calls that the host had ended when the silence began
	if talks {
		interrupted = ctx.Done()
		silence.Reset(min(idle, greetingLimit))
		talker.Open(outbox, report)
	}
	for {
		select {
		case <-interrupted:
			interrupted = nil
			talker.Interrupt()
		case line, open := <-l.lines:
			if !open {
				return ending{process.Wait(), stderr.String(), plain.String()}, nil
			}
			concluded, event := report.concluded, line[0] == '{'
			switch {
			case len(line) > maxLineBytes:
				report.Fail(fmt.Errorf("%s printed a line of over %d MiB: run `%s` by hand to see", report.cli.Title, maxLineBytes>>20, report.cli.Program))
			case event:
				report.pinged = false
				if dialect.Read(line, report); !report.pinged {
					progressed = time.Now()
				}
			default:
				plain.add(line)
			}
			switch {
			case concluded: // chatter does not lengthen the grace
			case report.concluded:
				silence.Reset(resultGrace)
			case report.Awaited != "", !event: // nor does junk put off a time-out
			case report.pinged && len(report.calls) > 0:
			case report.pinged:
				silence.Reset(min(idle, patience*idle-time.Since(progressed)))
			case len(report.calls) > 0:
				relayed = l.relay.ended.Load()
				silence.Reset(patience * idle)
			default:
				silence.Reset(idle + max(time.Until(report.retryAt), 0))
			}
		case <-silence.C:
			switch {
			case report.concluded:
				report.stop(nil)
			case report.Awaited != "":
				report.Fail(fmt.Errorf("%s timed out: it did not reply within %s. %s", report.cli.Title, min(idle, greetingLimit), report.Awaited))
			case l.relay.begun.Load() > relayed && len(report.calls) > 0: // it has been waiting for the host
				relayed = l.relay.ended.Load()
				silence.Reset(patience * idle)
			default:
				report.Fail(report.timedOut(idle, time.Since(progressed), cmp.Or(plain.String(), stderr.String())))
			}
		}
	}
}
