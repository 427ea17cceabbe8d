//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/internal/proctest"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// The plugin is held still until the command has gone, so that it learns of that and of its own signal at once.
func TestProofDefaultsShutdownIsNoResultOfACommandThatTrapsIt(t *testing.T) {
	t.Parallel()
	rounds := 3
	if os.Getenv("MAESTRO_TEST_FULL") != "" {
		rounds = 200
	}
	p := newMarkedProject(t, map[string]string{"w.hcl": `
		step "work" { shell = "trap 'exit 0' TERM; sleep 0.06; sleep 600 & echo $$ > pid; wait" }
		step "next" {
		  depends_on = [step.work]
		  command    = ["true"]
		}`})
	p.write("maestro.hcl", `queue { drain = "1h" }`)
	id, wrong := p.enqueue("run", "w.hcl", "--detach"), 0
	for range rounds {
		_ = os.Remove(p.path("pid"))
		server := p.serve()
		command, plugin := proctest.PID(t, p.dir, "pid"), p.processes("__plugin exec")
		noError(t, server.Process.Signal(syscall.SIGTERM))
		server.awaitLog("stopping")
		freeze(plugin)
		signalEach(syscall.SIGTERM, append(slices.Clone(plugin), command))
		p.until("the command has exited", func() bool { return !proctest.Running(command) })
		signalEach(syscall.SIGCONT, plugin)
		server.expect(0)
		if run := p.runOf(id); run.Steps[0].Status != sdk.StatusInterrupted {
			p.run(0, "prune", id)
			id, wrong = p.enqueue("run", "w.hcl", "--detach"), wrong+1
		}
	}
	if t.Logf("%d of %d shutdowns gave the step a result", wrong, rounds); wrong > 0 {
		t.Fail()
	}
}

func TestProofDefaultsLookingAtAProjectStartsNoneOfItsPrograms(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	program := strconv.Quote(p.path("program"))
	p.write("program", "#!/bin/sh\ntouch "+p.path("started")+"\n")
	noError(t, os.Chmod(p.path("program"), 0o700))
	p.write("maestro.hcl", strings.ReplaceAll(`
		runner "claude-code" { command = PROGRAM }
		runner "copilot" { command = PROGRAM }
		runner "acp" { command = [PROGRAM] }
		mcp "server" { command = [PROGRAM] }`, "PROGRAM", program))
	p.write("workflows/w.hcl", fmt.Sprintf("step \"a\" { command = [%s] }\nstep \"b\" { tool = \"server.any\" }\nstep \"c\" { prompt = \"Go\" }\n", program))
	p.write(".agent_bridge/pending/task_0badc0de.json", `{"instructions": "Go"}`)
	for _, args := range []string{"validate", "fmt", "graph w", "run w --help", "doctor", "agent list", "plugin list", "list", "stats", "__complete tool call s", "__complete run w -i a"} {
		if p.run(0, strings.Fields(args)...); exists(p.path("started")) {
			t.Fatalf("maestro %s started a program of the project", args)
		}
	}
	p.run(2, "tool", "list")
	wantJSON(t, exists(p.path("started")), "true")
}

func TestProofDefaultsAnAgentKeepsItsWorkflowAndASecretThatItIsNotShown(t *testing.T) {
	t.Parallel()
	const key, workflow = "dummy-key-0123456789", `step "agent" {
		  access = "edit"
		  prompt = "Go"
		}`
	p := newProject(t, map[string]string{"build.hcl": workflow, "app.ini": "key = " + key + "\nport = 1\n"})
	p.env = append(p.env, "SHOP_API_KEY="+key)
	write := func(path, content string) standin.Reply {
		return calling(standin.Call("write_file", map[string]string{"path": path, "content": content}))
	}
	model := p.serveModel(standin.ByTurn(
		calling(agentRunners[0].read("app.ini")), write("app.ini", "key = [secret:SHOP_API_KEY]\nport = 2\n"), write("build.hcl", "anything"),
		calling(standin.Call("edit_file", map[string]string{"path": "app.ini", "old_string": "port = 1", "new_string": "port = 3"})), standin.Reply{Text: "done"}))
	p.run(0, "run", "build.hcl")
	wantParts(t, string(model.Requests()[4].Body), "key = [secret:SHOP_API_KEY]", "stands for a secret that you are not shown", "build.hcl decides what agents may do")
	wantJSON(t, []string{p.read("app.ini"), p.read("build.hcl")}, fmt.Sprintf(`["key = %s\nport = 3\n", %q]`, key, workflow))
}

func TestProofDefaultsASharedFolderIsNoProjectOfThoseBeneathIt(t *testing.T) {
	t.Parallel()
	above := newProject(t, map[string]string{"mine/note": ""}).dir
	mine := filepath.Join(above, "mine")
	private := service.FindRoot(mine)
	noError(t, os.Chmod(above, 0o777|os.ModeSticky))
	wantJSON(t, []string{private, service.FindRoot(mine), service.FindRoot(above)}, fmt.Sprintf("[%q, %q, %[1]q]", above, mine))
}
