//go:build unix

package trees

import (
	"path/filepath"
	"testing"
)

func TestFindNamesEachCure(t *testing.T) {
	w := newFolder(t)
	root := filepath.Join(w.project, "sub")
	for _, stage := range []struct{ script, want string }{
		{"mkdir sub; echo 1 > sub/f", "run git init"},
		{"git init -q -b main .", "run git commit"},
		{"commit", "git remote add"},
		{"git init -q -b main --bare ../remote.git; git remote add one ../remote.git; git remote add two ../missing", "the remotes one, two"},
		{"git remote remove two", "run git push one HEAD"},
		{"git push -qu one main; git remote add origin ../missing; echo 2 > sub/f", `uncommitted changes to "sub/f"`},
		{"commit", "run git push one HEAD"},
		{"git push -q; git branch --unset-upstream", "cannot read the remote origin"},
		{"git branch -qu one/main; echo 'f filter=lfs' > .gitattributes", "Git LFS"},
	} {
		w.sh(w.project, stage.script)
		_, _, err := Find(t.Context(), root, ".")
		w.fails(err, stage.want)
	}
	// Someone else has pushed on top of HEAD.
	w.sh(w.project, "rm .gitattributes; touch loose; git clone -q ../remote.git ../other; cd ../other; touch g; commit; git push -q")
	const refs = "git for-each-ref; git -C ../remote.git for-each-ref"
	before := w.sh(w.project, refs)
	origin, notice, err := Find(t.Context(), root, ".")
	w.ok(err)
	if want := (Origin{w.remote, w.sh(w.project, "git rev-parse HEAD"), "sub"}); origin != want {
		t.Errorf("got %+v, want %+v", origin, want)
	}
	w.same(notice, `Workers will not see what git does not track: "loose"`)
	w.same(w.sh(w.project, refs), before)
}

func TestFindRefusesAStartThatTheCommitLacks(t *testing.T) {
	w := newFolder(t)
	w.sh(w.project, `git init -q -b main .; git init -q --bare ../remote.git; git remote add origin ../remote.git
		mkdir -p sub/kept/deep sub/empty sub/ignored sub/loose new; echo ignored > .gitignore
		touch sub/kept/deep/f sub/ignored/f; ln -s kept sub/link; commit; git push -qu origin main; touch sub/loose/f new/f`)
	for _, dir := range []string{".", "kept", "kept/deep", "link/deep"} {
		_, _, err := Find(t.Context(), filepath.Join(w.project, "sub"), dir)
		w.ok(err)
	}
	for _, dir := range []string{"empty", "ignored", "loose"} {
		_, _, err := Find(t.Context(), filepath.Join(w.project, "sub"), dir)
		w.fails(err, `starts in "sub/`+dir+`", where git tracks no file`)
	}
	_, _, err := Find(t.Context(), filepath.Join(w.project, "new"), ".")
	w.fails(err, `starts in "new", where git tracks no file`)
}

func TestAnAddressHoldsNoSecret(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:p@ss@example.com/a@b.git": "https://example.com/a@b.git",
		"https://token@example.com/r?key=1":   "https://example.com/r",
		"ssh://git:secret@example.com:22/r":   "ssh://git@example.com:22/r",
		"git@example.com:r.git":               "git@example.com:r.git",
		"file:///srv/r.git":                   "file:///srv/r.git",
		"../a:b.git":                          "/home/a:b.git",
	} {
		if got := shareable(address, "/home/project"); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
