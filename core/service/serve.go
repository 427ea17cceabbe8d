package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/queue"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	// serverLock is held like a run's lock. No run has this id.
	serverLock = "server"
	// intakePatience bounds the wait for the inboxes, one of which may take minutes to catch up.
	intakePatience = 5 * time.Second
	defaultDrain   = 30 * time.Second
	// A channel that dies waits this long, doubling, unless it had lived for the longest wait.
	firstBackoff, longestBackoff = 250 * time.Millisecond, time.Minute
)

// ServeOptions is what the command decides for [Service.Serve].
type ServeOptions struct {
	Log *slog.Logger
	// Implied names the channels that are served although no block declares them.
	Implied func(Declared) []string
	// Started is told the plugins' names for the channels that are served. It may be nil.
	Started func(channels []string)
	// Hurry ends the wait for the runs that are under way.
	Hurry <-chan struct{}
}

// Declared is what a project says of its channels.
type Declared struct {
	// Channels are the plugins' names for those that have a block.
	Channels       []string
	Cron, Webhooks bool
}

// Served reports whether a process works the project's queue.
func (s *Service) Served() bool { return s.store.Exists() && s.store.Held(serverLock) }

// Serve works the queue and hosts the channels until ctx ends.
func (s *Service) Serve(ctx context.Context, options ServeOptions) error {
	defer s.sharePlugins()()
	c := s.readServing(ctx)
	defer c.plugins.Close()
	log := slog.New(hiding{options.Log.Handler(), c.vault})
	channels := c.channels(options.Implied, log)
	if err := cmp.Or(c.refusal(), ctx.Err()); err != nil {
		return err
	}
	unlock, err := s.lockServer()
	if err != nil {
		return err
	}
	defer unlock()
	s.serves.Store(true)
	s.sweepLeftovers()

	if note := s.importNote(); note != "" {
		log.Warn(note)
	}
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &worker{Service: s, log: log, limit: c.Config.Timeout, stopping: working.Done(), standby: s.newStandby(working)}
	defer w.standby.close()
	q := queue.Queue{Store: s.store, Workers: max(c.Config.Workers, 1), Drain: *cmp.Or(c.Config.Drain, new(defaultDrain)), Hurry: options.Hurry, Execute: w.take, Next: w.standby.queued, Log: log}
	// Channels outlast the queue, so that they tell of the runs that end while it drains.
	hosting, stopChannels := context.WithCancel(context.WithoutCancel(ctx))
	var keepers, intake sync.WaitGroup
	var names, plugins []string
	for _, channel := range channels {
		names, plugins = append(names, channel.setup.Name), append(plugins, channel.Name)
		intake.Add(1)
		keepers.Go(func() {
			host := channelHost{runs: runs{s, true}, name: channel.setup.Name, vault: c.vault.Distinctive()}
			channel.emptyInbox(working, host)
			intake.Done()
			if err := channel.keep(hosting, host); err != nil {
				stop(invalidf("channel %s: %s", channel.setup.Name, c.vault.Hide(err.Error())))
			}
		})
	}
	log.Info("serving", "project", s.Root, "workers", q.Workers, "channels", fmt.Sprint(names))
	if options.Started != nil {
		options.Started(plugins)
	}
	defer context.AfterFunc(working, func() { log.Info("stopping once the runs under way have ended", "at_most", q.Drain.String()) })()
	waited, stopWaiting := context.WithTimeout(working, intakePatience)
	go func() {
		defer stopWaiting()
		intake.Wait()
	}()
	<-waited.Done()
	err = q.Work(working)
	stopChannels()
	keepers.Wait()
	if cause := context.Cause(working); errors.Is(cause, sdk.ErrInvalid) {
		return cause
	}
	return err
}

// sharePlugins is for a process that executes many runs, before the first.
func (s *Service) sharePlugins() (end func()) {
	shared, end := plughost.Share(s.Programs())
	s.Programs = func() []plughost.Program { return shared }
	return end
}

func (s *Service) lockServer() (unlock func(), err error) {
	if err := s.store.Connect(); err != nil {
		return nil, err
	}
	if unlock, err = s.store.Lock(serverLock); errors.Is(err, store.ErrHeld) {
		err = invalidf("a server is running for %s already: stop that one first", s.Root)
	}
	return unlock, err
}

func (c *serving) channels(implied func(Declared) []string, log *slog.Logger) (channels []hosted) {
	if c.Err() != nil {
		return nil
	}
	blocks, names := slices.Clone(c.Config.Channels), []string{}
	for _, name := range implied(c.declared()) {
		if !slices.ContainsFunc(blocks, func(block *workflow.Channel) bool { return block.Plugin == name || block.Name == name }) {
			blocks = append(blocks, c.block(name))
		}
	}
	for _, block := range blocks {
		channels, names = append(channels, c.channel(block, log)), append(names, block.Name)
	}
	triggers := c.triggers(names)
	for i := range channels {
		channels[i].setup.Triggers = triggers
	}
	return channels
}

func (c *serving) declared() (declared Declared) {
	for _, block := range c.Config.Channels {
		declared.Channels = append(declared.Channels, block.Plugin)
	}
	for _, trigger := range c.Config.Triggers {
		declared.Cron, declared.Webhooks = declared.Cron || trigger.Cron != "", declared.Webhooks || trigger.Secret != nil
	}
	return declared
}

// emptyInbox queues what came while no server ran, which may outrank all that is queued.
func (h hosted) emptyInbox(ctx context.Context, host sdk.Host) {
	if h.setup.Once = true; h.Inbox != "" {
		_ = h.Serve(ctx, h.setup, host) // keep meets the same fault, and reports it
	}
}

// keep serves the channel until ctx ends. It returns only a mistake in its settings.
func (h hosted) keep(ctx context.Context, host sdk.Host) error {
	for wait := firstBackoff; ; wait = min(2*wait, longestBackoff) {
		began := time.Now()
		err := h.Serve(ctx, h.setup, host)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // the end of ctx is how a channel is stopped
		case err == nil:
			h.setup.Log.Debug("the channel has nothing to serve")
			return nil
		case errors.Is(err, sdk.ErrInvalid):
			return err
		case sdk.AsError(err).Permanent:
			h.setup.Log.Error("the channel has stopped for good", "error", err.Error())
			return nil
		case time.Since(began) > longestBackoff:
			wait = firstBackoff
		}
		h.setup.Log.Warn("the channel has stopped", "again_in", wait.String(), "error", err.Error())
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
	}
}
