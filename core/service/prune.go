package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/session"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// pruneBatch runs share one commit, and are locked at the same time.
const pruneBatch = 64

// victim is a run to prune. Of a remnant, only worktrees that held work are left.
type victim struct {
	sdk.Run
	remnant bool
}

type pruning struct {
	*Service
	sdk.PruneRequest
	cutoff time.Time
	git    worktrees
	result sdk.Pruned
	// failures are of single runs, which do not keep the others from going.
	failures []error
}

// Prune removes runs for good, but never one that a process is executing. With
// an error, it still returns those that went. Channels are not offered it.
func (s *Service) Prune(ctx context.Context, request sdk.PruneRequest) (sdk.Pruned, error) {
	p := &pruning{
		Service: s, PruneRequest: request, cutoff: time.Now().Add(-request.OlderThan), git: worktrees{plughost.New(s.Programs())},
		result: sdk.Pruned{Removed: []sdk.Run{}, KeptWorktrees: []sdk.KeptWorktree{}},
	}
	defer p.git.plugins.Close()
	victims, err := p.choose()
	if err != nil {
		return p.result, err
	}
	if request.DryRun {
		for _, v := range victims {
			if !v.remnant && !s.store.Held(v.ID) {
				p.result.Removed = append(p.result.Removed, v.Run)
			}
		}
		err = p.sessions(ctx)
		return p.result, err
	}
	for batch := range slices.Chunk(victims, pruneBatch) {
		if err := cmp.Or(ctx.Err(), p.remove(ctx, batch)); err != nil {
			return p.result, err
		}
	}
	p.failures = append(p.failures, s.store.Reclaim(journal.Day(time.Now())), p.sessions(ctx))
	s.store.TidySessions()
	// Whoever names a run may want its text off the disk.
	return p.result, errors.Join(append(p.failures, s.store.Compact(len(p.IDs) > 0))...)
}

// sessions spares those in which an unfinished run has had its say.
func (p *pruning) sessions(ctx context.Context) (err error) {
	if p.Sessions == nil {
		return nil
	}
	old := session.Pruning{Before: time.Now().Add(-*p.Sessions), Needed: map[string]bool{}, DryRun: p.DryRun}
	for run, err := range p.summaries(p.store.Recent()) {
		var stored journal.Stored
		if err == nil && !run.Status.Ended() {
			stored, err = journal.Read(p.store, run.ID)
		}
		if err != nil {
			return err
		}
		for _, record := range stored.Records {
			if record.Talk != nil && record.Talk.Exchange != "" {
				old.Needed[record.Talk.Exchange] = true
			}
		}
	}
	p.result.Sessions, err = session.NewMemory(p.store, nil).Prune(ctx, old)
	return err
}

func (p *pruning) choose() ([]victim, error) {
	var remnants, victims []victim
	for run, err := range p.summaries(p.store.Remnants()) {
		if err != nil {
			return nil, err
		}
		remnants = append(remnants, victim{run, true})
	}
	if len(p.IDs) > 0 {
		return p.named(remnants)
	}
	newer := 0
	for run, err := range p.summaries(p.store.Recent()) {
		if err != nil {
			return nil, err
		}
		if newer++; newer > p.Keep && run.Status.Ended() {
			victims = append(victims, victim{Run: run})
		}
	}
	return slices.DeleteFunc(append(victims, remnants...), func(v victim) bool {
		return cmp.Or(v.EndedAt, v.StartedAt).After(p.cutoff)
	}), nil
}

// named refuses the whole request if one id is wrong.
func (p *pruning) named(remnants []victim) ([]victim, error) {
	var victims []victim
	chosen := map[string]bool{}
	for _, prefix := range p.IDs {
		matches := slices.DeleteFunc(slices.Clone(remnants), func(v victim) bool { return prefix == "" || !strings.HasPrefix(v.ID, prefix) })
		run, err := p.summary(prefix)
		v := victim{Run: run}
		if unknown, ok := errors.AsType[*store.UnknownRunError](err); ok && len(unknown.Candidates) == 0 && len(matches) == 1 {
			v, err = matches[0], nil
		} else if ok {
			err = invalid(err)
		}
		switch {
		case err != nil:
			return nil, err
		case p.store.Held(v.ID):
			return nil, invalidf("run %s is running: stop it first with `maestro cancel %[1]s`", v.ID)
		case !chosen[v.ID]:
			victims, chosen[v.ID] = append(victims, v), true
		}
	}
	return victims, nil
}

func (p *pruning) remove(ctx context.Context, victims []victim) error {
	var removals []store.Removal
	var removed []sdk.Run
	for _, v := range victims {
		unlock, err := p.store.Lock(v.ID)
		if err == nil {
			defer unlock()
			var removal store.Removal
			if removal, err = p.prepare(ctx, v); err == nil {
				if removals = append(removals, removal); !v.remnant {
					removed = append(removed, v.Run)
				}
			}
		}
		_, gone := errors.AsType[*store.UnknownRunError](err)
		if ctx.Err() != nil {
			break
		} else if err != nil && !gone && (len(p.IDs) > 0 || !errors.Is(err, store.ErrHeld)) {
			p.failures = append(p.failures, fmt.Errorf("run %s stays: %w", v.ID, err))
		}
	}
	if len(removals) == 0 {
		return nil
	}
	err := p.store.Remove(removals)
	if err == nil {
		p.result.Removed = append(p.result.Removed, removed...)
	}
	return err
}

// prepare needs the run's lock, and takes away all that lies outside the store.
func (p *pruning) prepare(ctx context.Context, v victim) (store.Removal, error) {
	removal := store.Removal{Run: v.ID, Started: v.StartedAt.UnixNano()}
	if !v.remnant {
		if err := p.store.Claim(v.ID); err != nil {
			return removal, err
		}
		// It may have been resumed since it was chosen.
		if now, err := p.summary(v.ID); err != nil || !now.EndedAt.Equal(v.EndedAt) {
			return removal, cmp.Or(err, store.ErrHeld)
		}
		if v.Status == sdk.StatusInterrupted {
			proc.EndSteps(v.ID + "/")
		}
	}
	var purged struct{ Kept []string }
	err := p.git.call(ctx, sdk.Scope{Dir: p.Root}, "worktree.worktree_purge", arguments{"run": v.ID, "force": p.Force}, &purged)
	for _, path := range purged.Kept {
		p.result.KeptWorktrees = append(p.result.KeptWorktrees, sdk.KeptWorktree{Run: v.ID, Path: rawtext.Readable(path)})
	}
	if err == nil && len(purged.Kept) > 0 {
		removal.Remnant, err = json.Marshal(sdk.Run{ID: v.ID, StartedAt: v.StartedAt, EndedAt: v.EndedAt})
	}
	return removal, err
}
