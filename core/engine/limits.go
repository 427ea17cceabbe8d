package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// maxIdlePasses ends a loop that spins long before it would fill the run.
const maxIdlePasses = 10_000

// countIdlePass is told of each pass after which a loop goes on.
func (r *Run) countIdlePass(loop *frame, pause time.Duration) error {
	// Work or a question would have ended the transition in which the pass began.
	if loop.idle++; loop.mark != r.mark || pause > 0 || loop.last.wasReused() {
		loop.idle = 0
	}
	if loop.idle <= maxIdlePasses {
		return nil
	}
	loop.idle = 0
	return fmt.Errorf("it is still false, and the loop is over the limit of %d passes in a row that run no step; correct it, or add an interval if it waits for something", maxIdlePasses)
}

// checkRoom refuses a for_each of count items if they would take the run over
// its limit, together with the copies that the for_each steps around it have yet to make.
func (r *Run) checkRoom(list *frame, count int) error {
	each := count * list.step.Instances
	total, exprs := each, []*eval.Expr{list.step.Attrs["for_each"]}
	for inner, f := list, list.parent; r.instances+total <= r.maxInstances && f.file == nil; inner, f = f, f.parent {
		if f.step.Attrs["when"] != nil || f.step != inner.step && inner.step.MayBeSkippedByNeeds() {
			break
		}
		if f.isList() {
			if slices.ContainsFunc(exprs, func(expr *eval.Expr) bool { return mayDiffer(expr, f.step) }) {
				break
			}
			total += each * (len(f.items.keys) - len(f.children))
			each, exprs = each*len(f.items.keys), append(exprs, f.step.Attrs["for_each"])
		}
	}
	if r.instances+total <= r.maxInstances {
		return nil
	}
	return fmt.Errorf("%d items here come to at least %d in all, which would take the run over its limit of %d steps, items and passes; group them with chunklist()", count, total, r.maxInstances)
}

// mayDiffer reports whether expr, which stands inside a for_each, can have another value in each item.
func mayDiffer(expr *eval.Expr, list *workflow.Step) bool {
	return expr.LooksOutside() || slices.ContainsFunc(expr.Refs, func(ref eval.Ref) bool {
		for inner := range list.Body.All() {
			if ref.Root == "step" && ref.Name == inner.Name {
				return true
			}
		}
		return !ref.HasMembers()
	})
}
