package store

import (
	"errors"
	"net/rpc"
	"time"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// lookEvery is how often a store process must show that it lives. It is a constant, but for tests.
var lookEvery = 3 * time.Second

// maxLooks makes a minute. They are counted, so that a client that was suspended itself blames nobody.
const maxLooks = 20

var errSilent = errors.New("its store process (`maestro __store`) has not answered for a minute, so that is suspended or the disk hangs: continue or end it, and try again")

// Ping is answered whatever else the store process is doing.
func (*operations) Ping(bool, *bool) error { return nil }

// watch ends the calls on conn if its store process falls silent.
func (c *Client) watch(conn *rpc.Client, every time.Duration) {
	for alive := true; alive; {
		time.Sleep(every)
		var err error
		if !c.await(every, func() { err = conn.Call(service+".Ping", true, new(bool)) }) {
			c.abandon(conn)
			return
		}
		_, refused := errors.AsType[rpc.ServerError](err)
		alive = err == nil || refused
	}
}

func (c *Client) abandon(conn *rpc.Client) {
	c.silent.Store(conn)
	_ = conn.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rpc == conn {
		c.rpc = nil
	}
}

// await reports whether hear, which waits for the store process, has returned.
// It continues a store process that was suspended, since every command waits for that.
func (f Folder) await(every time.Duration, hear func()) bool {
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		hear()
	}()
	for range maxLooks {
		select {
		case <-heard:
			return true
		case <-time.After(every):
			proc.Continue(proc.SuspendedHolder(f.path(lockName)))
		}
	}
	return false
}
