package service

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/maestro-workflows/maestro/core/queue"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

const (
	// deputyLock is held like a session's. No session has this id.
	deputyLock = "deputy"
	// storePoll is how soon a deputy learns of a project's first run, and
	// serverPoll how soon of the end of a server that had its run.
	storePoll, serverPoll = 100 * time.Millisecond, time.Second
)

// deputise executes those queued runs that own accepts, whenever no server
// does. It holds no server's lock, so one can start at any time. stop
// interrupts what is under way, which stays in the queue.
func (c *serving) deputise(ctx context.Context, own func(sdk.Run) bool, log *slog.Logger) (stop func()) {
	s := c.service
	// A run's failure is for the channel to tell.
	w := &worker{Service: s, log: slog.New(slog.DiscardHandler), limit: c.Config.Timeout}
	q := queue.Queue{Store: s.store, Workers: max(c.Config.Workers, 1), Log: log}
	q.Only = func(id string) bool {
		run, err := s.summary(id)
		return err == nil && own(run)
	}
	q.Execute = func(ctx context.Context, id string) error {
		if q.Workers == 1 { // another deputy's run shares the working tree
			unlock, err := s.store.LockSession(ctx, deputyLock)
			if err != nil {
				return err
			}
			defer unlock()
		}
		if s.Served() {
			_ = sleep.For(ctx, serverPoll) // the queue sees the end of ctx
			return nil
		}
		return w.take(ctx, id)
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for !s.store.Exists() { // an editor starts its servers in any folder, which must stay as it is
			if sleep.For(ctx, storePoll) != nil {
				return
			}
		}
		if err := q.Work(ctx); err != nil {
			log.Error("queued runs have to wait for `maestro serve`", "error", err.Error())
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// adoptingHost notes a run's id before the run is queued, which is when a deputy looks at it.
type adoptingHost struct {
	channelHost
	adopted *sync.Map
}

func (h adoptingHost) Runs() sdk.Runs { return h }

func (h adoptingHost) Resume(ctx context.Context, prefix string, changes sdk.Options, events sdk.Emitter) (sdk.Run, error) {
	h.adopt(prefix)
	return h.channelHost.Resume(ctx, prefix, changes, events)
}

func (h adoptingHost) Answer(ctx context.Context, prefix, step, value string, events sdk.Emitter) (sdk.Run, error) {
	h.adopt(prefix)
	return h.channelHost.Answer(ctx, prefix, step, value, events)
}

func (h adoptingHost) adopt(prefix string) {
	if id, err := h.find(prefix); err == nil { // the call itself reports a wrong one
		h.adopted.Store(id, true)
	}
}

// CheckRunners returns why the agents of a run could not work, without starting it.
func (s *Service) CheckRunners(ctx context.Context, request sdk.StartRequest) error {
	p := s.load(&request)
	defer p.plugins.Close()
	_, err := s.prepare(ctx, p, request, func(x *execution) {
		x.checkOptions()
		x.checkRunners(ctx)
	})
	return err
}

// ChannelCall is a command's use of one channel, without the queue.
type ChannelCall struct {
	Name string
	// Plugin, if set, is the channel that is served under Name, whatever the blocks say.
	Plugin string
	// Settings replace those of the channel's block, unless they are nil.
	Settings any
	Console  *sdk.Console
	// Once is as in [sdk.ChannelSetup].
	Once bool
	// BuiltIn are the built-in workflows that it may start, besides the project's own.
	BuiltIn []string
	// Executes, if set, picks the queued runs that this process executes while no server does.
	Executes func(sdk.Origin) bool
	// Adopts puts a run that the channel answers or resumes in the queue, and among those of Executes.
	Adopts bool
	Log    *slog.Logger
}

// ChannelSettings returns those that the channel with this label is started with.
func (s *Service) ChannelSettings(ctx context.Context, name string) (json.RawMessage, error) {
	c := s.readServing(ctx)
	defer c.plugins.Close()
	if err := c.refusal(); err != nil {
		return nil, err
	}
	return c.channel(c.block(name), slog.New(slog.DiscardHandler)).setup.Settings, c.refusal()
}

// ServeChannel runs a channel until it ends.
func (s *Service) ServeChannel(ctx context.Context, call ChannelCall) (err error) {
	if !call.Once {
		defer s.sharePlugins()()
	}
	c := s.readServing(ctx)
	defer c.plugins.Close()
	if err := c.refusal(); err != nil {
		return err
	}
	block := c.block(call.Name)
	if call.Plugin != "" {
		block = &workflow.Channel{Name: call.Name, Plugin: call.Plugin}
	}
	channel := hosted{setup: sdk.ChannelSetup{Channel: block.Plugin, Name: block.Name, Root: s.Root}}
	if call.Settings == nil {
		channel = c.channel(block, call.Log)
	} else if channel.Channel, err = c.plugins.Channel(block.Plugin); err == nil {
		channel.setup.Settings, err = json.Marshal(call.Settings)
	}
	if err := cmp.Or(err, c.refusal()); err != nil {
		return err
	}
	channel.setup.Console, channel.setup.Once, channel.setup.Log = call.Console, call.Once, slog.New(hiding{call.Log.Handler(), c.vault})
	s.foreground = call.Console != nil
	var adopted sync.Map
	if call.Executes != nil {
		defer c.deputise(ctx, func(run sdk.Run) bool {
			_, found := adopted.Load(run.ID)
			return found || call.Executes(run.Origin)
		}, channel.setup.Log)()
	}
	own := channelHost{runs{s, call.Adopts}, call.Name, call.BuiltIn, c.vault.Distinctive()}
	if s.foreground { // it keeps only lines of text, which a short secret's marker cannot break
		own.vault = c.vault
	}
	var host sdk.Host = own
	if call.Adopts {
		host = adoptingHost{own, &adopted}
	}
	return channel.Serve(ctx, channel.setup, host)
}
