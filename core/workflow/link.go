package workflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/schedule"
)

// progress marks a node in a depth-first walk.
type progress uint8

const (
	unvisited progress = iota
	visiting
	visited
)

// need is a step that an expression waits for, and the reference that says so.
type need struct {
	step *Step
	at   hcl.Range
}

// linker turns references into edges. Unknown names are the checker's to report.
type linker struct {
	*Loader
	w      *Workflow
	locals []string // being linked, outermost first
	steps  []*Step  // being sorted, outermost first
}

func (l *Loader) link(w *Workflow) {
	k := &linker{Loader: l, w: w}
	for _, name := range slices.Sorted(maps.Keys(w.Locals)) {
		k.local(name, hcl.Range{})
	}
	// A waiter's references come together, so the last one is enough to tell a repeated edge.
	lastWaiter := make(map[*Step]*Step, len(w.Body.Steps))
	for step := range w.Body.All() {
		k.eachEdge(step, func(waiter *Step, n need) {
			if lastWaiter[n.step] != waiter {
				waiter.Needs, lastWaiter[n.step] = append(waiter.Needs, n.step), waiter
			}
		})
	}
	k.sort(w.Body)
}

// sees returns the innermost body whose steps the attribute may refer to.
func (s *Step) sees(attribute string) *Body {
	if s.Body != nil && (attribute == "until" || attribute == "interval" || attribute == "until_message" || attribute == "output") {
		return s.Body
	}
	return s.in
}

// find looks for a step in b and in the bodies around it.
func (b *Body) find(name string) *Step {
	for b.byName[name] == nil && b.group != nil {
		b = b.group.in
	}
	return b.byName[name]
}

func (k *linker) eachNeed(refs []eval.Ref, body *Body, take func(need)) {
	for _, ref := range refs {
		if step := body.find(ref.Name); ref.Root == "step" && step != nil {
			take(need{step, ref.Range})
		} else if ref.Root == "local" && k.w.Locals[ref.Name] != nil {
			for _, through := range k.local(ref.Name, ref.Range) {
				take(need{through.step, ref.Range})
			}
		}
	}
}

func (k *linker) local(name string, at hcl.Range) []need {
	local := k.w.Locals[name]
	switch local.linking {
	case visiting:
		path := append(slices.Clone(k.locals[slices.Index(k.locals, name):]), name)
		k.Errorf(at, "Cycle in locals", "These locals need each other: local.%s. Remove one of the references.", strings.Join(path, " -> local."))
	case unvisited:
		local.linking, k.locals = visiting, append(k.locals, name)
		seen := map[*Step]bool{}
		k.eachNeed(local.Refs, k.w.Body, func(n need) {
			if !seen[n.step] {
				local.needs, seen[n.step] = append(local.needs, n), true
			}
		})
		k.measure(local)
		local.linking, k.locals = visited, k.locals[:len(k.locals)-1]
	}
	return local.needs
}

func (k *linker) measure(local *Local) {
	for _, ref := range local.Refs {
		if next := k.w.Locals[ref.Name]; ref.Root == "local" && next != nil {
			local.chain = max(local.chain, next.chain)
		}
	}
	if local.chain++; local.chain == maxLocalChain+1 {
		k.Errorf(local.Range(), "Too many locals in a chain", "At most %d locals can each refer to the next. Use a for expression instead.", maxLocalChain)
	}
}

// eachEdge passes on what step refers to, and who waits for that. For a step outside its group, the group waits.
func (k *linker) eachEdge(step *Step, take func(waiter *Step, n need)) {
	wait := func(n need) {
		if n.step.in == step.Body {
			return
		}
		waiter := step
		for waiter.in != n.step.in {
			waiter = waiter.in.group
		}
		take(waiter, n)
	}
	k.eachNeed(step.dependsOn, step.in, wait)
	var referring []string
	for name, attr := range step.Attrs {
		if len(attr.Refs) > 0 {
			referring = append(referring, name)
		}
	}
	slices.Sort(referring)
	for _, name := range referring {
		k.eachNeed(step.Attrs[name].Refs, step.sees(name), wait)
	}
}

// placeOf finds the first reference that makes waiter wait for needed. Keeping that for all edges would be most of the work.
func (k *linker) placeOf(waiter, needed *Step) (at hcl.Range) {
	for step := range (&Body{Steps: []*Step{waiter}}).All() {
		k.eachEdge(step, func(who *Step, n need) {
			if who == waiter && n.step == needed && at.Filename == "" {
				at = n.at
			}
		})
	}
	return at
}

func (k *linker) sort(body *Body) {
	ranks := make(map[*Step]int, len(body.Steps))
	for rank, step := range body.Steps {
		ranks[step] = rank
		k.visit(step)
	}
	plan := make([]schedule.Step, len(body.sorted))
	for i, step := range body.sorted {
		if step.Body != nil {
			k.sort(step.Body)
		}
		plan[i] = step.plan()
		plan[i].Rank = ranks[step]
	}
	body.Graph = schedule.NewGraph(plan)
}

func (k *linker) visit(step *Step) {
	if step.sorting != unvisited {
		return
	}
	step.sorting, k.steps = visiting, append(k.steps, step)
	reported := false // steps that all read one local of them all have a cycle for each pair
	step.Needs = slices.DeleteFunc(step.Needs, func(need *Step) bool {
		if need.sorting == visiting {
			if !reported {
				k.reportCycle(step, need)
			}
			reported = true
			return true
		}
		k.visit(need)
		return false
	})
	step.sorting, k.steps = visited, k.steps[:len(k.steps)-1]
	step.index, step.in.sorted = len(step.in.sorted), append(step.in.sorted, step)
}

func (k *linker) reportCycle(last, first *Step) {
	var path []string
	for _, step := range k.steps[slices.Index(k.steps, first):] {
		path = append(path, step.Name)
	}
	cure := "Remove one of the references."
	if last == first {
		cure = "In until, use self for the pass just ended; inside a loop, use previous; inside a group, name the sibling itself."
	}
	k.Errorf(k.placeOf(last, first), "Cycle in steps", "These steps wait for each other: %s -> %s. %s", strings.Join(path, " -> "), first.Name, cure)
}

func (s *Step) plan() schedule.Step {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return s.Attrs[name] != nil })
	}
	plan := schedule.Step{
		Name: s.Name, Ask: s.Kind == KindAsk, Join: s.Join, Always: s.Always, Tolerant: s.Tolerant,
		Items: has("for_each"), Until: has("until"), Prepare: s.Worktree,
		Gate:  has("when", "attempts", "timeout", "until", "usd", "tokens") || s.Callee != nil && s.Callee.Attrs["timeout"] != nil,
		Enter: s.Callee != nil,
	}
	if inner := s.Inner(); inner != nil {
		plan.Body, plan.Output = inner.Graph, s.Callee != nil || has("output") || s.Returns != nil
	}
	for _, need := range s.Needs {
		plan.Needs = append(plan.Needs, need.index)
	}
	return plan
}
