//go:build linux

package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk"
)

// buildWorker puts maestro-temporal beside the test's maestro.
var buildWorker = sync.OnceValue(func() error {
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", workerProgram(), "../maestro-temporal")
	_ = os.Remove(workerProgram()) // it may be a link to one that is installed
	if printed, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, printed)
	}
	return nil
})

func workerProgram() string { return filepath.Join(toolsDir(), "maestro-temporal") }

// patiently is [eventually] for what takes a server and several processes.
func patiently(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// daemon is a process that writes to a file, and dies with the test binary.
type daemon struct {
	*exec.Cmd
	log   string
	ended chan struct{}
}

func startDaemon(t testing.TB, dir string, env []string, log string, args ...string) *daemon {
	t.Helper()
	file, err := os.Create(log)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	d := &daemon{exec.Command(args[0], args[1:]...), log, make(chan struct{})}
	d.Dir, d.Env, d.Stdout, d.Stderr, d.SysProcAttr = dir, env, file, file, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := d.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = d.Wait(); close(d.ended) }()
	return d
}

func (d *daemon) stop(signal syscall.Signal) {
	_ = d.Process.Signal(signal) // it may have ended
	<-d.ended
}

func (d *daemon) said() string {
	text, _ := os.ReadFile(d.log)
	return string(text)
}

func (d *daemon) await(t testing.TB, text string) {
	t.Helper()
	patiently(t, text, func() bool {
		select {
		case <-d.ended:
			if !strings.Contains(d.said(), text) {
				t.Fatalf("%v has ended without %q:\n%s", d.Args, text, d.said())
			}
		default:
		}
		return strings.Contains(d.said(), text)
	})
}

// temporalServer is `temporal server start-dev`.
type temporalServer struct {
	*daemon
	dir, port, httpPort string
	flags               []string
}

func unusedPort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func newTemporalServer(t testing.TB, flags ...string) *temporalServer {
	t.Helper()
	testenv.Program(t, "temporal")
	dir, err := os.MkdirTemp("", "maestro-test")
	if err := cmp.Or(err, buildWorker()); err != nil {
		t.Fatal(err)
	}
	s := &temporalServer{dir: dir, port: unusedPort(t), httpPort: unusedPort(t), flags: flags}
	s.start(t)
	return s
}

func (s *temporalServer) start(t testing.TB) {
	t.Helper()
	args := []string{testenv.Program(t, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", s.port, "--http-port", s.httpPort}
	for _, setting := range []string{
		"history.transferProcessorMaxPollRPS=10000", "matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1",
		"frontend.enableServerVersionCheck=false",
	} {
		args = append(args, "--dynamic-config-value", setting)
	}
	s.daemon = startDaemon(t, s.dir, []string{"HOME=" + s.dir, "GOGC=300"}, filepath.Join(s.dir, "log"), append(args, s.flags...)...)
	s.await(t, ":"+s.port+"\n")
}

func (s *temporalServer) close() {
	s.stop(syscall.SIGKILL)
	_ = os.RemoveAll(s.dir)
}

func (s *temporalServer) address() string { return "127.0.0.1:" + s.port }

var sharedTemporal struct {
	sync.Mutex
	users  int
	server *temporalServer
}

// shareTemporal makes t parallel. Tests count as users before any goes on, so one server lasts for all.
func shareTemporal(t *testing.T) *temporalServer {
	t.Helper()
	shared := &sharedTemporal
	shared.Lock()
	shared.users++
	shared.Unlock()
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 && shared.server != nil {
			shared.server.close()
			shared.server = nil
		}
	})
	t.Parallel()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = newTemporalServer(t)
	}
	return shared.server
}

// workflows calls the server's HTTP API, which spares this binary Temporal's SDK.
func (s *temporalServer) workflows(t testing.TB, method, path string, into any) {
	t.Helper()
	request, _ := http.NewRequest(method, "http://127.0.0.1:"+s.httpPort+"/api/v1/namespaces/default/workflows/"+path, strings.NewReader("{}"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err := cmp.Or(err, json.Unmarshal(body, into)); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v: %.1000s", path, err, body)
	}
}

// executionOf describes the latest execution of a workflow.
func (s *temporalServer) executionOf(t testing.TB, workflow string) (id, first string) {
	t.Helper()
	var described struct {
		WorkflowExecutionInfo struct {
			Execution  struct{ RunID string }
			FirstRunID string
		}
	}
	s.workflows(t, http.MethodGet, workflow, &described)
	return described.WorkflowExecutionInfo.Execution.RunID, described.WorkflowExecutionInfo.FirstRunID
}

// temporalHistory is that of one execution.
type temporalHistory struct {
	workflow string
	events   []json.RawMessage
}

// histories returns a run's since it was last started or resumed, and those of its crews.
func (s *temporalServer) histories(t testing.TB, run string) (all []temporalHistory) {
	t.Helper()
	type execution struct{ WorkflowID, RunID string }
	for todo := []execution{{WorkflowID: "maestro-" + run}}; len(todo) > 0; todo = todo[1:] {
		history := temporalHistory{workflow: todo[0].WorkflowID}
		for token, more := "", true; more; more = token != "" {
			var page struct {
				History       struct{ Events []json.RawMessage }
				NextPageToken string
			}
			query := url.Values{"execution.runId": {todo[0].RunID}, "nextPageToken": {token}}
			s.workflows(t, http.MethodGet, history.workflow+"/history?noPayloadShorthand&"+query.Encode(), &page)
			history.events, token = append(history.events, page.History.Events...), page.NextPageToken
		}
		for _, text := range history.events {
			var event struct {
				WorkflowExecutionStartedEventAttributes      struct{ ContinuedExecutionRunID string }
				ChildWorkflowExecutionStartedEventAttributes struct{ WorkflowExecution execution }
			}
			if err := json.Unmarshal(text, &event); err != nil {
				t.Fatal(err)
			}
			if earlier := event.WorkflowExecutionStartedEventAttributes.ContinuedExecutionRunID; earlier != "" {
				todo = append(todo, execution{history.workflow, earlier})
			}
			if crew := event.ChildWorkflowExecutionStartedEventAttributes.WorkflowExecution; crew.RunID != "" {
				todo = append(todo, crew)
			}
		}
		all = append(all, history)
	}
	return all
}

// cluster is a user's project, and a task queue of its own. Its steps find a shared folder
// in $OUT, and the name of their worker in $WORKER.
type cluster struct {
	*project
	server    *temporalServer
	taskQueue string
	out       *project
	blobs     string
}

func newCluster(t *testing.T, server *temporalServer, files map[string]string) *cluster {
	t.Helper()
	c := &cluster{project: newProject(t, files), server: server, taskQueue: rand.Text(), out: newProject(t, nil), blobs: tempDir(t)}
	c.env = append(c.env, "OUT="+c.out.dir, "MAESTRO_BLOBS="+c.blobs)
	return c
}

func onAddress(address, taskQueue string) string {
	return "temporal://" + address + "/default?task-queue=" + taskQueue
}

func (c *cluster) on(args ...string) []string {
	return append(args, "--on", onAddress(c.server.address(), c.taskQueue))
}

func (c *cluster) run(code int, args ...string) *call {
	c.t.Helper()
	return c.project.run(code, c.on(args...)...)
}

func (c *cluster) submit(args ...string) (id string) {
	c.t.Helper()
	return c.run(0, append([]string{"run", "--detach", "--json"}, args...)...).result().ID
}

// outcome waits until a run rests.
func (c *cluster) outcome(id string, want sdk.Status) sdk.Run {
	c.t.Helper()
	run := c.run(0, "status", id, "--wait", "--json").result()
	if run.Status != want {
		c.t.Fatalf("the run is %s, want %s: %s", run.Status, want, *cmp.Or(run.Error, new("")))
	}
	return run
}

// watched starts a program whose output can be read while it runs.
func (c *cluster) watched(dir string, env []string, args ...string) *daemon {
	c.t.Helper()
	d := startDaemon(c.t, dir, env, filepath.Join(tempDir(c.t), "log"), args...)
	c.t.Cleanup(func() {
		if d.stop(syscall.SIGTERM); c.t.Failed() {
			c.t.Logf("%v said:\n%.3000s", args[1:], d.said())
		}
	})
	return d
}

// worker starts one with a home and a project folder of its own, which has only maestro.hcl.
func (c *cluster) worker(name string, flags ...string) *daemon {
	c.t.Helper()
	own := newProject(c.t, map[string]string{"maestro.hcl": c.read("maestro.hcl")})
	args := []string{workerProgram(), "worker", "--address", c.server.address(), "--task-queue", c.taskQueue, "--identity", name, "--drain", "0s"}
	d := c.watched(own.dir, slices.Concat(c.env, []string{"HOME=" + tempDir(c.t), "WORKER=" + name}), append(args, flags...)...)
	d.await(c.t, "taking steps")
	return d
}

// await waits for a file of the shared folder.
func (c *cluster) await(name string) {
	c.t.Helper()
	patiently(c.t, name, func() bool { return exists(c.out.path(name)) })
}

func (c *cluster) wantOut(name, want string) {
	c.t.Helper()
	if got := c.out.read(name); got != want {
		c.t.Errorf("%s has %q, want %q", name, got, want)
	}
}

func stepStatuses(run sdk.Run) map[string]sdk.Status {
	statuses := map[string]sdk.Status{}
	for _, step := range run.Steps {
		statuses[step.ID] = step.Status
	}
	return statuses
}
