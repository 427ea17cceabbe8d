package eval

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval/funcs"
	"github.com/maestro-workflows/maestro/core/eval/source"
)

// Kept holds the parts of expressions that rest on inputs, locals and steps alone.
// It must be dropped when one of those changes.
type Kept struct{ values sync.Map }

// Keeper is a [Scope] in which an expression may be evaluated many times.
type Keeper interface {
	// Kept is the same for all scopes that see the same inputs and locals, and
	// the same executions of these steps. It may be nil.
	Kept(steps []string) *Kept
}

// steady is a part that may read a whole collection, and comes out the same for
// each item. Evaluating it for every one would take quadratic time.
type steady struct {
	hclsyntax.ParenthesesExpr
	// store names the variable that holds its [Kept].
	store string
}

// No expression can use these names. The steps that a part rests on follow the first.
const (
	keptInRun   = " run"
	keptInLoops = " loops"
)

// Value implements [hcl.Expression].
func (s *steady) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	outermost := ctx
	for outermost != nil && outermost.Parent() != nil {
		outermost = outermost.Parent()
	}
	if outermost == nil || outermost.Variables[s.store].IsNull() {
		return s.Expression.Value(ctx)
	}
	kept := outermost.Variables[s.store].EncapsulatedValue().(*Kept)
	if v, ok := kept.values.Load(s); ok {
		return v.(cty.Value), nil
	}
	v, diags := s.Expression.Value(ctx)
	if len(diags) == 0 {
		kept.values.Store(s, v)
	}
	return v, diags
}

var keptType = cty.Capsule("kept", reflect.TypeFor[Kept]())

// offerKept gives the steady parts their stores.
func (e *Expr) offerKept(ctx *hcl.EvalContext, scope Scope) {
	for store, steps := range e.stores {
		var kept *Kept
		if keeper, ok := scope.(Keeper); ok && store != keptInLoops {
			kept = keeper.Kept(steps)
		}
		if kept == nil {
			kept = new(Kept)
		}
		ctx.Variables[store] = cty.CapsuleVal(keptType, kept)
	}
}

// markSteady wraps the steady parts inside node. bound are the variables of the loops around it.
func (e *Expr) markSteady(node hclsyntax.Expression, bound []string) {
	if loop, ok := node.(*hclsyntax.ForExpr); ok {
		e.markPart(&loop.CollExpr, bound)
		bound = append(slices.Clip(bound), loop.KeyVar, loop.ValVar)
	}
	for _, part := range partsOf(node) {
		e.markPart(part, bound)
	}
}

func (e *Expr) markPart(part *hclsyntax.Expression, bound []string) {
	node := *part
	store, steps := storeFor(node, bound)
	if e.markSteady(node, bound); store != "" {
		if e.stores == nil {
			e.stores = map[string][]string{}
		}
		*part, e.stores[store] = &steady{hclsyntax.ParenthesesExpr{Expression: node, SrcRange: node.Range()}, store}, steps
	}
}

// storeFor returns "" for a node that is cheap, or not steady.
func storeFor(node hclsyntax.Expression, bound []string) (store string, steps []string) {
	switch node.(type) {
	case *hclsyntax.FunctionCallExpr, *hclsyntax.ForExpr, *hclsyntax.SplatExpr, *source.Boxed:
	default:
		return "", nil
	}
	names := node.Variables()
	ofRun, varies := len(names) > 0, false
	for _, name := range names {
		ref := RefOf(name)
		if ofRun, varies = ofRun && ref.HasMembers(), varies || slices.Contains(bound, ref.Root); ref.Root == "step" {
			steps = append(steps, ref.Name)
		}
	}
	switch {
	case varies || !ofRun && len(bound) == 0 || slices.ContainsFunc(callsIn(node), isImpure):
		return "", nil
	case ofRun:
		return fmt.Sprintf("%s%q", keptInRun, steps), steps
	}
	return keptInLoops, nil
}

func isImpure(call *hclsyntax.FunctionCallExpr) bool {
	_, impure := funcs.Impure(call.Name, nil)
	return impure
}

// partsOf lists where node holds other expressions, but for a loop's collection.
// It leaves out what follows a splat, which rests on an item that has no name.
func partsOf(node hclsyntax.Expression) (parts []*hclsyntax.Expression) {
	each := func(nodes []hclsyntax.Expression) {
		for i := range nodes {
			parts = append(parts, &nodes[i])
		}
	}
	these := func(some ...*hclsyntax.Expression) { parts = append(parts, some...) }
	switch n := node.(type) {
	case *source.Printed:
		these(&n.Expression)
	case *source.Key:
		these(&n.Expression)
	case *source.Compared:
		these(&n.Expression)
	case *source.Boxed:
		these(&n.Expression)
	case *source.Weighed:
		these(&n.Expression)
	case *hclsyntax.ParenthesesExpr:
		these(&n.Expression)
	case *hclsyntax.FunctionCallExpr:
		each(n.Args)
	case *hclsyntax.TupleConsExpr:
		each(n.Exprs)
	case *hclsyntax.TemplateExpr:
		each(n.Parts)
	case *hclsyntax.TemplateWrapExpr:
		these(&n.Wrapped)
	case *hclsyntax.TemplateJoinExpr:
		these(&n.Tuple)
	case *hclsyntax.ObjectConsExpr:
		for i := range n.Items {
			these(&n.Items[i].ValueExpr)
		}
	case *hclsyntax.ForExpr:
		these(&n.KeyExpr, &n.ValExpr, &n.CondExpr)
	case *hclsyntax.IndexExpr:
		these(&n.Collection, &n.Key)
	case *hclsyntax.RelativeTraversalExpr:
		these(&n.Source)
	case *hclsyntax.SplatExpr:
		these(&n.Source)
	case *hclsyntax.UnaryOpExpr:
		these(&n.Val)
	case *hclsyntax.BinaryOpExpr:
		these(&n.LHS, &n.RHS)
	case *hclsyntax.ConditionalExpr:
		these(&n.TrueResult) // its choice
	case *source.Choice:
		these(&n.Condition, &n.TrueResult, &n.FalseResult)
	}
	return parts
}

// Bare returns node without the wrappers that only save time.
func Bare(node hclsyntax.Expression) hclsyntax.Expression {
	switch n := node.(type) {
	case *steady:
		return Bare(n.Expression)
	case *source.Boxed:
		return Bare(n.Expression)
	}
	return node
}
