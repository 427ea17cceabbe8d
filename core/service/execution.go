package service

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/agentstep"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/session"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// execution is a run that this process is about to execute.
type execution struct {
	*program
	service *Service
	header  *journal.Header
	run     *engine.Run
	agents  agentstep.Services
	probed  map[runnerIn]probed
	notices []string
}

func (s *Service) newExecution(p *program, header *journal.Header, options sdk.Options, vault *secret.Vault, inputs map[string]cty.Value) *execution {
	p.plugins.UseVault(vault)
	agents := agentstep.Services{Plugins: p.plugins, Prices: p.Config.Prices, Sessions: session.NewMemory(s.store, vault), Said: &sync.Map{}, Withheld: vault.Distinctive()}
	x := &execution{program: p, service: s, header: header, agents: agents, probed: map[runnerIn]probed{}}
	x.agents.Call = x.callTool
	config := engine.Config{
		ID: header.ID, Workflow: p.main, Inputs: inputs, Root: s.Root, Dir: s.located(header.Dir),
		Options: options, Origin: header.Origin, Protected: append(s.inboxes(p, vault), s.ownFiles(p)...),
		Vault: vault, Told: p.toldSecrets(), Catalog: p.plugins, Worktrees: worktrees{p.plugins},
		DailyUSD: p.Config.DailyUSD, Spent: s.store.Spent,
	}
	if header.InChat() {
		x.joinChat(&config)
	}
	config.Executor = executor{Services: x.agents}
	x.run = engine.New(config)
	return x
}

// refusal returns the mistakes found so far, without secrets.
func (x *execution) refusal() error {
	if x.Err() == nil {
		return nil
	}
	report := x.Report().Hiding(x.run.Vault.Hide)
	if x.header.Kind != "" { // whoever delegates or chats has asked for no workflow
		report = report.Unplaced(x.Display(workflow.BuiltinDir(x.Root)))
	}
	return invalid(report)
}

// warnings are what the user is told before the first step.
func (x *execution) warnings() (texts []string) {
	if x.Err() != nil {
		return nil
	}
	for _, warning := range x.Report().Diagnostics {
		texts = append(texts, fmt.Sprintf("warning: %s: %s: %s", eval.Place(*warning.Subject), warning.Summary, warning.Detail))
	}
	return append(texts, x.notices...)
}

// execute needs the run's lock. stored is empty for a new run.
func (x *execution) execute(ctx context.Context, stored journal.Stored, first []engine.Signal, shown sdk.Emitter) (sdk.Run, error) {
	id, state := x.header.ID, x.service.store
	events, closeLog, err := x.service.openLog(id, x.service.observed(x.header, stored, x.main, shown))
	if err != nil {
		return sdk.Run{}, err
	}
	notice := func(text string) {
		events.Emit(sdk.Event{Kind: sdk.EventNotice, Run: id, Time: time.Now().UTC(), Text: x.run.Vault.Hide(text)})
	}
	for _, text := range x.warnings() {
		notice(text)
	}
	x.run.Events, x.run.Journal = events, journal.NewWriter(state, stored, x.run.Vault, events)
	x.run.Asker, _ = shown.(sdk.Asker)
	if len(stored.Records) == 0 {
		x.run.Journal.Add([]journal.Record{{Time: time.Now().UnixMicro(), Header: x.header}})
	}
	kept := journal.Agents(stored.Records)
	x.Shelf.Keep(func(name string, agent *sdk.Agent) {
		if kept[name] == nil {
			x.run.Journal.Add([]journal.Record{{Time: time.Now().UnixMicro(), Agents: map[string]*sdk.Agent{name: agent}}})
		}
	})

	listening, stop := context.WithCancel(ctx)
	defer stop()
	run, err := x.run.Execute(ctx, first, x.listen(listening, first))
	if err == nil && x.header.Kind == "" {
		err = x.recordTree(ctx)
	}
	// Whoever takes the lock next must find none of this run's processes.
	x.plugins.Close()
	if logErr := closeLog(); logErr != nil {
		notice("the log is incomplete: " + logErr.Error())
	}
	return run, err
}

// openLog returns an emitter that writes to the run's log, and then to shown.
func (s *Service) openLog(id string, shown sdk.Emitter) (_ sdk.Emitter, closeLog func() error, _ error) {
	log, err := s.store.OpenLog(id)
	if err != nil {
		return nil, nil, err
	}
	bell := s.bellOf(id)
	return sdk.EmitterFunc(func(event sdk.Event) {
		log.Emit(event)
		bell.Ring()
		shown.Emit(event)
	}), log.Close, nil
}

// listen brings the signals that other processes send from now on.
func (x *execution) listen(ctx context.Context, first []engine.Signal) <-chan engine.Signal {
	var seen []string
	for _, signal := range first {
		seen = append(seen, signal.ID)
	}
	signals := make(chan engine.Signal)
	go func() {
		for {
			entries, err := x.service.store.AwaitSignals(ctx, x.header.ID, seen)
			if err != nil {
				return // the run is over, or the next write to the journal meets the same error
			}
			for _, entry := range entries {
				seen = append(seen, entry.Key)
				select {
				case signals <- x.signalOf(entry):
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	return signals
}

// signalOf returns a signal without effect for one that cannot be read.
func (x *execution) signalOf(entry store.Entry) engine.Signal {
	var signal engine.Signal
	err := json.Unmarshal(entry.Value, &signal)
	if err == nil {
		signal.Answer, err = x.run.Vault.UnmaskJSON(signal.Answer)
	}
	if err != nil {
		signal = engine.Signal{}
	}
	signal.ID = entry.Key
	return signal
}
