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
	"time"

	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

func TestProofDefaultsShutdownIsNoResultOfCommandsThatTrapIt(t *testing.T) {
	if os.Getenv("MAESTRO_TEST_FULL") == "" {
		t.Skip("it takes 20 seconds, and a machine that stalls for no more than 200 ms")
	}
	t.Parallel()
	const commands = 20
	p := newMarkedProject(t, map[string]string{"w.hcl": fmt.Sprintf(`
		parallel = %d
		step "work" {
		  for_each = range(%[1]d)
		  shell    = "trap 'exit 0' TERM; sleep 600 >/dev/null 2>&1 & echo >> ledger; wait"
		}`, commands)})
	live := p.start("run", "w.hcl")
	p.awaitLines("ledger", commands)
	time.Sleep(20 * time.Second)
	first, rest := p.processes("trap"), p.processes("")
	signalEach(syscall.SIGTERM, first)
	time.Sleep(100 * time.Millisecond)
	signalEach(syscall.SIGTERM, rest)
	_ = live.Wait() // the steps say how it went
	steps := p.runOf(p.listed()[0].ID).Steps[1:]
	wrong := len(slices.DeleteFunc(slices.Clone(steps), func(step sdk.StepState) bool { return step.Status == sdk.StatusInterrupted }))
	if t.Logf("%d of %d commands, signalled 100 ms before Maestro, got a result", wrong, len(steps)); wrong > 0 || len(steps) != commands {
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
