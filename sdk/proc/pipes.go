package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// outputGrace is how long output is still taken after a child exits while
	// something that it left behind holds the pipe open.
	outputGrace = 500 * time.Millisecond
	// pipeCapacity is the most that a pipe can be grown to hold.
	pipeCapacity = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// noInput is opened once, where os/exec would do so for each child, as it still does if this is nil.
var noInput = sync.OnceValue(func() io.Reader {
	if null, err := os.Open(os.DevNull); err == nil {
		return null
	}
	return nil
})

// pipes feeds and drains a child. os/exec's own copying would either wait for
// background processes, or break their pipes and drop unread output.
type pipes struct {
	childEnds []*os.File
	// An output is unread until it gets a goroutine, which one that stays empty may never need.
	unread  []output
	outputs []*os.File
	copying sync.WaitGroup
}

type output struct {
	pipe   readEnd
	target io.Writer
}

func (p *pipes) connect(cmd *exec.Cmd, command Command) (err error) {
	if cmd.Stdin, err = p.feed(command.Stdin); err != nil {
		return err
	}
	if cmd.Stdout, err = p.drain(command.Stdout); err != nil {
		return err
	}
	cmd.Stderr, err = p.drain(command.Stderr)
	return err
}

func (p *pipes) feed(source io.Reader) (io.Reader, error) {
	if source == nil {
		return noInput(), nil
	}
	if _, isFile := source.(*os.File); isFile {
		return source, nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds = append(p.childEnds, theirs)
	go func() {
		defer ours.Close()
		_, _ = io.Copy(ours, source) // a child need not read all of its input
	}()
	return theirs, nil
}

func (p *pipes) drain(target io.Writer) (io.Writer, error) {
	if _, isFile := target.(*os.File); isFile || target == nil {
		return target, nil
	}
	var ends pipeEnds
	select {
	case ends = <-sparePipes:
	default:
		var err error
		if ends.ours, ends.theirs, err = outputPipe(); err != nil {
			return nil, err
		}
	}
	p.childEnds = append(p.childEnds, ends.theirs)
	p.unread = append(p.unread, output{ends.ours, target})
	return ends.theirs, nil
}

// read gives an output a goroutine, which closes its pipe.
func (p *pipes) read(o output) {
	pipe := o.pipe.file()
	p.outputs = append(p.outputs, pipe)
	p.copying.Add(1)
	go func() {
		defer pipe.Close()
		atEnd := deliver(o.target, pipe)
		p.copying.Done()
		if !atEnd {
			discard(pipe)
		}
	}()
}

func (p *pipes) readAll() {
	for _, o := range p.unread {
		p.read(o)
	}
	p.unread = nil
}

type pipeEnds struct {
	ours   readEnd
	theirs *os.File
}

// sparePipes are for the next child, and were made while an earlier one ran.
var sparePipes = make(chan pipeEnds, 2)

// makeSpares replaces the pipes that this child took.
func (p *pipes) makeSpares() {
	for range min(len(p.unread), cap(sparePipes)-len(sparePipes)) {
		ours, theirs, err := outputPipe()
		if err != nil {
			return // the next child meets the same error
		}
		select {
		case sparePipes <- pipeEnds{ours, theirs}:
		default:
			_, _ = ours.file().Close(), theirs.Close()
		}
	}
}

// deliver copies until the pipe ends or its deadline passes, and reports which.
func deliver(target io.Writer, pipe *os.File) (atEnd bool) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(target, struct{ io.Reader }{pipe}, buffer[:]) // File.WriteTo would allocate its own
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// A slow target may have left the child's last output in the pipe.
		rest := make([]byte, pipeCapacity)
		if n := readWaiting(pipe, rest); n > 0 {
			_, _ = target.Write(rest[:n])
		}
	}
	return err == nil
}

// discard keeps a pipe open and empty, whatever deadline Wait sets on it.
func discard(pipe *os.File) {
	for err := os.ErrDeadlineExceeded; errors.Is(err, os.ErrDeadlineExceeded); {
		_ = pipe.SetReadDeadline(time.Time{})
		_, err = io.Copy(io.Discard, pipe)
	}
}

func (p *pipes) closeChildEnds() {
	for _, end := range p.childEnds {
		_ = end.Close()
	}
}

// setDeadline starts the grace period.
func (p *pipes) setDeadline() {
	deadline := time.Now().Add(outputGrace)
	for _, pipe := range p.outputs {
		_ = pipe.SetReadDeadline(deadline) // it may have ended
	}
}

func (p *pipes) wait() { p.copying.Wait() }
