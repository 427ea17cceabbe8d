package agentcli

import (
	"context"

	"github.com/maestro-workflows/maestro/sdk"
)

// meter records what a CLI spends while its prompt is still under way. So steps
// that share a budget see each other's spending, and a kill loses little of it.
type meter struct {
	ctx     context.Context
	step    sdk.Step
	session *session
	// recorded is the part of the prompt's usage that has been committed.
	recorded sdk.Usage
	// due says that the budgets have not been checked since.
	due bool
}

// record commits what is new in a prompt's usage. Without a list price it waits for the CLI's own figure.
func (m *meter) record(prompt sdk.Usage, model string) error {
	if prompt.CostUSD == nil {
		return nil
	}
	fresh, state := less(prompt, m.recorded), *m.session
	m.recorded, m.due, state.Spent = prompt, true, state.Spent.Add(prompt)
	return m.step.Commit(context.WithoutCancel(m.ctx), sdk.Turn{Usage: fresh, Model: model, State: state.state()})
}

// approve fails once a budget is used up.
func (m *meter) approve() (err error) {
	if m.due {
		m.due = false
		_, err = m.step.Approve(m.ctx)
	}
	return err
}

// rest returns the part of a prompt's whole usage that is still to be committed.
func (m *meter) rest(whole sdk.Usage) sdk.Usage {
	rest := less(whole, m.recorded)
	for _, count := range []*int64{&rest.InputTokens, &rest.OutputTokens, &rest.CacheReadTokens, &rest.CacheWriteTokens} {
		*count = max(*count, 0)
	}
	if usd, _ := rest.Cost(); rest.Tokens() == 0 && usd == 0 {
		return sdk.Usage{}
	}
	return rest
}

// less subtracts part from total. The cost is unknown if either's is.
func less(total, part sdk.Usage) sdk.Usage {
	rest := sdk.Usage{
		InputTokens:      total.InputTokens - part.InputTokens,
		OutputTokens:     total.OutputTokens - part.OutputTokens,
		CacheReadTokens:  total.CacheReadTokens - part.CacheReadTokens,
		CacheWriteTokens: total.CacheWriteTokens - part.CacheWriteTokens,
	}
	if before, known := part.Cost(); known && total.CostUSD != nil {
		rest.CostUSD = new(sdk.RoundUSD(max(*total.CostUSD-before, 0)))
	}
	return rest
}
