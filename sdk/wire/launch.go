package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

const (
	startTimeout = 10 * time.Second
	// exitGrace lets a plugin end its own children, which can take two seconds.
	exitGrace = 4 * time.Second
)

// Client is a running plugin. It is safe for concurrent use.
type Client struct {
	name  string
	conn  *grpc.ClientConn
	child *child
	idle  chan *line
}

// Launch starts the program args as the plugin called name, with env as its
// whole environment. The plugin exits when this process does, however it ends.
// For a foreground channel, lent is the input, output and error of its console.
func Launch(name string, args, env []string, lent ...*os.File) (*Client, error) {
	socketDir, err := proc.SocketDir()
	if err != nil {
		return nil, fmt.Errorf("plugin %s needs a temporary folder: %w", name, err)
	}
	child := &child{command: proc.Command{Args: args, Env: proc.Owned(env), Files: lent}, exited: make(chan struct{})}
	client := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  Handshake,
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		RunnerFunc:       child.prepare,
		SkipHostEnv:      true,
		StartTimeout:     startTimeout,
		Logger:           hclog.NewNullLogger(),
		Stderr:           &child.stderr,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketDir},
		// Elsewhere the socket is in a private folder; Windows gets a TCP port.
		AutoMTLS:        runtime.GOOS == "windows",
		GRPCDialOptions: []grpc.DialOption{grpc.WithStaticStreamWindowSize(Window), grpc.WithStaticConnWindowSize(16 * Window)},
	})
	started := time.Now()
	protocol, err := client.Client()
	// The connection outlives the socket's name, so a kill leaves nothing behind.
	_ = os.RemoveAll(socketDir)
	if err != nil {
		timedOut := time.Since(started) >= startTimeout
		child.stop()
		return nil, fmt.Errorf("plugin %s (%s) did not start: %w", name, args[0], child.explain(err, timedOut))
	}
	return &Client{name: name, conn: protocol.(*plugin.GRPCClient).Conn, idle: make(chan *line, maxIdleLines), child: child}, nil
}

// Exited reports whether the plugin's process has ended.
func (c *Client) Exited() bool {
	select {
	case <-c.child.exited:
		return true
	default:
		return false
	}
}

// Close ends the plugin and all that it started.
func (c *Client) Close() {
	c.child.stop()
	_ = c.conn.Close()
}

// Killed reports whether the plugin outstayed [Client.Close], and had to be killed.
func (c *Client) Killed() bool { return c.child.killed.Load() }

// child lets go-plugin start its process through package proc.
type child struct {
	command  proc.Command
	process  *proc.Process
	lifeline *os.File // the plugin's stdin: it exits when this closes
	outPipe  *io.PipeReader
	errPipe  *io.PipeReader
	stdout   lastWords
	stderr   lastWords
	stopping atomic.Bool
	killed   atomic.Bool
	exited   chan struct{}
}

func (c *child) prepare(_ hclog.Logger, cmd *exec.Cmd, _ string) (runner.Runner, error) {
	c.command.Env = slices.Concat(c.command.Env, cmd.Env)
	return c, nil
}

func (c *child) Start(context.Context) error {
	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	var stdout, stderr *io.PipeWriter
	c.outPipe, stdout = io.Pipe()
	c.errPipe, stderr = io.Pipe()
	c.command.Stdin, c.command.Stdout, c.command.Stderr = stdin, io.MultiWriter(&c.stdout, stdout), stderr
	if c.process, err = proc.Start(c.command); err != nil {
		return errors.Join(err, lifeline.Close())
	}
	c.lifeline = lifeline
	go c.keepAwake()
	go func() {
		defer close(c.exited)
		if c.process.Wait().Code != 0 || !c.stopping.Load() {
			c.process.End() // it had no chance to end its own children
		}
		_, _ = stdout.Close(), stderr.Close()
	}()
	return nil
}

func (c *child) stop() {
	if c.process == nil {
		return
	}
	c.stopping.Store(true)
	_ = c.lifeline.Close()
	select {
	case <-c.exited:
	case <-time.After(exitGrace):
		c.killed.Store(true)
		_ = c.Kill(context.Background())
		_, _ = c.outPipe.Close(), c.errPipe.Close()
		<-c.exited
	}
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

func (c *child) Kill(context.Context) error {
	c.process.End()
	return nil
}

func (c *child) Diagnose(context.Context) string { return "" }
func (c *child) Stdout() io.ReadCloser           { return c.outPipe }
func (c *child) Stderr() io.ReadCloser           { return c.errPipe }
func (c *child) Name() string                    { return c.command.Args[0] }
func (c *child) ID() string                      { return strconv.Itoa(c.process.PID()) }

func (c *child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (c *child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

const maxLastWords = 2048

// lastWords keeps the start of what a plugin prints, where a panic names its cause.
type lastWords struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *lastWords) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text.Write(p[:min(len(p), maxLastWords+1-w.text.Len())])
	return len(p), nil
}

func (w *lastWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return rawtext.Head(w.text.String(), maxLastWords)
}

func quote(printed string) string {
	if text := strings.TrimSpace(printed); text != "" {
		return "; it printed:\n" + rawtext.Encode(text)
	}
	return ""
}
