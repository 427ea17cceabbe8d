//go:build unix

package plughost_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/sdk"
)

func TestOnlyAPluginThatIsKilledAsItStartsIsStartedAgain(t *testing.T) {
	setup := sdk.Setup{Runner: "model"}
	questions := map[string]func(*plughost.Host){
		"probe": func(h *plughost.Host) { _, _ = h.Probe(t.Context(), setup) },
		"quote": func(h *plughost.Host) { _, _ = h.Quote(t.Context(), setup, "") },
		"list":  func(h *plughost.Host) { h.Discover(t.Context(), "server.*") },
	}
	for script, want := range map[string]int{"kill -9 $$": 3, "exit 1": 1} {
		for name, ask := range questions {
			starts := filepath.Join(t.TempDir(), "starts")
			host := plughost.New([]plughost.Program{{
				Manifest: sdk.Manifest{Name: "mcp", Runners: []sdk.RunnerSpec{{Name: setup.Runner}}},
				Command:  []string{"/bin/sh", "-c", `echo >> "$0"; ` + script, starts},
			}})
			settings := func(*secret.Vault) (json.RawMessage, error) { return json.RawMessage("{}"), nil }
			if err := host.AddServer(&plughost.Server{Name: "server", Settings: settings}); err != nil {
				t.Fatal(err)
			}
			ask(host)
			host.Close()
			if lines, _ := os.ReadFile(starts); len(lines) != want {
				t.Errorf("%s of %q: %d starts, want %d", name, script, len(lines), want)
			}
		}
	}
}
