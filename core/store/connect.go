package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"sync"
	"sync/atomic"
)

// maxTries bounds the store processes that one operation may wear out.
const maxTries = 8

// Client talks to a folder's store process. It is safe for concurrent use.
type Client struct {
	Folder
	command []string
	name    string
	// silent is the last connection that was given up on.
	silent atomic.Pointer[rpc.Client]

	mu     sync.Mutex // guards the fields below
	rpc    *rpc.Client
	opened *os.File // the folder, kept open so that no other can take its identity
	closed bool
	ahead  *starting
}

// NewClient returns a client that, when it first needs to, makes the folder and
// starts command, a program that calls [Serve].
func NewClient(folder Folder, command []string) *Client {
	return &Client{Folder: folder, command: command, name: rand.Text()}
}

// Warm gets a store process ready, and stores nothing yet. It waits only for
// the fork, which a new goroutine might get to milliseconds later.
func (c *Client) Warm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rpc != nil || c.ahead != nil || c.closed {
		return
	}
	if conn, err := c.dial(); err == nil {
		_ = conn.Close()
	} else {
		c.ahead, _ = start(c.command) // the first operation meets the same error
	}
	if c.Exists() {
		go c.Connect() //nolint:errcheck // likewise
	}
}

// Connect does now what the first operation otherwise would.
func (c *Client) Connect() error {
	if c.connected() {
		return nil
	}
	return c.call("Find", Query{}, new(Page))
}

func (c *Client) connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.rpc != nil && !c.closed
}

// Close leaves the store process, and fails every operation that still waits.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.rpc != nil {
		_ = c.rpc.Close()
	}
	_ = c.opened.Close() // it may be nil
	if c.ahead != nil {
		c.ahead.close()
	}
}

// errDied marks a failure that another store process may not have.
var errDied = errors.New("the store process ended")

// callUntil is call for an operation that waits. After an error, reply may still be written to.
func (c *Client) callUntil(ctx context.Context, operation string, request, reply any) error {
	done := make(chan error, 1)
	go func() { done <- c.call(operation, request, reply) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) call(operation string, request, reply any) (err error) {
	var broken *rpc.Client
	for range maxTries {
		var conn *rpc.Client
		if conn, err = c.connection(broken); errors.Is(err, errDied) {
			continue
		} else if err != nil {
			break
		}
		err = conn.Call(service+"."+operation, request, reply)
		if err == nil {
			return nil
		}
		if _, refused := errors.AsType[rpc.ServerError](err); refused {
			break
		}
		if c.silent.Load() == conn {
			err = errSilent
			break
		}
		broken, err = conn, fmt.Errorf("%w (%w)", errDied, err)
	}
	if errors.Is(err, errDied) {
		err = fmt.Errorf("%w: %s", err, c.lastWords())
	}
	return c.explain(err)
}

// connection returns the shared connection, or a new one if that is broken.
func (c *Client) connection(broken *rpc.Client) (*rpc.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, net.ErrClosed
	}
	if c.rpc != nil && c.rpc != broken {
		return c.rpc, nil
	}
	if c.rpc != nil {
		_ = c.rpc.Close()
		c.rpc = nil
	}
	if err := c.checkFolder(); err != nil {
		return nil, err
	}
	conn, err := c.dial()
	if err != nil {
		if err := c.startServer(); err != nil {
			return nil, err
		}
		if conn, err = c.dial(); err != nil {
			return nil, fmt.Errorf("%w: %w", errDied, err)
		}
	}
	c.rpc = rpc.NewClient(conn)
	go c.watch(c.rpc, lookEvery)
	return c.rpc, nil
}

// ErrGone reports a state folder that is no longer the one in which the client began.
var ErrGone = errors.New("the folder was deleted or moved while in use")

// checkFolder keeps the end of a journal from being written to a new folder.
func (c *Client) checkFolder() (err error) {
	if c.opened == nil {
		if err = c.prepare(); err == nil {
			c.opened, err = os.Open(string(c.Folder))
		}
		return err
	}
	then, _ := c.opened.Stat()
	if now, _ := os.Stat(string(c.Folder)); !os.SameFile(then, now) {
		return ErrGone
	}
	return nil
}

func (c *Client) startServer() (err error) {
	server := c.ahead
	if c.ahead = nil; server == nil {
		if server, err = start(c.command); err != nil {
			return err
		}
	}
	defer server.close()
	return server.assign(c.Folder)
}
