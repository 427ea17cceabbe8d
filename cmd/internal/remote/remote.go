// Package remote is how maestro has maestro-temporal act on a run, so that it
// need not link Temporal's SDK. Each request is one process: a line of JSON in,
// and lines of events and a result out. The end of its input ends it.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

const (
	program = "maestro-temporal"
	// Role is the argument that has it call [Serve].
	Role = "__client"
)

// What a request can do.
const (
	Start  = "start"
	Resume = "resume"
	Answer = "answer"
	Cancel = "cancel"
	Get    = "get"
	Logs   = "logs"
)

// EventLastWord is no part of a run's log. Its text is for a person, after the run's summary or status.
const EventLastWord sdk.EventKind = "last_word"

// Request has the fields that its Do takes.
type Request struct {
	Do string
	// On is the flag of that name, and Root that for the project's folder.
	On, Root string
	// Colour is for a workflow's mistakes.
	Colour           bool
	Start            sdk.StartRequest
	Run, Step, Value string
	Changes          sdk.Options
	// Wait is for the run to end or ask.
	Wait bool
}

// reply has one field set. All but an event are the last.
type reply struct {
	Event *sdk.Event `json:",omitempty"`
	Run   *sdk.Run   `json:",omitempty"`
	Error *sdk.Error `json:",omitempty"`
	// Mistakes are a workflow's.
	Mistakes Mistakes `json:",omitempty"`
}

// Mistakes is the text of a [workflow.Report].
type Mistakes string

func (m Mistakes) Error() string { return string(m) }
func (m Mistakes) Unwrap() error { return sdk.ErrInvalid }

// Call leaves the run alone when ctx ends.
func Call(ctx context.Context, request Request, events sdk.Emitter) (sdk.Run, error) {
	path, err := locate()
	if err != nil {
		return sdk.Run{}, err
	}
	input, requests := io.Pipe()
	defer requests.Close()
	replies, output := io.Pipe()
	defer replies.Close()
	var said strings.Builder
	process, err := proc.Start(proc.Command{Args: []string{path, Role}, Env: os.Environ(), Stdin: input, Stdout: output, Stderr: &said})
	if err != nil {
		return sdk.Run{}, err
	}
	go func() { process.Wait(); _ = output.Close() }()
	go json.NewEncoder(requests).Encode(request.withTexts(rawtext.Encode)) //nolint:errcheck // it then ends without a result
	defer context.AfterFunc(ctx, func() { _ = replies.Close() })()
	for decoder := json.NewDecoder(replies); ; {
		var got reply
		switch err := decoder.Decode(&got); {
		case ctx.Err() != nil:
			return sdk.Run{}, ctx.Err()
		case err != nil:
			_, _ = requests.Close(), replies.Close()
			exit := process.Wait()
			return sdk.Run{}, fmt.Errorf("%s ended without a result (%s); is it of the same version as maestro?\n%.2000s", path, exit, &said)
		case got.Event != nil:
			events.Emit(*got.Event)
		case got.Mistakes != "":
			return sdk.Run{}, got.Mistakes
		case got.Error != nil:
			return sdk.Run{}, got.Error
		case got.Run != nil:
			return *got.Run, nil
		}
	}
}

// withTexts changes what a person has typed, which may hold bytes that JSON cannot.
func (r Request) withTexts(change func(string) string) Request {
	changed := func(texts map[string]string) map[string]string {
		own := map[string]string{}
		for name, text := range texts {
			own[name] = change(text)
		}
		return own
	}
	r.Root, r.Value, r.Start.Workflow, r.Start.InputFile = change(r.Root), change(r.Value), change(r.Start.Workflow), change(r.Start.InputFile)
	r.Start.Inputs, r.Start.Answers, r.Changes.Answers = changed(r.Start.Inputs), changed(r.Start.Answers), changed(r.Changes.Answers)
	return r
}

// locate looks on PATH, and then beside this binary.
func locate() (string, error) {
	path, err := exec.LookPath(program)
	if self, selfErr := os.Executable(); err != nil && selfErr == nil {
		path, err = exec.LookPath(filepath.Join(filepath.Dir(self), program))
	}
	if err != nil {
		return "", sdk.Invalidf("--on needs the program %s on PATH. It is in the same archive as maestro; in a clone: go install ./cmd/%[1]s", program)
	}
	return path, nil
}

// Serve answers one request with act.
func Serve(in io.Reader, out io.Writer, act func(context.Context, Request, sdk.Emitter) (sdk.Run, error)) {
	var mu sync.Mutex
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	send := func(r reply) {
		mu.Lock()
		defer mu.Unlock()
		_ = encoder.Encode(r) // the input of a caller that has gone ends too
	}
	var request Request
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		send(reply{Error: sdk.AsError(err)})
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() { _, _ = io.Copy(io.Discard, in); cancel() }()
	run, err := act(ctx, request.withTexts(rawtext.Decode), sdk.EmitterFunc(func(event sdk.Event) { send(reply{Event: &event}) }))
	if report, ok := errors.AsType[*workflow.Report](err); ok {
		err = Mistakes(report.Text(request.Colour))
	}
	if mistakes, ok := errors.AsType[Mistakes](err); ok {
		send(reply{Mistakes: mistakes})
	} else if err != nil {
		send(reply{Error: sdk.AsError(err)})
	} else {
		send(reply{Run: &run})
	}
}
