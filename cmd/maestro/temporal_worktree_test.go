//go:build linux

package main

import (
	"os/exec"
	"strings"
	"testing"
)

// shell runs a script in the user's project.
func (c *cluster) shell(script string) string {
	c.t.Helper()
	command := exec.Command("sh", "-c", script)
	command.Dir, command.Env = c.dir, c.env
	printed, err := command.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v: %s", script, err, printed)
	}
	return string(printed)
}

func TestTemporalWorktreesTravelThroughTheRemote(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"a": "", "b": "", "w.hcl": `
		step "grow" {
		  for_each = ["a", "b"]
		  worktree = true
		  until    = file(each.value) == "1\n2\n"
		  output   = step.read.output
		  step "write" {
		    shell = "echo $N >> $F"
		    env   = { F = each.value, N = iteration }
		  }
		  step "read" {
		    depends_on = [step.write]
		    queue      = "other"
		    shell      = "cat a b -"
		    stdin      = file(each.value)
		  }
		}
		step "merged" {
		  depends_on = [step.grow]
		  command    = ["cat", "a", "b"]
		}
		step "try" {
		  depends_on = [step.merged]
		  for_each   = ["lost", "chosen"]
		  worktree   = true
		  merge      = false
		  shell      = "echo $V > pick"
		  env        = { V = each.value }
		}
		step "apply" {
		  queue = "other"
		  shell = "test ! -e pick && git apply"
		  stdin = step.try.each[1].patch
		}
		output "grown" { value = step.grow.output }
		output "merged" { value = step.merged.output }`})
	c.shell("git init -q --bare $OUT/remote && git init -q -b trunk && git add -A && git commit -qm start && git remote add origin $OUT/remote && git push -qu origin trunk")
	c.worker("a")
	c.worker("b", "--queue", "other")
	ran := c.run(0, "run", "w.hcl", "--json")
	run := ran.result()
	wantJSON(t, run.Outputs, `{"grown": ["1\n2\n1\n2", "1\n2\n1\n2"], "merged": "1\n2\n1\n2"}`)
	pull := "git pull --no-rebase " + c.out.path("remote") + " maestro/" + run.ID + "\n"
	for _, call := range []*call{ran, c.run(0, "status", run.ID), c.run(0, "resume", run.ID)} {
		if said := call.stderr.String(); !strings.HasSuffix(said, pull) || strings.Count(said, pull) != 1 {
			t.Errorf("want %q once, at the end of:\n%s", pull, said)
		}
	}
	wantParts(t, c.run(0, "logs", run.ID).stdout.String(), pull)
	// Only the trees that were not merged keep their refs.
	got := c.shell("git status -s; git pull -q origin maestro/" + run.ID + "; cat a b pick; git -C $OUT/remote for-each-ref refs/maestro | grep -oE 'grow|try'")
	if want := "1\n2\n1\n2\nchosen\ntry\ntry\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTemporalWorktreeRunThatIsRefusedNamesNoBranch(t *testing.T) {
	c := newCluster(t, shareTemporal(t), map[string]string{"w.hcl": `
		step "a" {
		  worktree = true
		  command  = ["echo", secret("TOKEN")]
		}`})
	c.shell("git init -q --bare $OUT/remote && git init -q && git add -A && git commit -qm start && git remote add origin $OUT/remote && git push -qu origin HEAD")
	c.worker("without-the-secret")
	id := c.submit("w.hcl")
	status := c.run(0, "status", id, "--wait")
	if wantParts(t, status.stdout.String(), "failed", "TOKEN"); strings.Contains(status.stderr.String(), "git pull") {
		t.Errorf("there is no branch, but status says:\n%s", &status.stderr)
	}

	c.write("loose/note", "")
	c.dir = c.path("loose")
	wantParts(t, c.run(2, "run", "../w.hcl").stderr.String(), `starts in "loose", where git tracks no file`, "commit a file in it")
}
