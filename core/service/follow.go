package service

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	// logPoll is how soon the events of another process's run are seen, and
	// statusPoll how soon its death is.
	logPoll    = 25 * time.Millisecond
	statusPoll = 500 * time.Millisecond
	// serversPatience multiplies both for a run of this server's queue, which rings the bell.
	serversPatience = 20
)

var bellSeed = maphash.MakeSeed()

func (s *Service) bellOf(id string) *store.Bell {
	return &s.bells[maphash.String(bellSeed, id)%uint64(len(s.bells))]
}

func (s runs) Follow(ctx context.Context, prefix string, after int64, events sdk.Emitter) (sdk.Run, error) {
	entry, err := s.store.Find(prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	return s.follow(ctx, entry.Key, after, events.Emit)
}

func (s *Service) follow(ctx context.Context, id string, after int64, show func(sdk.Event)) (sdk.Run, error) {
	log := s.store.ReadLog(id, after)
	defer log.Close()
	return s.followLog(ctx, id, log, show)
}

// followLog needs the events that belong to no step.
func (s *Service) followLog(ctx context.Context, id string, log *store.LogReader, show func(sdk.Event)) (sdk.Run, error) {
	poll := time.NewTimer(logPoll)
	defer poll.Stop()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changed, pause := s.changesOf(ctx, id), logPoll
	for checked, patience := (time.Time{}), time.Duration(1); ; {
		rung, stopped := s.bellOf(id).Next(), false
		drain := func() error {
			return log.Drain(ctx, func(event sdk.Event) {
				if show(event); event.Kind == sdk.EventRun {
					stopped = event.Status != sdk.StatusRunning && event.Status != sdk.StatusPending
				}
			})
		}
		if err := drain(); err != nil {
			return sdk.Run{}, err
		}
		if stopped || time.Since(checked) > patience*statusPoll {
			// A status is stored before its events are logged, so the holder may still owe some.
			owed := !stopped && s.store.Held(id)
			read := s.summary
			if stopped {
				read = s.get
			}
			run, err := read(id)
			if err == nil && stopped && Rests(run) {
				return run, drain()
			}
			if run.Queued && s.serves.Load() && !Rests(run) {
				patience = serversPatience
			} else {
				patience = 1
			}
			if err == nil && Rests(run) && !owed {
				if run, err = s.get(id); err == nil && Rests(run) {
					return run, drain()
				}
			}
			if checked = time.Now(); err != nil {
				return sdk.Run{}, err
			}
		}
		poll.Reset(patience * pause)
		select {
		case <-rung:
		case <-changed:
			pause = logPoll / 64 // the log follows the store by a moment
		case <-poll.C:
			pause = min(2*pause, logPoll)
		case <-ctx.Done():
			return sdk.Run{}, ctx.Err()
		}
	}
}

// changesOf tells at once of a new status that another process gives the run. A server has its bells instead.
func (s *Service) changesOf(ctx context.Context, id string) <-chan struct{} {
	changed := make(chan struct{}, 1)
	if s.serves.Load() {
		return changed
	}
	go func() {
		for query := (store.Query{From: sdk.FromNow, Tickets: true}); ; query.Wait = true {
			feed, err := s.store.Changes(ctx, query)
			if query.From = feed.Cursor; err != nil {
				return // the follower polls on, and meets the same error
			}
			if slices.ContainsFunc(feed.Entries, func(entry store.Entry) bool { return entry.Key == id }) && len(changed) == 0 {
				changed <- struct{}{}
			}
		}
	}()
	return changed
}

// Rests reports whether nothing more will happen in a run unless someone acts.
func Rests(run sdk.Run) bool {
	return run.Status.Ended() || run.Status == sdk.StatusWaiting || run.Status == sdk.StatusInterrupted && !run.Queued
}
