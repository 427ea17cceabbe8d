package service

import (
	"encoding/json"
	"fmt"
	"iter"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// summaries decodes entries without reading any journal.
func (s *Service) summaries(entries iter.Seq2[store.Entry, error]) iter.Seq2[sdk.Run, error] {
	return func(yield func(sdk.Run, error) bool) {
		for entry, err := range entries {
			if !yield(s.decodeSummary(entry, err)) {
				return
			}
		}
	}
}

func (s *Service) summary(prefix string) (sdk.Run, error) {
	return s.decodeSummary(s.store.Find(prefix))
}

func (s *Service) decodeSummary(entry store.Entry, err error) (run sdk.Run, _ error) {
	if err == nil {
		run, err = summaryOf(entry)
	}
	if run.Status == sdk.StatusRunning && !s.store.Held(run.ID) {
		run.Status = sdk.StatusInterrupted
	}
	return run, err
}

func summaryOf(entry store.Entry) (run sdk.Run, err error) {
	run.Outputs = map[string]json.RawMessage{} // one that the decoder makes takes kilobytes
	if err := fastjson.Unmarshal(entry.Value, &run); err != nil {
		return run, fmt.Errorf("the summary of run %s is damaged: %w", entry.Key, err)
	}
	return run, nil
}
