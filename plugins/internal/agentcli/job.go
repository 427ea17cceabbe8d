package agentcli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/confine"
	"github.com/maestro-workflows/maestro/sdk/proc"
)

// Job is one start of a CLI. [CLI.Prepare] adds Args and what else it needs.
type Job struct {
	// Task is the host's, with the runner's default model filled in.
	Task sdk.Task
	// Session is the CLI's session id, and Resume says that it has been used.
	Session string
	Resume  bool
	// OwnSession is the id to resume, for a CLI that names its sessions.
	OwnSession string
	// Dir is where the CLI starts: the step's directory, unless Prepare moves it.
	Dir string
	// MaxUSD is what the budgets leave for this prompt, or nil.
	MaxUSD *float64
	// Stdin is the prompt, for Prepare to wrap as the CLI wants it.
	Stdin string
	// Tools names the CLI's own tools that the agent may use.
	Tools []string
	// Relayed names, as the CLI will, the tools of the MCP server at RelayURL,
	// which holds a secret. With none, there is no server.
	Relayed  []string
	RelayURL string
	Fence    *confine.Fence
	// The CLI must post to ReadyURL before its first model call, and to
	// ToolURL before each tool call.
	ReadyURL, ToolURL string
	// Scratch is a private folder that lasts as long as the job.
	Scratch string
	Args    []string

	env []string
	// premises holds what the CLI reads when it starts, by the name of each file or fact.
	premises map[string]string
	// ahead says that the CLI is started before its prompt, started that it runs already, and
	// eager that it must not be.
	ahead, started, eager bool
	used                  atomic.Bool
	ctx                   context.Context
	cleanups              []func()
	writeErr              error
}

// RestsOn names something that the CLI reads once, when it starts. If look gives
// something else by the time of the prompt, a waiting CLI is replaced.
func (j *Job) RestsOn(name string, look func() string) {
	if j.ahead {
		j.premises[name] = look()
	}
}

// RestsOnFiles is [Job.RestsOn] for what files hold.
func (j *Job) RestsOnFiles(paths ...string) {
	for _, path := range paths {
		j.RestsOn(path, func() string {
			data, _ := os.ReadFile(path) // to the CLI too, a missing file is an empty one
			return string(data)
		})
	}
}

// CannotWait says that starting the CLI has effects, so it must not be started ahead.
func (j *Job) CannotWait() { j.eager = true }

// unused reports whether the CLI was started ahead, and no task has taken it.
func (j *Job) unused() bool { return !j.used.Load() }

// Output returns what a program prints in the CLI's directory and environment, even if it fails.
// One that takes longer than a new start of the CLI would is ended, and no CLI waits.
func (j *Job) Output(args ...string) string {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(j.ctx, patience)
	defer cancel()
	var output strings.Builder
	if _, _ = proc.Run(ctx, proc.Command{Args: args, Dir: j.Dir, Env: j.env, Stdout: &output}); ctx.Err() != nil {
		j.CannotWait()
	}
	return output.String()
}

// Full reports whether the agent has full access.
func (j *Job) Full() bool { return j.Task.Access == sdk.AccessFull }

// TurnsLeft is how many model calls the CLI may make, or 0 for any number.
func (j *Job) TurnsLeft() int { return max(j.Task.MaxTurns-j.Task.Turns, 0) }

// Getenv reads the CLI's environment.
func (j *Job) Getenv(name string) string {
	for _, entry := range slices.Backward(j.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Setenv sets a variable of the CLI's environment, or removes it if value is empty.
func (j *Job) Setenv(name, value string) {
	j.env = slices.DeleteFunc(j.env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	if value != "" {
		j.env = append(j.env, name+"="+value)
	}
}

// Write puts a file in the scratch folder and returns its path. If that
// fails, the CLI is not started.
func (j *Job) Write(name, text string) string {
	return j.WriteAt(filepath.Join(j.Scratch, name), text)
}

// WriteAt is [Job.Write] for a file elsewhere, which the caller must clean up.
func (j *Job) WriteAt(path, text string) string {
	if j.premises[path] = text; j.started {
		return path
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o600)
	}
	if err != nil {
		j.writeErr = fmt.Errorf("cannot write a temporary file: %w", err)
	}
	return path
}

// Object is a JSON object.
type Object = map[string]any

// JSON encodes a value that is known to have an encoding.
func JSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// cleanup has remove called when the job ends. It is also called the moment
// the job is cancelled, since a plugin whose host died does not wait for its tasks.
func (j *Job) cleanup(remove func()) {
	stop := context.AfterFunc(j.ctx, remove)
	j.cleanups = append(j.cleanups, func() {
		stop()
		remove()
	})
}

func newJob(ctx context.Context, ahead bool) (*Job, error) {
	scratch, remove, err := newScratch()
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	j := &Job{Scratch: scratch, ahead: ahead, ctx: ctx}
	j.used.Store(!ahead)
	j.cleanup(remove)
	return j, nil
}

// assign makes the job that of task, as the files stand now.
func (j *Job) assign(task sdk.Task) (err error) {
	j.Task, j.Dir, j.env, j.premises = task, task.Dir, proc.Environ(task.Scope), map[string]string{}
	j.Tools, j.Relayed, j.Args = nil, nil, nil
	for name, value := range task.Secrets {
		j.Setenv(name, value)
	}
	j.bypassProxy()
	j.Fence, err = confine.New(task.Scope)
	return err
}

// bypassProxy keeps the CLI's questions to the guard on this machine.
func (j *Job) bypassProxy() {
	proxied := slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, func(name string) bool {
		return j.Getenv(name)+j.Getenv(strings.ToLower(name)) != ""
	})
	direct := strings.Trim(j.Getenv("NO_PROXY")+","+j.Getenv("no_proxy"), ",")
	if proxied && direct != "*" {
		direct = strings.TrimPrefix(direct+","+loopback, ",")
		j.Setenv("NO_PROXY", direct)
		j.Setenv("no_proxy", direct)
	}
}

func (j *Job) close() {
	for _, cleanup := range j.cleanups {
		cleanup()
	}
}
