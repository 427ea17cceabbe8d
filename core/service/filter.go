package service

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func (s *Service) listedAfter(cursor string) (iter.Seq2[store.Entry, error], error) {
	if cursor == "" {
		return s.store.Recent(), nil
	}
	var started int64
	var id string
	if _, err := fmt.Sscanf(cursor, "%d-%s", &started, &id); err != nil || started < 0 {
		return nil, invalidf("%q is no cursor: give one from an earlier listing", cursor)
	}
	return s.store.Earlier(id, started), nil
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
