package service

import (
	"context"
	"strings"
	"sync"

	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// maxSpares leaves some of [sdk.MaxForecasts] to the runs under way.
const maxSpares = 2

// standby has a server's runner get ready for a task like the last one. A step's
// processes carry their run's id, so it is for the run that is next in the
// queue, or else for an id that the next task is offered. A nil one does nothing.
type standby struct {
	service *Service
	ctx     context.Context
	stop    context.CancelFunc
	watches sync.WaitGroup

	mu sync.Mutex // guards the fields below
	// like is nil unless the last run was a task. Its key lacks the run's id.
	like     *sdk.Forecast
	upcoming string
	spares   map[string]*plughost.Spare // by run
}

func (s *Service) newStandby(ctx context.Context) *standby {
	b := &standby{service: s, spares: map[string]*plughost.Spare{}}
	b.ctx, b.stop = context.WithCancel(ctx)
	return b
}

// close needs the runs to have ended.
func (b *standby) close() {
	b.stop()
	b.watches.Wait()
}

// queued is told of the run that is next in the queue, or "".
func (b *standby) queued(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if id != b.upcoming {
		b.upcoming = id
		b.prepare(id)
	}
}

// lend gives x the process that waits for it, if one does. Call the result once x has ended.
func (b *standby) lend(x *execution) (ended func()) {
	if b == nil || x.header.InChat() {
		return func() {}
	}
	if spare := b.take(x.header.ID); spare != nil {
		x.plugins.Adopt(spare)
	}
	return func() { b.learn(x) }
}

func (b *standby) take(id string) *plughost.Spare {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.folder().Reserved() == id {
		b.folder().Reserve("")
	}
	spare := b.spares[id]
	delete(b.spares, id)
	return spare
}

func (b *standby) learn(x *execution) {
	b.mu.Lock()
	defer b.mu.Unlock()
	task := x.plugins.Opening()
	if b.like = nil; task == nil || x.header.Kind != sdk.KindTask || task.Worktree != "" {
		return
	}
	b.like = &sdk.Forecast{Task: *task, Metered: x.run.DailyUSD != nil || x.run.Options.Budget.USD != nil}
	b.like.Key = strings.TrimPrefix(task.Key, x.header.ID)
	if b.upcoming != "" {
		b.prepare(b.upcoming)
	} else if id := newID(); b.spares[b.folder().Reserved()] == nil && b.prepare(id) {
		b.folder().Reserve(id)
	}
}

func (b *standby) folder() store.Folder { return store.FolderOf(b.service.Root) }

// prepare needs b.mu, and reports whether it has made a spare.
func (b *standby) prepare(id string) bool {
	if id == "" || b.like == nil || b.spares[id] != nil || len(b.spares) >= maxSpares || b.ctx.Err() != nil {
		return false
	}
	forecast := *b.like
	forecast.Key = id + forecast.Key
	spare := plughost.NewSpare(b.ctx, b.service.Programs(), forecast)
	b.spares[id] = spare
	b.watches.Go(func() {
		<-spare.Over
		if unused := b.take(id); unused != nil {
			unused.Close()
		}
	})
	return true
}
