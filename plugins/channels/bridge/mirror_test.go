package bridge

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/maestro-workflows/maestro/sdk/memhost"
)

// A run is shown again whenever an earlier change of it is read late, or after a kill. Here every change is.
func TestADeletedResultStaysDeleted(t *testing.T) {
	const name = "task_a.json"
	host := memhost.New(Name)
	b := &bridge{dir: t.TempDir(), runs: host.Runs(), state: host.State(), log: slog.New(slog.DiscardHandler)}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	wantResults := func(count int) {
		t.Helper()
		must(b.state.Put(t.Context(), map[string]string{cursorKey: ""}))
		must(b.pass(t.Context()))
		if files, _ := filepath.Glob(filepath.Join(b.dir, completed, "*")); len(files) != count {
			t.Fatalf("the results are %v, want %d", files, count)
		}
	}
	wantResults(0)
	for task := range 2 { // the second takes the name of the first
		must(os.WriteFile(filepath.Join(b.dir, pending, name), []byte(`{"instructions": "work"}`), 0o600))
		wantResults(0)
		host.Complete(host.All()[task].ID, "done")
		wantResults(1)
		must(os.Remove(filepath.Join(b.dir, completed, name)))
		wantResults(0)
	}

	// The next task is dropped just as the last one is found to be pruned.
	must(os.WriteFile(filepath.Join(b.dir, pending, name), []byte(`{"instructions": "more"}`), 0o600))
	last := host.All()[1]
	must(b.take(t.Context(), func(turn *turn) error {
		return turn.forget(t.Context(), owner{ID: last.ID, Started: last.StartedAt}.nameKey())
	}))
	must(b.pass(t.Context()))
	if _, err := os.Stat(filepath.Join(b.dir, failed, name)); err == nil || len(host.All()) != 3 {
		t.Errorf("the next task passed for the pruned one, among %d runs", len(host.All()))
	}
}
