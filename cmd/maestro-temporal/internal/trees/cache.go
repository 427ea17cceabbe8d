package trees

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

func (r *Run) repository() string { return filepath.Join(r.dir, "repository") }

// lockFile returns a lock that holds across processes and ends with its holder.
func (r *Run) lockFile(name string) *flock.Flock {
	return flock.New(filepath.Join(r.dir, "locks", name))
}

// lock waits for one of the named locks, and returns which it got.
func (r *Run) lock(ctx context.Context, names ...string) (name string, unlock func(), err error) {
	if err := os.MkdirAll(filepath.Join(r.dir, "locks"), 0o700); err != nil {
		return "", nil, err
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		for _, name := range names {
			file := r.lockFile(name)
			if got, err := file.TryLock(); err != nil {
				return "", nil, err
			} else if got {
				return name, func() { _ = file.Unlock() }, nil
			}
		}
		if err := sleep.For(ctx, pause); err != nil {
			return "", nil, err
		}
	}
}

// takeTurn lets one caller of this cache at a time push to a tree, since all
// but one would lose. Trees share the locks, so that these do not pile up.
func (r *Run) takeTurn(ctx context.Context, name string) (unlock func(), err error) {
	const turns = 256
	_, unlock, err = r.lock(ctx, fmt.Sprint("turn-", crc32.ChecksumIEEE([]byte(r.ref(name)))%turns))
	return unlock, err
}

// takeLane gives the caller local refs to fetch into, which start with lane.
// A few lanes, and not a ref for each tree, keep the cost of a fetch constant.
func (r *Run) takeLane(ctx context.Context) (lane string, unlock func(), err error) {
	if err := r.prepare(ctx); err != nil {
		return "", nil, err
	}
	names := make([]string, 8)
	for i := range names {
		names[i] = "lane-" + strconv.Itoa(i)
	}
	name, unlock, err := r.lock(ctx, names...)
	if err != nil {
		return "", nil, err
	}
	lane = "refs/" + name + "/"
	r.removeRefLocks(lane)
	return lane, unlock, nil
}

// removeRefLocks clears up after a git that was killed. The caller owns the refs.
func (r *Run) removeRefLocks(prefix string) {
	_ = filepath.WalkDir(filepath.Join(r.repository(), prefix), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			_ = os.Remove(path) // git reports one that stays
		}
		return nil
	})
}

// prepare makes the cache's repository and brings the origin's commit into it.
func (r *Run) prepare(ctx context.Context) error {
	select {
	case r.preparing <- struct{}{}:
		defer func() { <-r.preparing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.prepared {
		return nil
	}
	_, unlock, err := r.lock(ctx, "repository")
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.git.CheckVersion(ctx); err != nil {
		return err
	}
	if _, err := os.Stat(r.repository()); errors.Is(err, fs.ErrNotExist) {
		fresh := r.repository() + ".new"
		if err := errors.Join(os.RemoveAll(fresh), r.initRepository(ctx, "--bare", fresh)); err != nil {
			return err
		}
		if err := os.Rename(fresh, r.repository()); err != nil {
			return err
		}
	}
	r.removeRefLocks("refs/origin")
	err = fetch(ctx, r.git, r.origin.URL, "+"+r.origin.Commit+":refs/origin/commit")
	if gitcmd.Said(err, "unadvertised object") { // the older protocol serves only the tips of refs
		err = fetch(ctx, r.git, r.origin.URL, "+refs/heads/*:refs/origin/heads/*", "+refs/tags/*:refs/origin/tags/*")
	}
	if err != nil {
		return r.cannot("fetch from", err)
	}
	// Checkouts borrow objects that no ref here holds, so none is ever dropped.
	// A cache that cannot be packed is only slower.
	_ = r.git.With("GIT_CONFIG_PARAMETERS='gc.autoDetach=false' 'gc.packRefs=false'").Run(ctx, "gc", "--auto", "--quiet", "--cruft", "--prune=never")
	r.anonymous = gitcmd.AnsweredNo(r.git.Run(ctx, "config", "--get", "user.email"))
	r.prepared = ctx.Err() == nil
	return ctx.Err()
}

func (r *Run) initRepository(ctx context.Context, args ...string) error {
	format := "sha1"
	if len(r.origin.Commit) == 2*sha256.Size {
		format = "sha256"
	}
	// Refs are files, so that the lock of one can be removed alone.
	return newGit(r.dir).With("GIT_DEFAULT_REF_FORMAT=files").Run(ctx, append([]string{"init", "--quiet", "--template=", "--object-format=" + format}, args...)...)
}
