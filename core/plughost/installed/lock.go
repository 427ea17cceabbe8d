// Package installed knows which third-party plugins may be used. A project's
// [Lock] pins them and holds their manifests; the user's [Store] has their
// files, and the consent to run them. Fetching and asking are left to
// `maestro plugin install`.
package installed

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/sdk"
)

// LockName is the name of a project's lock file.
const LockName = "maestro.lock"

const lockFormat = 1

// Kind says how a plugin runs.
type Kind string

// The kinds of plugin.
const (
	WASM    Kind = "wasm"
	Process Kind = "process"
)

// Platform is the key of this machine in [Entry.SHA256].
func (k Kind) Platform() string {
	if k == WASM {
		return "wasm"
	}
	return runtime.GOOS + "/" + runtime.GOARCH
}

// Lock is a project's lock file. It comes with a clone, so it is never consent.
type Lock struct {
	Format  int      `json:"format"`
	Plugins []*Entry `json:"plugins"`
}

// Entry pins what one source gave.
type Entry struct {
	Name string `json:"name"`
	// Source is a URL or a path, which is relative to the project if it is inside it.
	Source string `json:"source"`
	// File is the workflow that holds the block, unless maestro.hcl does.
	File    string `json:"file,omitempty"`
	Version string `json:"version"`
	Kind    Kind   `json:"kind"`
	// Commit pins a git source, and Digest an OCI one.
	Commit string `json:"commit,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Archive is set if the file was unpacked from the source, which has these hashes.
	Archive map[string]string `json:"archive,omitempty"`
	// Built says that the file was compiled, so that its hash depends on the version of Go.
	Built bool `json:"built,omitempty"`
	// SHA256 has the file's hash, by [Kind.Platform].
	SHA256   map[string]string `json:"sha256"`
	Grants   sdk.Wants         `json:"grants,omitzero"`
	Manifest sdk.Manifest      `json:"manifest"`
}

// ReadLock reads the lock file of the project at root. A missing one is empty.
func ReadLock(root string) (*Lock, error) {
	lock := &Lock{Format: lockFormat}
	raw, err := workflow.ReadFile(filepath.Join(root, LockName))
	if errors.Is(err, fs.ErrNotExist) {
		return lock, nil
	}
	if err == nil {
		err = json.Unmarshal(source.Decode(raw), lock)
	}
	if lock.Format > lockFormat {
		return nil, fmt.Errorf("%s has format %d, and this Maestro reads %d: upgrade Maestro", LockName, lock.Format, lockFormat)
	}
	if err == nil && slices.ContainsFunc(lock.Plugins, malformed) {
		err = errors.New("a plugin lacks its source or kind, or has a hash that is not SHA-256 in hex")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w): restore it, or delete it and run `maestro plugin install`", LockName, err)
	}
	return lock, nil
}

func malformed(e *Entry) bool {
	if e == nil || e.Source == "" || e.Kind != WASM && e.Kind != Process || len(e.SHA256) == 0 {
		return true
	}
	for _, hash := range e.SHA256 {
		if sum, err := hex.DecodeString(hash); err != nil || len(sum) != sha256.Size {
			return true
		}
	}
	return false
}

// Find returns the entry for a source, or nil.
func (l *Lock) Find(source string) *Entry {
	if i := slices.IndexFunc(l.Plugins, func(e *Entry) bool { return e.Source == source }); i >= 0 {
		return l.Plugins[i]
	}
	return nil
}

// Put adds an entry, in place of any other for its source.
func (l *Lock) Put(entry *Entry) {
	l.Drop(entry.Source)
	l.Plugins = append(l.Plugins, entry)
	slices.SortFunc(l.Plugins, func(a, b *Entry) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Source, b.Source)) })
}

// Drop removes the entry for a source.
func (l *Lock) Drop(source string) {
	l.Plugins = slices.DeleteFunc(l.Plugins, func(e *Entry) bool { return e.Source == source })
}

// Write saves the lock file, or removes it if it would be empty.
func (l *Lock) Write(root string) error {
	path := filepath.Join(root, LockName)
	if len(l.Plugins) == 0 {
		return disk.Remove(path)
	}
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return disk.Replace(path, append(data, '\n'))
}

// SourceKey returns a block's source as [Entry.Source] has it.
func SourceKey(root, source string) string {
	if relative, err := filepath.Rel(root, source); !workflow.IsRemote(source) && err == nil && filepath.IsLocal(relative) {
		return "./" + filepath.ToSlash(relative)
	}
	return source
}

// LocalFile returns the plugin's file if the source is that very file, or else "".
func (e *Entry) LocalFile(root string) string {
	if workflow.IsRemote(e.Source) || e.Archive != nil {
		return ""
	}
	return workflow.Absolute(e.Source, root)
}
