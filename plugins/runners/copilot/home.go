package copilot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/maestro-workflows/maestro/plugins/internal/agentcli"
	"github.com/maestro-workflows/maestro/sdk"
)

const sessionsFolder = "session-state"

// withheld are the user's settings that would widen an agent's access or turn
// the guard off, in lower case and without underscores.
var withheld = []string{
	"trustedfolders", "hooks", "disableallhooks", "disabledhooks",
	"installedplugins", "enabledplugins", "defaultpermissionmode", "allowedurls",
}

// home is a session's own COPILOT_HOME. In a folder that the user has ever
// trusted, the CLI runs the repository's hooks and MCP servers, and no flag
// stops it. So it gets a home with the user's login and settings, less the trust.
type home struct {
	dir  string
	logs string // the user's own folder of logs
}

func prepareHome(job *agentcli.Job) (home, error) {
	users := job.Getenv("COPILOT_HOME")
	if users == "" {
		dir, err := os.UserHomeDir()
		if err != nil {
			return home{}, sdk.Permanentf("cannot find the settings of Copilot CLI (%v): set COPILOT_HOME", err)
		}
		users = filepath.Join(dir, ".copilot")
	}
	users, err := filepath.Abs(users)
	if err != nil {
		return home{}, err
	}
	h := home{dir: filepath.Join(users, "maestro", job.Session), logs: filepath.Join(users, "logs")}
	// The copy of the login, and the CLI's indexes, do not outlast the job.
	if err := job.Occupy(h.dir, sessionsFolder); err != nil {
		return h, fmt.Errorf("cannot make a folder for the session: %w", err)
	}
	for _, name := range []string{"config.json", "settings.json"} {
		if err := copySettings(job, filepath.Join(users, name), filepath.Join(h.dir, name)); err != nil {
			return h, err
		}
	}
	providers := filepath.Join(users, "providers.json")
	if _, err := os.Stat(providers); err == nil {
		job.Setenv("COPILOT_PROVIDERS_CONFIG", cmp.Or(job.Getenv("COPILOT_PROVIDERS_CONFIG"), providers))
	}
	job.RestsOnFiles(job.Getenv("COPILOT_PROVIDERS_CONFIG"))
	job.Setenv("COPILOT_HOME", h.dir)
	return h, nil
}

// log is the file in which the CLI records a session.
func (h home) log(session string) string {
	return filepath.Join(h.dir, sessionsFolder, session, "events.jsonl")
}

func copySettings(job *agentcli.Job, from, to string) error {
	data, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil
	}
	var settings map[string]json.RawMessage
	if err == nil {
		data, err = hujson.Standardize([]byte(strings.TrimPrefix(string(data), "\ufeff")))
	}
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil {
		return sdk.Permanentf("cannot read %s (%v): correct or remove it", from, err)
	}
	maps.DeleteFunc(settings, func(key string, _ json.RawMessage) bool {
		return slices.Contains(withheld, strings.ToLower(strings.ReplaceAll(key, "_", "")))
	})
	job.WriteAt(to, agentcli.JSON(settings))
	return nil
}
