package journal

import (
	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/sdk"
)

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

func (r Record) event(run sdk.Run) (sdk.Event, bool) {
	event := sdk.Event{Step: string(r.Addr), Run: run.ID, Time: r.When()}
	switch change := r.Change; {
	case r.spends():
		event.Kind, event.Usage = sdk.EventUsage, r.Talk.Usage
		event.Agent, event.Runner, event.Model, event.Seconds = r.Talk.Agent, r.Talk.Runner, secret.Show(r.Talk.Model), r.Talk.Took.Seconds()
	case change == nil || change.Status == sdk.StatusPending && change.Note == "":
		return event, false
	case r.Addr != addr.Root:
		event.Kind, event.Status, event.Attempt, event.Text = sdk.EventStep, change.Status, change.Attempt, change.Note
		event.Agent = change.Agent
	case change.Status == sdk.StatusRunning:
		event.Kind, event.Status, event.Text = sdk.EventRun, change.Status, run.Name
	default:
		event.Kind, event.Status, event.Text = sdk.EventRun, change.Status, change.Note
	}
	return event, true
}
