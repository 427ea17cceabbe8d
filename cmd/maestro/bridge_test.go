//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/plugins/channels/bridge"
	"github.com/maestro-workflows/maestro/sdk"
)

// bridged is a project with a bridge folder, whose model repeats the first line of a task.
type bridged struct {
	*project
	model *standin.Server
}

func newBridged(t *testing.T, files map[string]string) *bridged {
	t.Helper()
	t.Parallel()
	b := &bridged{newProject(t, nil), standin.Start(t, func(request standin.Request) standin.Reply {
		if strings.Contains(request.Text(), "TASK: refuse") {
			return standin.Reply{Status: 400, Error: "refused as asked"}
		}
		return standin.Reply{Text: "did " + taskOf(request)}
	})}
	b.env = append(b.env, standinEnv(b.model)...)
	noError(t, os.MkdirAll(b.in("pending"), 0o700))
	for name, text := range files {
		b.put(name, text)
	}
	return b
}

func (b *bridged) in(name string) string { return b.path(bridge.DefaultDir + "/" + name) }
func (b *bridged) put(name, text string) { b.write(bridge.DefaultDir+"/"+name, text) }

func (b *bridged) files(part string) []string {
	paths, _ := filepath.Glob(b.in(part + "/*"))
	return paths
}

func (b *bridged) await(name string) (task bridge.Task) {
	b.t.Helper()
	var text []byte
	if !eventually(func() bool { text, _ = os.ReadFile(b.in(name)); return len(text) > 0 }) {
		b.t.Fatalf("no %s among %v", name, b.files("[a-z]*"))
	}
	var fields map[string]any
	noError(b.t, json.Unmarshal(text, &fields))
	noError(b.t, json.Unmarshal(text, &task))
	if len(fields) != 13 || task.Status != strings.ToUpper(filepath.Dir(name)) {
		b.t.Errorf("%s is:\n%s", name, text)
	}
	return task
}

func (b *bridged) awaitResult(name, want string) {
	b.t.Helper()
	if !eventually(func() bool {
		return strings.Contains(b.read(bridge.DefaultDir+"/completed/"+name), `"result": "did `+want+`"`)
	}) {
		b.t.Fatalf("completed/%s has not the result of %q; there are %v", name, want, b.files("[a-z]*"))
	}
	b.await("completed/" + name)
}

func (b *bridged) listed() []sdk.Run {
	b.t.Helper()
	// Leave out the ended tasks that have only a file.
	return slices.DeleteFunc(b.project.listed(), func(run sdk.Run) bool { return run.Origin.Channel == bridge.Name && run.Origin.Labels == nil })
}

// finish stops the server, and checks that just these tasks were run, in any order.
func (b *bridged) finish(server *call, want ...string) (inOrder []string) {
	b.t.Helper()
	eventually(func() bool { return len(b.files("completed"))+len(b.files("failed")) >= len(want) })
	noError(b.t, server.Process.Signal(syscall.SIGTERM))
	server.expect(0)
	for _, request := range b.model.Requests() {
		inOrder = append(inOrder, taskOf(request))
	}
	if !slices.Equal(slices.Sorted(slices.Values(inOrder)), slices.Sorted(slices.Values(want))) || len(b.listed()) != len(want) {
		b.t.Errorf("ran %q in %d runs, want %q\n%s", inOrder, len(b.listed()), want, &server.stderr)
	}
	if left := slices.Concat(b.files("pending"), b.files("running"), b.files(".work/claims")); len(left) > 0 {
		b.t.Errorf("left over: %v", left)
	}
	if strings.Contains(server.stderr.String(), "the channel has stopped") {
		b.t.Error(&server.stderr)
	}
	return inOrder
}

func asking(instructions string) string { return fmt.Sprintf(`{"instructions": %q}`, instructions) }

func TestBridgeSetsAsideWhatIsNoTask(t *testing.T) {
	b := newBridged(t, map[string]string{
		"pending/task_empty.json": "", "pending/task_cut.json": `{"instructions": "cu`, "pending/task_good.json": asking("good"),
		"pending/task_idle.json": `{"id": "1"}`, "pending/task_huge.json": asking("huge"), "pending/task_latin.json": "{\"instructions\": \"caf\xe9\"}",
		"../outside.json": asking("outside"),
	})
	noError(t, os.Truncate(b.in("pending/task_huge.json"), 8<<30))
	for _, path := range b.files("pending") {
		noError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-8*time.Second)))
	}
	noError(t, os.Symlink(b.path("outside.json"), b.in("pending/task_link.json")))
	noError(t, syscall.Mkfifo(b.in("pending/task_pipe.json"), 0o600))
	server := b.start("serve")
	reasons := map[string]string{"empty": "empty", "cut": "not JSON", "idle": `no "instructions"`, "huge": "4 MiB", "latin": "not UTF-8", "link": "not a regular", "pipe": "not a regular"}
	eventually(func() bool { return len(b.files("quarantine")) == 2*len(reasons) })
	b.finish(server, "good")
	for name, reason := range reasons {
		wantParts(t, b.read(bridge.DefaultDir+"/quarantine/task_"+name+".json.reason.txt"), reason)
		wantParts(t, server.stderr.String(), "quarantine/task_"+name+".json")
	}
}

func TestBridgeTakesFilesAsTheyAreWritten(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(asking("wide é"))
	noError(t, err)
	b := newBridged(t, map[string]string{
		"pending/task_odd.json":        "\ufeff{\r\n\"instructions\": \"odd\", \"mood\": 1, \"status\": \"pending\", \"priority\": \"2\", \"target_files\": \"a.go\", \"agent\": \"gpt-5-mini\"}\r\n",
		"pending/task_wide.json":       wide,
		"pending/task_name.json":       `{"id": "7f03be21", "instructions": "other id", "agent": "claude-haiku-4-5", "created_at": "2026-03-02T09:15:00Z"}`,
		"pending/task_path.json":       `{"id": "../x", "instructions": "path id", "created_at": "2026-03-01T09:15:00.123456+00:00"}`,
		"pending/task_outside.json":    `{"instructions": "outside", "target_files": ["../secret"]}`,
		"running/task_0000000a.json":   `{"instructions": "left running", "status": "RUNNING", "priority": 1}`,
		"completed/task_0000000b.json": `{"instructions": "long done", "status": "COMPLETED", "result": "old result"}`,
		"failed/task_0000000c.json":    `{"instructions": "long failed", "status": "FAILED", "error": "old error", "priority": -1, "action": "test"}`,
	})
	wantParts(t, b.run(0, "status", "7f03be21").stdout.String(), "pending")
	wantParts(t, b.run(0, "status", "0000000b").stdout.String(), "completed", "old result")
	wantParts(t, *b.await("failed/task_outside.json").Error, "not inside the project")
	retried := b.run(0, "retry", "0000000c", "-i", "refuse", "--json").result()
	if task := b.await("pending/task_" + retried.ID + ".json"); task.Action != "test" || task.Priority != -1 {
		t.Errorf("the retry is %+v", task)
	}
	server := b.start("serve")
	wantParts(t, *b.await("failed/task_" + retried.ID + ".json").Error, "refused as asked")
	want := []string{"odd", "left running", "path id", "other id", "wide é", "refuse"}
	if got := b.finish(server, want...); !slices.Equal(got, want) {
		t.Fatalf("the order was %q", got)
	}
	if requests := b.model.Requests(); !strings.Contains(requests[3].Model, "haiku") || requests[0].Model != requests[1].Model {
		t.Errorf("the models were %s and %s", requests[3].Model, requests[0].Model)
	}
	if task := b.await("completed/task_path.json"); task.ID != "../x" || task.CompletedAt == nil || exists(b.in("x")) || exists(b.in("x.json")) {
		t.Errorf("got %+v", task)
	}
	wantJSON(t, b.await("completed/task_odd.json").TargetFiles, `["a.go"]`)
}

func TestBridgeWaitsForASecondHalf(t *testing.T) {
	b := newBridged(t, map[string]string{"pending/task_first.json": asking("first")})
	server := b.start("serve")
	b.awaitResult("task_first.json", "first")
	file, err := os.Create(b.in("pending/task_slow.json"))
	noError(t, err)
	defer file.Close()
	fmt.Fprint(file, `{"instructions": "two `)
	time.Sleep(time.Second)
	fmt.Fprint(file, `halves"}`)
	b.finish(server, "first", "two halves")
}

func TestBridgeNameUsedAgain(t *testing.T) {
	const name = "task_a1b2c3d4.json"
	b := newBridged(t, map[string]string{"completed/" + name: `{"instructions": "old", "result": "old result"}`})
	for _, step := range []struct {
		text string
		runs int
	}{{"one", 1}, {"one", 1}, {"two", 2}} {
		if b.put("pending/"+name, asking(step.text)); len(b.listed()) != step.runs || len(b.files("pending")) != step.runs {
			t.Fatalf("after %+v there are %v", step, b.files("pending"))
		}
	}
	if exists(b.in("completed/" + name)) {
		t.Error("the old result passes for the new task's")
	}
	server := b.start("serve")
	b.awaitResult(name, "two")
	noError(t, os.Remove(b.in("completed/"+name)))
	b.put("pending/"+name, asking("two"))
	b.awaitResult(name, "two")
	b.finish(server, "one", "two", "two")
	wantParts(t, b.read(strings.TrimPrefix(slices.Min(b.files("completed")), b.dir)), "old result")
}

func TestBridgeWithoutAServer(t *testing.T) {
	b := newBridged(t, nil)
	b.write("maestro.hcl", `channel "bridge" { dir = "./.agent_bridge" }`)
	cancelled := b.run(0, "delegate", "never", "-f", "a.go", "-c", "why", "--json").result()
	if task := b.await("pending/task_" + cancelled.ID + ".json"); task.ID != cancelled.ID || task.Context != "why" || task.Result != nil {
		t.Errorf("got %+v", task)
	}
	b.run(0, "cancel", cancelled.ID)
	wantParts(t, *b.await("failed/task_" + cancelled.ID + ".json").Error, "cancelled")

	b.put("pending/task_00000001.json", asking("pruned"))
	b.run(0, "prune", "00000001", cancelled.ID)
	if runs := b.listed(); len(runs) > 0 || len(b.files("pending")) > 0 {
		t.Errorf("after the prune there are %v and %v", runs, b.files("pending"))
	}
	wantParts(t, *b.await("failed/task_00000001.json").Error, "prune")
	b.put("pending/task_00000001.json", asking("pruned"))
	wantParts(t, b.run(0, "status", "00000001").stdout.String(), "pending")
	noError(t, os.Remove(b.in("pending/task_00000001.json")))
	b.run(0, "stats")
	b.await("pending/task_00000001.json")

	noError(t, os.RemoveAll(b.in("running")))
	b.put("running", "in the way")
	list := b.run(0, "list")
	wantParts(t, list.stdout.String()+list.stderr.String(), "00000001", "Warning: the task files are not up to date")
}

func TestBridgeFilesThatWaitedOutrankTheQueue(t *testing.T) {
	b := newBridged(t, nil)
	b.run(0, "delegate", "queued")
	b.put("pending/task_urgent.json", `{"instructions": "urgent", "priority": 9}`)
	wantJSON(t, b.finish(b.start("serve"), "queued", "urgent"), `["urgent", "queued"]`)
}

func TestBridgeShowsTasksThatEndedBeforeMaestro(t *testing.T) {
	b := newBridged(t, map[string]string{
		"completed/task_0000000a.json": `{"instructions": "old work", "result": "done", "created_at": "2026-03-02T09:15:00Z"}`,
		"failed/task_0000000b.json":    `{"instructions": "lost work", "error": "no", "created_at": "2026-03-03T09:15:00Z"}`,
	})
	b.run(0, "prune", b.run(0, "cancel", b.enqueue("delegate", "pruned"), "--json").result().ID)
	fresh := b.enqueue("delegate", "new work")
	listed := func(flags ...string) (ids []string) {
		var runs []sdk.Run
		noError(t, json.Unmarshal(b.run(0, append([]string{"list", "--json"}, flags...)...).stdout.Bytes(), &runs))
		for _, run := range runs {
			ids = append(ids, strings.Replace(run.ID, fresh, "fresh", 1))
		}
		return ids
	}
	wantJSON(t, [][]string{listed(), listed("-n", "2"), listed("-s", "COMPLETED"), listed("--kind", "chat")},
		`[["fresh", "0000000b", "0000000a"], ["fresh", "0000000b"], ["0000000a"], null]`)
	wantParts(t, b.run(0, "stats").stdout.String(), "3 runs", "1 completed", "1 failed", "1 pending\n0ms")
	if status := b.run(0, "status", "0000000b").stdout.String(); strings.Contains(status, "resume") || !strings.Contains(status, "maestro retry 0000000b") {
		t.Errorf("a file can only be retried:\n%s", status)
	}
}

func TestBridgeFolderComesAndGoes(t *testing.T) {
	b := newBridged(t, nil)
	noError(t, os.RemoveAll(b.in("")))
	server := b.start("serve")
	early := b.run(0, "delegate", "early", "--wait", "--json").result()
	if exists(b.in("")) {
		t.Error("the folder was made unasked")
	}
	for _, text := range []string{"one", "two"} {
		eventually(func() bool { return os.RemoveAll(b.in("")) == nil })
		b.put("pending/task_"+text+".json", asking(text))
		b.awaitResult("task_"+text+".json", text)
		b.awaitResult("task_"+early.ID+".json", "early")
	}
	b.finish(server, "early", "one", "two")
}

// A task that is under way when its server dies asks the model again, so this counts runs.
func TestBridgeLosesAndRepeatsNothingWhenKilled(t *testing.T) {
	b := newBridged(t, nil)
	const rounds, each = 8, 6
	for round := range rounds {
		for i := range each {
			b.put(fmt.Sprintf("pending/task_%d_%d.json", round, i), fmt.Sprintf(`{"id": "a1b2c3d4", "instructions": "%d_%d"}`, round, i))
		}
		calls := []*call{b.start("list"), b.start("stats"), b.start("serve")}
		eventually(func() bool { return len(b.files(".work/claims")) > 0 || len(b.mirrored()) == each*(round+1) })
		time.Sleep(rand.N(20 * time.Millisecond))
		for _, c := range calls {
			killBridgesOf(c.Process.Pid)
			_, _ = c.Process.Kill(), c.Wait()
		}
	}
	var lists []*call
	for range 10 {
		lists = append(lists, b.start("list"))
	}
	b.start("serve")
	for _, list := range lists {
		if list.expect(0).stderr.Len() > 0 {
			t.Error(&list.stderr)
		}
	}
	eventually(func() bool {
		return len(b.files("completed"))+len(b.files("failed")) >= rounds*each && len(b.files("running")) == 0
	})
	titles, runs := map[string]bool{}, b.listed()
	for _, run := range runs {
		titles[run.Title] = true
		b.await(string(run.Status) + "/task_" + run.Title + ".json")
	}
	if files := b.files("[a-z]*"); len(runs) != rounds*each || len(titles) != len(runs) || len(files) != len(runs) {
		t.Errorf("%d runs of %d tasks, with the files %v", len(runs), len(titles), files)
	}
}

// mirrored are those that the bridge wrote.
func (b *bridged) mirrored() []string {
	return slices.DeleteFunc(b.files("[a-z]*"), func(path string) bool {
		text, _ := os.ReadFile(path)
		return !strings.Contains(string(text), `"status"`)
	})
}

// killBridgesOf gives the plugin no time to finish its turn. Without /proc, it ends with its parent.
func killBridgesOf(parent int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			command, _ := os.ReadFile("/proc/" + child + "/cmdline")
			if pid, _ := strconv.Atoi(child); pid > 0 && strings.HasSuffix(string(command), "\x00"+bridge.Name+"\x00") {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
