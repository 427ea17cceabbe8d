package flow

import (
	"cmp"
	"slices"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/schedule"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// Plan is a workflow's graph as data: its bodies, each after those inside it.
type Plan [][]plannedStep

type plannedStep struct {
	schedule.Step
	// Inner is the index of its body, plus one.
	Inner int    `json:",omitempty"`
	Queue string `json:",omitempty"`
}

// PlanOf lists once a sub-workflow that several steps call.
func PlanOf(w *workflow.Workflow) (plan Plan) {
	numbers := map[*workflow.Body]int{nil: 0}
	var add func(*workflow.Body) int
	add = func(body *workflow.Body) int {
		if number, known := numbers[body]; known {
			return number
		}
		var steps []plannedStep
		for step := range body.Graph.Steps() {
			own := body.Step(step.Name)
			step.Body = nil
			steps = append(steps, plannedStep{step, add(own.Inner()), own.Queue})
		}
		plan = append(plan, steps)
		numbers[body] = len(plan)
		return len(plan)
	}
	add(w.Body)
	return plan
}

// Queues are those that its steps name.
func (p Plan) Queues() (queues []string) {
	for _, step := range slices.Concat(p...) {
		if step.Queue != "" && !slices.Contains(queues, step.Queue) {
			queues = append(queues, step.Queue)
		}
	}
	return queues
}

// body is a part of a plan, linked.
type body struct {
	graph  *schedule.Graph
	inner  map[string]*body
	queues map[string]string
}

func (p Plan) link() *body {
	bodies := []*body{{}}
	for _, planned := range p {
		b, steps := &body{inner: map[string]*body{}, queues: map[string]string{}}, make([]schedule.Step, len(planned))
		for i, step := range planned {
			steps[i], b.inner[step.Name], b.queues[step.Name] = step.Step, bodies[step.Inner], step.Queue
			steps[i].Body = bodies[step.Inner].graph
		}
		b.graph = schedule.NewGraph(steps)
		bodies = append(bodies, b)
	}
	return bodies[len(p)]
}

// queueOf is that of the step at an address, or of the nearest around it that has one.
func (b *body) queueOf(at addr.Addr) (queue string) {
	for part := range at.Parts() {
		if part.Step != "" {
			queue, b = cmp.Or(b.queues[part.Step], queue), b.inner[part.Step]
		}
	}
	return queue
}
