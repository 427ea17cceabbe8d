package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/internal/standin"
)

const storeRole, pluginRole = wiring.StoreRole, wiring.PluginRole

// TestMain puts this test binary on PATH as maestro, so that the race detector
// also watches the store process and the plugins.
func TestMain(m *testing.M) {
	// Most of these tests wait for processes and timers. The command line still wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0))))
	testscript.Main(m, map[string]func(){"maestro": main})
}

// TestScripts runs testdata/script. Besides testscript's own commands, a script has:
//
//	status CODE ARGS...   run maestro, and expect that exit code
//	json PATH VALUE       expect VALUE, as JSON, at PATH in stdout; see [lookUp]
//	runid                 set $ID to the id in stdout's JSON
//	standin FILE          serve a [standin.Script], and point the runners at it
//	requests N            expect the stand-in to have had N requests, and refused none
//	await FILE            wait until FILE exists
//
// The condition [temporal] holds where a script runs on the second engine.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(filepath.Join("testdata", "script")))
}

func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Condition:           engineCondition(false),
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			for _, variable := range cleanEnv(home) {
				name, value, _ := strings.Cut(variable, "=")
				env.Setenv(name, value)
			}
			// The marker keeps the search for a project from leaving the script's folder.
			return os.MkdirAll(filepath.Join(env.WorkDir, ".git"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus, "json": scriptJSON, "runid": scriptRunID,
			"standin": scriptStandin, "requests": scriptRequests, "await": scriptAwait,
		},
	}
}

func engineCondition(onTemporal bool) func(string) (bool, error) {
	return func(name string) (bool, error) {
		if name != "temporal" {
			return false, fmt.Errorf("there is no condition %q", name)
		}
		return onTemporal, nil
	}
}

func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	if got := strconv.Itoa(exitCodeOfError(ts.Exec("maestro", args[1:]...))); got != args[0] {
		ts.Fatalf("exit code %s, want %s", got, args[0])
	}
}

func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	var want any
	ts.Check(decodeJSON(args[1], &want))
	wanted, _ := json.Marshal(want)
	got, _ := json.Marshal(lookUp(ts, args[0]))
	if (string(got) == string(wanted)) == negated {
		ts.Fatalf("%s is %s, compared with %s", args[0], got, wanted)
	}
}

// lookUp follows a path such as steps/build[0]/output. In an array, a part is
// an index, an element's id, or # for the length.
func lookUp(ts *testscript.TestScript, path string) any {
	var at any
	ts.Check(decodeJSON(ts.ReadFile("stdout"), &at))
	for part := range strings.SplitSeq(path, "/") {
		members, _ := at.(map[string]any)
		if list, ok := at.([]any); ok {
			members = map[string]any{"#": len(list)}
			for i, element := range list {
				members[strconv.Itoa(i)] = element
				if object, ok := element.(map[string]any); ok {
					members[fmt.Sprint(object["id"])] = element
				}
			}
		}
		var found bool
		if at, found = members[part]; !found {
			ts.Fatalf("there is no %q in %s", part, path)
		}
	}
	return at
}

func decodeJSON(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func scriptRunID(ts *testscript.TestScript, _ bool, _ []string) {
	path := "id"
	if strings.HasPrefix(ts.ReadFile("stdout"), "[") {
		path = "0/id"
	}
	ts.Setenv("ID", fmt.Sprint(lookUp(ts, path)))
}

func scriptStandin(ts *testscript.TestScript, _ bool, args []string) {
	script, err := standin.ParseScript([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	server := standin.New(script.Respond)
	ts.Defer(server.Close)
	standins.Store(ts, server)
	for _, variable := range standinEnv(server) {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}

// standins has each script's latest stand-in.
var standins sync.Map

func scriptRequests(ts *testscript.TestScript, _ bool, args []string) {
	stored, _ := standins.Load(ts)
	server := stored.(*standin.Server)
	if got := strconv.Itoa(len(server.Requests())); got != args[0] || len(server.Refused()) > 0 {
		ts.Fatalf("the stand-in had %s requests, want %s, and refused %v", got, args[0], server.Refused())
	}
}

func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	if !eventually(func() bool { return exists(ts.MkAbs(args[0])) }) {
		ts.Fatalf("%s did not appear", args[0])
	}
}
