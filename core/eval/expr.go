// Package eval gives the expressions of a workflow their types before a run,
// and their values during it. What the names in them stand for is up to the
// caller: package workflow for [Expr.Check], package engine for [Expr.Value].
package eval

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/maestro-workflows/maestro/core/eval/funcs"
	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/eval/value"
)

// ErrUnknown reports a result that rests on a value that its scope left unknown.
var ErrUnknown = errors.New("it uses a value that is not available")

// Expr is an attribute's expression. A nil *Expr is an attribute that is not set.
type Expr struct {
	Name   string
	Syntax hclsyntax.Expression
	Rule   Rule
	Refs   []Ref
	// Static is what [Expr.Check] could tell of the value.
	Static cty.Value
	// Demands are set by [Expr.Check] too.
	Demands []Demand
	path    cty.Value
	calls   []*hclsyntax.FunctionCallExpr
	stores  map[string][]string // those that its steady parts use, with the steps that each rests on
	literal bool                // it has no names, calls or loops
}

// Path is the value of `path` in a file in the folder dir of the project at root.
func Path(dir, root string) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"workflow": value.String(dir), "root": value.String(root)})
}

// New prepares the attribute called name, from a file whose [Path] is path.
func New(name string, syntax hclsyntax.Expression, rule Rule, path cty.Value) *Expr {
	found := source.Adapt(syntax)
	e := &Expr{Name: name, Syntax: syntax, Rule: rule, Static: cty.DynamicVal, path: path, calls: found.Calls}
	if e.literal = len(found.Names)+len(found.Calls) == 0 && !found.Loops; e.literal {
		return e
	}
	usedOtherwise := map[string]bool{}
	for _, traversal := range found.Names {
		ref := RefOf(traversal)
		if ref.Root != "path" {
			e.Refs = append(e.Refs, ref)
		}
		if ref.Root == "step" && (len(traversal) < 3 || memberName(traversal[2]) != "output") {
			usedOtherwise[ref.Name] = true
		}
	}
	for i, ref := range e.Refs {
		e.Refs[i].OnlyOutput = ref.Root == "step" && !usedOtherwise[ref.Name]
	}
	e.markSteady(syntax, nil)
	return e
}

// StandsAlone reports whether e has no names, calls or loops.
func (e *Expr) StandsAlone() bool { return e.literal }

// Range is the expression's place in its file.
func (e *Expr) Range() hcl.Range { return e.Syntax.Range() }

// Scope is what an expression sees during a run.
type Scope interface {
	funcs.World
	Resolve(Ref) (cty.Value, error)
}

// Value evaluates e, or returns null if e is nil. An error starts with the file and line.
func (e *Expr) Value(scope Scope) (cty.Value, error) {
	if e == nil {
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	if e.Static.IsWhollyKnown() {
		return e.Static, nil
	}
	ctx, err := e.context(scope)
	if err != nil {
		return cty.NilVal, err
	}
	result, diags := e.Syntax.Value(ctx)
	if diags.HasErrors() {
		first := diags[0]
		detail := value.Restore(first.Detail)
		if cure := e.cure(*first.Subject, ctx); cure != "" {
			detail = strings.TrimSuffix(detail, source.NullInText) + " " + cure
		}
		return cty.NilVal, fmt.Errorf("%s: %s: %s", Place(*first.Subject), first.Summary, detail)
	}
	if err := new(value.Size).Add(result); err != nil {
		return cty.NilVal, e.Errorf("%w", err)
	}
	if !result.IsWhollyKnown() {
		return cty.NilVal, e.Errorf("%w", ErrUnknown)
	}
	if result, err = e.Rule.Apply(result); err != nil {
		return cty.NilVal, e.Errorf("%w", err)
	}
	return result, nil
}

// Errorf returns an error about e's value that starts with the file and line.
func (e *Expr) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", Place(e.Range()), e.Name, fmt.Errorf(format, args...))
}

// Place prints a range as file:line.
func Place(at hcl.Range) string { return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line) }

// context holds only what e refers to, so its cost does not depend on the workflow's size.
func (e *Expr) context(scope Scope) (*hcl.EvalContext, error) {
	ctx := e.functions(scope)
	e.offerKept(ctx, scope)
	members := map[string]map[string]cty.Value{}
	for _, ref := range e.Refs {
		resolved, err := scope.Resolve(ref)
		switch {
		case err != nil:
			return nil, err
		case !ref.HasMembers():
			ctx.Variables[ref.Root] = resolved
		case members[ref.Root] == nil:
			members[ref.Root] = map[string]cty.Value{ref.Name: resolved}
		default:
			members[ref.Root][ref.Name] = resolved
		}
	}
	for root, values := range members {
		ctx.Variables[root] = cty.ObjectVal(values)
	}
	return ctx, nil
}

func (e *Expr) functions(world funcs.World) *hcl.EvalContext {
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{"path": e.path}}
	if len(e.calls) == 0 {
		return ctx
	}
	ctx.Functions = map[string]function.Function{}
	for _, call := range e.calls {
		if fn, ok := funcs.Impure(call.Name, world); ok {
			ctx.Functions[call.Name] = fn
		} else if fn, ok := funcs.Pure()[call.Name]; ok {
			ctx.Functions[call.Name] = fn
		}
	}
	return ctx
}

// Literal returns the text of a string or heredoc that interpolates nothing.
func Literal(syntax hclsyntax.Expression) (string, bool) {
	template, ok := syntax.(*hclsyntax.TemplateExpr)
	if !ok {
		return "", false
	}
	var text strings.Builder
	for _, part := range template.Parts {
		literal, ok := part.(*hclsyntax.LiteralValueExpr)
		if !ok || literal.Val.Type() != cty.String {
			return "", false
		}
		text.WriteString(literal.Val.AsString())
	}
	return value.Restore(text.String()), true
}

// Text returns a string value's text, or "" for null or unknown.
func Text(v cty.Value) string {
	if v.IsNull() || !v.IsKnown() {
		return ""
	}
	return value.Restore(v.AsString())
}
