//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

const (
	roundsOfAProject = 10
	runsOfARound     = 6
	// killsOfARound stays under the three in a row at which a server gives a run up.
	killsOfARound = 2
)

// killServers compares rounds of work during which a server suffers kills with one during which it does not.
func (k *killer) killServers(t *testing.T) {
	var want []string
	k.repeat(t, func(t *testing.T, number int) {
		s := &killedServer{killedProject: newKilledProject(t)}
		noError(t, os.MkdirAll(s.path(".agent_bridge/pending"), 0o700))
		s.current.Store(s.startServer())
		rounds := 0
		if number == 0 {
			began := time.Now()
			want = s.round("j00", &killer{})
			rounds, k.span = 1, time.Since(began)/2
			wantParts(t, strings.Join(want, "\n"), "Jd+++written1", "Jt+++written1", "Jb+++written1", "Jc2+++unread2", "Jw123z")
		}
		for ; rounds < roundsOfAProject && k.left > 0 && !t.Failed(); rounds++ {
			if got := s.round(fmt.Sprintf("j%02d", rounds), k); !slices.Equal(got, want) {
				t.Errorf("round %d came to\n%q\nand without kills to\n%q", rounds, got, want)
			}
			k.tally.add("acknowledged tasks, messages and runs under serve", runsOfARound)
		}
		s.current.Load().api() // it handles signals by now
		s.current.Load().stop()
		s.audit(rounds*runsOfARound, k.tally)
	})
}

// killedServer is one server after another.
type killedServer struct {
	killedProject
	current atomic.Pointer[server]
}

// round returns what each client got, with J for the round's name.
func (s *killedServer) round(name string, k *killer) []string {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	c := patientClient{s, ctx}
	clients := []func(string) string{c.delegate, c.postTask, c.dropFile, c.chat, c.runWorkflow}
	got, done := make([]string, len(clients)), make(chan struct{})
	go func() {
		defer close(done)
		var all sync.WaitGroup
		for i, client := range clients {
			all.Go(func() { got[i] = strings.ReplaceAll(client(name), name, "J") })
		}
		all.Wait()
	}()
	for range killsOfARound {
		live := s.current.Load()
		hit, fatal := k.strike(s.markedProject, live.Process.Pid, done)
		if !hit {
			break
		}
		if fatal {
			live.expect(-1)
			s.current.Store(s.startServer())
		}
	}
	<-done
	return got
}

// patientClient repeats a request until it is acknowledged, and never after that.
type patientClient struct {
	*killedServer
	ctx context.Context
}

func (c patientClient) pause() bool { return sleep.For(c.ctx, 20*time.Millisecond) == nil }

func (c patientClient) delegate(round string) string {
	job := round + "d"
	for c.ctx.Err() == nil {
		var run sdk.Run
		if c.command(&run, "delegate", "job:"+job) {
			return c.await(run.ID) + c.read("made-"+job)
		}
		// It was killed, and may have stored the task first.
		var runs []sdk.Run
		for !c.command(&runs, "list") {
			if !c.pause() {
				break
			}
		}
		if i := slices.IndexFunc(runs, func(run sdk.Run) bool { return run.Title == "job:"+job }); i >= 0 {
			return c.await(runs[i].ID) + c.read("made-"+job)
		}
	}
	return "never acknowledged"
}

// command reports whether maestro printed its result. It may fail only by being killed.
func (c patientClient) command(result any, args ...string) bool {
	command := exec.CommandContext(c.ctx, filepath.Join(toolsDir(), "maestro"), append(args, "--json")...)
	var stderr strings.Builder
	command.Dir, command.Env, command.Stderr = c.dir, c.env, &stderr
	printed, err := command.Output()
	if exitCodeOfError(err) > 0 {
		c.t.Errorf("%v: %v\n%s", args, err, &stderr)
	}
	return json.Unmarshal(printed, result) == nil
}

func (c patientClient) postTask(round string) string {
	job := round + "t"
	return c.await(c.submit("/tasks", `{"instructions": "job:%s", "worktree": true}`, job)) + c.read("made-"+job)
}

func (c patientClient) dropFile(round string) string {
	name := "task_" + round + ".json"
	if err := os.WriteFile(c.path(".agent_bridge/pending/"+name), fmt.Appendf(nil, `{"instructions": "job:%sb"}`, round), 0o600); err != nil {
		return err.Error()
	}
	var task struct{ Result string }
	for json.Unmarshal([]byte(c.read(".agent_bridge/completed/"+name)), &task) != nil {
		if !c.pause() {
			break
		}
	}
	return task.Result
}

func (c patientClient) chat(round string) string {
	body := `{"message": "job:%s", "sessionId": "` + round + `"}`
	first, second := c.submit("/chat", body, round+"c1"), c.submit("/chat", body, round+"c2")
	return c.await(first) + c.await(second) + c.get("/chat/"+round)
}

func (c patientClient) runWorkflow(round string) string {
	id := c.submit("/runs", `{"workflow": "sub", "inputs": {"word": %q}}`, round+"w")
	waited := c.await(id)
	c.send(http.MethodPost, "/runs/"+id+"/answer", `{"step": "ask", "value": "`+killedAnswer+`"}`, "", func(response *http.Response) bool {
		return response.StatusCode == http.StatusAccepted
	})
	return waited + c.await(id)
}

// submit returns the id of the run for a job, as soon as the headers acknowledge it.
func (c patientClient) submit(path, format, job string) (id string) {
	c.send(http.MethodPost, path, fmt.Sprintf(format, job), job, func(response *http.Response) bool {
		id = response.Header.Get("X-Run-Id") + strings.TrimPrefix(response.Header.Get("Location"), "/runs/")
		return true
	})
	return id
}

// await returns a run's status and outputs, once it has ended or waits.
func (c patientClient) await(id string) string {
	for ; c.ctx.Err() == nil; c.pause() {
		c.get("/runs/" + id + "/events")
		var run sdk.Run
		if text := c.get("/runs/" + id); json.Unmarshal([]byte(text), &run) != nil || run.ID == "" || run.Error != nil {
			return text
		} else if run.Status.Ended() || run.Status == sdk.StatusWaiting {
			return fmt.Sprintf("%s %s ", run.Status, run.Outputs)
		}
	}
	return "never ended"
}

func (c patientClient) get(path string) (text string) {
	c.send(http.MethodGet, path, "", "", func(response *http.Response) bool {
		body, err := io.ReadAll(response.Body)
		text = string(body)
		return err == nil
	})
	return text
}

// send repeats a request until take accepts an answer, or the server refuses it.
func (c patientClient) send(method, path, body, key string, take func(*http.Response) bool) {
	for ; c.ctx.Err() == nil; c.pause() {
		url := c.url()
		request, err := http.NewRequestWithContext(c.ctx, method, url+path, strings.NewReader(body))
		if url == "" || err != nil {
			continue
		}
		request.Header.Set("Authorization", "Bearer "+apiToken)
		request.Header.Set("Idempotency-Key", key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			continue
		}
		settled := response.StatusCode < http.StatusInternalServerError && take(response)
		if response.StatusCode/100 == 4 {
			refusal, _ := io.ReadAll(response.Body)
			c.t.Errorf("%s %s: %s %s", method, path, response.Status, refusal)
			settled = true
		}
		if _ = response.Body.Close(); settled {
			return
		}
	}
}

// url is empty while the channel is down, since its port may then be another's.
func (s *killedServer) url() (url string) {
	live := s.current.Load()
	for line := range strings.Lines(live.log()) {
		if _, rest, found := strings.Cut(line, "url="); found {
			url = strings.Fields(rest)[0]
		} else if strings.Contains(line, "again_in=") && strings.Contains(line, "channel=rest") {
			url = ""
		}
	}
	if !live.alive() {
		return ""
	}
	return url
}
