package agentmaestro

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/maestro-workflows/maestro/cmd/internal/importer/yamlhcl"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// DefaultBridgeDir is the folder of task files, unless a project names another.
const DefaultBridgeDir = ".agent_bridge"

// Config is a config.yaml, with Agent Maestro's defaults for what it leaves out.
type Config struct {
	workflow.Translation
	// Unused names the keys that have no counterpart.
	Unused []string
}

// Read takes text as a [workflow.Translator] does.
func Read(text string) Config {
	roots, mistake := yamlhcl.Documents(text)
	if mistake != nil {
		return Config{Translation: workflow.Translation{Mistakes: []workflow.Mistake{*mistake}}}
	}
	r := &reader{values: map[string]*yaml.Node{}}
	for _, root := range roots {
		r.gather("", root)
	}
	r.queue()
	r.runner()
	dir, at := take(r, "bridge.agent_bridge_dir", DefaultBridgeDir, "a folder's path")
	if dir != DefaultBridgeDir {
		r.Linef(at, "\nchannel \"bridge\" {\ndir = %s\n}", yamlhcl.Quote(dir))
	}

	config := Config{Translation: r.Translation(), Unused: slices.Sorted(maps.Keys(r.values))}
	config.Mistakes = r.mistakes
	return config
}

type reader struct {
	yamlhcl.Writer
	// values are those not taken yet, by their keys' path.
	values   map[string]*yaml.Node
	mistakes []workflow.Mistake
}

func (r *reader) errorf(at *yaml.Node, format string, args ...any) {
	r.mistakes = append(r.mistakes, workflow.Mistake{At: yamlhcl.Place(at), Summary: "Invalid setting", Detail: fmt.Sprintf(format, args...)})
}

func (r *reader) gather(path string, node *yaml.Node) {
	var section map[string]yaml.Node
	switch {
	case yamlhcl.IsBlank(yamlhcl.Resolve(node)):
	case !slices.Contains([]string{"", "bridge", "project", "runners", "runners.copilot_cli"}, path):
		r.values[path] = node
	case node.Decode(&section) != nil:
		r.errorf(node, `Lines of "key: value" belong here, with each key once.`)
	}
	for key, value := range section {
		r.gather(strings.TrimPrefix(path+"."+key, "."), &value)
	}
}

// take returns a key's value, and the place to blame for it.
func take[T any](r *reader, key string, fallback T, kind string) (value T, at *yaml.Node) {
	if at = r.values[key]; at == nil {
		return fallback, &yaml.Node{Line: 1, Column: 1}
	}
	delete(r.values, key)
	err := at.Decode(&value)
	if number, _ := any(value).(float64); err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		r.errorf(at, "%s must be %s.", key, kind)
		return fallback, at
	}
	return value, at
}

func (r *reader) queue() {
	workers, at := take(r, "bridge.max_concurrent_tasks", 1.0, "a number")
	r.Linef(at, "queue {\nworkers = %v", workers)
	seconds, at := take(r, "bridge.task_timeout_seconds", 300.0, "a number of seconds")
	if seconds <= 0 { // the loader's cure, to leave it out, means no limit only in HCL
		r.errorf(at, "bridge.task_timeout_seconds must be more than zero.")
		seconds = 1
	}
	r.Linef(at, `timeout = "%ss"`, strconv.FormatFloat(seconds, 'f', -1, 64))
	// Agent Maestro's default is true, but a shell is given only to those who ask for it.
	access := "edit"
	all, at := take(r, "runners.copilot_cli.allow_all_tools", false, "true or false")
	if all {
		access = "full"
	}
	r.Linef(at, "access = %q\n}", access)
}

func (r *reader) runner() {
	name, at := take(r, "runners.default", "copilot-cli", "a runner's name")
	if name = strings.ReplaceAll(name, "_", "-"); name == "copilot-cli" {
		name = "copilot"
	}
	r.Linef(at, "\ndefault_runner = %s", yamlhcl.Quote(name))

	model, at := take(r, "runners.copilot_cli.model", "gpt-5-mini", "a model's name")
	r.Linef(at, "\nrunner \"copilot\" {\nmodel = %s", yamlhcl.Quote(model))
	if command, at := take(r, "runners.copilot_cli.command", "", "a program's name or path"); command != "" {
		r.Linef(at, "command = %s", yamlhcl.Quote(command))
	}
	if args, at := take[[]string](r, "runners.copilot_cli.extra_args", nil, `a list, such as ["--log-level", "debug"]`); len(args) > 0 {
		for i, arg := range args {
			args[i] = yamlhcl.Quote(arg)
		}
		r.Linef(at, "args = [%s]", strings.Join(args, ", "))
	}
	r.Linef(at, "}")
}
