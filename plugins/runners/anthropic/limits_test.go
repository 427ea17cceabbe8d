package anthropic

import (
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
)

var overOutputLimit = standin.Reply{Status: 400, Error: "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens for claude-opus-4-1"}

func TestTheDefaultMaxTokensGivesWayToTheModels(t *testing.T) {
	f := start(t, standin.InOrder(overOutputLimit, done))
	f.mustAnswer(done.Text)
	if limit := *f.requests(2)[1].MaxTokens; limit != 32000 {
		t.Errorf("asked for %d tokens", limit)
	}
}

func TestAChosenMaxTokensIsNotLowered(t *testing.T) {
	f := start(t, standin.InOrder(overOutputLimit, done))
	f.task.MaxTokens = 64000
	f.mustFail("max_tokens (64000)")
}

func TestASpendLimitOfOnesOwnIsExplained(t *testing.T) {
	start(t, standin.InOrder(standin.Reply{Status: 400, Error: "You have reached your specified workspace API usage limits."})).mustFail("spend limits")
}

func TestNoRoomForTheReplyIsTooLong(t *testing.T) {
	f := start(t, standin.InOrder(standin.Reply{Status: 400, Error: "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000"}))
	if err := f.mustFail(); !err.TooLong {
		t.Errorf("got %+v", err)
	}
}

func TestAWrongIdleTimeoutIsRefused(t *testing.T) {
	f := start(t, standin.InOrder(done))
	f.task.Settings = []byte(`{"idle_timeout":"soon"}`)
	f.mustFail(`idle_timeout is "soon"`)
}
