package service

import (
	"errors"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/sdk"
)

func TestAToolLooksForRunsOnlyInItsSession(t *testing.T) {
	root, ctx := t.TempDir(), t.Context()
	host := toolHost{runs: runs{Service: New(Config{Root: root, Dir: root})}, caller: &execution{header: &journal.Header{}}}.Runs()
	second := func(_ any, err error) error { return err }
	for method, err := range map[string]error{
		"Get": second(host.Get(ctx, "a")), "Step": second(host.Step(ctx, "a", "b")), "Outline": second(host.Outline(ctx, "a")),
		"Follow": second(host.Follow(ctx, "a", 0, noEvents)), "Cancel": second(host.Cancel(ctx, "a", noEvents)),
		"Logs": host.Logs(ctx, "a", "", false, noEvents), "Tail": second(host.Tail(ctx, "a", "", 0)),
	} {
		if !errors.Is(err, sdk.ErrNotFound) || !strings.Contains(err.Error(), "from this conversation") {
			t.Errorf("%s: %v", method, err)
		}
	}
}

func TestAToolListsRunsByItsWholeFilter(t *testing.T) {
	root, header := t.TempDir(), &journal.Header{Origin: sdk.Origin{Session: "rest:own"}}
	host := toolHost{runs: runs{Service: New(Config{Root: root, Dir: root})}, caller: &execution{header: header}}.Runs()
	if _, err := host.List(t.Context(), sdk.Filter{Cursor: "wrong"}); !errors.Is(err, sdk.ErrInvalid) {
		t.Errorf("a wrong cursor gave %v", err)
	}
	// The cursor would be refused if the listing began at all.
	if listed, err := host.List(t.Context(), sdk.Filter{Session: "rest:other", Cursor: "wrong"}); err != nil || len(listed) > 0 {
		t.Errorf("another session gave %v, %v", listed, err)
	}
}

func TestAToolCannotLiftTheBudget(t *testing.T) {
	root := t.TempDir()
	host := toolHost{runs: runs{Service: New(Config{Root: root, Dir: root})}, caller: &execution{header: &journal.Header{}}}
	if _, err := host.Sessions().Override(t.Context()); !errors.Is(err, sdk.ErrInvalid) || !strings.Contains(err.Error(), "only a person") {
		t.Errorf("got %v", err)
	}
}
