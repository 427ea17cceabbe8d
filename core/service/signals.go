package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	signalPoll = 20 * time.Millisecond
	// A holder is looked at after so many polls, and given up on if it has not taken a signal after maxLooks.
	pollsPerLook, maxLooks = 100, 60
)

func (s runs) Cancel(ctx context.Context, prefix string, events sdk.Emitter) (sdk.Run, error) {
	id, err := s.find(prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	run, err := s.deliver(ctx, id, engine.Signal{Cancel: true}, nil, false, events)
	return run, cmp.Or(err, CheckCancelled(run))
}

// CheckCancelled takes a run as it is after a cancel.
func CheckCancelled(run sdk.Run) error {
	if run.Status.Ended() && run.Status != sdk.StatusCancelled {
		return invalidf("run %s has %s already, so there is nothing to cancel", run.ID, run.Status)
	}
	return nil
}

// deliver acts on a signal itself, or else has the run's holder do so. It waits
// until that has taken an answer, or has finished cancelling. With requeue, a run
// that has no holder goes to the queue, with the signal stored.
func (s *Service) deliver(ctx context.Context, id string, signal engine.Signal, vault *secret.Vault, requeue bool, events sdk.Emitter) (run sdk.Run, err error) {
	if !requeue {
		if run, err = s.takeOver(ctx, id, intent{signal: &signal}, events); !errors.Is(err, store.ErrHeld) {
			return run, err
		}
	}
	if signal.Sent = time.Now(); vault != nil {
		signal.Answer = vault.MaskJSON(signal.Answer)
	}
	sent := store.Signal{Run: id, Entry: store.Entry{Key: fmt.Sprintf("%020d-%s", signal.Sent.UnixNano(), newID())}}
	if sent.Value, err = json.Marshal(signal); err == nil {
		err = s.store.Send(sent)
	}
	for polls := 1; err == nil && ctx.Err() == nil; time.Sleep(signalPoll) {
		held := s.store.Held(id)
		var waiting []store.Entry
		if waiting, err = s.store.Signals(id); err != nil {
			break
		}
		taken := !slices.ContainsFunc(waiting, func(entry store.Entry) bool { return entry.Key == sent.Key })
		if taken && !signal.Cancel {
			return s.get(id)
		}
		if polls++; held {
			if polls%pollsPerLook == 0 {
				err = s.checkHolder(id, !taken && polls >= maxLooks*pollsPerLook)
			}
			continue
		}
		if run, err = s.takeOver(ctx, id, intent{requeue: requeue}, events); !errors.Is(err, store.ErrHeld) {
			return run, err
		}
		err = nil
	}
	return sdk.Run{}, cmp.Or(err, ctx.Err())
}

// checkHolder ends the wait for a holder that does not act on a stored signal.
func (s *Service) checkHolder(id string, overdue bool) error {
	const stored = "your message is stored, and takes effect when that goes on, or with `maestro resume %s` once it has ended"
	if pid := s.store.Sleeper(id); pid != 0 {
		return fmt.Errorf("%s; "+stored, suspended(id, pid), id)
	} else if overdue {
		return fmt.Errorf("the process that executes run %s does not answer, and may be suspended; "+stored, id, id)
	}
	return nil
}

func suspended(id string, pid int) string {
	return fmt.Sprintf("run %s is held by process %d, which is suspended: continue it with `fg` or `kill -CONT %[2]d`", id, pid)
}
