//go:build unix

package worktree_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/sdk"
)

func TestTheUsersRepositoryIsLeftAlone(t *testing.T) {
	p := newProject(t, `mkdir sub; seq 9 >sub/a; echo b >b; echo gone >gone; echo '*.log' >.gitignore; commit
		echo stashed >b; git stash -q
		echo staged >b; git add b; echo unstaged >>b; echo new >new; echo intended >intended; git add -N intended; rm gone; echo x >x.log
		git update-index --split-index; git config commit.gpgSign true; git config user.useConfigOnly true
		mkdir -p .git/hooks
		for hook in post-checkout post-index-change reference-transaction pre-commit post-merge monitor; do
			printf '#!/bin/sh\n[ -z "$IN_PLUGIN" ] || echo %s >>~/hooks\n' $hook >.git/hooks/$hook; chmod +x .git/hooks/$hook
		done; git config core.fsmonitor "$PWD/.git/hooks/monitor"`)
	top := p.dir
	p = p.relaunch("IN_PLUGIN=1", "GIT_DIR=.git", "GIT_INDEX_FILE="+top+"/.git/index", "GIT_WORK_TREE="+p.home).at(top + "/sub")
	const look = `cksum .git/index .git/HEAD .git/config .git/logs/HEAD; git for-each-ref; git stash list; git worktree list`
	before := p.sh(top, look)

	opened := p.call("worktree_open", args{"name": "r-1"})
	if want := p.home + "/"; !strings.HasPrefix(opened.Path, want) || opened.Dir != opened.Path+"/sub" {
		t.Errorf("opened %+v", opened)
	}
	p.expect(opened.Path, "git -c core.fsmonitor= status --porcelain; ls; cat b", "b\nintended\nnew\nsub\nstaged\nunstaged\n")
	p.sh(opened.Path, "echo step >>new; echo 10 >>sub/a")
	if again := p.call("worktree_open", args{"name": "r-1"}); again.Path != opened.Path {
		t.Errorf("opened again at %s", again.Path)
	}
	p.expect(opened.Path, "git -c core.fsmonitor= status --porcelain", " M new\n M sub/a\n")
	p.sh(top, "seq 0 9 >sub/a; chmod 600 sub/a")

	first := p.finish("r-1", true)
	if !slices.Equal(first.Files, []string{"new", "sub/a"}) || first.Kept != "" || disk.Exists(opened.Path) {
		t.Errorf("finished with %+v", first)
	}
	p.expect(top, "cat new b; echo $(cat sub/a); find sub/a -perm 600", "new\nstep\nstaged\nunstaged\n0 1 2 3 4 5 6 7 8 9 10\nsub/a\n")

	p.sh(top, "echo new >new")
	again := p.finish("r-1", true)
	p.work("r-1", "")
	if resumed := p.finish("r-1", true); !reflect.DeepEqual(again, first) || !reflect.DeepEqual(resumed, first) {
		t.Errorf("first %+v, again %+v, after opening again %+v", first, again, resumed)
	}
	p.call("tree_changes", args{"state": p.call("tree_state", args{}).State})
	p.expect(top, "cat new; cat ~/hooks 2>/dev/null || true", "new\n")
	p.expect(top, look, before)
}

func TestKindsOfChange(t *testing.T) {
	for name, c := range map[string]struct{ setup, work string }{
		"deletion and rename": {"mkdir -p d/e; seq 9 >d/e/a; echo b >b; commit", "mv d/e/a c; rm -r d b"},
		"case of a name":      {"echo a >name; commit", "git mv name NAME"},
		"modes":               {"echo a >a; echo b >b; chmod +x b; commit", "chmod +x a; chmod -x b; echo c >c; chmod +x c"},
		"links":               {"echo a >a; ln -s a b; ln -s a c; commit", "rm a b c; ln -s nowhere a; echo b >b; ln -s b c"},
		"file and folder":     {"mkdir -p d/e; echo x >d/e/x; echo f >f; commit", "rm -r d f; echo d >d; mkdir -p f/g; echo y >f/g/y"},
		"link and folder":     {"mkdir d e; echo 1 >d/x; echo 2 >e/x; ln -s e l; commit", "rm -r d l; ln -s e d; mkdir l; echo 3 >l/x"},
		"odd names":           {"echo a >./-a; commit", `for n in -a ' b ' 'c"\d' '*' ':(top)e' ü "$(printf 'f\ng\t')"; do echo x >>"./$n"; done`},
		"bytes":               {`printf 'a\0b' >bin; printf '\351\n' >latin; commit`, `printf '\377\0' >>bin; printf '\350' >>latin; : >empty`},
		"CRLF":                {`printf 'a\r\nb\r\n' >a; commit`, `printf 'c\r\n' >>a`},
		"autocrlf":            {`git config core.autocrlf true; printf 'a\r\n' >a; commit; git config core.safecrlf true`, `printf 'b\r\n' >>a; printf 'c\r\n' >c`},
		"commits":             {"echo a >a; commit", "echo b >b; commit; echo c >c; commit; echo d >>a"},
		"no commit yet":       {"echo a >a", "echo b >>a; echo c >c"},
		"nothing yet":         {"", "echo a >a"},
		"SHA-256":             {"rm -rf .git; git init -q --object-format=sha256; echo a >a; commit", "echo b >>a"},
		"overlooked edits": {"echo a >a; echo b >b; commit; git update-index --assume-unchanged a; git update-index --skip-worktree b; echo mine | tee -a a b",
			"grep -q mine a; grep -q mine b; echo step | tee -a a b"},
		"in the user's own conflict": {"echo a >a; commit; git checkout -qb side; echo s >a; commit; git checkout -q main; echo m >a; commit; git merge side || true",
			"grep -q ======= a; echo settled >a"},
		"sparse": {"mkdir in out; echo a >in/a; echo b >out/b; commit; git sparse-checkout set --sparse-index in", "echo c >>in/a"},
		"diff settings": {`printf 'a\n\nb\n' >a; echo 'a diff=up' >.gitattributes; commit
			for s in diff.noprefix=true color.ui=always diff.context=0 diff.external=false diff.up.textconv=rev diff.suppressBlankEmpty=true; do git config ${s%=*} ${s#*=}; done`, "echo c >>a"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.setup)
			path := p.work("r-1", c.work)
			before, want := p.contents(p.dir), p.contents(path)

			unmerged := p.finish("r-1", false)
			if unmerged.Kept != path {
				t.Errorf("kept %q", unmerged.Kept)
			}
			p.expectContents(p.dir, before)
			other := p.work("r-2", "")
			p.apply(other, unmerged)
			p.expectContents(other, want)

			if merged := p.finish("r-1", true); *merged.Patch != *unmerged.Patch {
				t.Errorf("the patch became %s", *merged.Patch)
			}
			p.expectContents(p.dir, want)
		})
	}
}

func TestAnEditFollowsARename(t *testing.T) {
	p := newProject(t, "seq 20 >a; commit")
	p.work("r-1", "echo 21 >>a")
	p.sh(p.dir, "git mv a b; commit; git gc -q --prune=now")
	p.finish("r-1", true)
	p.expect(p.dir, "ls; tail -n 1 b", "b\n21\n")
}

func TestAConflictWritesNothing(t *testing.T) {
	for name, c := range map[string]struct{ step, user, file string }{
		"same line":           {"echo step >a", "echo user >a", "a"},
		"deleted":             {"echo step >a", "rm a", "a"},
		"untracked":           {"echo step >n", "echo user >n", "n"},
		"file against folder": {"echo step >n", "mkdir n; echo user >n/x", "n"},
		"ignored":             {"echo step >x.log; git add -f x.log", "echo user >x.log", "x.log"},
		"ignored in a folder": {"rm -r d; echo step >d", "echo user >d/x.log", "d/x.log"},
		"ignored link":        {"mkdir x.log; echo step >x.log/n; git add -f x.log", "ln -s d x.log", "x.log"},
		"new repository":      {"git init -q inner; echo step >inner/x", "", "inner"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "echo a >a; mkdir d; echo b >d/b; echo '*.log' >.gitignore; commit")
			path := p.work("r-1", "echo fine >0; "+c.step)
			p.sh(p.dir, c.user)
			user, step := p.contents(p.dir), p.contents(path)
			p.refused("worktree_finish", args{"name": "r-1", "merge": true}, fmt.Sprintf(": %q.", c.file), path)
			if kept := p.call("worktree_release", args{"name": "r-1"}).Kept; kept != path {
				t.Errorf("kept %q", kept)
			}
			p.expectContents(p.dir, user)
			p.expectContents(path, step)
		})
	}
}

func TestSubmodules(t *testing.T) {
	p := newProject(t, `git init -q ~/lib; (cd ~/lib; echo l >l; commit)
		git -c protocol.file.allow=always submodule -q add ~/lib lib; commit; echo user >>lib/l; git init -q scratch`)
	p.work("r-1", "echo a >a")
	if files := p.finish("r-1", true).Files; !slices.Equal(files, []string{"a"}) {
		t.Errorf("changed %q", files)
	}
	for i, work := range []string{"echo step >lib/new", "rmdir lib", "git -c protocol.file.allow=always submodule -q update --init; echo step >>lib/l"} {
		name := fmt.Sprint("r-changed-", i)
		path := p.work(name, work)
		p.refused("worktree_finish", args{"name": name, "merge": true}, `"lib"`, path)
	}
	p.expect(p.dir, "cat lib/l a", "l\nuser\na\n")
}

func TestEightAtOnce(t *testing.T) {
	p := newProject(t, "seq 80 >shared; commit; echo user >>shared")
	plugins := []project{p, p.relaunch()}
	together := func(tool string, a args) []reply {
		replies := make([]reply, 8)
		var calls sync.WaitGroup
		for i := range replies {
			calls.Go(func() {
				own := args{"name": fmt.Sprint("r-", i)}
				for key, value := range a {
					own[key] = value
				}
				var err error
				if replies[i], err = plugins[i%2].try(tool, own); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		return replies
	}
	for i, opened := range together("worktree_open", nil) {
		p.sh(opened.Dir, fmt.Sprintf("echo %d >own%[1]d; sed 's/^%d$/step%[1]d/' shared >t; mv t shared", i, 10*i+5))
		p.expect(opened.Dir, "git status --porcelain", fmt.Sprintf(" M shared\n?? own%d\n", i))
	}
	together("worktree_finish", args{"merge": true})
	p.expect(p.dir, "echo $(cat own*) $(grep '[a-z]' shared) $(wc -l <shared) $(git worktree list | wc -l)",
		"0 1 2 3 4 5 6 7 step0 step1 step2 step3 step4 step5 step6 step7 user 81 1\n")
}

func TestNestedWorktrees(t *testing.T) {
	p := newProject(t, "echo a >a; commit; git worktree add -q ~/linked; mkdir ~/linked/empty")
	linked := p.at(filepath.Join(p.home, "linked", "empty"))
	outer := linked.call("worktree_open", args{"name": "r-group[0]"})
	p.sh(outer.Dir, "echo outer >x")
	inner := p.at(outer.Dir)
	inner.work("r-Group[0]", "echo inner >>x")
	inner.finish("r-Group[0]", true)
	p.expect(linked.dir, "ls", "")
	linked.finish("r-group[0]", true)
	p.expect(linked.dir, "cat x", "outer\ninner\n")
	p.expect(p.dir, "git status --porcelain", "")
}

func TestRepositoriesKeptElsewhere(t *testing.T) {
	p := newProject(t, `echo a >a; commit; git clone -q --bare . ~/bare; git -C ~/bare worktree add -q ~/linked
		git -c protocol.file.allow=always submodule -q add ~/bare lib`)
	for name, dir := range map[string]string{"r-bare": p.home + "/linked", "r-submodule": p.dir + "/lib"} {
		path := p.at(dir).work(name, "echo b >>a")
		p.expect(path, "git status --porcelain", " M a\n")
		p.at(dir).finish(name, true)
		p.expect(dir, "cat a; git for-each-ref refs/maestro", "a\nb\n")
	}
}

func TestReleaseAndPurge(t *testing.T) {
	p := newProject(t, "echo '*.log' >.gitignore; commit")
	for name, end := range map[string]func(string) reply{
		"r-released": func(name string) reply { return p.call("worktree_release", args{"name": name}) },
		"r-unmerged": func(name string) reply { return p.finish(name, false) },
	} {
		path := p.work(name, "mkdir x.log; echo x >x.log/x; chmod 500 x.log")
		if first, again := end(name), end(name); first.Kept != "" || again.Kept != "" || disk.Exists(path) {
			t.Errorf("%s was kept", name)
		}
	}
	p.call("worktree_release", args{"name": "r-unknown"})
	p.refused("worktree_finish", args{"name": "r-unknown", "merge": true}, "no worktree")

	clean, changed, other := p.work("r-clean", ""), p.work("r-changed", "echo a >a; commit"), p.work("r2-other", "")
	if kept := p.call("worktree_purge", args{"run": "r"}).Kept; !reflect.DeepEqual(kept, []any{changed}) || disk.Exists(clean) {
		t.Errorf("kept %q", kept)
	}
	if kept := p.call("worktree_purge", args{"run": "r", "force": true}).Kept; !reflect.DeepEqual(kept, []any{}) || disk.Exists(changed) {
		t.Errorf("with force, kept %q", kept)
	}
	p.expect(p.dir, "git for-each-ref --format='%(refname)'; ls .git/worktrees", "refs/heads/main\nrefs/maestro/r2-other\nr2-other\n")

	p.sh(p.dir, "rm -rf .git")
	p.call("worktree_purge", args{"run": "r2", "force": true})
	p.expect(filepath.Dir(other), "find .", ".\n./.records\n")
}

func TestAPatchTooLargeIsSaidToBe(t *testing.T) {
	p := newProject(t, "")
	p.work("r-1", fmt.Sprintf("yes %s | head -c %d >big", strings.Repeat("x", 200), sdk.MaxValueBytes))
	if got := p.finish("r-1", true); got.Patch != nil || got.PatchBytes <= sdk.MaxValueBytes || !disk.Exists(p.dir+"/big") {
		t.Errorf("patch_bytes %d, files %q", got.PatchBytes, got.Files)
	}
}

func TestWhereThereCanBeNoWorktree(t *testing.T) {
	p := newProject(t, "mkdir ignored; echo ignored >.gitignore")
	name := args{"name": "r-1"}
	p.at(p.dir+"/ignored").refused("worktree_open", name, "ignores ignored")
	p.relaunch("XDG_STATE_HOME="+p.dir+"/state").refused("worktree_open", name, "XDG_STATE_HOME")
	for cure, p := range map[string]project{"git init": p.at(p.home), "install git": p.relaunch("PATH=" + p.home)} {
		p.refused("worktree_open", name, cure)
		if state := p.call("tree_state", args{}).State; state != nil {
			t.Errorf("the state is %v", state)
		}
	}
}
