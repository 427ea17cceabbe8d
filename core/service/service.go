// Package service is the only way into core, and implements [sdk.Host]. It
// puts a run together from the loader, the plugins, the store and the engine.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// Config is what a service needs from the program around it.
type Config struct {
	// Root is the project's folder, and Dir the working directory. Both are absolute.
	Root, Dir string
	// Programs gives the built-in plugins, which not every command needs. Runners are picked by default in their order.
	Programs func() []plughost.Program
	// Library finds the agents of other tools' files and the built-in ones, and
	// Workflows holds the built-in workflows.
	Library   workflow.Library
	Workflows fs.FS
	// ChatLibrary takes the place of Library in a conversation.
	ChatLibrary workflow.Library
	// StoreCommand starts a program that calls [store.Serve].
	StoreCommand []string
	// CacheDir keeps compiled WASM. It may be empty.
	CacheDir string
	// PluginDir keeps the user's installed plugins. If it is empty, there are none.
	PluginDir string
	// Translators read workflows of other formats, by lower-case extension.
	Translators map[string]workflow.Translator
	// Import stands in for maestro.hcl in a project that has none. It may be nil.
	Import *workflow.Import
	// Observer may be nil.
	Observer Observer
	// Trace is the W3C traceparent that new runs keep, or empty.
	Trace string
	// Keys name the variables that hold the program's own keys, which are kept from agents and from output.
	Keys []string
	// Stateful names the plugins whose tools work on the project's store.
	Stateful []string
	// CheckSchedule finds the mistake in a trigger's cron and timezone. It may be nil.
	CheckSchedule func(cron, timezone string) error
	// TerminalChat names the channel whose sessions a trigger may name although no server hosts it.
	TerminalChat string
}

// Service is one project. It is safe for concurrent use.
type Service struct {
	Config
	store *store.Client
	// bells wake those who follow a run that this process executes.
	bells [1024]store.Bell
	// foreground is set for a channel that has the console, and sees to its own queued runs.
	foreground bool
	// serves says that this process works the queue.
	serves atomic.Bool
	turns  arrivals
}

// New returns a service, and touches nothing yet.
func New(config Config) *Service {
	if config.Programs == nil {
		config.Programs = func() []plughost.Program { return nil }
	}
	return &Service{Config: config, store: store.NewClient(store.FolderOf(config.Root), config.StoreCommand)}
}

// Runs returns the project's runs.
func (s *Service) Runs() sdk.Runs { return runs{Service: s} }

// Close lets go of the store process.
func (s *Service) Close() { s.store.Close() }

type runs struct {
	*Service
	// queues has answers and resumes put any run in the queue, and not execute it.
	queues bool
}

var noEvents = sdk.EmitterFunc(func(sdk.Event) {})

// FindRoot returns the nearest folder from dir upward that has maestro.hcl or .git, or else dir.
// It passes over one that all users share, such as /tmp, where anyone could have put those.
func FindRoot(dir string) string {
	root := cmp.Or(nearest(dir, workflow.ConfigName, ".git"), dir)
	const shared = fs.ModeSticky | 0o002
	if info, err := os.Stat(root); err == nil && info.Mode()&shared == shared {
		return dir
	}
	return root
}

// invalidError marks an error as [sdk.ErrInvalid] without adding to its text.
type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, sdk.ErrInvalid} }

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError{err}
}

func invalidf(format string, args ...any) error { return invalid(fmt.Errorf(format, args...)) }

func notFoundf(format string, args ...any) error {
	return &sdk.Error{Message: fmt.Sprintf(format, args...), Invalid: true, NotFound: true}
}

// find returns the whole id of a run that is to be continued.
func (s *Service) find(prefix string) (string, error) {
	entry, err := s.store.Find(prefix)
	if _, unknown := errors.AsType[*store.UnknownRunError](err); unknown {
		return "", invalid(err)
	}
	return entry.Key, err
}

// portable writes a path inside the project relative to it, so that a project
// that was moved or copied goes on in its own folder.
func (s *Service) portable(path string) string {
	if relative, err := filepath.Rel(s.Root, path); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return path
}

// located undoes portable.
func (s *Service) located(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Root, filepath.FromSlash(path))
}

// display writes a path as the user would type it here.
func (s *Service) display(path string) string { return (&workflow.Loader{Dir: s.Dir}).Display(path) }
