package agentstep

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/price"
)

// Approve lets a model call start while every budget has something left, and
// the dollars that one counts can be known.
func (s *step) Approve(ctx context.Context) (sdk.Allowance, error) {
	defer func() { s.approved.Store(new(time.Now())) }()
	left, err := s.approvePriced(ctx)
	if err != nil || s.Left == nil {
		return left, err
	}
	usd, err := s.Left(ctx, s.Progress)
	if usd != nil && (left.USD == nil || *usd < *left.USD) {
		left.USD = usd
	}
	return left, err
}

func (s *step) approvePriced(ctx context.Context) (sdk.Allowance, error) {
	left, err := s.Allowance()
	if err != nil || left.USD == nil {
		return left, err
	}
	// The model that answers need not be the one that was quoted.
	for _, model := range s.Unpriced() {
		if _, own := s.Prices[price.Name(model)]; !own {
			return left, noPrice(model)
		}
	}
	quoted, err := s.pricedModel(ctx, s.work.Agent.Setup, s.work.Agent.Model)
	model := quoted
	talk, _ := s.History()
	for _, move := range talk {
		if move.As != "" {
			model = quoted
		}
		model = cmp.Or(move.Model, model)
	}
	if own, ok := s.Prices[price.Name(model)]; ok {
		left.USD = atListPrice(*left.USD, model, own)
	}
	return left, err
}

// atListPrice converts dollars at the project's own price for a CLI, which counts
// by the list, so that it does not stop early. It returns nil if no amount is sure to do.
func atListPrice(usd float64, model string, own price.Price) *float64 {
	list, listed := price.Of(model)
	rate := max(list.Input/own.Input, list.Output/own.Output, list.CacheRead/own.CacheRead, list.CacheWrite/own.CacheWrite)
	if !listed || math.IsInf(rate, 0) || math.IsNaN(rate) {
		return nil
	}
	return new(usd * rate)
}

// CheckPrice fails unless the dollars that a model costs on a runner will be known.
func (services Services) CheckPrice(ctx context.Context, setup sdk.Setup, model string) error {
	_, err := services.pricedModel(ctx, setup, model)
	return err
}

func (services Services) pricedModel(ctx context.Context, setup sdk.Setup, model string) (string, error) {
	quote, err := services.Plugins.Quote(ctx, setup, model)
	if _, own := services.Prices[price.Name(quote.Model)]; err != nil || own || quote.Priced {
		return quote.Model, err
	}
	return quote.Model, noPrice(quote.Model)
}

func noPrice(model string) error {
	const cure = "add this to %s, with the dollars per million tokens:\n  price %q {\n    input  = DOLLARS\n    output = DOLLARS\n  }\nOr use a budget in tokens"
	if model == "" {
		return sdk.OverBudgetf("a budget in dollars needs the model's price, and the runner does not say which model it uses: set model, and "+cure, workflow.ConfigName, "MODEL")
	}
	return sdk.OverBudgetf("a budget in dollars needs the price of %s, which is not known: "+cure, model, workflow.ConfigName, model)
}

// Commit journals a turn, at the project's own price if it has one.
func (s *step) Commit(_ context.Context, turn sdk.Turn) error {
	move := journal.Talk{Turn: turn}
	if turn.Usage.Tokens() > 0 {
		if own, ok := s.Prices[price.Name(turn.Model)]; ok {
			move.Usage.CostUSD = new(own.Cost(turn.Usage))
		}
		move.Agent, move.Runner = s.work.Agent.Name, s.runner.Name
		if approved := s.approved.Swap(nil); approved != nil {
			move.Took = time.Since(*approved)
		}
	}
	return s.Record(move)
}
