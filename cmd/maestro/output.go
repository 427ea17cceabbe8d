package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// printJSON writes U+FFFD for bytes that are not UTF-8, since JSON cannot hold them.
func printJSON(v any) error {
	var compact, data bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	// Indent makes room once, where the encoder's own indenting would grow and copy.
	if err := cmp.Or(encoder.Encode(v), json.Indent(&data, compact.Bytes(), "", "  ")); err != nil {
		return err
	}
	_, err := os.Stdout.WriteString(rawtext.Readable(data.String()))
	return err
}

// printOutputs prints a lone string as it is, and anything else as a JSON object.
func printOutputs(outputs map[string]json.RawMessage) error {
	if len(outputs) == 0 {
		return nil
	}
	for _, output := range outputs {
		var text string
		if len(outputs) > 1 || output[0] != '"' || json.Unmarshal(output, &text) != nil {
			break
		}
		if isTerminal(os.Stdout) {
			text = render.Printable(text)
		} else {
			text = rawtext.Decode(text)
		}
		_, err := fmt.Println(strings.TrimSuffix(text, "\n"))
		return err
	}
	return printJSON(outputs)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// keepGoingWithoutReader lets a run outlive whatever reads its progress, such as head.
func keepGoingWithoutReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// printEvent prints one line of JSON.
func printEvent(event sdk.Event) {
	event.Text = rawtext.Readable(event.Text)
	_ = json.NewEncoder(os.Stdout).Encode(event) // a closed pipe ends the process
}
