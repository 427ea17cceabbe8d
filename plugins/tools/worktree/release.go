package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func release(ctx context.Context, scope sdk.Scope, args releaseArguments) (released, error) {
	in, err := instanceOf(scope, args.Name)
	if err != nil || in.Name == "" {
		return released{}, err
	}
	unlock, err := in.claim(ctx)
	if err != nil {
		return released{}, err
	}
	defer unlock()
	if err := in.locked(ctx, in.Common, nil); err != nil {
		return released{}, err
	}
	if in.Live && disk.Exists(in.path) {
		// One that cannot be read may hold changes.
		if w, err := in.work(ctx); err != nil || !w.empty() || args.KeepIgnored && in.holdsIgnored(ctx) {
			return released{rawtext.Encode(in.path)}, ctx.Err()
		}
	}
	return released{}, in.discard(ctx)
}

func (in *instance) holdsIgnored(ctx context.Context) bool {
	files, err := in.own().List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	return err != nil || len(files) > 0
}

func purge(ctx context.Context, scope sdk.Scope, args purgeArguments) (purged, error) {
	if args.Run == "" {
		return purged{}, sdk.Permanentf("worktree_purge needs the id of a run")
	}
	names, err := namesOf(args.Run)
	if err != nil {
		return purged{}, err
	}
	result := purged{Kept: []string{}}
	for _, name := range names {
		kept, err := forget(ctx, scope, name, args.Force)
		if err != nil {
			return purged{}, err
		}
		if kept != "" {
			result.Kept = append(result.Kept, kept)
		}
	}
	return result, nil
}

// forget leaves a kept worktree its record, so that a purge with force finds it.
func forget(ctx context.Context, scope sdk.Scope, name string, force bool) (kept string, err error) {
	in, err := instanceOf(scope, name)
	if err != nil || in.Name == "" {
		return "", err
	}
	if force {
		err = in.discard(ctx)
	} else {
		var result released
		result, err = release(ctx, scope, releaseArguments{nameArguments: nameArguments{name}})
		kept = result.Kept
	}
	if err != nil || kept != "" {
		return kept, err
	}
	return "", os.RemoveAll(in.folder)
}

func namesOf(run string) ([]string, error) {
	store, err := storeDir()
	if err != nil {
		return nil, nil //nolint:nilerr // without a place for worktrees, none was made
	}
	folders, err := os.ReadDir(filepath.Join(store, recordsFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, folder := range folders {
		if !strings.HasPrefix(folder.Name(), plain(run)+"-") {
			continue
		}
		var r record
		if err := load(filepath.Join(store, recordsFolder, folder.Name(), recordFile), &r); err != nil {
			return nil, err
		}
		if strings.HasPrefix(r.Name, run+"-") {
			names = append(names, r.Name)
		}
	}
	return names, nil
}
