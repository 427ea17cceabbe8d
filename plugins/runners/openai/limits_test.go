package openai

import (
	"fmt"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

func TestARequestOverAMinutesTokensIsTooLongAndNotRepeated(t *testing.T) {
	f := start(t, standin.Reply{Status: 429, Error: "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 37313."})
	if err := f.mustFail(); !err.TooLong {
		t.Errorf("got %+v", err)
	}
	f.requests(1)
}

func TestADescriptionIsShortenedWhereItIsRefused(t *testing.T) {
	f := start(t, standin.Reply{Status: 400, Error: "Invalid 'tools[0].function.description': string too long."})
	f.task.Tools[0].Description = strings.Repeat("é", 2000)
	f.mustFail("string too long")
	if sent := f.requests(2)[1].Tools[0].Description; sent != strings.Repeat("é", 1024) {
		t.Errorf("sent %d bytes", len(sent))
	}
}

func TestTooManyToolsAreExplained(t *testing.T) {
	f := start(t, done)
	for i := range 127 {
		f.task.Tools = append(f.task.Tools, sdk.ToolSpec{Name: fmt.Sprint("tool", i)})
	}
	f.mustFail("128", "only the tools that the agent needs")
}
