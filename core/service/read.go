package service

import (
	"context"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

func (s runs) Get(_ context.Context, prefix string) (sdk.Run, error) {
	entry, err := s.store.Find(prefix)
	if err != nil {
		return sdk.Run{}, err
	}
	return s.get(entry.Key)
}

// get looks at the lock on both sides of the read, so that a run that just
// ended, or was just resumed, does not pass for interrupted.
func (s *Service) get(id string) (sdk.Run, error) {
	held := s.store.Held(id)
	stored, err := journal.Read(s.store, id)
	if err != nil {
		return sdk.Run{}, err
	}
	return journal.Fold(stored.Records).Run(held || s.store.Held(id)), nil
}

func (s runs) Changes(ctx context.Context, cursor string, wait bool) (sdk.Changes, error) {
	changes := sdk.Changes{Runs: []sdk.Run{}, Cursor: cursor}
	for {
		feed, err := s.store.Changes(ctx, store.Query{From: changes.Cursor, Wait: wait})
		if err != nil {
			return sdk.Changes{}, err
		}
		for _, entry := range feed.Entries {
			if len(entry.Value) == 0 {
				changes.Pruned = changes.Pruned || entry.Key == store.PruneMark
				continue
			}
			run, err := summaryOf(entry)
			if err != nil {
				return sdk.Changes{}, err
			}
			changes.Runs = append(changes.Runs, run)
		}
		if changes.Cursor, changes.More = feed.Cursor, feed.More; len(changes.Runs) > 0 || changes.Pruned || !wait {
			return changes, nil
		}
	}
}

// CheckState fails if the project has a state that cannot be used. It makes none.
func (s *Service) CheckState() error {
	if !s.store.Exists() {
		return nil
	}
	return s.store.Connect()
}
