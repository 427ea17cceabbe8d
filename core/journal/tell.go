package journal

import (
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/sdk"
)

// Pack returns records as a batch, without secrets, for [Stored.Append].
func Pack(records []Record, vault *secret.Vault) ([]byte, error) {
	safe := make([]Record, len(records))
	for i, record := range records {
		safe[i] = masked(record, vault)
	}
	return encode(safe)
}

// Unpack undoes [Pack].
func Unpack(batch []byte, vault *secret.Vault) ([]Record, error) {
	var stored Stored
	if err := stored.Append(batch); err != nil {
		return nil, err
	}
	return Unmask(stored.Records, vault)
}

// Follow adds a batch that was written elsewhere, and gives its events as its [Writer] did.
func (s *Stored) Follow(batch []byte, events sdk.Emitter) error {
	view, had := s.Fold(), len(s.Records)
	if err := s.Append(batch); err != nil {
		return err
	}
	s.view = view
	for _, record := range s.Records[had:] {
		view.add(shown(record))
	}
	view.tell(s.Records[had:], events)
	return nil
}

// tell gives the events of the records that were last added.
func (v *View) tell(records []Record, events sdk.Emitter) {
	var held sdk.Event
	for _, record := range records {
		// A reused step begins and ends in one batch, and is never shown as running.
		step := v.nodes[record.Addr]
		reused := step != nil && step.Reused
		if event, ok := record.event(v.run); ok && (!reused || event.Status != sdk.StatusRunning) {
			if held.More = true; held.Kind != "" {
				events.Emit(held)
			}
			held = event
			held.Text, held.Reused = secret.Show(event.Text), reused
		}
	}
	if held.Kind != "" {
		events.Emit(held)
	}
}
