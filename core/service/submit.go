package service

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// Submission is a new run for other machines, each of which makes a [Replica] of it.
type Submission struct {
	ID       string
	Workflow *workflow.Workflow
	// Batch is the first of its journal.
	Batch []byte
	// Queues are those that its steps name, and Worktrees says whether any has one.
	Queues    []string
	Worktrees bool
}

// Submit checks what can be told of a run without the secrets, plugins and runners
// of the machines that will execute it. It stores nothing.
func (s *Service) Submit(ctx context.Context, request sdk.StartRequest) (Submission, error) {
	if request.From != "" {
		return Submission{}, invalidf("--from reuses the results and files of a run on this machine, so it cannot go with --on")
	}
	p := s.load(&request)
	defer p.plugins.Close()
	x, err := s.draft(ctx, p, request, func(x *execution) {
		x.checkOptions()
		x.checkSpreadable()
	})
	if err != nil {
		return Submission{}, err
	}
	submission := Submission{ID: x.header.ID, Workflow: x.main}
	x.walk(func(_ addr.Addr, step *workflow.Step) bool {
		if submission.Worktrees = submission.Worktrees || step.Worktree; step.Queue != "" && !slices.Contains(submission.Queues, step.Queue) {
			submission.Queues = append(submission.Queues, step.Queue)
		}
		return true
	})
	now, agents := time.Now().UnixMicro(), map[string]*sdk.Agent{}
	x.Shelf.Keep(func(name string, agent *sdk.Agent) { agents[name] = agent })
	submission.Batch, err = journal.Pack([]journal.Record{{Time: now, Header: x.header}, {Time: now, Agents: agents}}, x.run.Vault)
	return submission, err
}

// checkSpreadable refuses what rests on one machine's store or folders.
func (x *execution) checkSpreadable() {
	const summary, cure = "Cannot run on other machines", "or run without --on."
	if x.Err() != nil {
		return
	}
	if filepath.IsAbs(x.header.Dir) {
		x.Errorf(nowhere, summary, "Each worker has the project, and %s is outside it. Start the run from a folder inside it, %s", x.header.Dir, cure)
	}
	daily := x.Config.DailyUSD != nil
	x.walk(func(_ addr.Addr, step *workflow.Step) bool {
		forecast := x.run.Foresee(step)
		if forecast.Idle {
			return false
		}
		if session := step.Attrs["session"]; session != nil {
			x.Errorf(session.Range(), summary, "A session is kept in this machine's store. Put what the agent must know in its prompt, %s", cure)
		}
		if daily && step.Kind == workflow.KindAgent {
			daily = false
			x.Errorf(step.Range, summary, "The daily_usd of %s is counted in one machine's store, and would not hold for this step. Bound the run with a budget of its own in a project without daily_usd, %s", workflow.ConfigName, cure)
		}
		for _, owner := range x.plugins.Owners(append(forecast.Tools, step.Tool)...) {
			if slices.Contains(x.service.Stateful, owner) {
				x.Errorf(step.Range, summary, "The tools of the plugin %s work on this machine's store. Leave them out, %s", owner, cure)
			}
		}
		return true
	})
}

// AnswerElsewhere is [sdk.Runs.Answer] for a run that was submitted. deliver gets the
// answer without secrets, and returns the run once that has been heard.
func (s *Service) AnswerElsewhere(ctx context.Context, stored journal.Stored, run sdk.Run, name, typed string, deliver func(engine.Signal) (sdk.Run, error)) (sdk.Run, error) {
	// The submission alone, since later records may need secrets that only the workers have.
	x, _, err := s.restore(ctx, journal.Stored{Records: stored.Records[:2]}, sdk.Options{})
	if err != nil {
		return sdk.Run{}, err
	}
	x.plugins.Close()
	return x.answer(run, name, typed, func(signal engine.Signal, _ sdk.StepState) (sdk.Run, error) {
		signal.Answer, signal.Sent = x.run.Vault.MaskJSON(signal.Answer), time.Now()
		return deliver(signal)
	})
}

// ChangedSince tells of the files here that are no longer as a run that was submitted has them.
func (s *Service) ChangedSince(header *journal.Header) (notices []string) {
	for _, path := range slices.Sorted(maps.Keys(header.Sources)) {
		if now, err := s.Read(s.located(path)); err == nil && !isAsKept(now, header.Sources[path]) {
			notices = append(notices, path+" has changed, and this run goes on with its old text; to use the new text, start another run")
		}
	}
	return notices
}

// PackOptions returns a batch that holds changes to the options of a run that was submitted.
func (s *Service) PackOptions(header *journal.Header, changes sdk.Options) ([]byte, error) {
	return journal.Pack([]journal.Record{{Options: &changes}}, secret.Open(s.Root, header.Secrets, header.Keys))
}

// queued reports whether the step at an address, or one around it, names a queue.
func (x *execution) queued(at addr.Addr) bool {
	for part := range at.Parts() {
		if queue := x.main.StepAt(part.Addr).Queue; queue != "" && queue != workflow.DefaultQueue {
			return true
		}
	}
	return false
}
