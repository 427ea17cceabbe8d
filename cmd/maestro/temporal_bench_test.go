//go:build linux

package main

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// BenchmarkTemporalWorkers times whole commands: 48 steps that wait 5 s, as agents do, on workers with 4 slots.
func BenchmarkTemporalWorkers(b *testing.B) {
	server := newTemporalServer(b, "--db-filename", "db", "--sqlite-pragma", "journal_mode=WAL")
	b.Cleanup(server.close)
	dir, env := b.TempDir(), cleanEnv(b.TempDir())
	for name, text := range map[string]string{"maestro.hcl": "", "w.hcl": `
		step "wait" {
		  for_each = range(48)
		  command  = ["sleep", "5"]
		}`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	timeOn := func(workers int) time.Duration {
		taskQueue := rand.Text()
		for range workers {
			worker := startDaemon(b, dir, env, filepath.Join(b.TempDir(), "log"), workerProgram(), "worker", "--address", server.address(), "--task-queue", taskQueue, "--parallel", "4")
			defer worker.stop(syscall.SIGTERM)
			worker.await(b, "taking steps")
		}
		run := exec.Command(filepath.Join(toolsDir(), "maestro"), "run", "w.hcl", "--on", onAddress(server.address(), taskQueue))
		run.Dir, run.Env = dir, env
		began := time.Now()
		if printed, err := run.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, printed)
		}
		return time.Since(began)
	}
	var one, three time.Duration
	for b.Loop() {
		one, three = one+timeOn(1), three+timeOn(3)
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "s/one-worker")
	b.ReportMetric(three.Seconds()/float64(b.N), "s/three-workers")
	b.ReportMetric(one.Seconds()/three.Seconds(), "ratio")
}
