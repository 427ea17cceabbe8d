package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/plughost/installed"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/sdk"
)

// plugin is a name and a source that the project knows, from blocks, its lock file or both.
type plugin struct {
	name, source string
	blocks       []*workflow.Plugin
	// entry is nil if it is not in the lock file. outdated is then the entry for
	// a source that the block named before it was edited, if there is one.
	entry, outdated *installed.Entry
}

func (p plugin) needsNoInstall() bool { return p.entry == nil && p.blocks[0].IsLocalModule() }

func allowed(block *workflow.Plugin) sdk.Wants {
	return sdk.Wants{Read: block.Read, Write: block.Write, HTTP: block.HTTP, Env: block.Env}
}

// plugins reads maestro.hcl, the workflows folder, in.File and the files that the lock file names.
func (in *Installer) plugins() ([]*plugin, error) {
	lock, err := installed.ReadLock(in.Root)
	if err != nil {
		return nil, invalidf("%w", err)
	}
	loader := &workflow.Loader{Root: in.Root, Dir: in.Dir, Read: in.Read, Translators: in.Translators}
	if loader.LoadConfig(); in.File != "" && in.File != in.configFile() {
		loader.Load(in.File)
	}
	if err := loader.Err(); err != nil {
		return nil, err
	}
	// A mistake in another workflow does not stop an install.
	for _, name := range workflow.Names(in.Root) {
		loader.Load(filepath.Join(in.Root, "workflows", name+".hcl"))
	}
	for _, entry := range lock.Plugins {
		if filepath.IsLocal(entry.File) {
			loader.Load(filepath.Join(in.Root, entry.File))
		}
	}
	var plugins []*plugin
	for _, block := range loader.PluginBlocks() {
		source := installed.SourceKey(in.Root, block.Source)
		i := slices.IndexFunc(plugins, func(p *plugin) bool { return p.name == block.Name && p.source == source })
		if i < 0 {
			i, plugins = len(plugins), append(plugins, &plugin{name: block.Name, source: source, entry: lock.Find(source)})
		}
		plugins[i].blocks = append(plugins[i].blocks, block)
	}
	for _, entry := range lock.Plugins {
		if slices.ContainsFunc(plugins, func(p *plugin) bool { return p.entry == entry }) {
			continue
		}
		if i := slices.IndexFunc(plugins, func(p *plugin) bool { return p.name == entry.Name && p.entry == nil }); i >= 0 {
			plugins[i].outdated = entry
		} else {
			plugins = append(plugins, &plugin{name: entry.Name, source: entry.Source, entry: entry})
		}
	}
	return plugins, nil
}

func (in *Installer) configFile() string { return filepath.Join(in.Root, workflow.ConfigName) }

func (p plugin) isIn(file string) bool {
	return slices.ContainsFunc(p.blocks, func(block *workflow.Plugin) bool { return block.File == file })
}

// named returns the one plugin that the user means.
func (in *Installer) named(name string) (*plugin, error) {
	plugins, err := in.plugins()
	if err != nil {
		return nil, err
	}
	var names []string
	var found []*plugin
	for _, p := range plugins {
		if names = append(names, p.name); p.name == name && (in.File == "" || p.isIn(in.File)) {
			found = append(found, p)
		}
	}
	switch len(found) {
	case 0:
		return nil, invalidf("the project has no plugin %q.%s", name, suggest.Hint(name, names))
	case 1:
		return found[0], nil
	}
	return nil, invalidf("both %s and %s are called %s: say with --file which you mean", found[0].source, found[1].source, name)
}

// change is an edit of the project's files.
type change struct {
	// put is added to the lock file, and drop leaves it unless a block still names its source.
	put, drop *installed.Entry
	// edit is applied to each of files.
	files []string
	edit  func(*document)
}

// apply has no block name a source that the lock file lacks, wherever it is
// killed. If a file cannot be written, it puts the others back.
func (in *Installer) apply(ctx context.Context, c change) error {
	if err := os.MkdirAll(in.PluginDir, 0o700); err != nil {
		return err
	}
	turn := flock.New(filepath.Join(in.PluginDir, "lock"))
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer turn.Close()
	lock, err := installed.ReadLock(in.Root)
	if err != nil {
		return err
	}
	before := installed.Lock{Format: lock.Format, Plugins: slices.Clone(lock.Plugins)}
	if c.put != nil {
		if lock.Put(c.put); !sameJSON(before, lock) {
			if err := lock.Write(in.Root); err != nil {
				return err
			}
		}
	}
	if err := editFiles(c.files, c.edit); err != nil {
		return errors.Join(err, before.Write(in.Root))
	}
	if c.drop == nil {
		return nil
	}
	plugins, err := in.plugins()
	if err != nil || slices.ContainsFunc(plugins, func(p *plugin) bool { return p.source == c.drop.Source && len(p.blocks) > 0 }) {
		return err
	}
	lock.Drop(c.drop.Source)
	return errors.Join(lock.Write(in.Root), in.store().Remove(c.drop))
}

func editFiles(paths []string, edit func(*document)) error {
	if len(paths) == 0 {
		return nil
	}
	d, err := openDocument(paths[0])
	if err != nil {
		return err
	}
	edit(d)
	content, err := d.content()
	if err != nil {
		return err
	}
	if slices.Equal(content, d.raw) {
		return editFiles(paths[1:], edit)
	}
	if err := disk.Replace(d.path, content); err != nil {
		return err
	}
	if err := editFiles(paths[1:], edit); err != nil {
		return errors.Join(err, disk.Replace(d.path, d.raw))
	}
	return nil
}

func filesOf(blocks []*workflow.Plugin) (files []string) {
	for _, block := range blocks {
		files = append(files, block.File)
	}
	return files
}
