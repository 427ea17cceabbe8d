//go:build unix

package trees

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func (w *world) conflicts(err error, files ...string) {
	w.Helper()
	if c, ok := errors.AsType[*ConflictError](err); !ok || !slices.Equal(c.Files, files) || !sdk.AsError(err).Permanent {
		w.Fatalf("got %v, want a permanent conflict in %q", err, files)
	}
}

func TestKindsOfChangeArriveOnceAndAsAPatch(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			w := newWorld(t, "echo 1 > edit; echo 1 > gone; echo 1 > mode; echo 1 > swap; mkdir dir; echo 1 > dir/f; echo '*.log' > .gitignore", "--object-format="+format)
			const change = `echo 2 > edit; rm -r gone swap dir; chmod +x mode; mkdir swap; echo 2 > swap/f; echo 2 > dir; ln -s edit link
				printf '\0\377' > binary; printf 'caf\351\r\n' > 'a "b"
é*'; echo 1 > ./-x; echo 1 > left.log; echo 1 > forced.log; git add -f forced.log`
			const status = "git status --porcelain -uall"
			w.instance(w.a, "i", change)
			patch := w.finish(w.b, "i", "", true)
			w.ok(w.a.Fork(t.Context(), "i", ""))
			w.same(w.finish(w.a, "i", "", true), patch)
			w.ok(w.b.Begin(t.Context()))
			w.same(w.sh(w.remote, "git rev-list --count main..maestro/r1"), "1")

			want := w.sh(w.project, change+"\n"+status)
			w.same(w.step(w.a, "", status), want)
			tree := w.sh(w.project, "git add -A; git write-tree; git reset -q --hard")
			w.same(w.sh(w.remote, "git fsck --no-dangling --no-progress; git rev-parse 'maestro/r1^{tree}'"), tree)
			w.ok(os.WriteFile(filepath.Join(w.dir, "patch"), []byte(rawtext.Decode(patch)), 0o600))
			w.same(w.sh(w.project, "git apply --index --whitespace=nowarn ../patch; git write-tree"), tree)
		})
	}
}

func TestSaveMergesAndLeavesTheStepAlone(t *testing.T) {
	w := newWorld(t, "seq 9 > f")
	one, two := w.enter(w.a, ""), w.enter(w.b, "")
	w.sh(one.Top(), "sed -i.old s/1/one/ f; rm f.old")
	w.ok(one.Save(t.Context()))

	const look = "git rev-parse HEAD; git status --porcelain; cksum f $(git rev-parse --git-path index)"
	before := w.sh(two.Top(), "echo g > g; commit mine; sed -i.old s/9/nine/ f; rm f.old; echo h > h; git add h;"+look)
	w.ok(two.Save(t.Context()))
	w.same(w.sh(two.Top(), look), before)
	w.sh(two.Top(), "sed -i.old s/nine/NINE/ f; rm f.old; git gc -q --prune=now")
	w.ok(two.Save(t.Context()))
	want := "f:one\nf:2\nf:3\nf:4\nf:5\nf:6\nf:7\nf:8\nf:NINE\ng:g\nh:h"
	w.same(w.lines(), want)
	w.same(w.step(w.a, "", "git log --format=%s; git status --porcelain"), "mine\nchange\n M f\n?? h")

	w.sh(one.Top(), "echo other > g; echo new > new")
	w.conflicts(one.Save(t.Context()), "g")
	w.conflicts(one.Save(t.Context()), "g")
	w.same(w.lines(), want)
	w.sh(one.Top(), "rm g")
	w.ok(one.Save(t.Context()))
	w.same(w.lines(), want+"\nnew:new")

	w.ok(os.Rename(w.remote, w.remote+".away"))
	w.ok(one.Save(t.Context()))
	w.sh(one.Top(), "echo late > new")
	w.fails(one.Save(t.Context()), "cannot fetch from "+w.remote)
	w.ok(os.Rename(w.remote+".away", w.remote))
	w.ok(one.Save(t.Context()))
	w.same(w.lines(), want+"\nnew:late")
}

func TestAPushWhoseAnswerIsLost(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.instance(w.a, "i", "echo 1 > g")
	c := w.enter(w.a, "")
	// The server dies once the refs have moved, and is then away.
	w.sh(w.remote, `printf '#!/bin/sh\ntest $1 = committed || exit 0\nmv "$PWD" "$PWD.away"\nkill -9 $PPID\n' > hooks/reference-transaction; chmod +x hooks/*`)
	w.sh(c.Top(), "echo 2 > f")
	w.fails(c.Save(t.Context()), "cannot fetch")
	w.ok(os.Rename(w.remote+".away", w.remote))
	_, err := w.b.Finish(t.Context(), "i", "", true)
	w.fails(err, "cannot fetch")
	w.sh(w.dir, "mv remote.git.away remote.git; rm remote.git/hooks/*")

	w.sh(c.Top(), "echo 3 > f")
	w.ok(c.Save(t.Context()))
	w.step(w.a, "", "rm g")
	if patch := w.finish(w.a, "i", "", true); !strings.Contains(patch, "+++ b/g") {
		t.Errorf("the patch is %q", patch)
	}
	w.same(w.lines(), "f:3")
}

func TestAConflictIsSettledAsItsMessageSays(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.instance(w.a, "i", "echo i > f; echo g > g")
	w.step(w.a, "", "echo run > f; echo h > h")
	before := w.sh(w.remote, "git for-each-ref")
	_, err := w.b.Finish(t.Context(), "i", "", true)
	w.conflicts(err, "f")
	w.same(w.sh(w.remote, "git for-each-ref"), before)

	get := "git fetch " + w.remote + " refs/maestro/r1/i && git switch --detach FETCH_HEAD"
	pull, push := "git pull --no-rebase "+w.remote+" refs/heads/maestro/r1", "git push "+w.remote+" HEAD:refs/maestro/r1/i"
	w.fails(err, get, pull, push)
	w.sh(w.project, get+"\n! "+pull+"\necho both > f; commit; "+push)
	patch := w.finish(w.a, "i", "", true)
	w.same(w.finish(w.b, "i", "", true), patch)
	w.same(w.lines(), "f:both\ng:g\nh:h")
}

func TestReleaseAndTidyKeepOnlyWork(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	release := func(name string) string {
		kept, err := w.b.Release(t.Context(), name)
		w.ok(err)
		return kept
	}
	w.ok(w.a.Fork(t.Context(), "idle", ""))
	w.instance(w.a, "failed", "echo half > half")
	w.instance(w.a, "tried", "echo try > try")
	w.instance(w.a, "outer", "echo outer > outer")
	w.ok(w.b.Fork(t.Context(), "inner", "outer"))
	w.step(w.b, "inner", "cp outer inner")
	w.finish(w.a, "inner", "outer", true)
	w.finish(w.a, "outer", "", true)
	late := w.enter(w.a, "tried")
	patch := w.finish(w.b, "tried", "", false)
	w.sh(late.Top(), "echo late > try")
	w.fails(late.Save(t.Context()), "another attempt has finished")
	w.same(w.finish(w.a, "tried", "", false), patch)
	w.same(w.lines(), "f:1\ninner:outer\nouter:outer")

	w.same(release("idle")+release("idle")+release("outer"), "")
	w.same(release("failed"), "refs/maestro/r1/failed")
	_, err := w.a.Enter(t.Context(), "idle")
	w.fails(err, "refs/maestro/r1/idle has been deleted")
	w.instance(w.a, "failed", "test -f half; test ! -f outer")
	w.instance(w.a, "idle", "test -f outer")

	w.ok(w.worker("c").Tidy(t.Context()))
	w.ok(w.a.Tidy(t.Context()))
	w.same(w.refs(), "refs/maestro/r1/failed\nrefs/maestro/r1/tried")
	w.same(w.lines(), "f:1\ninner:outer\nouter:outer")
}

func TestAReusedCheckoutHasNothingOfTheLast(t *testing.T) {
	w := newWorld(t, "mkdir d e; for f in d/f e/f hidden locked same; do echo 1 > $f; done; echo '*.log' > .gitignore")
	const look = "find . | sort; cat d/f e/f hidden; ls -l locked | cut -c1-3; git for-each-ref; git config --local -l; git status --porcelain; git ls-files -v"
	c := w.enter(w.a, "")
	want := w.sh(c.Top(), look)
	untouched, err := os.Stat(filepath.Join(c.Top(), "same"))
	w.ok(err)
	w.sh(c.Top(), `echo 2 > d/f; git stash -q; git switch -qc mine; git config a.b c; echo 2 > hidden; git update-index --skip-worktree hidden
		touch x.log new; git init -q d; mkdir -p ro/sub; chmod 500 ro; chmod 400 locked; mv e ../../e; ln -s ../../e e; echo 2 > e/f; rm .git; git init -q .`)
	c.Close()
	next := w.enter(w.worker("a"), "")
	w.same(next.Top(), c.Top())
	w.same(w.sh(next.Top(), look), want)
	w.same(w.sh(next.Top(), "cat ../../e/f"), "2")
	if now, err := os.Stat(filepath.Join(next.Top(), "same")); err != nil || !now.ModTime().Equal(untouched.ModTime()) {
		t.Errorf("a file that had not changed was written again (%v)", err)
	}

	w.ok(next.slot.lock.Unlock()) // as the death of its worker does
	after := w.enter(w.a, "")
	if _, err := os.Stat(next.Top()); err == nil || after.slot.home != next.slot.home {
		t.Errorf("a killed worker's checkout is still at %s", next.Top())
	}
}

func TestAViewStaysAsItWas(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	view := func() string {
		top, err := w.a.View(t.Context(), "")
		w.ok(err)
		return top
	}
	first := view()
	w.same(view(), first)
	w.step(w.a, "", "echo 2 > f")
	w.same(w.sh(view(), "cat f")+w.sh(first, "cat f"), "21")
	for range spareSlots {
		w.enter(w.a, "")
	}
	w.a.Close()
	w.same(w.sh(w.a.slots(), "ls */freed | wc -l | tr -d ' '; test ! -e 8"), fmt.Sprint(spareSlots))
}

func TestANestedRepositoryIsNotLostInSilence(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.instance(w.a, "i", "git init -q inner; echo 1 > inner/f")
	_, err := w.b.Finish(t.Context(), "i", "", true)
	w.conflicts(err, "inner")
}

func TestARefusedPushIsReported(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.sh(w.remote, `printf '#!/bin/sh\necho read only; exit 1\n' > hooks/pre-receive; chmod +x hooks/*`)
	w.fails(Open(filepath.Join(w.dir, "a"), "r2", w.origin).Begin(t.Context()), "cannot push refs/heads/maestro/r2", "read only")
}

func TestTheOlderProtocol(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.sh(w.project, "echo 2 > f; commit; git push -q origin main :maestro/r1")
	w.b.git = w.b.git.With("GIT_CONFIG_PARAMETERS='protocol.version=0'")
	w.ok(w.b.Begin(t.Context()))
	w.same(w.lines(), "f:1")
}

func TestAPatchTooLargeIsNil(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.instance(w.a, "i", fmt.Sprintf("yes $(printf %%01000d 0) | head -c %d > large", sdk.MaxValueBytes))
	if patch, err := w.a.Finish(t.Context(), "i", "", false); patch != nil || err != nil {
		t.Errorf("got a patch, or the error %v", err)
	}
}

// The first ten instances are also forked and finished by the other worker at the same moment.
func TestProofTreesMergeOnceEach(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	count := 8
	if os.Getenv("MAESTRO_TEST_FULL") != "" {
		count = 200
	}
	ctx, start := t.Context(), time.Now()
	inEight := func(what string, do func(mine, other *Run, name string) error) {
		began := time.Now()
		var group sync.WaitGroup
		for g := range 8 {
			group.Go(func() {
				workers := []*Run{w.a, w.b}
				for i := g; i < count; i += 8 {
					if err := do(workers[g%2], workers[1-g%2], fmt.Sprint("i", i)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		t.Logf("%s: %d in %v", what, count, time.Since(began))
	}
	twice := func(name string, mine, other *Run, do func(*Run) error) error {
		second := make(chan error, 1)
		if len(name) == len("i0") {
			go func() { second <- do(other) }()
		} else {
			close(second)
		}
		return errors.Join(do(mine), <-second)
	}
	inEight("Fork", func(mine, other *Run, name string) error {
		return twice(name, mine, other, func(r *Run) error { return r.Fork(ctx, name, "") })
	})
	inEight("Enter and Save", func(mine, _ *Run, name string) error {
		c, err := mine.Enter(ctx, name)
		if err != nil {
			return err
		}
		defer c.Close()
		return errors.Join(os.WriteFile(filepath.Join(c.Top(), name), []byte(name), 0o600), c.Save(ctx))
	})
	inEight("Finish", func(mine, other *Run, name string) error {
		return twice(name, mine, other, func(r *Run) error {
			patch, err := r.Finish(ctx, name, "", true)
			if err == nil && !strings.Contains(*patch, "\n+"+name+"\n") {
				err = fmt.Errorf("the patch of %s is %q", name, *patch)
			}
			return err
		})
	})
	w.ok(w.a.Tidy(ctx))
	t.Logf("in all: %v", time.Since(start))
	w.same(w.refs(), "")
	w.same(w.sh(w.remote, "git fsck --no-dangling --no-progress; git rev-list --count main..maestro/r1; git ls-tree maestro/r1 | grep -c '\ti'"), fmt.Sprintf("%d\n%[1]d", count))
}
