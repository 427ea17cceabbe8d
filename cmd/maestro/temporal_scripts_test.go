//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// secondEngineVariable holds a server's address and a task queue.
const secondEngineVariable = "MAESTRO_TEST_ON"

// TestTemporalScripts runs the language's own scripts on the second engine.
func TestTemporalScripts(t *testing.T) {
	server := shareTemporal(t)
	params := scriptParams("")
	for _, pattern := range []string{"language_*", "agent_*", "resume_*", "budget_steps", "secret_resume", "run_basics", "pipeline_run", "command_deadline", "limit_values"} {
		files, _ := filepath.Glob(filepath.Join("testdata", "script", pattern+".txtar"))
		if params.Files = append(params.Files, files...); len(files) == 0 {
			t.Errorf("there is no script %s", pattern)
		}
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv(secondEngineVariable, server.address()+" "+rand.Text())
		return setup(env)
	}
	params.Condition = engineCondition(true)
	testscript.Run(t, params)
}

// In those scripts, maestro adds --on, and has a worker in its folder and environment while it runs.
func init() {
	address, taskQueue, set := strings.Cut(os.Getenv(secondEngineVariable), " ")
	if !set || len(os.Args) < 2 || !slices.Contains([]string{"run", "resume", "answer", "cancel", "status", "logs"}, os.Args[1]) {
		return
	}
	_ = os.Unsetenv(secondEngineVariable)
	command := exec.Command("maestro", slices.Insert(os.Args[1:], 1, "--on", onAddress(address, taskQueue))...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if os.Args[1] == "status" || os.Args[1] == "logs" { // these need no worker
		os.Exit(exitCodeOfError(command.Run()))
	}
	var said strings.Builder
	worker := exec.Command("maestro-temporal", "worker", "--address", address, "--task-queue", taskQueue, "--drain", "0s")
	worker.Stderr, worker.SysProcAttr = &said, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := worker.Start(); err != nil {
		panic(err)
	}
	if err := command.Start(); err != nil {
		panic(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := worker.Wait(); command.Process.Kill() == nil {
			fmt.Fprintf(os.Stderr, "the worker ended first: %v\n%s", err, &said)
		}
	}()
	code := exitCodeOfError(command.Wait())
	_ = worker.Process.Signal(syscall.SIGTERM)
	<-ended
	os.Exit(code)
}
