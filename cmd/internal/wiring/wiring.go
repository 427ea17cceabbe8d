// Package wiring puts core together with the built-in plugins, the importers and
// the user's folders, in the same way for each of Maestro's binaries.
package wiring

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/maestro-workflows/maestro/cmd/internal/importer/agentfile"
	"github.com/maestro-workflows/maestro/cmd/internal/importer/agentmaestro"
	"github.com/maestro-workflows/maestro/cmd/internal/importer/pipeline"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/plugins/channels/cli"
	"github.com/maestro-workflows/maestro/plugins/channels/cron"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/workflows"
)

// Config is for the project at root, or if that is empty the one around the working directory.
func Config(root string) (config service.Config, _ error) {
	self, err := proc.Self()
	if err != nil {
		return config, err
	}
	// Real paths, so that a project has one name however it was reached.
	dir, err := RealPath(".")
	if err != nil {
		return config, fmt.Errorf("the working directory: %w", err)
	}
	config = service.Config{Dir: dir, Root: service.FindRoot(dir), StoreCommand: []string{self, StoreRole}}
	config.Programs = sync.OnceValue(func() []plughost.Program { return programs(self) })
	config.Translators, config.Import = Translators(), agentmaestro.Import()
	config.Stateful = stateful
	config.CheckSchedule, config.TerminalChat = cron.Check, cli.ChatName
	if root != "" {
		if config.Root, err = RealPath(root); err != nil {
			return config, fmt.Errorf("--project-root must be a folder that exists: %w", err)
		}
		if info, err := os.Stat(config.Root); err == nil && !info.IsDir() {
			return config, fmt.Errorf("--project-root must be a folder, and %s is a file", root)
		}
	}
	if cache, err := os.UserCacheDir(); err == nil {
		config.CacheDir = filepath.Join(cache, "maestro", "wasm")
	}
	if own, err := os.UserConfigDir(); err == nil && filepath.IsAbs(own) {
		config.PluginDir = filepath.Join(own, "maestro", "plugins")
	}
	library := agentfile.Open(config.Root, workflows.Agents())
	config.Library, config.ChatLibrary, config.Workflows = library, library.ForChat(workflows.ChatAgents()), workflows.Workflows()
	return config, nil
}

// RealPath is absolute, and has no links.
func RealPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Translators read the workflows that are not HCL.
func Translators() map[string]workflow.Translator {
	return map[string]workflow.Translator{".yml": pipeline.Translate, ".yaml": pipeline.Translate}
}
