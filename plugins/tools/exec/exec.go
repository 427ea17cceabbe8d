// Package exec is the tool behind command and shell steps, and the one with
// which an API agent runs commands.
package exec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// notStarted is the exit code that shells give to a command that cannot start.
const notStarted = 127

// Plugin returns the exec plugin.
func Plugin() sdk.Plugin {
	return sdk.Plugin{Name: "exec", Version: "1.0.0", Tools: []sdk.Tool{tool{sdk.ToolSpec{
		Name: "exec",
		Description: "Run a command and wait for it. Give either command or shell. " +
			"It returns the standard output, the standard error and the exit code.",
		Input:   sdk.SchemaOf[arguments](),
		Output:  sdk.SchemaOf[string](),
		Details: map[string]*jsonschema.Schema{"exit_code": sdk.SchemaOf[int](), "stderr": sdk.SchemaOf[string]()},
		Access:  sdk.AccessFull,
	}}}}
}

type arguments struct {
	Command []string          `json:"command,omitempty" jsonschema:"the program and its arguments, run without a shell"`
	Shell   string            `json:"shell,omitempty" jsonschema:"a script for sh"`
	Env     map[string]string `json:"env,omitempty" jsonschema:"further environment variables"`
	Stdin   string            `json:"stdin,omitempty" jsonschema:"the standard input; empty by default"`
	Dir     string            `json:"dir,omitempty" jsonschema:"where to run, from the working directory"`
}

type tool struct{ spec sdk.ToolSpec }

func (t tool) Spec() sdk.ToolSpec { return t.spec }

func (tool) Call(ctx context.Context, call sdk.Call, events sdk.Emitter) (sdk.ToolResult, error) {
	var args arguments
	if err := fastjson.Unmarshal(call.Args, &args); err != nil {
		return sdk.ToolResult{}, sdk.Permanentf("the arguments of exec are wrong: %v", err)
	}
	command, err := args.command(call.Scope)
	if err != nil {
		return sdk.ToolResult{}, err
	}
	stdout := &capture{kind: sdk.EventStdout, events: events}
	stderr := &capture{kind: sdk.EventStderr, events: events}
	command.Stdout, command.Stderr = stdout, stderr

	began := time.Now()
	exit, err := proc.Run(ctx, command)
	awaitShutdown(ctx, time.Since(began))
	switch {
	case err != nil && exit.Code == 0:
		exit.Code = notStarted
	case err == nil && exit.Code != 0:
		err = errors.New(exit.String())
		if reason := stderr.lastLines(); reason != "" {
			err = fmt.Errorf("%s: %s", exit, reason)
		}
	}
	result := sdk.ToolResult{
		Output:   stdout.value(),
		Details:  map[string]json.RawMessage{"exit_code": json.RawMessage(strconv.Itoa(exit.Code)), "stderr": stderr.value()},
		Oversize: map[string]int64{},
	}
	for field, stream := range map[string]*capture{"output": stdout, "stderr": stderr} {
		if stream.oversize() {
			result.Oversize[field] = stream.size
		}
	}
	return result, err
}

func (a arguments) command(scope sdk.Scope) (proc.Command, error) {
	if (len(a.Command) == 0) == (a.Shell == "") {
		return proc.Command{}, sdk.Permanentf("exec needs either a command or a shell script, and not both")
	}
	if a.Shell != "" {
		a.Command = []string{shell(), "-c", a.Shell}
	}
	if dir := rawtext.Decode(a.Dir); filepath.IsAbs(dir) {
		scope.Dir = dir
	} else {
		scope.Dir = filepath.Join(scope.Dir, dir)
	}
	command := proc.Command{Dir: scope.Dir, Env: proc.Environ(scope)}
	for _, arg := range a.Command {
		command.Args = append(command.Args, rawtext.Decode(arg))
	}
	for name, value := range a.Env {
		if name == "" || strings.Contains(name, "=") {
			return proc.Command{}, sdk.Permanentf("%q cannot be the name of an environment variable", name)
		}
		command.Env = append(command.Env, name+"="+rawtext.Decode(value))
	}
	if a.Stdin != "" {
		command.Stdin = strings.NewReader(rawtext.Decode(a.Stdin))
	}
	return command, nil
}

// shell does not depend on a step's PATH where the system has a fixed place for it.
func shell() string {
	if runtime.GOOS == "windows" {
		return "sh"
	}
	return "/bin/sh"
}
