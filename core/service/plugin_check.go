package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/plughost/wasm"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/conform"
)

// CheckPlugin runs the conformance kit on a program or a .wasm file, and reports
// each check as it ends. A program gets none of the user's keys, and a module no grants.
func (s *Service) CheckPlugin(ctx context.Context, file, examplesFile string, report func(conform.Result)) error {
	path := workflow.Absolute(file, s.Dir)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return invalidf("%s is not a file: name the plugin's built program, or its .wasm file", file)
	}
	options := conform.Options{Env: []string{"PATH=" + os.Getenv("PATH"), "SystemRoot=" + os.Getenv("SystemRoot")}}
	if examplesFile != "" {
		var err error
		if options.Examples, err = readExamples(workflow.Absolute(examplesFile, s.Dir)); err != nil {
			return invalidf(`%s must hold a JSON list, such as [{"tool": "count", "args": {"text": "a b"}}]: %v`, examplesFile, err)
		}
	}
	results := conform.Process(ctx, []string{path}, options)
	if strings.EqualFold(filepath.Ext(path), ".wasm") {
		module, err := wasm.Load(ctx, wasm.Config{Label: filepath.Base(path), Path: path, BaseDir: s.Dir, CacheDir: s.CacheDir})
		if err != nil {
			report(conform.Result{Check: "describe", Status: conform.Failed, Detail: err.Error()})
			return ctx.Err()
		}
		defer module.Close(ctx)
		results = conform.Module(ctx, checkedModule{module}, options)
	}
	for result := range results {
		report(result)
	}
	return ctx.Err()
}

func readExamples(path string) (examples []conform.Example, err error) {
	data, err := workflow.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(source.Decode(data)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&examples); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the list")
	}
	return examples, nil
}

// checkedModule implements [conform.Plugin].
type checkedModule struct{ module *wasm.Module }

func (c checkedModule) Describe(context.Context) (sdk.Manifest, error) {
	return c.module.Manifest(), nil
}

func (c checkedModule) Call(ctx context.Context, call sdk.Call, events sdk.Emitter) (sdk.ToolResult, error) {
	result, err := c.module.Call(ctx, call, events)
	if _, own := errors.AsType[wasm.ToolError](err); own {
		return result, sdk.AsError(err)
	}
	if err != nil {
		return result, errors.New(err.Error()) // a limit's error must not pass for the module's own
	}
	return result, nil
}
