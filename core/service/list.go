package service

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func (s runs) List(ctx context.Context, filter sdk.Filter) ([]sdk.Run, error) {
	clues := slices.Concat(clueOf("kind", filter.Kind), clueOf("name", filter.Name), clueOf("session", filter.Session), statusClue(filter.Status))
	entries := s.store.Recent(clues...)
	if filter.Cursor != "" {
		var started int64
		var id string
		if _, err := fmt.Sscanf(filter.Cursor, "%d-%s", &started, &id); err != nil || started < 0 {
			return nil, invalidf("%q is no cursor: give one from an earlier listing", filter.Cursor)
		}
		entries = s.store.Earlier(id, started, clues...)
	}
	return s.pick(ctx, entries, filter.Limit, func(run sdk.Run) bool { return picks(filter, run) })
}

// RunsLike returns the newest runs whose id starts with prefix, and that have one of statuses.
func (s *Service) RunsLike(ctx context.Context, prefix string, limit int, statuses ...sdk.Status) ([]sdk.Run, error) {
	entries := s.store.Recent(append(statusClue(statuses...), store.Clue{`"id":"` + prefix})...)
	return s.pick(ctx, entries, limit, func(run sdk.Run) bool {
		return strings.HasPrefix(run.ID, prefix) && slices.Contains(statuses, run.Status)
	})
}

// pick takes 0 for no limit.
func (s *Service) pick(ctx context.Context, entries iter.Seq2[store.Entry, error], limit int, keep func(sdk.Run) bool) ([]sdk.Run, error) {
	listed := []sdk.Run{}
	for entry, err := range entries {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		run, err := summaryOf(entry)
		if err != nil {
			return nil, err
		}
		if run.Status == sdk.StatusRunning && !s.store.Held(run.ID) {
			// One journal that cannot be read must not hide all runs.
			run.Status = sdk.StatusInterrupted
			if whole, unread := s.get(run.ID); unread == nil {
				run = whole
				run.Steps, run.Inputs = nil, nil
			}
		}
		if keep(run) {
			if listed = append(listed, run); len(listed) == limit {
				break
			}
		}
	}
	return listed, nil
}

// clueOf is for a field that must have one of values. There is none if one is empty, or may be escaped in JSON.
func clueOf[T ~string](field string, values ...T) []store.Clue {
	var clue store.Clue
	for _, value := range values {
		if value == "" || strings.ContainsFunc(string(value), func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) }) {
			return nil
		}
		clue = append(clue, fmt.Sprintf("%q:%q", field, value))
	}
	return []store.Clue{clue}
}

func statusClue(statuses ...sdk.Status) []store.Clue {
	if slices.Contains(statuses, sdk.StatusInterrupted) {
		statuses = append(slices.Clip(statuses), sdk.StatusRunning) // which is what a kill leaves
	}
	return clueOf("status", statuses...)
}

func picks(filter sdk.Filter, run sdk.Run) bool {
	return cmp.Or(filter.Status, run.Status) == run.Status && cmp.Or(filter.Kind, run.Kind) == run.Kind &&
		cmp.Or(filter.Name, run.Name) == run.Name && cmp.Or(filter.Session, run.Origin.Session) == run.Origin.Session &&
		(!filter.Sessionless || run.Origin.Session == "") && (filter.Search == "" || mentions(run, filter.Search))
}

func mentions(run sdk.Run, search string) bool {
	fields := []string{run.ID, run.Name, run.Title, *cmp.Or(run.Error, new("")), run.Origin.Trigger, run.Origin.Session}
	text := strings.ToLower(rawtext.Readable(strings.Join(fields, "\n")))
	for word := range strings.FieldsSeq(strings.ToLower(search)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}
