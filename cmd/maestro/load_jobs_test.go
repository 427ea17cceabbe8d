//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/internal/standin/botapi"
	"github.com/maestro-workflows/maestro/plugins/channels/bridge"
	"github.com/maestro-workflows/maestro/sdk"
)

const loadConfig = `
queue { workers = 4 }
budget { daily_usd = 10000 }
channel "rest" { webhook_memory = %q }
trigger "tick" {
  cron     = "@every 1s"
  workflow = "sum"
  inputs   = { word = event.time }
}
trigger "hook" {
  webhook_secret = secret("HOOK_SECRET")
  workflow       = "sum"
  inputs         = { word = event.body.word }
}`

const loadHookSecret = "shared-with-the-sender"

var loadFiles = map[string]string{
	".agent_bridge/pending/.keep": "",
	// This is the built-in one, but that its sessions are summarised within minutes.
	"workflows/chat.hcl": `
input "prompt" {}
input "session" {}
step "reply" {
  agent       = "orchestrator"
  session     = input.session
  prompt      = input.prompt
  max_history = 3000
}
output "reply" { value = step.reply.output }`,
	"workflows/sum.hcl": `
input "word" {}
step "sum" {
  tool = "calculator"
  args = { expression = "6 * 7" }
}
output "said" { value = "${input.word} ${step.sum.output.result}" }`,
	"workflows/sh.hcl": `
input "word" {}
step "sh" { command = ["sh", "-c", input.word] }
output "said" { value = step.sh.output }`,
	"workflows/ask.hcl": `
input "word" {}
step "ask" { ask = "What follows ${input.word}?" }
output "said" { value = "${input.word} ${step.ask.output}" }`,
}

// load is a server with all its channels, and those who use it.
type load struct {
	*markedProject
	server               *server
	model                *standin.Server
	bot                  *botapi.Server
	store                *store.Client
	client               *http.Client
	url, home, vitalsDir string
	// These are lent to one job at a time.
	callers, botUsers chan *loadCaller
	fileNames         chan string

	jobs, runs, wrong atomic.Int64
	// One prune at a time adds to these.
	pruned int
	ticks  map[string]bool
}

// loadCaller comes back to one conversation. last is the number of its latest message.
type loadCaller struct{ id, last int }

func startLoad(t *testing.T, plan loadPlan) *load {
	const returning = 6
	l := &load{
		markedProject: newMarkedProject(t, loadFiles), client: &http.Client{Transport: &http.Transport{}}, home: tempDir(t), ticks: map[string]bool{},
		callers: make(chan *loadCaller, returning), botUsers: make(chan *loadCaller, returning), fileNames: make(chan string, returning),
	}
	for id := 1; id <= returning; id++ {
		l.callers <- &loadCaller{id: id}
		l.botUsers <- &loadCaller{id: id}
		l.fileNames <- fmt.Sprintf("task_again%d.json", id)
	}
	l.write("maestro.hcl", fmt.Sprintf(loadConfig, plan.webhookMemory))
	l.model, l.bot, l.vitalsDir = l.serveModel(loadModel()), withBot(l.project).api, cmp.Or(os.Getenv("MAESTRO_TEST_PROFILES"), tempDir(t))
	l.env = append(l.env, "HOME="+l.home, "LOG_LEVEL=info", "HOOK_SECRET="+loadHookSecret, vitalsVariable+"="+l.vitalsDir)
	server, api := l.serveAPI()
	l.server, l.url, l.store = server, api.url, l.storeClient()
	return l
}

// loadModel does tasks. In chat it hands off, uses a tool, and says which two messages it has heard last.
func loadModel() func(standin.Request) standin.Reply {
	messages := regexp.MustCompile(`message-(\d+)`)
	return func(request standin.Request) standin.Reply {
		before, now := "0", "0"
		for _, match := range messages.FindAllStringSubmatch(request.Text(), -1) {
			before, now = now, match[1]
		}
		switch sum := now + " + 0.5"; {
		case taskOf(request) != "":
			return doTasks(request)
		case wantsNotes(request):
			return standin.Reply{Text: "Notes."}
		case slices.Contains(request.ToolNames(), "delegate_to_agent"):
			return calling(standin.Call("delegate_to_agent", map[string]string{"agent_name": "personal-assistant", "message": "Answer."}))
		case !strings.Contains(string(request.Body), now+".5"):
			return calling(standin.Call("calculator", map[string]string{"expression": sum}))
		}
		return standin.Reply{Text: fmt.Sprintf("Heard %s after %s.", now, before)}
	}
}

// loadDeck is the mix of jobs.
var loadDeck = []func(loadJob){
	loadJob.chatAnew, loadJob.chatAnew, loadJob.chatAgain, loadJob.chatAgain, loadJob.chatAgain, loadJob.chatAndLeave,
	loadJob.telegramAnew, loadJob.telegramAgain, loadJob.telegramAgain,
	loadJob.delegate, loadJob.postTask, loadJob.postTask, loadJob.dropFile, loadJob.dropFile, loadJob.dropFileAgain,
	loadJob.webhook, loadJob.webhook, loadJob.runCommand, loadJob.ask,
	loadJob.failTask, loadJob.failCommand, loadJob.cancelTask, loadJob.cancelCommand,
	loadJob.watchAndLeave, loadJob.watchAndLeave, loadJob.look,
}

// loadJob is one thing that a user does, on a goroutine that ends at the first wrong answer.
type loadJob struct {
	*load
	ctx    context.Context
	number int
}

func (l *load) do(number int, job func(loadJob)) {
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	defer cancel() // which closes its streams
	job(loadJob{l, ctx, number})
}

func (l *load) command(args ...string) ([]byte, error) {
	var stderr strings.Builder
	c := exec.CommandContext(l.t.Context(), filepath.Join(toolsDir(), "maestro"), args...)
	c.Dir, c.Env, c.Stderr = l.dir, l.env, &stderr
	output, err := c.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w: %s", args, err, &stderr)
	}
	return output, err
}

func (j loadJob) must(err error) {
	if j.t.Helper(); err != nil {
		j.t.Errorf("job %d: %v", j.number, err)
		j.wrong.Add(1)
		runtime.Goexit()
	}
}

func (j loadJob) want(got, want string) {
	if j.t.Helper(); got != want {
		j.must(fmt.Errorf("got %q, want %q", got, want))
	}
}

func (j loadJob) wait(what string, holds func() bool) {
	for j.t.Helper(); !holds(); time.Sleep(25 * time.Millisecond) {
		if j.ctx.Err() != nil {
			j.must(fmt.Errorf("gave up waiting for %s", what))
		}
	}
}

func (j loadJob) word() string { return "word-" + strconv.Itoa(j.number) }

type loadBody = map[string]any

func (j loadJob) open(status int, route string, body loadBody, headers ...string) *http.Response {
	j.t.Helper()
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body)
	}
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(j.ctx, method, j.url+path, strings.NewReader(string(data)))
	j.must(err)
	request.Header.Set("Authorization", "Bearer "+apiToken)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := j.client.Do(request)
	if j.must(err); response.StatusCode != status {
		text, _ := io.ReadAll(response.Body)
		j.must(fmt.Errorf("%s: %d %s", route, response.StatusCode, text))
	}
	return response
}

// fetch decodes the answer, unless into is nil.
func (j loadJob) fetch(into any, status int, route string, body loadBody, headers ...string) {
	j.t.Helper()
	response := j.open(status, route, body, headers...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if j.must(err); into != nil {
		j.must(json.Unmarshal(data, into))
	}
}

// listen reads a stream until an event has this name and this part in its data, and leaves.
func (j loadJob) listen(route string, body loadBody, name, part string) (header http.Header, events []sentEvent) {
	j.t.Helper()
	response := j.open(http.StatusOK, route, body)
	defer response.Body.Close()
	var event sentEvent
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
		case "event":
			event.name = value
		case "data":
			event.data = value
			if events = append(events, event); event.name == name && strings.Contains(value, part) {
				return response.Header, events
			}
		}
	}
	j.must(fmt.Errorf("%s: no event %s %s in %.2000v", route, name, part, events))
	return nil, nil
}

// outcome waits until a run rests, and checks its status, and its error or else its one output.
func (j loadJob) outcome(id string, status sdk.Status, text string) {
	j.t.Helper()
	var run sdk.Run
	_, events := j.listen("GET /runs/"+id+"/events", nil, "done", "")
	j.must(json.Unmarshal([]byte(events[len(events)-1].data), &run))
	j.want(string(run.Status), string(status))
	if status == sdk.StatusCompleted {
		j.want(sdk.Typed(slices.Concat(run.Outputs["said"], run.Outputs["result"], run.Outputs["reply"])), text)
	} else if problem := *cmp.Or(run.Error, new("")); !strings.Contains(problem, text) {
		j.want(problem, text)
	}
}

func (j loadJob) queue(route string, body loadBody) string {
	var run sdk.Run
	j.runs.Add(1)
	j.fetch(&run, http.StatusAccepted, route, body)
	return run.ID
}

func (j loadJob) startRun(workflow, word string) string {
	return j.queue("POST /runs", loadBody{"workflow": workflow, "inputs": loadBody{"word": word}})
}

func (j loadJob) startTask(instructions string) string {
	return j.queue("POST /tasks", loadBody{"instructions": instructions})
}

// message is the job's own. The reply to it shows whether the conversation's last one was remembered.
func (j loadJob) message(caller *loadCaller) (text, reply string) {
	j.runs.Add(1)
	text, reply = fmt.Sprintf("This is message-%d.", j.number), fmt.Sprintf("Heard %d after %d.", j.number, caller.last)
	caller.last = j.number
	return text, reply
}

func (j loadJob) chatAnew() {
	var answer struct{ Response string }
	text, reply := j.message(&loadCaller{})
	j.fetch(&answer, http.StatusOK, "POST /chat", loadBody{"message": text, "stream": false})
	j.want(answer.Response, reply)
}

func (j loadJob) chatAgain() {
	caller := <-j.callers
	defer func() { j.callers <- caller }()
	text, reply := j.message(caller)
	_, events := j.listen("POST /chat", loadBody{"message": text, "sessionId": strconv.Itoa(caller.id)}, "done", "")
	var streamed strings.Builder
	for _, event := range events {
		if piece := (struct{ Text string }{}); event.name == "text" {
			j.must(json.Unmarshal([]byte(event.data), &piece))
			streamed.WriteString(piece.Text)
		}
	}
	j.want(streamed.String(), reply)
}

func (j loadJob) chatAndLeave() {
	text, reply := j.message(&loadCaller{})
	header, _ := j.listen("POST /chat", loadBody{"message": text}, "tool_call", "")
	j.outcome(header.Get("X-Run-Id"), sdk.StatusCompleted, reply)
}

// telegramAnew opens a topic, as one of the users who do not come back.
func (j loadJob) telegramAnew() { j.telegram(&loadCaller{id: 7 + j.number%3}, j.number) }

func (j loadJob) telegramAgain() {
	caller := <-j.botUsers
	defer func() { j.botUsers <- caller }()
	j.telegram(caller, 0)
}

func (j loadJob) telegram(caller *loadCaller, topic int) {
	text, reply := j.message(caller)
	j.bot.Send(botapi.Incoming{User: int64(caller.id), Topic: int64(topic), Text: text})
	j.wait(reply, func() bool {
		return slices.ContainsFunc(j.bot.Messages(int64(caller.id)), func(m botapi.Message) bool {
			said, notice, _ := strings.Cut(m.Text, "\n")
			return said == reply && m.Topic == int64(topic) && (notice == "" || strings.HasSuffix(notice, "the older part of the conversation"))
		})
	})
}

// collect reads a task's file once it has ended, and deletes it, which is its reader's job.
func (j loadJob) collect(part, name string) (task bridge.Task) {
	path := j.path(filepath.Join(bridge.DefaultDir, part, name))
	j.wait(path, func() bool { return exists(path) })
	data, err := os.ReadFile(path)
	j.must(cmp.Or(err, json.Unmarshal(data, &task), os.Remove(path)))
	return task
}

func (j loadJob) done() string { return "Did " + j.word() + "\nin two lines" }

func (j loadJob) collectResult(name string) {
	j.want(*cmp.Or(j.collect("completed", name).Result, new("")), j.done())
}

func (j loadJob) delegate() {
	var run sdk.Run
	j.runs.Add(1)
	output, err := j.command("delegate", j.word(), "--wait", "--json")
	j.must(cmp.Or(err, json.Unmarshal(output, &run)))
	j.want(sdk.Typed(run.Outputs["result"]), j.done())
	j.collectResult("task_" + run.ID + ".json")
}

func (j loadJob) postTask() {
	id := j.startTask(j.word())
	j.outcome(id, sdk.StatusCompleted, j.done())
	j.collectResult("task_" + id + ".json")
}

func (j loadJob) dropFile() { j.drop("task_" + j.word() + ".json") }

func (j loadJob) dropFileAgain() {
	name := <-j.fileNames
	defer func() { j.fileNames <- name }()
	j.drop(name)
}

func (j loadJob) drop(name string) {
	j.runs.Add(1)
	j.must(os.WriteFile(j.path(filepath.Join(bridge.DefaultDir, "pending", name)), []byte(asking(j.word())), 0o600))
	j.collectResult(name)
}

func (j loadJob) webhook() {
	var first, repeat struct{ Run string }
	body, mac := loadBody{"word": j.word()}, hmac.New(sha256.New, []byte(loadHookSecret))
	data, _ := json.Marshal(body)
	mac.Write(data)
	headers := []string{"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-GitHub-Delivery", j.word()}
	j.runs.Add(1)
	j.fetch(&first, http.StatusAccepted, "POST /hooks/hook", body, headers...)
	j.fetch(&repeat, http.StatusOK, "POST /hooks/hook", body, headers...)
	j.want(repeat.Run, first.Run)
	j.outcome(first.Run, sdk.StatusCompleted, j.word()+" 42")
}

func (j loadJob) runCommand() {
	j.outcome(j.startRun("sh", "echo "+j.word()), sdk.StatusCompleted, j.word())
}

func (j loadJob) ask() {
	id := j.startRun("ask", j.word())
	j.outcome(id, sdk.StatusWaiting, "")
	j.fetch(nil, http.StatusAccepted, "POST /runs/"+id+"/answer", loadBody{"step": "ask", "value": "this"})
	j.outcome(id, sdk.StatusCompleted, j.word()+" this")
}

func (j loadJob) failTask() {
	id := j.startTask("fail")
	j.outcome(id, sdk.StatusFailed, "not today")
	j.collect("failed", "task_"+id+".json")
}

func (j loadJob) failCommand() {
	j.outcome(j.startRun("sh", "echo "+j.word()+" >&2; exit 3"), sdk.StatusFailed, j.word())
}

func (j loadJob) cancelTask() {
	id := j.startTask("hang")
	j.cancel(id, `"step":"work"`)
	j.collect("failed", "task_"+id+".json")
}

// cancelCommand stops one that has a child of its own.
func (j loadJob) cancelCommand() {
	j.cancel(j.startRun("sh", "sleep 600 & echo $((6 * 7))th; wait"), "42th")
}

// cancel watches a run until it is under way.
func (j loadJob) cancel(id, sign string) {
	j.listen("GET /runs/"+id+"/events", nil, "event", sign)
	j.fetch(nil, http.StatusOK, "POST /runs/"+id+"/cancel", nil)
	j.outcome(id, sdk.StatusCancelled, "")
}

// watchAndLeave goes at the first change of any run. If no job makes one, the schedule does.
func (j loadJob) watchAndLeave() { j.listen("GET /changes", nil, "run", "") }

func (j loadJob) look() {
	for _, route := range []string{"GET /metrics", "GET /runs", "GET /stats", "GET /workflows"} {
		j.fetch(nil, http.StatusOK, route, nil)
	}
}
