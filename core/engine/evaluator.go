package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

const localPrefix = "local."

// evaluator evaluates expressions at a frame, and keeps the first error.
type evaluator struct {
	run *Run
	at  *frame
	// steps is where the search for steps, inputs and locals begins.
	steps *frame
	// memos is set where only the impure functions' results are journaled, not
	// the value that is made of them. owner then tells the expressions apart.
	memos *frame
	owner string
	// early is set before the run, when only the main file's inputs have values.
	early bool
	// peeked is set for a step that is not due, and holds its locals. It has no prompt, and the run keeps nothing.
	peeked map[*workflow.Local]cty.Value
	// as names the agent that the step has been handed to.
	as  string
	err error
}

func (r *Run) evaluator(at *frame) *evaluator { return &evaluator{run: r, at: at, steps: at.parent} }

// inside also shows the steps inside the frame.
func (e *evaluator) inside() *evaluator {
	e.steps = e.at
	return e
}

func (e *evaluator) remembering() *evaluator {
	e.memos = e.at
	return e
}

// value returns null for an attribute that is not set, and after an error.
func (e *evaluator) value(expr *eval.Expr) cty.Value {
	if expr == nil || e.err != nil {
		return null
	}
	if e.owner = expr.Name; e.memos != nil && e.memos == e.steps {
		e.owner = localPrefix + expr.Name
	}
	v, err := expr.Value(e)
	if errors.Is(err, eval.ErrUnknown) {
		err = expr.Errorf("it uses an output that is over the limit of %d MiB for a value%s; have that step write to a file, and pass its path",
			sdk.MaxValueBytes>>20, e.run.root.oversize())
	}
	if e.err = err; err != nil {
		return null
	}
	return v
}

func (e *evaluator) attr(name string) cty.Value {
	switch {
	case e.peeked != nil && name == "prompt":
	case e.as == "" || name == "prompt" || name == "session" || name == "runner" || name == "max_history":
		return e.value(e.at.step.Attrs[name])
	case name == "agent":
		return value.String(e.as)
	}
	return null
}

// encode returns the JSON of a value that expr gave.
func (e *evaluator) encode(v cty.Value, expr *eval.Expr) json.RawMessage {
	data, err := value.ToJSON(v)
	if err == nil && len(data) > value.MaxTextBytes {
		err = fmt.Errorf("its value of %d MiB is over the limit of %d MiB; pass files' paths instead of their text", len(data)>>20, sdk.MaxValueBytes>>20)
	}
	if err != nil {
		e.fail(expr, err)
		return nil
	}
	return data
}

func (e *evaluator) fail(expr *eval.Expr, err error) {
	switch {
	case e.err != nil || err == nil:
	case expr == nil:
		e.err = err
	default:
		e.err = expr.Errorf("%w", err)
	}
}

// oversize names the steps at and inside f whose output was too large.
func (f *frame) oversize() string {
	names := ""
	for _, child := range f.children {
		if names = child.oversize(); names != "" {
			return names
		}
	}
	for field, size := range f.result.Oversize {
		names = fmt.Sprintf(" (the %s of step %s has %d MiB)", field, f.addr, size>>20)
	}
	return names
}

func (e *evaluator) Resolve(ref eval.Ref) (cty.Value, error) {
	notYet := func() (cty.Value, error) { return null, fmt.Errorf("%s: %w", eval.Place(ref.Range), ErrNotYet) }
	if main := e.run.Workflow; e.early && (e.at.step.File != main || ref.Root == "step" || ref.Root == "local" && main.Locals[ref.Name].NeedsSteps()) {
		return notYet()
	}
	switch ref.Root {
	case "run":
		return cty.ObjectVal(map[string]cty.Value{"id": cty.StringVal(e.run.ID)}), nil
	case "self":
		return e.at.object(), nil
	case "step":
		for f := e.steps; f != nil; f = f.parent {
			if f.holds(ref.Name) {
				if step := f.children[f.addr.Step(ref.Name)]; step != nil && step.ending.Status != 0 {
					if ref.OnlyOutput && step.isList() {
						return step.outputsOnly(), nil
					}
					return step.object(), nil
				}
				break
			}
		}
	case "input":
		return e.steps.fileFrame().file.inputs[ref.Name], nil
	case "local":
		if e.peeked != nil {
			return e.peekLocal(ref.Name)
		}
		return e.run.local(e.steps.fileFrame(), ref.Name)
	}
	for f := e.at; f != nil; f = f.parent {
		switch {
		case ref.Root == "each" && f.key != "":
			return cty.ObjectVal(map[string]cty.Value{"key": keyValue(f.key), "value": f.parent.items.values[f.key]}), nil
		case ref.Root == "iteration" && f.pass > 0:
			return cty.NumberIntVal(int64(f.pass)), nil
		case ref.Root == "previous" && f.pass == 1:
			return null, nil
		case ref.Root == "previous" && f.pass > 1:
			return f.parent.children[f.parent.addr.Pass(f.pass-1)].object(), nil
		}
	}
	return notYet()
}

// Kept implements [eval.Keeper]. Outside an item or a pass, nothing would be used again.
func (e *evaluator) Kept(steps []string) *eval.Kept {
	if e.early || e.peeked != nil {
		return nil
	}
	owner := e.steps
	for owner.file == nil && !slices.ContainsFunc(steps, owner.holds) {
		owner = owner.parent
	}
	for f := e.at; f != nil && f != owner; f = f.parent {
		if f.key != "" || f.pass > 0 {
			if owner.kept == nil {
				owner.kept = new(eval.Kept)
			}
			return owner.kept
		}
	}
	return nil
}

// holds reports whether the step called name lies directly inside f.
func (f *frame) holds(name string) bool { return f.body != nil && f.body.Step(name) != nil }

func (f *frame) fileFrame() *frame {
	for f.file == nil {
		f = f.parent
	}
	return f
}

// local evaluates a local when it is first needed.
func (r *Run) local(f *frame, name string) (cty.Value, error) {
	if v, ok := f.file.locals[name]; ok {
		return v, nil
	}
	e := r.evaluator(f).inside().remembering()
	v := e.value(f.file.Locals[name].Expr)
	if e.err != nil {
		e.retractMemos()
		return v, e.err
	}
	if f.file.locals == nil {
		f.file.locals = map[string]cty.Value{}
	}
	f.file.locals[name] = v
	return v, nil
}

// retractMemos takes back what a local saw on its way to an error. Nothing
// rests on that, and it would fail every resume, even once the cause is mended.
func (e *evaluator) retractMemos() {
	e.run.records = slices.DeleteFunc(e.run.records, func(record journal.Record) bool {
		mine := record.Memo != nil && record.Addr == e.memos.addr && strings.HasPrefix(record.Memo.Key, e.owner+" ")
		if mine {
			delete(e.memos.memos, record.Memo.Key)
		}
		return mine
	})
}

func (e *evaluator) Dir() string {
	r := e.run
	if r.View == nil {
		return r.dirOf(e.at)
	}
	dir, err := r.View(r.dirOf(e.at))
	r.spread.blind = cmp.Or(r.spread.blind, err)
	return dir
}

func (e *evaluator) Secret(name string) (string, error) { return e.run.Vault.Get(name) }

func (e *evaluator) Remember(key string, compute func() (json.RawMessage, error)) (json.RawMessage, error) {
	if e.memos == nil {
		return compute()
	}
	key = e.owner + " " + key
	memo, known := e.memos.memos[key]
	if !known {
		data, err := compute()
		if memo = (journal.Memo{Key: key, Value: data}); err != nil {
			memo.Error = err.Error()
		}
		e.memos.remember(memo)
		e.run.record(journal.Record{Addr: e.memos.addr, Memo: &memo})
	}
	if memo.Error != "" {
		return nil, errors.New(memo.Error)
	}
	return memo.Value, nil
}
