package engine

import (
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// frame holds the values at one address: the run, a step, an item or a pass.
type frame struct {
	addr     addr.Addr
	parent   *frame
	step     *workflow.Step // nil for the run
	children map[addr.Addr]*frame

	items *items         // set on a for_each that has been evaluated
	key   addr.Key       // set on an item
	pass  int            // set on a pass
	last  *frame         // a loop's latest pass
	body  *workflow.Body // set if steps lie directly inside
	file  *fileScope     // set if those are a file's top-level steps

	timeout, backoff, interval time.Duration
	unmet                      string // the loop's own words for why it has to go on
	job, watch                 *job
	tree                       *worktree // set on an instance that has one

	// budget is the step's, and fileBudget that of the workflow that runs in the frame.
	budget, fileBudget sdk.Budget
	ledger             *ledger
	// ran says that work was done here or before here in this run, not taken from an earlier one.
	ran bool
	// holdsReused says that a step, item or pass inside was taken from an earlier run.
	holdsReused bool
	// redone says that this is not the first go here, so nothing inside is reused.
	redone bool
	// whole says that the result came from the Executor, and not from the steps inside.
	whole bool

	// idle counts a loop's latest passes that neither worked nor paused.
	idle int

	// kept holds what the items and passes inside have made of this scope's steps, or of its file's inputs and locals.
	kept  *eval.Kept
	memos map[string]journal.Memo
	// mark is that of the last transition that recorded anything of this frame itself.
	mark    *int
	talk    []journal.Talk
	renewed int

	ending schedule.Ending
	result journal.Result
	value  cty.Value // of the frame in an expression, once it is needed
}

// fileScope is what one execution of a workflow file has of its own.
type fileScope struct {
	*workflow.Workflow
	inputs, locals map[string]cty.Value
}

// items are what a for_each goes over.
type items struct {
	keys    []addr.Key
	values  map[addr.Key]cty.Value
	named   bool
	outputs cty.Value // see [frame.outputsOnly]
}

// frame finds the frame at an address, and makes it if need be.
func (r *Run) frame(at addr.Addr) *frame {
	f := r.root
	for part := range at.Parts() {
		child := f.children[part.Addr]
		if child == nil {
			child = f.newChild(part)
			if part.Key == "" { // items are counted with their list, which holds their values
				r.instances++
			}
			if child.step.Worktree && child.pass == 0 && !child.isList() {
				r.opened[child.addr]++
				child.tree = &worktree{name: worktreeName(r.ID, child.addr, r.opened[child.addr])}
			}
		}
		f = child
	}
	return f
}

// existing returns the frame at an address, or nil.
func (r *Run) existing(at addr.Addr) *frame {
	f := r.root
	for part := range at.Parts() {
		if f = f.children[part.Addr]; f == nil {
			break
		}
	}
	return f
}

func (f *frame) newChild(part addr.Part) *frame {
	child := &frame{addr: part.Addr, parent: f, step: f.step, key: part.Key, pass: part.Pass, ledger: f.ledger}
	if part.Step != "" {
		child.step = f.body.Step(part.Step)
	}
	if !child.isList() && !child.isLoop() {
		if child.body = child.step.Inner(); child.step.Callee != nil {
			child.file = &fileScope{Workflow: child.step.Callee}
		}
	}
	if f.children == nil {
		f.children = map[addr.Addr]*frame{}
	}
	f.children[part.Addr] = child
	return child
}

// isList reports whether f is a whole for_each, and isLoop whether it is all the passes of an instance.
func (f *frame) isList() bool {
	return f.step != nil && f.step.Attrs["for_each"] != nil && f.key == "" && f.pass == 0
}

func (f *frame) isLoop() bool {
	return f.step != nil && f.step.Attrs["until"] != nil && f.pass == 0 && !f.isList()
}

func (f *frame) begin(afresh bool) {
	f.redone = f.redone || afresh || f.ending.Status == schedule.Failed || f.ending.Status != 0 && f.ran
	if afresh {
		f.clear()
	} else if f.ending.Status != 0 {
		f.renewed = len(f.talk)
		if f.file == nil {
			f.memos = nil
		}
		f.parent.forgetLocals()
	}
	if f.pass > 0 {
		f.parent.last = f
		if stale := f.parent.children[f.parent.addr.Pass(f.pass-2)]; stale != nil {
			stale.value = cty.NilVal // no expression sees further back than previous
		}
	}
	f.ending, f.result, f.value = schedule.Ending{}, journal.Result{}, cty.NilVal
}

func (f *frame) clear() {
	f.children, f.last, f.kept, f.memos, f.talk, f.renewed = nil, nil, nil, nil, nil, 0
	if f.tree != nil {
		f.tree.unmerged = nil
	}
	if f.file != nil {
		f.file.locals = nil
	}
}

func (f *frame) forget() {
	delete(f.parent.children, f.addr)
	f.parent.forgetLocals()
}

// forgetLocals drops the locals that rest on steps, since one of those runs again.
func (f *frame) forgetLocals() {
	if f.kept = nil; f.file == nil {
		return
	}
	for name := range f.file.locals {
		if f.file.Locals[name].NeedsSteps() {
			delete(f.file.locals, name)
		}
	}
	for key := range f.memos {
		owner, _, _ := strings.Cut(key, " ")
		if name, isLocal := strings.CutPrefix(owner, localPrefix); isLocal && f.file.Locals[name].NeedsSteps() {
			delete(f.memos, key)
		}
	}
}

func (f *frame) remember(memo journal.Memo) {
	if f.memos == nil {
		f.memos = map[string]journal.Memo{}
	}
	f.memos[memo.Key] = memo
}

func (f *frame) addTalk(talk journal.Talk) {
	if talk.Opening {
		f.talk, f.renewed = nil, 0
	}
	f.talk = append(f.talk, talk)
	f.charge(talk.Turn)
}

// child returns the frame of a step or item inside f, or a skipped one if it never ran.
func (f *frame) child(part addr.Part) *frame {
	if child := f.children[part.Addr]; child != nil {
		return child
	}
	absent := (&frame{step: f.step, body: f.body}).newChild(part)
	absent.ending.Status = schedule.Skipped
	return absent
}

func (f *frame) innerStep(name string) *frame {
	return f.child(addr.Part{Addr: f.addr.Step(name), Step: name})
}

func (f *frame) item(key addr.Key) *frame {
	return f.child(addr.Part{Addr: f.addr.Item(key), Key: key})
}
