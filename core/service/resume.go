package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func (s runs) Resume(ctx context.Context, prefix string, changes sdk.Options, events sdk.Emitter) (sdk.Run, error) {
	id, err := s.find(prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	proc.SweepSocketDirs()
	run, err := s.takeOver(ctx, id, intent{reopen: true, changes: changes, requeue: s.queues}, events)
	if errors.Is(err, store.ErrHeld) {
		err = invalidf("run %s is running in another process: follow it with `maestro logs -f %[1]s`, or stop it with `maestro cancel %[1]s`", id)
		if pid := s.store.Sleeper(id); pid != 0 {
			err = invalidf("%s", suspended(id, pid))
		}
	}
	return run, err
}

// intent is why a process takes a run over.
type intent struct {
	// reopen lets a run that failed or was cancelled go on.
	reopen  bool
	changes sdk.Options
	// signal is acted on after those that were stored.
	signal *engine.Signal
	// requeue leaves the work to whoever serves the queue, and worker is set by that.
	requeue bool
	worker  *worker
}

// takeOver executes a stored run, unless it is over or gives [store.ErrHeld].
func (s *Service) takeOver(ctx context.Context, id string, why intent, events sdk.Emitter) (sdk.Run, error) {
	unlock, err := s.store.Lock(id)
	if err != nil {
		return sdk.Run{}, err
	}
	defer unlock()
	if err := s.store.Claim(id); err != nil {
		return sdk.Run{}, err
	}
	stored, err := journal.Read(s.store, id)
	if err != nil {
		return sdk.Run{}, err
	}
	view := stored.Fold()
	before, begun := view.Run(false), slices.ContainsFunc(stored.Records, func(r journal.Record) bool { return r.Event != nil })
	switch {
	case before.Status == sdk.StatusCompleted || before.Status.Ended() && !why.reopen:
		proc.EndSteps(id + "/") // a kill may have come between its end and its clean-up
		return before, nil
	case why.requeue:
		return s.requeue(stored, before, why.changes)
	case why.worker != nil && !isDue(view.Ticket()):
		return before, nil
	case begun:
		proc.EndSteps(id + "/")
	case why.signal != nil && why.signal.Cancel:
		return s.amend(stored, statusRecord(sdk.StatusCancelled, ""))
	}
	if why.worker != nil {
		return why.worker.execute(ctx, stored, before)
	}
	return s.carryOn(ctx, stored, before, why, events)
}

// carryOn needs the run's lock.
func (s *Service) carryOn(ctx context.Context, stored journal.Stored, before sdk.Run, why intent, events sdk.Emitter) (sdk.Run, error) {
	x, records, err := s.restore(ctx, stored, why.changes)
	if err != nil {
		return sdk.Run{}, err
	}
	defer x.plugins.Close()
	x.run.Lift = why.changes.Budget != sdk.Budget{}
	if why.worker != nil {
		x.run.Timeout, x.run.Stopping = why.worker.timeout(before.Kind), why.worker.stopping
		x.run.Executor = executor{x.agents, why.worker.stopping}
		defer why.worker.standby.lend(x)()
	}
	x.warmUnfinished(before)
	x.restorePast(ctx, records)
	if err := x.run.Replay(records); err != nil {
		return sdk.Run{}, err
	}
	first, err := x.storedSignals(before.Status.Ended())
	if err != nil {
		return sdk.Run{}, err
	}
	if why.signal != nil {
		first = append(first, *why.signal)
	}
	if !slices.ContainsFunc(first, func(signal engine.Signal) bool { return signal.Cancel }) {
		x.checkExecutable(ctx)
		x.noteChangedFiles()
	}
	if err := x.refusal(); err != nil {
		return sdk.Run{}, err
	}
	return x.execute(ctx, stored, first, events)
}

// warmUnfinished starts the built-in plugins of the steps that were under way or had failed, beside the replay.
func (x *execution) warmUnfinished(before sdk.Run) {
	for _, state := range before.Steps {
		if state.Status == sdk.StatusInterrupted || state.Status == sdk.StatusFailed {
			if step := x.main.StepAt(addr.Addr(state.ID)); step != nil && step.Tool != "" && x.plugins.Version(step.Tool) == "" {
				x.plugins.Warm(step.Tool)
			}
		}
	}
}

// restore loads the workflow from the sources in a journal, and returns its unmasked records.
func (s *Service) restore(ctx context.Context, stored journal.Stored, changes sdk.Options) (*execution, []journal.Record, error) {
	vault := secret.Open(s.Root, stored.Header().Secrets, stored.Header().Keys)
	records, err := journal.Unmask(stored.Records, vault)
	if err != nil {
		return nil, nil, invalid(err)
	}
	header := records[0].Header
	p := s.storedProgram(records)
	p.noteCompleted(records)
	s.check(ctx, p)
	s.applyCurrentPolicy(p)
	given := map[string]workflow.Given{}
	for name, data := range header.Inputs {
		input, _ := value.FromJSON(data) // it was written by ToJSON
		given[name] = workflow.Given{Value: input}
	}
	if p.main != nil {
		inputs := p.Bind(p.main, given)
		if p.Err() == nil {
			return s.newExecution(p, header, merged(journal.Options(records), changes), vault, inputs), records, nil
		}
	}
	p.plugins.Close()
	return nil, nil, invalid(p.Report().Hiding(vault.Hide))
}

// noteCompleted marks the top-level steps that are done, whose check would be much of a long run's resume.
func (p *program) noteCompleted(records []journal.Record) {
	for _, r := range records {
		if p.main != nil && r.Change != nil && r.Change.Status == sdk.StatusCompleted && r.Addr.Parent() == addr.Root {
			if step := p.main.StepAt(r.Addr); step != nil {
				step.Completed = true
			}
		}
	}
}

// storedProgram is not checked yet. The caller closes its plugins.
func (s *Service) storedProgram(records []journal.Record) *program {
	header := records[0].Header
	p := s.newProgram(s.located(header.Dir), func(path string) ([]byte, error) {
		if text, ok := header.Sources[s.portable(path)]; ok {
			return []byte(rawtext.Decode(text)), nil // as on disk, since the loader encodes it again
		}
		return nil, fs.ErrNotExist
	})
	p.Shelf = s.shelf(p, header.Kind, journal.Agents(records))
	p.main = p.Load(s.located(header.File))
	return p
}

// applyCurrentPolicy takes the day's budget and the prices from maestro.hcl as
// it is now. They are the project's, and a run that they stopped needs the new ones.
func (s *Service) applyCurrentPolicy(p *program) {
	path := filepath.Join(s.Root, workflow.ConfigName)
	if text, err := workflow.ReadFile(path); err == nil && len(text) > 0 && string(text) == p.Sources[path] {
		return
	}
	now := &workflow.Loader{Root: s.Root, Dir: s.Dir, Read: workflow.ReadFile}
	if now.LoadConfig(); now.Err() == nil {
		p.Config.DailyUSD, p.Config.Prices = now.Config.DailyUSD, now.Config.Prices
	}
}

func merged(kept, changes sdk.Options) sdk.Options {
	answers := map[string]string{}
	maps.Copy(answers, kept.Answers)
	maps.Copy(answers, changes.Answers)
	return sdk.Options{
		Runner: cmp.Or(changes.Runner, kept.Runner), Model: cmp.Or(changes.Model, kept.Model), Access: cmp.Or(changes.Access, kept.Access),
		PreferModel: cmp.Or(changes.PreferModel, kept.PreferModel), Answers: answers, Parallel: cmp.Or(changes.Parallel, kept.Parallel), KeepGoing: changes.KeepGoing || kept.KeepGoing,
		Budget: changes.Budget.Or(kept.Budget),
	}
}

// storedSignals returns what was sent to the run. Whatever reached it only
// after it had ended is consumed without effect.
func (x *execution) storedSignals(late bool) ([]engine.Signal, error) {
	entries, err := x.service.store.Signals(x.header.ID)
	signals := make([]engine.Signal, len(entries))
	for i, entry := range entries {
		if signals[i] = x.signalOf(entry); late {
			signals[i] = engine.Signal{ID: entry.Key}
		}
	}
	return signals, err
}

func (x *execution) noteChangedFiles() {
	for _, path := range slices.Sorted(maps.Keys(x.Sources)) {
		if now, err := x.service.Read(path); err != nil || !isAsKept(now, x.Sources[path]) {
			x.notices = append(x.notices, fmt.Sprintf("%s has changed, and this run goes on with its old text; to use the new text and keep the results that still hold: maestro run %s --from %s",
				x.service.portable(path), x.service.display(x.main.Path), x.header.ID))
		}
	}
}

// isAsKept reports whether a file has the text that a run took from it. Most are clean as they are, which spares cleaning.
func isAsKept(file []byte, kept string) bool {
	return string(file) == kept || string(source.Clean(file)) == kept
}
