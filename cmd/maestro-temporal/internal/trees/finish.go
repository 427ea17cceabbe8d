package trees

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// ConflictError is a merge that wrote nothing. To [sdk.AsError] it is permanent.
type ConflictError struct {
	// Files are the paths at fault, from the top of the repository, as rawtext.
	Files []string

	message string
}

func (e *ConflictError) Error() string { return e.message }

func (e *ConflictError) Unwrap() error { return sdk.Permanentf("%s", e.message) }

func conflict(reason string, paths []string, cure string) error {
	e := &ConflictError{message: reason + ": " + gitcmd.NamePaths(paths) + ". " + cure}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		e.Files = append(e.Files, rawtext.Encode(path))
	}
	return e
}

const othersChanged = "the changes conflict with others made since the step began"

// Finish returns an instance's changes for git apply, as rawtext, or nil if
// they are larger than a value can be. With merge, it also adds them to the
// tree into, once, as one commit. The instance's tree takes no more changes
// afterwards, unless there was a conflict.
func (r *Run) Finish(ctx context.Context, name, into string, merge bool) (patch *string, err error) {
	var own tip
	if merge {
		own, err = r.merge(ctx, name, into)
	} else {
		err = r.change(ctx, func() ([]move, error) {
			if own, err = r.fetchOne(ctx, name); err != nil || own.Finished {
				return nil, err
			}
			return r.seal(ctx, own)
		})
	}
	if err != nil {
		return nil, err
	}
	var text patchText
	if err := r.git.Patch(ctx, &text, own.Base, own.tree); err != nil || text.tooLarge {
		return nil, err
	}
	return new(rawtext.Encode(string(text.content))), nil
}

// patchText drops a patch that passes the limit of a value.
type patchText struct {
	content  []byte
	tooLarge bool
}

func (t *patchText) Write(p []byte) (int, error) {
	if t.tooLarge = t.tooLarge || len(t.content)+len(p) > sdk.MaxValueBytes; !t.tooLarge {
		t.content = append(t.content, p...)
	}
	return len(p), nil
}

func (r *Run) seal(ctx context.Context, own tip) ([]move, error) {
	own.Finished = true
	last, err := commit(ctx, r.git, "Finish "+strings.TrimPrefix(own.ref, r.instances()), own.tree, own.state, own.commit)
	return []move{own.moveTo(last)}, err
}

// merge moves both refs in one push, so the instance's tip says whether it has been merged.
func (r *Run) merge(ctx context.Context, name, into string) (own tip, err error) {
	unlock, err := r.takeTurn(ctx, into)
	if err != nil {
		return own, err
	}
	defer unlock()
	err = r.change(ctx, func() ([]move, error) {
		tips, err := r.fetchTips(ctx, name, into)
		if err != nil {
			return nil, err
		}
		target := tips[1]
		if own = tips[0]; own.Merged {
			return nil, nil
		} else if target.Finished {
			return nil, r.errFinished(target)
		}
		if own.byHand { // whoever settled a conflict has merged the target in
			if own.Base, err = r.git.Text(ctx, "merge-base", own.commit, target.commit); err != nil {
				return nil, err
			}
		}
		tree, err := r.mergeTrees(ctx, own, target)
		if err != nil {
			return nil, err
		}
		own.Merged = true
		moves, err := r.seal(ctx, own)
		if err != nil || tree == target.tree {
			return moves, err
		}
		merged, err := commit(ctx, r.git, "Merge "+name, tree, target.state, target.commit)
		return append([]move{target.moveTo(merged)}, moves...), err
	})
	return own, err
}

func (r *Run) mergeTrees(ctx context.Context, own, target tip) (string, error) {
	kept := fmt.Sprintf("Nothing was merged, and the step's changes are kept: git fetch %s %s && git switch --detach FETCH_HEAD. ", r.origin.URL, own.ref)
	again := fmt.Sprintf("commit, run git push %s HEAD:%s, and resume it; if it completes, take the changes from there by hand", r.origin.URL, own.ref)
	if len(own.LeftOut) > 0 {
		var folders []string
		for _, folder := range own.LeftOut {
			folders = append(folders, rawtext.Decode(folder))
		}
		return "", conflict("a merge cannot carry changes inside a submodule or a nested repository, and they are lost", folders,
			kept+"If the run fails for this, add what is missing, "+again)
	}
	tree, conflicts, err := r.git.Merge(ctx, own.Base, target.tree, own.tree)
	if len(conflicts) > 0 {
		return "", conflict(othersChanged, conflicts,
			fmt.Sprintf("%sIf the run fails for this, run git pull --no-rebase %s %s, settle these files, %s", kept, r.origin.URL, target.ref, again))
	}
	return tree, err
}

func (r *Run) errFinished(t tip) error {
	return sdk.Permanentf("%s takes no more changes, because another attempt has finished its step", t.ref)
}

// Release ends an instance that did not complete. It returns the ref that
// keeps its work, or "" if there is none; Fork then makes the tree afresh.
func (r *Run) Release(ctx context.Context, name string) (kept string, err error) {
	err = r.change(ctx, func() ([]move, error) {
		own, err := r.lookUp(ctx, name)
		if err != nil || own.commit == "" {
			return nil, err
		}
		holds, err := r.holdsWork(ctx, own)
		if holds {
			kept = own.ref
		}
		if holds || own.Finished { // a repeated Finish needs the ref
			return nil, err
		}
		return []move{own.moveTo("")}, err
	})
	return kept, err
}

func (r *Run) holdsWork(ctx context.Context, t tip) (bool, error) {
	if t.Merged {
		return false, nil
	}
	base, err := r.git.Text(ctx, "rev-parse", t.Base+"^{tree}")
	return base != t.tree, err
}

// Tidy deletes the refs of a completed run, but for its branch and the trees
// with changes that were not merged.
func (r *Run) Tidy(ctx context.Context) error {
	const batch = 100 // keeps within a command line on Windows
	spent, err := r.spentTrees(ctx)
	for len(spent) > 0 && err == nil {
		tried := false
		err = r.change(ctx, func() (_ []move, err error) {
			if tried {
				spent, err = r.spentTrees(ctx)
			}
			tried = true
			return spent[:min(batch, len(spent))], err
		})
		spent = spent[min(batch, len(spent)):]
	}
	return err
}

// spentTrees returns the deletions of the trees that hold no work.
func (r *Run) spentTrees(ctx context.Context) ([]move, error) {
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	listed, err := r.git.Text(ctx, "ls-remote", "--", r.origin.URL, r.instances()+"*")
	if err != nil {
		return nil, r.cannot("fetch from", err)
	}
	var refs, ids []string
	for pair := range slices.Chunk(strings.Fields(listed), 2) {
		if strings.HasPrefix(pair[1], r.instances()) { // the pattern matches the end of any ref
			ids, refs = append(ids, pair[0]), append(refs, pair[1])
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	if err := fetch(ctx, r.git, r.origin.URL, ids...); err != nil {
		return nil, r.cannot("fetch from", err)
	}
	var commits strings.Builder
	if err := r.git.Stream(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), &commits,
		"rev-list", "--no-walk", "--no-commit-header", "--encoding=none", tipFormat+"%x00", "--stdin"); err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for text := range strings.SplitSeq(commits.String(), "\x00\n") {
		id, _, _ := strings.Cut(text, " ")
		texts[id] = text
	}
	var spent []move
	for i, ref := range refs {
		t := parseTip(ref, texts[ids[i]])
		if t.byHand {
			continue
		}
		if holds, err := r.holdsWork(ctx, t); err != nil {
			return nil, err
		} else if !holds {
			spent = append(spent, t.moveTo(""))
		}
	}
	return spent, nil
}
