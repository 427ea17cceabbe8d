package agentfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/maestro-workflows/maestro/sdk"
)

// A file gives an agent below full access, or an error with one of its lines, however it was saved.
func FuzzAgentFile(f *testing.F) {
	f.Add(markdown("name: Zoë\ndescription: Use it: now <example>\nuser: hi\n</example>\ntools: Read, Bash(git *)\nmaxTurns: 3"), uint8(claude))
	f.Add(markdown("name: 'a b'\ntools: [edit, 'execute/*']\nmodel: a | b\ndisallowedTools: &d [shell]\nx: *d"), uint8(copilot))
	f.Add("name: a\nsystem_prompt: |\n  Be brief.\nmodel:\n  name: m\n  temperature: 0.5\n  max_tokens: 9\ntools:\n- calculator\n", uint8(config))
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		agent, err := readAlone(root, format(kind%3), text)
		if err != nil {
			number, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "a:"), ": ")
			if line, _ := strconv.Atoi(number); line < 1 || line > 1+strings.Count(text, "\n")+strings.Count(text, "\r") {
				t.Fatalf("the error names no line of the file: %v", err)
			}
		} else if agent != nil && (agent.Access != sdk.AccessRead && agent.Access != sdk.AccessEdit || agent.Name == "" || agent.MaxTurns < 0) {
			t.Fatalf("got %+v", agent)
		}
		if utf8.ValidString(text) && !strings.ContainsAny(text, "\r\ufeff") {
			saved, savedErr := readAlone(root, format(kind%3), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
			if !reflect.DeepEqual(agent, saved) || (err == nil) != (savedErr == nil) {
				t.Errorf("got %+v, %v; with a byte order mark and CRLF %+v, %v", agent, err, saved, savedErr)
			}
		}
	})
}

// A scan takes a short cut to a file's name, which must be the name that the parser finds.
func FuzzAgentName(f *testing.F) {
	for _, front := range []string{"name: a b", "x: 1\nName: 'a'\n", "name: >\n  a\n  b\ny: 2", "{name: a}", "name: a # b"} {
		f.Add(front)
	}
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, front string) {
		text := markdown(front)
		if err := os.WriteFile(filepath.Join(root, "a"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		scanned := &file{folder: &folder{root: root, format: claude}, path: "a", stem: "a", name: "a"}
		scanned.identify(make([]byte, headSize))
		front, _, _ = splitMarkdown(decode([]byte(text)))
		if h := parseHeader(front, true); h.text("name") != "" && h.err == nil && scanned.name != h.text("name") {
			t.Errorf("the scan finds %q, and the parser %q", scanned.name, h.text("name"))
		}
	})
}

// readAlone returns neither for a file that is not meant as an agent.
func readAlone(root string, kind format, text string) (*sdk.Agent, error) {
	f := &file{folder: &folder{root: root, builtin: fstest.MapFS{"a": {Data: []byte(text)}}, format: kind}, path: "a", stem: "a", name: "a"}
	if !f.identify(make([]byte, headSize)) {
		return nil, nil
	}
	return f.load()
}
