package trees

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

// state is what is known about a tree. It ends the message of each commit that Maestro makes.
type state struct {
	// Ref tells this tree's commits from those that it inherited.
	Ref string `json:"ref"`
	// Base is the commit that an instance's tree started at.
	Base string `json:"base,omitempty"`
	// Head is the HEAD of a checkout. What the tree holds beyond it is uncommitted there.
	Head string `json:"head,omitempty"`
	// LeftOut has the nested repositories whose work the tree lacks, as rawtext.
	LeftOut []string `json:"left_out,omitempty"`
	// Finished says that the patch has been given out, so the tree takes no more changes.
	Finished bool `json:"finished,omitempty"`
	Merged   bool `json:"merged,omitempty"`
}

const trailer = "Maestro-Tree: "

// tip is a tree as it was fetched. Its commit is empty if there is no such tree.
type tip struct {
	ref, commit, tree string
	state
	// byHand says that Maestro did not make the commit for this tree.
	byHand bool
}

// move is a change of a ref that holds only while the ref is at from. Empty means absent.
type move struct{ ref, from, to string }

func (t tip) moveTo(commit string) move { return move{t.ref, t.commit, commit} }

func commit(ctx context.Context, g gitcmd.Git, subject, tree string, s state, parents ...string) (string, error) {
	encoded, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	return g.Commit(ctx, tree, subject+"\n\n"+trailer+string(encoded), parents...)
}

func fetch(ctx context.Context, g gitcmd.Git, remote string, refspecs ...string) error {
	return g.Stream(ctx, strings.NewReader(strings.Join(refspecs, "\n")+"\n"), nil, "fetch", "--quiet", "--stdin", "--no-tags", "--no-prune",
		"--no-write-fetch-head", "--no-write-commit-graph", "--no-auto-gc", "--no-recurse-submodules", "--no-show-forced-updates", "--", remote)
}

func (r *Run) cannot(what string, err error) error {
	return fmt.Errorf("this worker cannot %s %s, for which its own git login must work without a prompt: %w", what, r.origin.URL, err)
}

// errGone marks a tree that the remote does not have.
var errGone = errors.New("a tree is gone")

// fetchTips returns the present state of trees that must exist.
func (r *Run) fetchTips(ctx context.Context, names ...string) ([]tip, error) {
	lane, unlock, err := r.takeLane(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var refs, locals, refspecs []string
	for i, name := range names {
		// The run's branch keeps a place of its own, from which the next fetch goes on.
		local := lane + "run"
		if name != "" {
			local = lane + strconv.Itoa(i)
		}
		refs, locals, refspecs = append(refs, r.ref(name)), append(locals, local), append(refspecs, "+"+r.ref(name)+":"+local)
	}
	if err := fetch(ctx, r.git, r.origin.URL, refspecs...); gitcmd.Said(err, "couldn't find remote ref") {
		return nil, fmt.Errorf("%w: %w", errGone, sdk.Permanentf("%s has been deleted from %s, and the work with it: push it there again, or start a new run",
			strings.Join(refs, " or "), r.origin.URL))
	} else if err != nil {
		return nil, r.cannot("fetch from", err)
	}
	tips := make([]tip, len(names))
	for i := range tips {
		if tips[i], err = r.readTip(ctx, refs[i], locals[i]); err != nil {
			return nil, err
		}
	}
	return tips, nil
}

func (r *Run) fetchOne(ctx context.Context, name string) (tip, error) {
	tips, err := r.fetchTips(ctx, name)
	if err != nil {
		return tip{}, err
	}
	return tips[0], nil
}

// lookUp returns the present state of a tree that may not exist.
func (r *Run) lookUp(ctx context.Context, name string) (tip, error) {
	t, err := r.fetchOne(ctx, name)
	if errors.Is(err, errGone) {
		return tip{ref: r.ref(name)}, nil
	}
	return t, err
}

// tipFormat is a commit as parseTip reads it.
const tipFormat = "--format=%H %T %B"

func (r *Run) readTip(ctx context.Context, ref, revision string) (tip, error) {
	read := func(filter ...string) (tip, error) {
		text, err := r.git.Text(ctx, slices.Concat([]string{"rev-list", "-1", "--no-commit-header", "--encoding=none", tipFormat}, filter, []string{revision, "--"})...)
		return parseTip(ref, text), err
	}
	t, err := read()
	if err != nil || !t.byHand || ref == r.ref("") {
		return t, err
	}
	last, err := read("--fixed-strings", "--grep="+trailer+`{"ref":`+strconv.Quote(ref))
	if err == nil && last.byHand {
		err = sdk.Permanentf("%s on %s no longer has the history that this run gave it: push a commit that builds on the earlier one, or start a new run", ref, r.origin.URL)
	}
	t.Base, t.Finished, t.Merged = last.Base, last.Finished, last.Merged
	return t, err
}

func parseTip(ref, text string) tip {
	t := tip{ref: ref}
	t.commit, text, _ = strings.Cut(text, " ")
	t.tree, text, _ = strings.Cut(text, " ")
	_, encoded, _ := strings.Cut(text, "\n"+trailer)
	if json.Unmarshal([]byte(encoded), &t.state) != nil || t.Ref != ref {
		t.state, t.byHand = state{Ref: ref, Head: t.commit}, true
	}
	return t
}

// push makes all of the moves or none.
func (r *Run) push(ctx context.Context, g gitcmd.Git, moves []move) error {
	args := []string{"push", "--quiet", "--atomic", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"}
	var refspecs []string
	for _, m := range moves {
		args, refspecs = append(args, "--force-with-lease="+m.ref+":"+m.from), append(refspecs, m.to+":"+m.ref)
	}
	return g.Run(ctx, slices.Concat(args, []string{"--", r.origin.URL}, refspecs)...)
}

// change pushes the moves that plan makes from the remote's present state,
// until they hold or there are none.
func (r *Run) change(ctx context.Context, plan func() ([]move, error)) error {
	return r.changeWith(ctx, r.git, plan)
}

// changeWith tells a lost race from a refusal by whether the refs have moved,
// since servers word both as they like. A race is tried again for as long as
// it takes, because each one lost is another's progress.
func (r *Run) changeWith(ctx context.Context, g gitcmd.Git, plan func() ([]move, error)) error {
	const mostRefusals = 6
	var refused []move
	var refusal error
	for refusals, limit := 0, 20*time.Millisecond; ; limit = min(2*limit, time.Second) {
		moves, err := plan()
		if err != nil || len(moves) == 0 {
			return err
		}
		if !slices.EqualFunc(moves, refused, func(a, b move) bool { return a.from == b.from }) {
			refusals = 0
		} else if refusals++; refusals == mostRefusals {
			return r.cannot("push "+moves[0].ref+" to", refusal)
		}
		if refused, refusal = moves, r.push(ctx, g, moves); refusal == nil {
			return nil
		}
		if err := sleep.For(ctx, limit/2+rand.N(limit/2)); err != nil {
			return err
		}
	}
}
