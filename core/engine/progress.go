package engine

import (
	"cmp"
	"sync"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/sdk"
)

// progress implements [Progress] for one execution of one step.
type progress struct {
	run   *Run
	frame *frame
	// link takes the place of the journal and of the run's events, in a run that is spread over machines.
	link Link

	mu      sync.Mutex // guards streams, and keeps events in order
	streams map[sdk.EventKind]*secret.Stream
}

func (p *progress) Emit(event sdk.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch kind := event.Kind; kind {
	case sdk.EventStdout, sdk.EventStderr, sdk.EventText:
		if p.streams == nil {
			p.streams = map[sdk.EventKind]*secret.Stream{}
		}
		if p.streams[kind] == nil {
			p.streams[kind] = p.run.Vault.NewStream()
		}
		p.showPiece(kind, p.streams[kind].Next(event.Text))
	case sdk.EventToolCall, sdk.EventToolResult, sdk.EventDenied, sdk.EventNotice, sdk.EventHandoff:
		p.flushStream(sdk.EventText)
		event.Text = p.run.Vault.Hide(event.Text)
		hide := p.run.Vault.Hide
		p.show(sdk.Event{Kind: kind, Tool: hide(event.Tool), CallID: hide(event.CallID), Agent: hide(event.Agent), Status: event.Status, Text: event.Text})
		if kind == sdk.EventDenied {
			p.Note(journal.Talk{Denied: event.Text})
		}
	}
}

func (p *progress) showPiece(kind sdk.EventKind, text string) {
	if text != "" {
		p.show(sdk.Event{Kind: kind, Text: text})
	}
}

func (p *progress) show(event sdk.Event) {
	event.Run, event.Step, event.Time = p.run.ID, string(p.frame.addr), time.Now().UTC()
	cmp.Or[sdk.Emitter](p.link, p.run.Events).Emit(event)
}

func (p *progress) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for kind := range p.streams {
		p.flushStream(kind)
	}
}

func (p *progress) flushStream(kind sdk.EventKind) {
	if stream := p.streams[kind]; stream != nil {
		p.showPiece(kind, stream.Rest())
		delete(p.streams, kind)
	}
}

func (p *progress) History() ([]journal.Talk, int) {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	return p.frame.talk, p.frame.renewed
}

// Record works even after an interrupt, since what was spent has been spent.
func (p *progress) Record(talk journal.Talk) error {
	if p.link != nil {
		return p.link.Send(journal.Record{Talk: &talk})
	}
	return p.run.sync(p.add(talk))
}

// noteDelay bounds how long a step's prompt is out of sight while its model is at work.
const noteDelay = 500 * time.Millisecond

func (p *progress) Note(talk journal.Talk) {
	if p.link != nil {
		_ = p.Record(talk) // the next record gets the same error
		return
	}
	mark, writer := p.add(talk), p.run.Journal
	time.AfterFunc(noteDelay, func() { _ = writer.Sync(mark) }) // the next record gets the same error
}

func (p *progress) add(talk journal.Talk) (mark int) {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	p.frame.addTalk(talk)
	return p.run.Journal.Add([]journal.Record{{Time: time.Now().UnixMicro(), Addr: p.frame.addr, Talk: &talk}})
}
