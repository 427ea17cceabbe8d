package journal

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/sdk"
)

// rewriter changes every field of a record that can hold a secret, in a copy.
// Masking the encoded record instead would let a short secret break its keys.
type rewriter struct {
	text func(string) string
	data func(json.RawMessage) json.RawMessage
}

func masked(record Record, vault *secret.Vault) Record {
	return rewriter{vault.Mask, vault.MaskJSON}.record(record)
}

// notePlain marks the records of a batch that has no markers.
func notePlain(records []Record, batch []byte) {
	plain := !secret.HasMarker(batch)
	for i := range records {
		records[i].plain = plain
	}
}

// shown returns a masked record as a person should see it.
func shown(record Record) Record {
	if record.plain {
		return record
	}
	return rewriter{secret.Show, secret.ShowJSON}.record(record)
}

// Unmask puts the secrets back into records, or fails if one is no longer set.
func Unmask(records []Record, vault *secret.Vault) ([]Record, error) {
	if !slices.ContainsFunc(records, func(record Record) bool { return !record.plain }) {
		return slices.Clip(records), nil
	}
	var first error
	unmask := rewriter{
		text: func(text string) string {
			text, err := vault.Unmask(text)
			first = cmp.Or(first, err)
			return text
		},
		data: func(data json.RawMessage) json.RawMessage {
			data, err := vault.UnmaskJSON(data)
			first = cmp.Or(first, err)
			return data
		},
	}
	plain := slices.Clone(records)
	for i, record := range records {
		if !record.plain {
			plain[i] = unmask.record(record)
		}
	}
	return plain, first
}

func (w rewriter) record(r Record) Record {
	r.Header = edited(r.Header, func(h *Header) {
		h.Sources, h.Inputs = mapped(h.Sources, w.text), mapped(h.Inputs, w.data)
		h.Origin.Labels = mapped(h.Origin.Labels, w.text)
		w.options(&h.Flags)
	})
	r.Options = edited(r.Options, w.options)
	r.Agents = mapped(r.Agents, func(agent *sdk.Agent) *sdk.Agent {
		return edited(agent, func(a *sdk.Agent) { a.Description, a.Instructions = w.text(a.Description), w.text(a.Instructions) })
	})
	r.Change = edited(r.Change, func(c *Change) { c.Note = w.text(c.Note) })
	r.Result = edited(r.Result, func(result *Result) {
		result.Output, result.Values = w.data(result.Output), w.data(result.Values)
		result.Details, result.Error = mapped(result.Details, w.data), w.text(result.Error)
	})
	r.Memo = edited(r.Memo, func(m *Memo) { m.Key, m.Value, m.Error = w.text(m.Key), w.data(m.Value), w.text(m.Error) })
	r.Talk = edited(r.Talk, func(t *Talk) {
		t.State, t.Denied, t.Model = w.data(t.State), w.text(t.Denied), w.text(t.Model)
		t.Handoff = edited(t.Handoff, func(h *sdk.Handoff) { h.Message = w.text(h.Message) })
		t.Message, t.Outcome = edited(t.Message, w.message), edited(t.Outcome, w.outcome)
	})
	return r
}

func (w rewriter) options(o *sdk.Options) {
	o.Answers, o.Model, o.PreferModel = mapped(o.Answers, w.text), w.text(o.Model), w.text(o.PreferModel)
}

func (w rewriter) message(m *sdk.Message) {
	m.Text, m.Value, m.Native = w.text(m.Text), w.data(m.Value), w.data(m.Native)
	m.ToolCalls, m.Outcomes = slices.Clone(m.ToolCalls), slices.Clone(m.Outcomes)
	for i := range m.ToolCalls {
		m.ToolCalls[i].Name, m.ToolCalls[i].Args = w.text(m.ToolCalls[i].Name), w.data(m.ToolCalls[i].Args)
	}
	for i := range m.Outcomes {
		w.outcome(&m.Outcomes[i])
	}
}

func (w rewriter) outcome(o *sdk.ToolOutcome) { o.Text = w.text(o.Text) }

func edited[T any](original *T, edit func(*T)) *T {
	if original == nil {
		return nil
	}
	copied := *original
	edit(&copied)
	return &copied
}

func mapped[V any](original map[string]V, change func(V) V) map[string]V {
	if original == nil {
		return nil
	}
	copied := make(map[string]V, len(original))
	for key, value := range original {
		copied[key] = change(value)
	}
	return copied
}

// MaskMessages returns a copy of messages with markers in place of secrets.
func MaskMessages(messages []sdk.Message, vault *secret.Vault) []sdk.Message {
	return rewriter{vault.Mask, vault.MaskJSON}.messages(messages)
}

// ShownMessages returns masked messages as a person should see them.
func ShownMessages(messages []sdk.Message) []sdk.Message {
	return rewriter{secret.Show, secret.ShowJSON}.messages(messages)
}

func (w rewriter) messages(messages []sdk.Message) []sdk.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		w.message(&messages[i])
	}
	return messages
}

// Shown returns masked records as a person should see them.
func Shown(records []Record) []Record {
	records = slices.Clone(records)
	for i := range records {
		records[i] = shown(records[i])
	}
	return records
}
