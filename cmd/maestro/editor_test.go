//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk"
)

// editorClient talks to `maestro mcp`.
type editorClient struct {
	*mcp.ClientSession
	t *testing.T
}

// openEditor speaks the given version of the protocol, or else the latest.
func (p *project) openEditor(version string, options mcp.ClientOptions) editorClient {
	p.t.Helper()
	command := exec.Command(filepath.Join(toolsDir(), "maestro"), "mcp")
	command.Dir, command.Env = p.dir, p.env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &options).Connect(p.t.Context(), &mcp.CommandTransport{Command: command}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	noError(p.t, err)
	p.t.Cleanup(func() { _ = session.Close() })
	return editorClient{session, p.t}
}

type toolArgs = map[string]any

func (e editorClient) call(failed bool, tool string, args toolArgs, want ...string) string {
	e.t.Helper()
	params := &mcp.CallToolParams{Name: tool, Arguments: args}
	params.SetProgressToken("progress")
	result, err := e.CallTool(e.t.Context(), params)
	noError(e.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != failed {
		e.t.Fatalf("%s: the failure is %t, with %s", tool, result.IsError, text)
	}
	wantParts(e.t, text, want...)
	return text
}

// start returns the arguments that name the new run.
func (e editorClient) start(tool string, args toolArgs) toolArgs {
	e.t.Helper()
	var run sdk.Run
	noError(e.t, json.Unmarshal([]byte(e.call(false, tool, args)), &run))
	return toolArgs{"id": run.ID}
}

func (e editorClient) tools() map[string]*mcp.Tool {
	e.t.Helper()
	tools := map[string]*mcp.Tool{}
	for tool, err := range e.Tools(e.t.Context(), nil) {
		noError(e.t, err)
		tools[tool.Name] = tool
	}
	return tools
}

func TestEditorToolsFollowTheFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	var changed atomic.Bool
	e := p.openEditor("", mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed.Store(true) }})
	fixed := len(e.tools())
	if exists(p.path(".maestro")) {
		t.Error("listing the tools made the state folder")
	}
	p.write("workflows/ship.hcl", shipWorkflow)
	if !eventually(changed.Load) {
		t.Fatal("the client was not told of the new workflow")
	}
	wantJSON(t, e.tools()["workflow_ship"].InputSchema, `{"type": "object", "required": ["to"], "properties": {
		"to": {"type": "string", "description": "Where to"}, "copies": {"type": "number", "description": "number", "default": 1}}}`)
	e.call(true, "workflow_ship", toolArgs{"to": "x", "access": "full"}, "access")
	e.call(true, "workflow_ship", toolArgs{"to": "x", "copies": "many"}, "copies")

	noError(t, os.Remove(p.path("workflows/ship.hcl")))
	p.write("workflows/naïve name.hcl", "step {")
	tools := e.tools()
	for name := range tools {
		if strings.HasPrefix(name, "workflow_") {
			wantParts(t, name, "workflow_na_ve_name_")
			e.call(true, name, nil, "naïve name.hcl:1")
		}
	}
	if len(tools) != fixed+1 {
		t.Errorf("the tools are %v", tools)
	}
}

func TestEditorDelegatesWithoutAServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"workflows/ship.hcl": shipWorkflow})
	long := strings.Repeat("é", 25_000) + "the end"
	var hung atomic.Bool
	model := p.serveModel(func(request standin.Request) standin.Reply {
		if strings.Contains(request.Text(), "endless") && !hung.Swap(true) || strings.Contains(request.Text(), "forever") {
			return standin.Reply{Fault: standin.Hang}
		}
		return standin.Reply{Text: long}
	})
	foreign := p.enqueue("run", "ship", "-i", "to=x", "--detach")
	p.pipeToChat(exitWaiting, "/run ship to=private")
	var progress atomic.Value
	e := p.openEditor("", mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
		progress.Store(note.Params.Message)
	}})
	e.call(true, "delegate_task", toolArgs{"instructions": "x", "access": "full"}, "access")
	e.call(true, "delegate_task", toolArgs{"instructions": "x", "target_files": []string{"../x"}}, "not inside the project")
	e.call(true, "cancel_run", toolArgs{"id": foreign}, "only the user")

	stopped := e.start("delegate_task", toolArgs{"instructions": "forever"})
	e.call(false, "cancel_run", stopped, `"cancelled"`)
	run := e.start("delegate_task", toolArgs{"instructions": "endless", "target_files": []string{"a.go"}})
	eventually(hung.Load)
	e.call(false, "wait_for_run", toolArgs{"id": run["id"], "timeout_seconds": 1}, `"running"`)
	if !eventually(func() bool { return progress.Load() == "task is running: work" }) {
		t.Errorf("the progress is %q", progress.Load())
	}
	noError(t, e.Close())

	e = p.openEditor("", mcp.ClientOptions{})
	e.call(false, "wait_for_run", run, `"completed"`, "cut at 20000 of 25007")
	e.call(false, "read_output", toolArgs{"id": run["id"], "name": "result", "offset": 20_000}, "éthe end")
	wantParts(t, latestRequest(model).Text(), "TASK: endless", "Files: a.go")
	if listed := e.call(false, "list_runs", nil, foreign); strings.Count(listed, `"id"`) != 3 {
		t.Errorf("a conversation's run is listed, or another is not: %s", listed)
	}
	e.call(false, "check_run", toolArgs{"id": foreign}, `"pending"`)
}

func TestEditorLeavesItsRunsToAServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"workflows/who.hcl": "step \"a\" { shell = \"echo $WHO\" }\noutput \"who\" { value = step.a.output }"})
	p.env = append(p.env, "WHO=the editor")
	e := p.openEditor("", mcp.ClientOptions{})
	e.call(false, "wait_for_run", e.start("workflow_who", nil), "the editor")
	p.env = append(p.env, "WHO=the server")
	server := p.serve()
	run := e.start("workflow_who", nil)
	e.call(false, "wait_for_run", run, "the server")
	e.call(false, "read_log", run, "the server")
	server.stop()
	e.call(false, "wait_for_run", e.start("workflow_who", nil), "the editor")
}

func TestEditorReadsTheEndOfALongLog(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"w.hcl": `
		step "group" {
		  step "early" { command = ["echo", "first words"] }
		}
		step "late" {
		  depends_on = [step.group]
		  shell      = "seq 500000; echo last words"
		}`})
	id := p.run(0, "run", "w.hcl", "--json").result().ID
	e := p.openEditor("", mcp.ClientOptions{})
	for _, step := range []string{"", "late"} {
		if text := e.call(false, "read_log", toolArgs{"id": id, "step": step}, "499999\n500000\nlast words"); !strings.HasPrefix(text, "…") {
			t.Errorf("the log of %q is not marked as cut: %.50s", step, text)
		}
	}
	for _, step := range []string{"group", "early"} {
		if text := e.call(false, "read_log", toolArgs{"id": id, "step": step}, "first words"); strings.ContainsAny(text, "…5") {
			t.Errorf("the log of %s is %.200s", step, text)
		}
	}
	e.call(true, "read_log", toolArgs{"id": id, "step": "lat"}, "late")
}

func TestEditorPutsQuestionsToAPersonOnly(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{"workflows/ship.hcl": shipWorkflow})
			e := p.openEditor(version, mcp.ClientOptions{})
			run := e.start("workflow_ship", toolArgs{"to": "Mars", "copies": 3})
			e.call(false, "wait_for_run", run, `"waiting"`, "Ship to Mars?", "maestro answer")
			e.call(true, "wait_for_run", toolArgs{"id": run["id"], "answer": "yes"})
			noError(t, e.Close())

			var forms atomic.Int32
			e = p.openEditor(version, mcp.ClientOptions{ElicitationHandler: func(_ context.Context, form *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				if wantParts(t, form.Params.Message, "Ship to Mars?"); forms.Add(1) == 1 {
					return &mcp.ElicitResult{Action: "decline"}, nil
				}
				return &mcp.ElicitResult{Action: "accept", Content: toolArgs{"answer": "yes"}}, nil
			}})
			e.call(false, "wait_for_run", run, `"waiting"`)
			e.call(false, "wait_for_run", run, "3 shipped to Mars")
		})
	}
}

func TestClaudeCodeAsTheEditor(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"workflows/ship.hcl": shipWorkflow})
	p.installCLIs("claude")
	const prefix = "mcp__maestro__"
	model := p.serveModel(func(request standin.Request) standin.Reply {
		if !slices.Contains(request.ToolNames(), prefix+"workflow_ship") {
			return standin.Reply{Text: "The greeting is fixed."}
		}
		results := request.ToolResults()
		switch len(results) {
		case 0:
			return calling(standin.Call(prefix+"delegate_task", toolArgs{"instructions": "Fix the greeting"}))
		case 2:
			return calling(standin.Call(prefix+"workflow_ship", toolArgs{"to": "Mars", "copies": 2}))
		case 1, 3:
			id := regexp.MustCompile(`[0-9a-f]{12}`).FindString(results[len(results)-1].Text)
			return calling(standin.Call(prefix+"wait_for_run", toolArgs{"id": id}))
		}
		return standin.Reply{Text: results[1].Text + results[3].Text}
	})
	claude := testenv.CLI(t, "claude")
	p.command(claude, "mcp", "add", "maestro", "--", "maestro", "mcp")
	p.env = append(p.env, "ENABLE_TOOL_SEARCH=false") // else the model must look the tools up first
	said := p.command(claude, "-p", "Get it done.", "--allowedTools", "mcp__maestro")
	wantParts(t, said, `"result":"The greeting is fixed."`, `"status":"waiting"`, "Ship to Mars?")
	wantParts(t, string(latestRequest(model).Body), "Never answer one yourself")
}

func TestEditorThatLeavesDuringAWaitEndsTheCommand(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"workflows/ship.hcl": shipWorkflow})
	id := p.enqueue("run", "ship", "-i", "to=x", "--detach")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := &call{t: t, Cmd: exec.CommandContext(ctx, filepath.Join(toolsDir(), "maestro"), "mcp")}
	c.Dir, c.Env, c.Stderr = p.dir, p.env, &c.stderr
	in, _ := c.StdinPipe()
	out, _ := c.StdoutPipe()
	noError(t, c.Start())
	fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"wait_for_run","arguments":{"id":%q,"timeout_seconds":600},"_meta":{"progressToken":1}}}
`, id)
	for messages := json.NewDecoder(out); ; {
		var message struct{ Method string }
		if noError(t, messages.Decode(&message)); message.Method == "notifications/progress" {
			break
		}
	}
	noError(t, in.Close())
	c.expect(exitOK)
}
