//go:build linux

package agentcli_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/proctest"
	"github.com/maestro-workflows/maestro/internal/testenv"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sdktest"
	"github.com/maestro-workflows/maestro/sdk/wire"
)

// aheadRig has a script in the CLI's place, which notes its pid and its parent's, and then what it reads.
type aheadRig struct {
	*rig
	plugin *wire.Client
	pid    int
	// withdraw ends the forecast, and over is closed once Expect has returned.
	withdraw func()
	over     chan struct{}
}

func newAheadRig(t *testing.T, c cli) *aheadRig {
	r := &aheadRig{rig: newRig(t, c), over: make(chan struct{})}
	script := r.put("../fake", "#!/bin/sh\ncd "+r.base+"\necho $PPID >plugin\necho $$ >pid\ncat >read.$$\necho '"+c.result+"'\n")
	check(t, os.Chmod(script, 0o700))
	r.settings["command"] = script
	return r
}

func (r *aheadRig) expect() {
	r.task.Settings = []byte(encode(r.t, r.settings))
	r.plugin = sdktest.Launch(r.t, append(r.env, "TMPDIR="+r.tmp, "PATH=/usr/bin:/bin")...)
	forecast := sdk.Forecast{Task: r.task}
	forecast.Messages = nil
	var ctx context.Context
	ctx, r.withdraw = context.WithCancel(r.t.Context())
	go func() {
		defer close(r.over)
		_ = r.plugin.Expect(ctx, forecast) // some tests kill the plugin
	}()
	r.pid = proctest.PID(r.t, r.base, "pid")
}

func (r *aheadRig) readByWaiting() string { return r.get("../read." + strconv.Itoa(r.pid)) }

func (r *aheadRig) wantNothingLeft() {
	<-r.over
	equal(r.t, "the waiting CLI runs", proctest.Running(r.pid), false)
	equal(r.t, "what it read", r.readByWaiting(), "")
}

func TestWaitingCLIGetsThePrompt(t *testing.T) {
	onBoth(t, func(t *testing.T, c cli) {
		r := newAheadRig(t, c)
		r.expect()
		long := strings.Repeat("x", 200<<10) + "the end"
		r.task.Messages[0].Text = long
		step := &sdktest.Recorder{}
		check(t, r.plugin.Run(t.Context(), r.task, step))
		equal(t, "the answer", step.Answer().Text, "done")
		holds(t, r.readByWaiting(), long)
		<-r.over
	})
}

func TestWaitingCLIThatDoesNotSuitIsReplaced(t *testing.T) {
	changes := map[string]func(*aheadRig){
		"instructions": func(r *aheadRig) { r.task.Instructions = "Be brief." },
		"access":       func(r *aheadRig) { r.allow(sdk.AccessEdit) },
		"hidden":       func(r *aheadRig) { r.task.Hidden = []string{"TMPDIR"} },
		"fence":        func(r *aheadRig) { check(r.t, os.Symlink(r.put("keys", "KEY=1"), r.dir+"/.env")) },
		"user's settings": func(r *aheadRig) {
			r.put("../home/.claude/CLAUDE.md", "Be brief.")
			r.put("../home/.copilot/settings.json", `{"model":"other"}`)
		},
		"repository": func(r *aheadRig) {
			git := exec.Command(testenv.Program(r.t, "git"), "init", "-q", r.dir)
			git.Env = r.env
			check(r.t, git.Run())
		},
		"directory made anew": func(r *aheadRig) {
			check(r.t, os.Rename(r.dir, r.dir+".old"))
			check(r.t, os.Mkdir(r.dir, 0o700))
		},
		// A kill in the middle of it would leave the CLI with a part.
		"prompt too long for one write": func(r *aheadRig) { r.task.Messages[0].Text = strings.Repeat("x", 3<<20) },
	}
	onBoth(t, func(t *testing.T, c cli) {
		for name, change := range changes {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := newAheadRig(t, c)
				r.expect()
				change(r)
				check(t, r.plugin.Run(t.Context(), r.task, &sdktest.Recorder{}))
				r.wantNothingLeft()
				holds(t, r.get("../read."+strings.TrimSpace(r.get("../pid"))), r.task.Messages[0].Text)
			})
		}
	})
}

func TestWaitingCLIEnds(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"withdrawn", "idle", "plugin killed"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			r := newAheadRig(t, github)
			if how == "idle" {
				r.settings["idle_timeout"] = "4s"
			}
			switch r.expect(); how {
			case "withdrawn":
				r.withdraw()
			case "plugin killed":
				check(t, syscall.Kill(proctest.PID(t, r.base, "plugin"), syscall.SIGKILL))
				r.wantNothingLeft()
				return
			}
			r.wantNothingLeft()
			for _, pattern := range []string{r.tmp + "/maestro-agent-*", r.base + "/home/.copilot/maestro/*"} {
				left, _ := filepath.Glob(pattern)
				equal(t, "what is left", strings.Join(left, " "), "")
			}
		})
	}
}

func TestAGitThatHangsHoldsUpNoTask(t *testing.T) {
	t.Parallel()
	r := newAheadRig(t, claude)
	check(t, os.Chmod(r.put("../bin/git", "#!/bin/sh\necho $$ >"+r.base+"/git\nexec sleep 600\n"), 0o700))
	r.task.Settings = []byte(encode(t, r.settings))
	plugin := sdktest.Launch(t, append(r.env, "TMPDIR="+r.tmp, "PATH="+r.base+"/bin:/usr/bin:/bin")...)
	go func() { _ = plugin.Expect(t.Context(), sdk.Forecast{Task: r.task}) }()
	git := proctest.PID(t, r.base, "git")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	check(t, plugin.Run(ctx, r.task, &sdktest.Recorder{}))
	equal(t, "git runs", proctest.Running(git), false)
}
