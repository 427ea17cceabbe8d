package loop

// The anthropic runner's tests cover the loop as a whole. These cover what
// takes minutes by a real clock.

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/maestro-workflows/maestro/sdk"
)

// thinker sends a keep-alive each minute, or a thought, and then its answer.
type thinker struct {
	minutes int
	aloud   bool
}

func (m thinker) Call(ctx context.Context, _ []sdk.Message, progress *Progress) (Reply, error) {
	body := progress.Watch(io.NopCloser(strings.NewReader(strings.Repeat(".", m.minutes))))
	for range m.minutes {
		time.Sleep(time.Minute)
		if _, err := body.Read(make([]byte, 1)); err != nil {
			return Reply{}, err
		}
		if m.aloud {
			progress.Advance()
		}
	}
	return Reply{}, ctx.Err()
}

func TestKeepAlivesAreNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, err := callWatched(t.Context(), nil, thinker{minutes: 59}, nil, DefaultRetry().Silence); err != nil {
			t.Error(err)
		}
		if _, err := callWatched(t.Context(), nil, thinker{minutes: 61}, nil, DefaultRetry().Silence); !errors.Is(err, errStuck) {
			t.Errorf("over an hour of keep-alives gave %v", err)
		}
		if _, err := callWatched(t.Context(), nil, thinker{600, true}, nil, DefaultRetry().Silence); err != nil {
			t.Error(err)
		}
		if _, err := callWatched(t.Context(), nil, thinker{minutes: 5}, nil, 59*time.Second); err == nil {
			t.Error("a minute's silence went unnoticed")
		}
	})
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for value, want := range map[string]time.Duration{
			"": 0, "soon": 0, "3": 3 * time.Second, "0.5": 500 * time.Millisecond, "1e30": 365 * 24 * time.Hour,
			time.Now().Add(time.Minute).UTC().Format(http.TimeFormat): time.Minute,
		} {
			if got := retryAfter(value); got != want {
				t.Errorf("%q is %v, want %v", value, got, want)
			}
		}
	})
}

func TestTheServicesWordOnRetries(t *testing.T) {
	const never = -1
	for _, test := range []struct {
		status      int
		name, value string
		want        time.Duration
	}{
		{409, "", "", 0},
		{400, "X-Should-Retry", "true", 0},
		{500, "X-Should-Retry", "false", never},
		{429, "Retry-After-Ms", "20", time.Second},
		{429, "Retry-After-Ms", "41500", 42 * time.Second},
	} {
		got := time.Duration(never)
		if failure, ok := errors.AsType[*Transient](StatusError(test.status, http.Header{test.name: {test.value}}, io.EOF, "")); ok {
			got = failure.After
		}
		if got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestSchemasAreSpeltAsTheAPIsWant(t *testing.T) {
	const anything = `{"description":"any value"}`
	for given, want := range map[string]string{
		`true`:                     anything,
		`{"type":"array"}`:         `{"type":"array","items":` + anything + `}`,
		`{"anyOf":[{"items":{}}]}`: `{"anyOf":[{"items":` + anything + `}]}`,
		`{"type":"array","items":[{"type":"string"}],"additionalItems":false}`: `{"type":"array","items":` + anything + `,"prefixItems":[{"type":"string"}],"maxItems":1}`,
	} {
		var schema *jsonschema.Schema
		if err := json.Unmarshal([]byte(`{"properties":{"$a":`+given+`}}`), &schema); err != nil {
			t.Fatal(err)
		}
		before, _ := json.Marshal(schema)
		got, err := InputSchema(sdk.ToolSpec{Input: PlainKeys(schema)})
		if err != nil || !strings.Contains(string(got), `"properties":{},"patternProperties":{"^\\$a$":`+want) {
			t.Errorf("%s became %s, %v", given, got, err)
		}
		if after, _ := json.Marshal(schema); string(after) != string(before) {
			t.Errorf("the tool's own schema became %s", after)
		}
	}
}

// babbler's reply has no end.
type babbler struct{}

func (babbler) Read(buffer []byte) (int, error) { return len(buffer), nil }

func (b babbler) Call(_ context.Context, _ []sdk.Message, progress *Progress) (Reply, error) {
	_, err := io.CopyN(io.Discard, progress.Watch(io.NopCloser(b)), 2*maxResponseBytes)
	return Reply{}, &Transient{Err: err}
}

func TestAnEndlessReplyIsNotAskedForAgain(t *testing.T) {
	_, err := callWatched(t.Context(), nil, babbler{}, nil, time.Hour)
	if _, again := errors.AsType[*Transient](err); again || !errors.Is(err, errEndless) {
		t.Errorf("got %#v", err)
	}
}
