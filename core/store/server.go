package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// linger keeps the process for the next command. It must also outlast the
	// second that Badger's compactors may sleep at first: each close leaves a
	// table, and without compaction those would pile up until writes stall.
	linger    = 1400 * time.Millisecond
	closeTime = 500 * time.Millisecond
	// patience bounds the wait for another store process to start or to end.
	patience = 30 * time.Second
	ready    = "ready"
	service  = "Store"
)

// Serve is the store process for the state folder whose path it reads from
// order, if any. It writes one line to report, which says that a store process now
// listens or why none does, and returns soon after its last client has left.
// The process must then exit.
func Serve(order io.ReadCloser, report io.WriteCloser) error {
	folder, err := io.ReadAll(order)
	if _ = order.Close(); len(folder) == 0 {
		return err
	}
	server, err := takeOver(string(folder))
	if err != nil {
		fmt.Fprintln(report, strings.ReplaceAll(err.Error(), "\n", " "))
		return err
	}
	fmt.Fprintln(report, ready)
	if err := report.Close(); err != nil || server == nil {
		return err
	}
	return server.serve()
}

type server struct {
	lock     *flock.Flock
	listener net.Listener
	shared
}

// takeOver returns nil if another store process answers.
func takeOver(folder string) (*server, error) {
	if err := os.Chdir(folder); err != nil {
		return nil, err
	}
	s := &server{lock: flock.New(lockName)}
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		locked, err := s.lock.TryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			break
		}
		if conn, err := Folder(".").dial(); err == nil {
			return nil, conn.Close()
		}
		if time.Now().After(deadline) {
			return nil, errors.New("another store process holds it and does not answer: end that process, and try again")
		}
	}
	// A newer Maestro may have changed the format since the client looked.
	err := Folder(".").prepare()
	if err == nil {
		err = keepLastWords()
	}
	if err != nil {
		return nil, err
	}
	if s.db, err = openDB(); err != nil {
		return nil, err
	}
	s.listener, err = listen()
	return s, err
}

func (s *server) serve() error {
	var clients sync.WaitGroup
	var mu sync.Mutex
	connected := 0
	open, hangUp := context.WithCancel(context.Background())
	idle := time.AfterFunc(linger, func() { _ = s.listener.Close() })
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		if connected += change; connected == 0 {
			idle.Reset(linger)
		} else {
			idle.Stop()
		}
	}
	for {
		conn, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, until a client leaves
			continue
		}
		count(1)
		clients.Go(func() {
			defer count(-1)
			defer context.AfterFunc(open, func() { _ = conn.Close() })()
			s.serveClient(conn)
		})
	}
	// Whoever slipped in as the listener closed must move to the next store process.
	hangUp()
	clients.Wait()
	// The next store process waits for this one, so closing is not waited for long.
	closed := make(chan error, 1)
	go func() { closed <- s.db.close() }()
	defer runtime.KeepAlive(s.lock) // the process's exit unlocks it
	select {
	case err := <-closed:
		return err
	case <-time.After(closeTime):
		return nil
	}
}

func (s *server) serveClient(conn net.Conn) {
	gone := make(chan struct{})
	calls := rpc.NewServer()
	if err := calls.RegisterName(service, &operations{&s.shared, gone}); err != nil {
		panic(err) // only a mistake in the methods' shapes
	}
	calls.ServeConn(watchedConn{conn, sync.OnceFunc(func() { close(gone) })})
}

// watchedConn tells when its peer has left, which net/rpc keeps to itself.
type watchedConn struct {
	net.Conn
	left func()
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.left()
	}
	return n, err
}
