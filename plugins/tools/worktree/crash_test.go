//go:build unix

package worktree_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// killDuring kills a plugin of its own once due says so, and reports whether
// that interrupted the call.
func (p project) killDuring(tool string, a args, due func() bool) bool {
	pidFile := filepath.Join(p.home, "pid")
	victim := p.relaunch(pidVariable + "=" + pidFile)
	pid, err := strconv.Atoi(p.sh(p.home, "cat pid"))
	if err != nil {
		p.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() {
		_, err := victim.try(tool, a)
		ended <- err
	}()
	for !due() && len(ended) == 0 {
		time.Sleep(50 * time.Microsecond)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		p.Fatal(err)
	}
	return <-ended != nil
}

// killInMerge leaves a merge of r-1 with at least edits edits made, and file
// still to be written. Under load a kill can come late, so it tries again.
func (p project) killInMerge(edits int64, file string, prepare func()) {
	for range 20 {
		prepare()
		before := p.sh(p.dir, "cat "+file)
		p.killDuring("worktree_finish", args{"name": "r-1", "merge": true}, func() bool {
			progress, err := os.Stat(p.dir + "/.git/maestro/progress")
			return err == nil && progress.Size() >= edits
		})
		if disk.Exists(p.dir+"/.git/maestro/plan") && p.sh(p.dir, "cat "+file) == before {
			return
		}
		p.finish("r-1", true)
		p.sh(p.dir, "git reset -q --hard; git clean -qfd")
	}
	p.Fatal("no kill came in mid-merge")
}

const (
	manyFiles = "mkdir dir; echo x >dir/x; echo f >file; for i in $(seq 100 199); do seq 9 >m$i; done; commit"
	manyEdits = "rm -r dir file m10?; echo dir >dir; mkdir file; echo y >file/y; for f in m*; do echo step >>$f; done"
)

func TestAKilledMergeIsCompleted(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newProject(t, manyFiles)
			var want map[string]string
			edits := 1 + rand.New(rand.NewPCG(seed, 0)).Int64N(40)
			p.killInMerge(edits, "m199", func() { want = p.contents(p.work("r-1", manyEdits)) })
			if seed%2 == 0 {
				p.expectContents(p.work("r-2", ""), want)
			}
			if got := p.finish("r-1", true); len(got.Files) != 104 || got.Kept != "" {
				t.Errorf("%d files, kept %q", len(got.Files), got.Kept)
			}
			p.expectContents(p.dir, want)
		})
	}
}

func TestEditsAfterAKillAreKept(t *testing.T) {
	killed := func(t *testing.T) (p project, path string) {
		p = newProject(t, manyFiles)
		p.killInMerge(20, "m199", func() { path = p.work("r-1", manyEdits) })
		return p, path
	}
	t.Run("undoing a written file", func(t *testing.T) {
		p, _ := killed(t)
		p.sh(p.dir, "git checkout -q m110")
		p.finish("r-1", true)
		p.expect(p.dir, "tail -qn 1 m110 m199", "9\nstep\n")
	})
	t.Run("elsewhere in a file still to write", func(t *testing.T) {
		p, _ := killed(t)
		p.sh(p.dir, "seq 0 9 >m199")
		p.finish("r-1", true)
		p.expect(p.dir, "echo $(cat m199); grep -c step m110", "0 1 2 3 4 5 6 7 8 9 step\n1\n")
	})
	t.Run("in conflict", func(t *testing.T) {
		p, path := killed(t)
		p.sh(p.dir, "echo user >>m199")
		p.refused("worktree_finish", args{"name": "r-1", "merge": true}, `"m199"`, "interrupted merge", path, "If the run fails", "if it completes")
		p.expect(p.dir, "tail -qn 1 m199 "+strconv.Quote(path+"/m199"), "user\nstep\n")
	})
}

func TestKillsAtAnyMoment(t *testing.T) {
	p := newProject(t, "echo 0 >log; commit")
	random := rand.New(rand.NewPCG(1, 0))
	// The delay grows until a call gets through, so kills reach every stage at any speed.
	persist := func(tool string, a args) {
		for delay := time.Duration(0); delay < 10*time.Second; {
			delay += time.Duration(random.Int64N(int64(delay/3 + 8*time.Millisecond)))
			var begun time.Time
			if !p.killDuring(tool, a, func() bool {
				if begun.IsZero() {
					begun = time.Now()
				}
				return time.Since(begun) > delay
			}) {
				return
			}
		}
	}
	for i := range 3 {
		name := fmt.Sprint("r-", i)
		persist("worktree_open", args{"name": name})
		p.work(name, fmt.Sprintf(`test -z "$(git status --porcelain)"; echo %d >>log`, i+1))
		persist("worktree_finish", args{"name": name, "merge": true})
		p.finish(name, true)
	}
	p.expect(p.dir, "echo $(ls -A) $(cat log) $(git worktree list | wc -l) $(git for-each-ref | wc -l)", ".git log 0 1 2 3 1 1\n")
}

func TestAHalfMadeWorktreeIsMadeAgain(t *testing.T) {
	p := newProject(t, `echo a >a; echo z >z; echo 'z filter=slow' >.gitattributes; commit
		git config filter.slow.smudge 'test -e ~/stalled || { touch ~/stalled; sleep 600; }; cat'`)
	if !p.killDuring("worktree_open", args{"name": "r-1"}, func() bool { return disk.Exists(p.home + "/stalled") }) {
		t.Fatal("open was not interrupted")
	}
	p.expectContents(p.work("r-1", ""), p.contents(p.dir))
}

func TestWhatAKillLeavesHindersNoOtherWorktree(t *testing.T) {
	p := newProject(t, "echo a >a; commit")
	p.work("r-1", "")
	// With that lock taken, a git that needed it would fail.
	p.sh(p.dir, ": >.git/worktrees/r-1/commondir; touch .git/packed-refs.lock")
	p.work("r-2", "echo b >b; echo half >.maestro-write-locked")
	p.finish("r-2", true)
	p.sh(p.dir, "rm .git/packed-refs.lock; git pack-refs --all")
	p.finish("r-1", true)
	p.expect(p.dir, "echo $(ls -A) $(git worktree list | wc -l) $(git for-each-ref | wc -l)", ".git a b 1 1\n")
}
