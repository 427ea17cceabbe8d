package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

const (
	// maxQuoted bounds what an error quotes of a server. Only whole lines are
	// quoted, since half a secret could not be masked.
	maxQuoted = 2000
	// exitGrace is how long after a broken pipe the server's exit may become known.
	exitGrace = time.Second
)

// inherited is all that a server gets of Maestro's environment, where any other variable may be a key.
const inherited = `HOME LOGNAME PATH PWD SHELL TERM USER LANG LC_ALL LC_CTYPE TZ TMPDIR
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	HTTP_PROXY HTTPS_PROXY NO_PROXY MAESTRO_OWNER_PID MAESTRO_PROCESS_TAGS
	APPDATA LOCALAPPDATA COMSPEC HOMEDRIVE HOMEPATH PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE`

// child is a server's process.
type child struct {
	process   *proc.Process
	transport mcp.Transport
	// over is closed once why is set.
	over chan struct{}
	why  error

	mu     sync.Mutex
	stderr []string
}

func environment(s settings) []string {
	names := strings.Fields(inherited)
	env := slices.DeleteFunc(proc.Environ(sdk.Scope{Dir: s.Dir, Hidden: s.Hidden}), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, strings.ToUpper(name))
	})
	for name, value := range s.Env {
		if value != nil {
			env = append(env, name+"="+rawtext.Decode(*value))
		}
	}
	return env
}

func startChild(s settings, log func(line string)) (*child, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	printed, stdout := io.Pipe()
	logged, stderr := io.Pipe()
	command := proc.Command{Dir: s.Dir, Env: environment(s), Stdin: stdin, Stdout: stdout, Stderr: stderr}
	for _, arg := range s.Command {
		command.Args = append(command.Args, rawtext.Decode(arg))
	}
	c := &child{over: make(chan struct{})}
	if c.process, err = proc.Start(command); err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	messages, checked := io.Pipe()
	c.transport = &mcp.IOTransport{Reader: messages, Writer: requests, MaxLineLength: -1}

	var logging sync.WaitGroup
	logging.Go(func() { c.readLog(logged, log) })
	go func() {
		exit := c.process.Wait()
		_ = stderr.Close()
		logging.Wait()
		_ = stdout.CloseWithError(fmt.Errorf("it ended (%s)", exit))
	}()
	go func() {
		c.why = passMessages(printed, checked)
		close(c.over)
		_, _ = checked.Close(), printed.Close()
		c.process.End()
	}()
	return c, nil
}

// passMessages copies lines until one is no message, and says why it stopped.
func passMessages(from io.Reader, to io.Writer) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, sdk.MaxValueBytes)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if _, err := jsonrpc.DecodeMessage(line); err != nil {
			if len(line) > maxQuoted {
				line = fmt.Appendf(nil, "a line of %d bytes", len(line))
			}
			return fmt.Errorf("it printed something other than MCP to stdout, where a server may not log: %s", rawtext.Encode(string(line)))
		}
		// If the client has left, reading on finds out how the server ends.
		_, _ = to.Write(slices.Concat(line, []byte("\n")))
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge()
	}
	return lines.Err()
}

func (c *child) readLog(from io.Reader, log func(line string)) {
	lines := bufio.NewScanner(from)
	for lines.Buffer(nil, sdk.MaxValueBytes); lines.Scan(); {
		line := rawtext.Encode(lines.Text())
		log(line)
		c.mu.Lock()
		for c.stderr = append(c.stderr, line); len(strings.Join(c.stderr, "\n")) > maxQuoted; {
			c.stderr = c.stderr[1:]
		}
		c.mu.Unlock()
	}
	_, _ = io.Copy(io.Discard, from)
}

// fault returns why the server is gone, or nil. One that has answered is not waited for.
func (c *child) fault(answered bool) error {
	if !answered {
		select {
		case <-c.over:
		case <-time.After(exitGrace):
		}
	}
	select {
	case <-c.over:
		return c.why
	default:
		return nil
	}
}

// lastWords is the end of the server's stderr, to follow an error.
func (c *child) lastWords() string {
	if c == nil {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if said := strings.TrimSpace(strings.Join(c.stderr, "\n")); said != "" {
		return "\nIts log ends with:\n" + said
	}
	return ""
}
