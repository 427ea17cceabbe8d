//go:build linux

package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/dgraph-io/badger/v4"
)

// traceLength is how much of a secret counts as a leak, so that half of one is found too.
const traceLength = 10

// hunt plants secrets in a project, gathers all that Maestro stores and shows, and searches that.
type hunt struct {
	*markedProject
	// witnesses is a folder outside the search, where steps note what they were given.
	witnesses *project
	// given are the files in which the user keeps a secret.
	given []string

	mu sync.Mutex
	// traces maps each piece of each spelling to its secret's name.
	traces  map[string]string
	planted map[string]string
	// sinks holds what was gathered, by its kind and then its source.
	sinks map[string]map[string][]byte
	// allowed has "NAME in SINK" for each secret that was sent there on purpose.
	allowed []string
}

func newHunt(t *testing.T) *hunt {
	h := &hunt{markedProject: newMarkedProject(t, nil), witnesses: newProject(t, nil), traces: map[string]string{}, planted: map[string]string{}, sinks: map[string]map[string][]byte{}}
	h.env = append(h.env, "WITNESS="+h.witnesses.path("seen"))
	return h
}

// secret returns a value of so many letters and digits, which follows from its name.
func (h *hunt) secret(name string, length int) string {
	var value string
	for len(value) < length {
		sum := sha256.Sum256([]byte(name + value))
		value += strings.NewReplacer("+", "1", "/", "2").Replace(base64.RawStdEncoding.EncodeToString(sum[:]))
	}
	return h.track(name, value[:length-1]+"7")
}

// track has the search look for value as it is, in base64 at any offset, and in hex.
func (h *hunt) track(name, value string) string {
	h.planted[name] = value
	spellings := map[string]int{value: traceLength, hex.EncodeToString([]byte(value)): 2 * traceLength}
	for shift := range 3 {
		spellings[base64.RawStdEncoding.EncodeToString([]byte(value[shift:]))] = 14
	}
	for spelling, length := range spellings {
		for ; len(spelling) >= length; spelling = spelling[1:] {
			h.traces[spelling[:length]] = name
		}
	}
	return value
}

// export plants a secret in the environment, with format around it.
func (h *hunt) export(name, format string) string {
	value := fmt.Sprintf(format, h.secret(name, 24))
	h.env = append(h.env, name+"="+value)
	return value
}

func (h *hunt) keep(path, text string) {
	h.t.Helper()
	noError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	noError(h.t, os.WriteFile(path, []byte(text), 0o600))
	h.given = append(h.given, path)
}

// witness notes what a service was sent.
func (h *hunt) witness(sent any) { h.gather("", "services", fmt.Append(nil, sent)) }

func (h *hunt) gather(sink, source string, data []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sinks[sink] == nil {
		h.sinks[sink] = map[string][]byte{}
	}
	h.sinks[sink][source] = append(h.sinks[sink][source], data...)
}

// run gathers what a command prints.
func (h *hunt) run(code int, args ...string) *call {
	h.t.Helper()
	c, sink := h.markedProject.run(code, args...), "stdout"
	if slices.Contains(args, "--json") {
		sink = "--json"
	}
	h.gather(sink, args[0], c.stdout.Bytes())
	h.gather("progress and errors", args[0], c.stderr.Bytes())
	return c
}

func (h *hunt) gatherFiles(sink, dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // files come and go
		if err == nil && entry.Type().IsRegular() && !slices.Contains(h.given, path) {
			data, _ := os.ReadFile(path)
			h.gather(sink, path, bytes.TrimRight(data, "\x00"))
		}
		return nil
	})
}

// glance gathers what is there only while work is under way. A service calls it as it is asked.
func (h *hunt) glance() {
	for _, pid := range h.processes("") {
		args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		h.gather("process arguments", "ps", args)
	}
	h.gatherFiles("temporary files", h.tmp)
}

// gatherState reads every version of every entry, once the store process has left.
func (h *hunt) gatherState() {
	h.t.Helper()
	h.until("all processes have ended", func() bool { return len(h.processes("")) == 0 })
	h.gatherFiles("state folder", h.path(".maestro"))
	db, err := badger.Open(badger.DefaultOptions(h.path(".maestro/state/db")).WithLogger(nil).WithMemTableSize(8 << 20).WithValueLogFileSize(1 << 20))
	noError(h.t, err)
	defer db.Close()
	noError(h.t, db.View(func(txn *badger.Txn) error {
		entries := txn.NewIterator(badger.IteratorOptions{AllVersions: true})
		defer entries.Close()
		for entries.Rewind(); entries.Valid(); entries.Next() {
			value, err := entries.Item().ValueCopy(nil)
			if err != nil {
				return err
			}
			h.gather("Badger", string(entries.Item().Key()), slices.Concat(entries.Item().Key(), value))
		}
		return nil
	}))
}

// search fails for each leak, for a secret that never got in, and for a sink that lacks its sign of life.
func (h *hunt) search(signs map[string]string) {
	h.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	witnessed, searched := h.witnesses.read("seen")+string(h.sinks[""]["services"]), 0
	delete(h.sinks, "")
	for name, value := range h.planted {
		if !strings.Contains(witnessed, value) {
			h.t.Errorf("%s reached no step and no service, so its absence proves nothing", name)
		}
	}
	for sink, sign := range signs {
		if !slices.ContainsFunc(slices.Collect(maps.Values(h.sinks[sink])), func(data []byte) bool { return bytes.Contains(data, []byte(sign)) }) {
			h.t.Errorf("%s: the search did not come upon %q", sink, sign)
		}
	}
	for sink, sources := range h.sinks {
		told := map[string]bool{}
		for source, data := range sources {
			searched += len(data)
			for name, trace := range h.tracesIn(data) {
				if at := bytes.Index(data, []byte(trace)); !told[name] && !slices.Contains(h.allowed, name+" in "+sink) {
					told[name] = true
					h.t.Errorf("%s leaks to %s (%.80q): %q", name, sink, source, data[max(0, at-80):at+len(trace)])
				}
			}
		}
	}
	h.t.Logf("%d secrets, %d sinks, %d bytes searched\nsecrets: %s\nsinks: %s", len(h.planted), len(h.sinks), searched,
		strings.Join(slices.Sorted(maps.Keys(h.planted)), ", "), strings.Join(slices.Sorted(maps.Keys(h.sinks)), ", "))
}

func (h *hunt) tracesIn(data []byte) map[string]string {
	found := map[string]string{}
	for word := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		for ; len(word) >= traceLength; word = word[1:] {
			for _, length := range []int{traceLength, 14, 2 * traceLength} {
				if name := h.traces[string(word[:min(length, len(word))])]; name != "" {
					found[name] = string(word[:min(length, len(word))])
				}
			}
		}
	}
	return found
}
