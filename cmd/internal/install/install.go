package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/plughost/installed"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	stagePattern = "incoming-*"
	// abandoned is the age at which a stage is taken for that of an install that was killed.
	abandoned = 24 * time.Hour
)

// request is one plugin to install. Its name is empty until its manifest gives one.
type request struct {
	plugin
	// old is what the user agreed to before, or nil.
	old *installed.Entry
	// restore leaves the blocks alone, and pinned takes only what old pins.
	restore, pinned bool
	// update asks only about what is new.
	update      bool
	dev, native bool
}

func (in *Installer) install(ctx context.Context, r request) error {
	if err := in.checkRequest(r); err != nil {
		return err
	}
	if err := in.installStaged(ctx, r); err != nil {
		return fmt.Errorf("%s was not installed: %w", r.source, err)
	}
	return nil
}

func (in *Installer) checkRequest(r request) error {
	switch {
	case in.PluginDir == "":
		return invalidf("plugins are kept in your config folder, and there is none: set HOME")
	case holdsLogin(r.source):
		return invalidf("a source is written into the project's files, so it cannot hold a login or a token: leave that to git's or docker's credentials, or download the file and install that")
	case !isPlain(r.source):
		return invalidf("the source %q has a character that cannot be shown", r.source)
	}
	return nil
}

// holdsLogin does not parse the URL, since a password may have characters that keep it from being one.
func holdsLogin(source string) bool {
	scheme, rest, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(source, gitPrefix)), "://")
	authority, _, _ := strings.Cut(rest, "/")
	if login, _, found := strings.Cut(authority, "@"); found && (scheme != "ssh" || strings.Contains(login, ":")) {
		return true
	}
	_, query, _ := strings.Cut(rest, "?")
	return slices.ContainsFunc([]string{"token=", "key=", "secret=", "password=", "signature=", "sig="}, func(name string) bool { return strings.Contains(query, name) })
}

func (in *Installer) installStaged(ctx context.Context, r request) error {
	stage, err := in.newStage()
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if workflow.IsRemote(r.source) {
		in.sayf("Fetching %s...", r.source)
	}
	c, err := in.prepare(ctx, r, stage)
	switch {
	case err != nil:
		return err
	case r.dev && c.LocalFile(in.Root) == "":
		return invalidf("--dev takes the path of the plugin's own file")
	case c.Kind == installed.Process && slices.ContainsFunc(r.blocks, func(block *workflow.Plugin) bool { return block.Sandboxed }):
		return invalidf("it is native code, and the block %q has settings for a sandbox that it would not have: remove them first", r.name)
	}
	var more sdk.Wants
	if c.Kind == installed.WASM {
		if more, err = in.examine(ctx, r, c); err != nil {
			return err
		}
	}
	if in.needsConsent(r, c, more) {
		in.present(r, c, more)
		if err := in.Confirm(ctx); err != nil {
			return err
		}
	}
	if c.Kind == installed.Process {
		if c.Manifest, err = describeProgram(ctx, c); err != nil {
			return err
		}
		if err := in.name(r, c); err != nil {
			return err
		}
	}
	return in.record(ctx, r, c, more)
}

// newStage makes a folder beside the installed plugins, so that a file gets there by one rename.
func (in *Installer) newStage() (string, error) {
	if err := os.MkdirAll(in.PluginDir, 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(in.PluginDir)
	for _, entry := range entries {
		isStage, _ := filepath.Match(stagePattern, entry.Name())
		if info, err := entry.Info(); isStage && err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.RemoveAll(filepath.Join(in.PluginDir, entry.Name())) // the next install tries again
		}
	}
	return os.MkdirTemp(in.PluginDir, stagePattern)
}

// examine describes a module, and returns what its blocks are to be granted besides what they have.
// What it wanted before is not among that, so a grant that the user took away stays away.
func (in *Installer) examine(ctx context.Context, r request, c *candidate) (more sdk.Wants, err error) {
	if c.Manifest, err = in.describeModule(ctx, c, sdk.Wants{}); err != nil {
		return more, err
	}
	if !r.restore {
		more = c.Manifest.Wants
	}
	if r.old != nil && r.old.Kind == installed.WASM {
		more = beyond(more, r.old.Manifest.Wants)
	}
	for _, block := range r.blocks {
		c.Grants = union(c.Grants, allowed(block))
	}
	if c.Grants = union(c.Grants, more); len(listsOf(c.Grants)) > 0 {
		if c.Manifest, err = in.describeModule(ctx, c, c.Grants); err != nil {
			return more, fmt.Errorf("what it wants cannot be granted: %w", err)
		}
	}
	return more, in.name(r, c)
}

// name settles the plugin's name, and refuses one that is taken. A plugin must
// not get another's block, with its grants and secrets, by calling itself so.
func (in *Installer) name(r request, c *candidate) error {
	c.Name, c.Version = cmp.Or(r.name, c.Manifest.Name), c.Manifest.Version
	if err := sdk.CheckName("plugin", c.Name); err != nil && r.blocks == nil {
		return invalidf("%v with --name", err)
	}
	plugins, err := in.plugins()
	if err != nil {
		return err
	}
	others := slices.Clone(in.Programs())
	for _, p := range plugins {
		// Each workflow sees only its own plugins, and those of maestro.hcl.
		meets := p.isIn(in.configFile()) || p.isIn(in.target()) || in.File == "" && r.blocks == nil && len(p.blocks) > 0
		switch {
		case !meets || p.name == c.Name && (r.blocks != nil || p.source == c.Source):
		case p.name == c.Name:
			return invalidf("the project has a plugin called %s, from %s: give this one another name with --name, or replace that one with `maestro plugin update %[1]s SOURCE`", p.name, p.source)
		case p.entry != nil:
			other := p.entry.Manifest
			other.Name = p.name
			others = append(others, plughost.Program{Manifest: other})
		}
	}
	manifest := c.Manifest
	if manifest.Name = c.Name; slices.ContainsFunc(in.Programs(), func(p plughost.Program) bool { return p.Manifest.Name == c.Name }) {
		return invalidf("a built-in plugin is called %s: give this one another name with --name", c.Name)
	}
	if err := plughost.New(others).CheckNames(manifest); err != nil {
		return refusal{err}
	}
	return nil
}

// record writes the store first, so that the project never names what is not there.
func (in *Installer) record(ctx context.Context, r request, c *candidate, more sdk.Wants) error {
	edit := change{put: c.Entry, drop: r.outdated, files: filesOf(r.blocks), edit: func(d *document) { in.editBlock(d, r, c, more) }}
	if r.blocks == nil && !r.restore && !r.update {
		if in.target() == in.configFile() && in.Imported() {
			return invalidf("a new %s would put %s out of use: run `maestro init` first, which carries its settings over", workflow.ConfigName, in.Import.Name)
		}
		edit.files = []string{in.target()}
	}
	if len(edit.files) > 0 && edit.files[0] != in.configFile() {
		c.File = installed.SourceKey(in.Root, edit.files[0])
	}
	if err := c.keepPins(r); err != nil {
		return err
	}
	store := in.store()
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := errors.Join(store.Add(c.Entry, c.file, c.hash), store.SetDev(c.Entry, r.dev)); err != nil {
		return err
	}
	if err := in.apply(context.WithoutCancel(ctx), edit); err != nil {
		return err
	}
	if r.update && r.old != nil && sameJSON(r.old, c.Entry) {
		in.sayf("%s is up to date.", c.Name)
		return nil
	}
	var offered []string
	for _, l := range offers(c.Manifest) {
		offered = append(offered, l.name+" "+strings.Join(l.items, ", "))
	}
	in.sayf("Installed %s: %s.", strings.TrimSpace(c.Name+" "+c.Version), strings.Join(offered, "; "))
	return nil
}

// keepPins keeps the lock file as it is while the plugin is the same, but for a hash that it lacks.
func (c *candidate) keepPins(r request) error {
	old, platform := r.old, c.Kind.Platform()
	if old == nil || old.Source != c.Source || old.Kind != c.Kind {
		return nil
	}
	same := c.Commit == old.Commit && c.Digest == old.Digest && c.Archive[platform] == old.Archive[platform] && (c.Built || c.hash == old.SHA256[platform])
	if r.pinned && c.Kind == installed.Process && !sameJSON(c.Manifest, old.Manifest) {
		return r.mismatch("it describes itself differently")
	}
	if r.pinned {
		c.Name, c.File, c.Grants, c.Manifest = old.Name, old.File, old.Grants, old.Manifest
	}
	if r.pinned || same {
		maps.Copy(c.SHA256, old.SHA256)
		if c.Archive != nil {
			maps.Copy(c.Archive, old.Archive)
		}
	}
	return nil
}

func (in *Installer) editBlock(d *document, r request, c *candidate, more sdk.Wants) {
	source := c.Source
	if !workflow.IsRemote(source) {
		path := workflow.Absolute(source, in.Root)
		if up, err := filepath.Rel(filepath.Dir(d.path), path); err == nil && !filepath.IsAbs(source) {
			source = filepath.ToSlash(up)
		}
		if filepath.IsLocal(source) {
			source = "./" + source
		}
	}
	for _, block := range r.blocks {
		if block.File != d.path {
			continue
		}
		if more = beyond(more, allowed(block)); installed.SourceKey(in.Root, block.Source) == c.Source {
			source = ""
		}
	}
	d.set(c.Name, source, more)
}

func sameJSON(a, b any) bool {
	first, _ := json.Marshal(a) // both are plain data
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
