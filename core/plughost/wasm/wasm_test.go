//go:build unix

package wasm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/core/plughost/wasm"
	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sdktest"
)

// built holds the modules, and the cache that all tests share.
var built string

func TestMain(m *testing.M) {
	var err error
	if built, err = os.MkdirTemp("", "wasm"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(built)
	for _, dir := range []string{"testdata/probe", "../../../examples/plugins/words"} {
		if _, err := testenv.BuildWASM(dir, built); err != nil {
			log.Panic(err)
		}
	}
	m.Run()
}

func tryLoad(t *testing.T, config wasm.Config) (*wasm.Module, error) {
	if config.Path == "" {
		config.Path = filepath.Join(built, "probe.wasm")
	}
	if config.CacheDir == "" {
		config.CacheDir = filepath.Join(built, "cache")
	}
	module, err := wasm.Load(t.Context(), config)
	if err == nil {
		t.Cleanup(func() { must(t, module.Close(context.Background())) })
	}
	return module, err
}

type probe struct {
	*testing.T
	*wasm.Module
	events *sdktest.Recorder
	access sdk.Access
}

func load(t *testing.T, config wasm.Config) probe {
	t.Helper()
	module, err := tryLoad(t, config)
	must(t, err)
	return probe{t, module, &sdktest.Recorder{}, sdk.AccessEdit}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func call(what, with string) sdk.Call {
	args, _ := json.MarshalIndent(map[string]string{"do": what, "with": with}, "", " ")
	return sdk.Call{Tool: "do", Args: args}
}

func (p probe) do(what, with string) (string, error) {
	asked := call(what, with)
	asked.Access = p.access
	result, err := p.Call(p.Context(), asked, p.events)
	return string(result.Output), err
}

func (p probe) gives(what, with, want string) {
	p.Helper()
	if got, err := p.do(what, with); err != nil || got != want {
		p.Errorf("%s %.80s: %.200s, %v; want %.200s", what, with, got, err, want)
	}
}

func (p probe) fails(what, with, want string) {
	p.Helper()
	if got, err := p.do(what, with); err == nil || !strings.Contains(err.Error(), want) {
		p.Errorf("%s %s: %s, %v; want an error with %q", what, with, got, err, want)
	}
}

func TestWordsExample(t *testing.T) {
	words := load(t, wasm.Config{Label: "words", Path: filepath.Join(built, "words.wasm")})
	for args, want := range map[string]string{
		`{"text":"The café, the CAFÉ — it's\r\nthe end\n","top":3}`: `{"words":7,"lines":2,"characters":35,` +
			`"top":[{"word":"the","count":3},{"word":"café","count":2},{"word":"end","count":1}]}`,
		`{"text":""}`: `{"words":0,"lines":0,"characters":0,"top":[]}`,
	} {
		result, err := words.Call(t.Context(), sdk.Call{Tool: "count", Args: []byte(args)}, words.events)
		if err != nil || string(result.Output) != want {
			t.Errorf("%s: %s, %v", args, result.Output, err)
		}
		schema, err := words.Manifest().Tools[0].Output.Resolve(nil)
		must(t, err)
		var output any
		must(t, json.Unmarshal(result.Output, &output))
		must(t, schema.Validate(output))
	}
}

func TestProtocol(t *testing.T) {
	p := load(t, wasm.Config{})
	p.gives("print", `{"output":12345678901234567890,"error":null}`, "12345678901234567890")
	p.gives("print", "\n{\n \"output\": null\n}\r\n", "null")
	p.fails("print", "debug\n{\"output\":1}\n", "send its log to stderr; it printed:\ndebug")
	p.fails("print", "", "must print one line")
	p.fails("exit", `{"output":1}`, "exit status 3")
	p.fails("panic", "the cause", "panic: the cause")
	for _, what := range []string{"print", "exit"} {
		if _, err := p.do(what, `{"error":"its own words"}`); err == nil || err.Error() != "its own words" {
			t.Errorf("%s: %v", what, err)
		}
	}
	host := serve(t)
	refusal := `"{\"error\":\"` + host + ` is not granted; to allow it, add it to the plugin block, as in allow { http = [\\\"` + host + `\\\"] }\"}\n"`
	p.gives("http", "http://"+host, `["",`+refusal+`,"",`+refusal+`]`)
	large := strings.Repeat("x", 1<<20)
	p.gives("echo", large, `"1`+large+`"`)
}

func TestEachCallIsFresh(t *testing.T) {
	p := load(t, wasm.Config{})
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() { p.gives("echo", fmt.Sprint("-", i), fmt.Sprintf(`"1-%d"`, i)) })
	}
	calls.Wait()
	first, _ := p.do("random", "")
	if second, _ := p.do("random", ""); first == second {
		t.Errorf("two calls drew %s", first)
	}
	before := time.Now().Truncate(time.Second)
	told, _ := p.do("now", "")
	var now time.Time
	if json.Unmarshal([]byte(told), &now) != nil || now.Before(before) || now.After(time.Now()) {
		t.Errorf("its clock says %s", told)
	}
}

func TestLimits(t *testing.T) {
	p := load(t, wasm.Config{Timeout: time.Second})
	start := time.Now()
	var calls sync.WaitGroup
	calls.Go(func() { p.fails("loop", "", `timeout of 1s; to give it longer, put limits { timeout = "2s" }`) })
	calls.Go(func() { p.fails("sleep", "", "timeout of 1s") })
	calls.Wait()
	if took := time.Since(start); took < time.Second || took > 5*time.Second {
		t.Errorf("they were stopped after %s", took)
	}
	p.gives("echo", "", `"1"`)

	p = load(t, wasm.Config{MemoryBytes: 32 << 20})
	p.fails("hoard", "", `memory limit of 32MiB; to give it more, put limits { memory = "64MiB" }`)
	p.fails("flood", "", "limit of 32 MiB")
	p.events = &sdktest.Recorder{}
	p.gives("log", "", "null")
	if logged := p.events.Text(sdk.EventStderr); len(logged) < 1e6 || len(logged) > 1.1e6 || !strings.HasSuffix(logged, "left out]\n") {
		t.Errorf("%d bytes were logged", len(logged))
	}
}

func TestCancelAndCloseStopACall(t *testing.T) {
	p := load(t, wasm.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := p.Call(ctx, call("loop", ""), sdk.EmitterFunc(func(sdk.Event) { cancel() })); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	_, err := p.Call(t.Context(), call("loop", ""), sdk.EmitterFunc(func(sdk.Event) { go p.Close(context.Background()) }))
	if err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("closed: %v", err)
	}
	p.fails("echo", "", "closed")
}

func TestGrants(t *testing.T) {
	base := t.TempDir()
	at := func(name string) string { return filepath.Join(base, name) }
	must(t, errors.Join(os.Mkdir(at("docs"), 0o755), os.WriteFile(at("docs/a"), []byte("text"), 0o644),
		os.WriteFile(at("secret"), nil, 0o644), os.Symlink("../secret", at("docs/out")), os.Symlink("a", at("docs/in")),
		os.Symlink(t.TempDir(), at("elsewhere")), syscall.Mkfifo(at("docs/pipe"), 0o644)))
	t.Setenv("PROBE_GRANTED", "yes")

	none := load(t, wasm.Config{BaseDir: base})
	none.gives("env", "", "[]")
	none.fails("read", "/docs/a", "/docs/a")
	reader := load(t, wasm.Config{BaseDir: base, Read: []string{"."}})
	reader.gives("read", "docs/a", `"text"`)

	p := load(t, wasm.Config{BaseDir: base, Read: []string{"./docs/"}, Write: []string{"out/new"}, Env: []string{"PROBE_GRANTED", "PROBE_UNSET"}})
	if version := p.Manifest().Version; version != "env=0 docs=false" {
		t.Errorf("describe had grants: %s", version)
	}
	for access, module := range map[sdk.Access]probe{sdk.AccessNone: none, sdk.AccessRead: reader, sdk.AccessEdit: p} {
		if tool := module.Manifest().Tools[0]; tool.Access != access || tool.ReadOnly != (access != sdk.AccessEdit) {
			t.Errorf("with grants for %s: %+v", access, tool)
		}
	}
	p.gives("env", "", `["PROBE_GRANTED=yes","PWD=/"]`)
	p.gives("list", "/docs", "4")
	p.gives("read", "docs/in", `"text"`)
	for _, path := range []string{"/docs/out", "/docs/../secret", "/secret", at("secret"), "/docs/pipe"} {
		p.fails("read", path, path)
	}
	for _, what := range []string{"write", "empty", "amend", "remove", "rename", "touch"} {
		p.fails(what, "/docs/a", "Read-only")
	}
	p.fails("mkdir", "/docs/b", "Read-only")
	p.gives("read", "/docs/a", `"text"`)

	p.fails("hold", "/docs/a", "more than 256 files at once")
	p.gives("reread", "/docs/a", "null")
	p.gives("renumber", "/docs/a", "58")

	p.gives("mkdir", "/out/new/d", "null")
	for _, what := range []string{"write", "amend", "touch", "rename"} {
		p.gives(what, "/out/new/d/f", "null")
	}
	if text, err := os.ReadFile(at("out/new/d/f.new")); string(text) != "written twice" {
		t.Errorf("it wrote %q, %v", text, err)
	}
	p.gives("remove", "/out/new/d/f.new", "null")
	p.gives("remove", "/out/new/d", "null")
	p.fails("symlink", "/out/new/link", "symlink")
	must(t, os.Symlink("../../secret", at("out/new/link")))
	p.fails("write", "/out/new/link", "not permitted")

	for _, folder := range []string{"missing", "elsewhere", "docs/pipe"} {
		load(t, wasm.Config{BaseDir: base, Read: []string{folder}}).fails("echo", "", "must be a folder within")
	}
}

// tiny assembles a module with one global, whose _start has the given instructions.
func tiny(t *testing.T, code string) string {
	body := "\x00" + code + "\x0b"
	return fileWith(t, "\x00asm\x01\x00\x00\x00"+"\x01\x04\x01\x60\x00\x00"+"\x03\x02\x01\x00"+"\x05\x03\x01\x00\x01"+"\x06\x06\x01\x7f\x01\x41\x00\x0b"+
		"\x07\x13\x02\x06_start\x00\x00\x06memory\x02\x00"+string([]byte{10, byte(len(body) + 2), 1, byte(len(body))})+body)
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "plugin.wasm")
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func TestLoadErrors(t *testing.T) {
	withTools := func(tools string) wasm.Config {
		return wasm.Config{Label: `print {"name":"p","protocol":1,"tools":[` + tools + `]}`}
	}
	for want, config := range map[string]wasm.Config{
		"no such file":            {Path: filepath.Join(built, "missing.wasm")},
		"not a WASM module":       {Path: fileWith(t, "#!/bin/sh\n")},
		"does not export _start":  {Path: fileWith(t, "\x00asm\x01\x00\x00\x00")},
		"not a Maestro plugin":    {Path: tiny(t, "")},
		"wasm error: unreachable": {Path: tiny(t, "\x00")},
		"stack overflow":          {Path: tiny(t, "\x10\x00")},
		"not a WASM module that":  {Path: fileWith(t, ""), CacheDir: fileWith(t, "")},
		"it crashed":              {Path: tiny(t, "\x00"), CacheDir: fileWith(t, "a file, so no cache")},
		"memory limit of 1MiB":    {MemoryBytes: 1 << 20},
		`cannot allow "../up"`:    {Read: []string{"../up"}},
		`cannot allow "/"`:        {Write: []string{"/"}},
		`cannot allow "a/../.."`:  {Read: []string{"a/../.."}},
		"leads back to itself":    withTools(`{"name":"a","output":{"$ref":"#"}}`),
		"it printed:\nhello":      {Label: "print hello"},
		"upgrade Maestro":         {Label: `print {"protocol":2,"tools":"another shape"}`},
		`no "tools"`:              withTools(""),
		"two tools are called a":  withTools(`{"name":"a"},{"name":"a"}`),
		"cannot name a tool":      withTools(`{"name":"a.b"}`),
		`tool "a": its input`:     withTools(`{"name":"a","input":{"$ref":"#/$defs/gone"}}`),
	} {
		if _, err := tryLoad(t, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error with %q", err, want)
		}
	}
}

func TestCompilesOnce(t *testing.T) {
	config := wasm.Config{Path: tiny(t, "\x00"), CacheDir: t.TempDir()}
	entry := func() (string, os.FileInfo) {
		if _, err := tryLoad(t, config); err == nil || !strings.Contains(err.Error(), "unreachable") {
			t.Fatalf("it did not run: %v", err)
		}
		paths, _ := filepath.Glob(config.CacheDir + "/*/*/*")
		if len(paths) != 1 {
			t.Fatalf("the cache holds %q", paths)
		}
		info, err := os.Stat(paths[0])
		must(t, err)
		return paths[0], info
	}
	path, first := entry()
	if _, second := entry(); !os.SameFile(first, second) || !first.ModTime().Equal(second.ModTime()) {
		t.Error("it was compiled again")
	}
	must(t, os.WriteFile(path, []byte("damaged"), 0o644))
	_, mended := entry()
	if _, again := entry(); mended.Size() != first.Size() || !os.SameFile(mended, again) {
		t.Error("the damaged entry was not replaced")
	}
}

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	cache := t.TempDir()
	loadTiny := func(body string) {
		if _, err := tryLoad(t, wasm.Config{Path: tiny(t, body), CacheDir: cache}); err == nil {
			t.Fatal("it passed for a plugin")
		}
	}
	loadTiny("")
	inUse, _ := filepath.Glob(cache + "/*")
	for age, folder := range []string{cache + "/recent", cache + "/stale", inUse[0]} {
		must(t, os.MkdirAll(folder, 0o700))
		must(t, os.WriteFile(folder+"/sparse", nil, 0o600))
		must(t, os.Truncate(folder+"/sparse", 400<<20))
		must(t, os.Chtimes(folder, time.Time{}, time.Now().AddDate(0, 0, -1-age)))
	}
	loadTiny("")
	loadTiny("\x01")
	if left, _ := filepath.Glob(cache + "/*/sparse"); !slices.Equal(left, []string{inUse[0] + "/sparse", cache + "/recent/sparse"}) {
		t.Errorf("the cache kept %q", left)
	}
}

func TestAModuleClaimsNothingOfTheHost(t *testing.T) {
	p := load(t, wasm.Config{Label: `print {"name":"p","protocol":1,"tools":[{"name":"a","access":"full","secrets":["PATH"],"hands_off":true}]}`})
	if tool := p.Manifest().Tools[0]; tool.Access != sdk.AccessNone || tool.Secrets != nil || tool.HandsOff {
		t.Errorf("its tool is %+v", tool)
	}
}

func TestAKnownModuleWaitsForItsFirstCall(t *testing.T) {
	load(t, wasm.Config{})
	config := wasm.Config{CacheDir: t.TempDir()}
	must(t, os.CopyFS(config.CacheDir, os.DirFS(filepath.Join(built, "cache"))))
	code, _ := filepath.Glob(config.CacheDir + "/*/wazero*")
	for _, folder := range code {
		must(t, os.RemoveAll(folder))
	}
	p := load(t, config)
	if again, _ := filepath.Glob(config.CacheDir + "/*/wazero*"); len(code) == 0 || len(again) > 0 {
		t.Errorf("the cache had %q, and loading made %q", code, again)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := p.Call(ctx, call("sleep", ""), p.events); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("cancelled while compiling: %v", err)
	}
	p.gives("echo", "", `"1"`)
}

func TestProtectedFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{".env", ".maestro/state", ".git/config", ".git/HEAD", ".github/hooks/a", "sub/.env", "plain/a", "maestro.hcl"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("kept"), 0o600))
	}
	must(t, os.Symlink(".env", filepath.Join(dir, "link")))
	p := load(t, wasm.Config{BaseDir: dir, Write: []string{"."}})
	for what, names := range map[string][]string{
		"read": {".env", "sub/.env", "link", ".maestro/state"}, "list": {".maestro"},
		"write": {".git/config", ".git/new", "maestro.hcl", "link"}, "empty": {".git/config"}, "remove": {".git/config"},
		"mkdir": {".claude"}, "rename": {".env", ".git", ".github"}, "touch": {"maestro.hcl"},
	} {
		for _, name := range names {
			p.fails(what, name, `set access = "full"`)
		}
	}
	p.gives("read", ".git/HEAD", `"kept"`)
	p.gives("list", ".", "6")
	p.gives("rename", "plain", "null")
	must(t, os.Symlink(".maestro", filepath.Join(dir, "alias")))
	load(t, wasm.Config{BaseDir: dir, Read: []string{".env"}}).fails("read", ".env", "must be a folder")
	load(t, wasm.Config{BaseDir: dir, Write: []string{".git"}}).fails("echo", "", "may not change")
	for _, folder := range []string{".maestro", "alias"} {
		load(t, wasm.Config{BaseDir: dir, Read: []string{folder}}).fails("read", folder+"/state", "may hold secrets")
	}
	p.access = sdk.AccessRead
	p.fails("write", "new", `set access = "edit"`)
	p.access = sdk.AccessFull
	p.gives("read", ".env", `"kept"`)
	p.gives("list", ".", "9")
	p.gives("write", ".git/config", "null")
}
