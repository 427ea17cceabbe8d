package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// starting is a store process that waits to be told its folder.
type starting struct {
	process       *proc.Process
	order, report *os.File
}

func start(command []string) (*starting, error) {
	stdin, order, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	s := &starting{order: order}
	var stdout *os.File
	if s.report, stdout, err = os.Pipe(); err == nil {
		defer stdout.Close()
		s.process, err = proc.Detach(proc.Command{Args: command, Env: os.Environ(), Stdin: stdin, Stdout: stdout})
	}
	if err != nil {
		s.close()
		return nil, err
	}
	go s.process.Wait()
	return s, nil
}

// assign returns once a store process listens in folder.
func (s *starting) assign(folder Folder) error {
	_, _ = s.order.WriteString(string(folder)) // the report tells of a process that has ended
	_ = s.order.Close()
	var line string
	var err error
	switch {
	case !folder.await(lookEvery, func() { line, err = bufio.NewReader(s.report).ReadString('\n') }):
		return errSilent
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w as it started (%s)", errDied, s.process.Wait())
	case strings.TrimSpace(line) != ready:
		return errors.New(strings.TrimSpace(line))
	}
	return nil
}

// close ends a process that has no folder yet.
func (s *starting) close() { _, _ = s.order.Close(), s.report.Close() }
