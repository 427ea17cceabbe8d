package workflow

import (
	"iter"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/schedule"
)

// Body is the steps of a workflow or a group.
type Body struct {
	// Steps are in the order of the file.
	Steps  []*Step
	Graph  *schedule.Graph
	byName map[string]*Step
	sorted []*Step // each after its needs
	group  *Step   // nil at the top of a file
}

// Step returns the step called name, or nil.
func (b *Body) Step(name string) *Step { return b.byName[name] }

// All yields the body's steps and those of its groups, but not of sub-workflows.
func (b *Body) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { b.walk(yield) }
}

func (b *Body) walk(yield func(*Step) bool) bool {
	for _, step := range b.Steps {
		if !yield(step) || step.Body != nil && !step.Body.walk(yield) {
			return false
		}
	}
	return true
}

// Kind is what a step does. It is also the attribute that says so.
type Kind string

// The kinds.
const (
	KindAgent    Kind = "prompt"
	KindCommand  Kind = "command"
	KindShell    Kind = "shell"
	KindTool     Kind = "tool"
	KindWorkflow Kind = "workflow"
	KindAsk      Kind = "ask"
	KindGroup    Kind = "step"
)

// ExecTool is the tool that command and shell steps are short for.
const ExecTool = "exec.exec"

// Step is a step block.
type Step struct {
	Name  string
	Kind  Kind
	Range hcl.Range
	// Attrs has those of the retry block as "attempts" and "backoff", and
	// those of the budget as "usd" and "tokens".
	Attrs                  Attrs
	Join, Always, Tolerant bool
	Worktree, Merge        bool
	// Queue names the workers for the step and those inside it, on other machines. It may be empty.
	Queue string
	// Returns is nil unless the step has returns or choices.
	Returns *Returns
	// Tool is set for a command, shell or tool step. Details are the further
	// fields that the tool gives it, and OutputType is what [Loader.Check] inferred.
	Tool       string
	Details    map[string]cty.Type
	OutputType cty.Type
	// Body is a group's steps, and Callee the workflow that a step calls.
	Body   *Body
	Callee *Workflow
	// Needs are the steps beside it that it, or anything inside it, refers to.
	Needs []*Step
	// File is the workflow that holds the step.
	File *Workflow
	// Instances counts the step or one of its items, with the steps and items that literal counts put inside.
	Instances int
	// Completed may be set before [Loader.Check], which then spares the args that rest on nothing.
	Completed bool

	in        *Body
	syntax    *hclsyntax.Body
	dependsOn []eval.Ref
	sorting   progress
	misread   bool // it has an attribute or a block that was refused
	index     int
	selfType  cty.Type // of one pass
	valueType cty.Type // of step.NAME
	// conditional is set if a when, its own or a dependency's, may keep it from running.
	conditional bool
}

// Inner returns the steps that run inside s, or nil.
func (s *Step) Inner() *Body {
	if s.Callee != nil {
		return s.Callee.Body
	}
	return s.Body
}

// MayBeSkippedByNeeds reports whether the when of a dependency may keep s from running.
func (s *Step) MayBeSkippedByNeeds() bool {
	return !s.Always && slices.ContainsFunc(s.Needs, func(need *Step) bool { return need.conditional })
}

// DoesWorkAt reports whether at, an address of s, is one piece of its work,
// rather than all its items or all its passes.
func (s *Step) DoesWorkAt(at addr.Addr) bool {
	var last addr.Part
	for part := range at.Parts() {
		last = part
	}
	return last.Pass > 0 || s.Attrs["until"] == nil && (last.Key != "" || s.Attrs["for_each"] == nil)
}

// StepAt returns the step at an address, or nil.
func (w *Workflow) StepAt(at addr.Addr) *Step {
	var step *Step
	body := w.Body
	for part := range at.Parts() {
		if part.Step == "" {
			continue
		}
		if body == nil || body.Step(part.Step) == nil {
			return nil
		}
		step = body.Step(part.Step)
		body = step.Inner()
	}
	return step
}
