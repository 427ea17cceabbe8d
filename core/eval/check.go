package eval

import (
	"fmt"
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval/funcs"
	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/eval/value"
)

// Check finds the mistakes that do not depend on a run, and sets e.Static.
// resolve gives a name's value as far as it is known, which is mostly its type.
//
// HCL can evaluate with unknown values, but then skips the bodies of loops and
// drops errors in branches. So Check walks the tree itself, and has HCL
// evaluate one node at a time, with the children replaced by their results.
func (e *Expr) Check(resolve func(Ref) cty.Value) hcl.Diagnostics {
	c := &checker{resolve: resolve, ctx: noContext}
	if !e.literal {
		c.ctx = e.functions(nil)
	}
	result := c.walk(e.Syntax)
	if e.Rule.Required {
		c.demandWhole(e.Syntax)
	}
	if list, ok := e.Syntax.(*hclsyntax.TupleConsExpr); ok && e.Rule.RefusesNullItems {
		for _, item := range list.Exprs {
			c.demandWhole(item)
		}
	}
	e.Demands = c.demands
	if len(c.diags) == 0 {
		err := new(value.Size).Add(result)
		if err == nil {
			result, err = e.Rule.Apply(result)
		}
		if err != nil {
			c.fail(e.Range(), "Invalid value for "+e.Name, "%s", Sentence(err))
		}
	}
	if e.Static = result; len(c.diags) > 0 {
		e.Static = cty.DynamicVal
	}
	return c.diags
}

var noContext = &hcl.EvalContext{}

type checker struct {
	resolve func(Ref) cty.Value
	ctx     *hcl.EvalContext // the variables are path and those of for expressions
	splats  map[*hclsyntax.AnonSymbolExpr]cty.Value
	guarded int // depth of try and can, where only a likely typo is a mistake
	diags   hcl.Diagnostics
	// optional is the depth of branches and for bodies, which a run may not evaluate.
	optional int
	demands  []Demand
}

func (c *checker) fail(at hcl.Range, summary, format string, args ...any) cty.Value {
	c.diags = append(c.diags, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...), Subject: &at})
	return cty.DynamicVal
}

func (c *checker) keep(result cty.Value, diags hcl.Diagnostics) cty.Value {
	if !diags.HasErrors() {
		return result
	}
	if c.guarded == 0 {
		for _, diag := range diags {
			c.fail(*diag.Subject, diag.Summary, "%s", diag.Detail)
		}
	}
	return cty.DynamicVal
}

func (c *checker) evaluate(node hclsyntax.Expression) cty.Value { return c.keep(node.Value(c.ctx)) }

// fold checks node and returns a literal of its result.
func (c *checker) fold(node hclsyntax.Expression) hclsyntax.Expression {
	return &hclsyntax.LiteralValueExpr{Val: c.walk(node), SrcRange: node.Range()}
}

func (c *checker) foldInside(n hclsyntax.ParenthesesExpr) hclsyntax.ParenthesesExpr {
	n.Expression = c.fold(n.Expression)
	return n
}

// walkIf checks a part that a run may never reach as gently as an argument of try.
func (c *checker) walkIf(reached bool, node hclsyntax.Expression) cty.Value {
	c.optional++
	defer func() { c.optional-- }()
	if !reached {
		c.guarded++
		defer func() { c.guarded-- }()
	}
	return c.walk(node)
}

func (c *checker) foldAll(nodes []hclsyntax.Expression) []hclsyntax.Expression {
	folded := make([]hclsyntax.Expression, len(nodes))
	for i, node := range nodes {
		folded[i] = c.fold(node)
	}
	return folded
}

func (c *checker) walk(node hclsyntax.Expression) cty.Value {
	switch n := node.(type) {
	case *hclsyntax.LiteralValueExpr:
		if _, err := value.Convert(n.Val, n.Val.Type()); err != nil {
			return c.fail(n.SrcRange, "Invalid number", "%s", Sentence(err))
		}
		return n.Val
	case *source.Printed:
		c.demandWhole(n.Expression)
		return c.evaluate(&source.Printed{ParenthesesExpr: c.foldInside(n.ParenthesesExpr), First: n.First})
	case *source.Key:
		return c.evaluate(&source.Key{ParenthesesExpr: c.foldInside(n.ParenthesesExpr)})
	case *source.Boxed, *steady:
		return c.walk(Bare(n))
	case *source.Weighed:
		return c.walk(n.Expression)
	case *source.Compared:
		return source.Content(c.walk(n.Expression))
	case *source.Choice:
		return c.choice(n)
	case *hclsyntax.ParenthesesExpr:
		return c.walk(n.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return c.walk(n.Wrapped)
	case *hclsyntax.AnonSymbolExpr:
		return c.splats[n]
	case *hclsyntax.ScopeTraversalExpr:
		return c.variable(n.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return c.traverse(c.walk(n.Source), n.Traversal, false)
	case *hclsyntax.FunctionCallExpr:
		return c.call(*n)
	case *hclsyntax.TemplateExpr:
		return c.template(*n)
	case *hclsyntax.TemplateJoinExpr:
		c.walk(n.Tuple)
		return cty.UnknownVal(cty.String)
	case *hclsyntax.ForExpr:
		return c.loop(n)
	case *hclsyntax.SplatExpr:
		return c.splat(n)
	case *hclsyntax.ObjectConsExpr:
		return c.object(*n)
	case *hclsyntax.TupleConsExpr:
		return c.evaluate(&hclsyntax.TupleConsExpr{Exprs: c.foldAll(n.Exprs), SrcRange: n.SrcRange})
	case *hclsyntax.IndexExpr:
		return c.keep(hcl.Index(c.walk(n.Collection), c.walk(n.Key), &n.BracketRange))
	case *hclsyntax.UnaryOpExpr:
		return c.evaluate(&hclsyntax.UnaryOpExpr{Op: n.Op, Val: c.fold(n.Val), SrcRange: n.SrcRange})
	case *hclsyntax.BinaryOpExpr:
		return c.binary(*n)
	case *hclsyntax.ConditionalExpr:
		return c.walk(n.TrueResult) // its choice
	}
	return cty.DynamicVal
}

func (c *checker) call(n hclsyntax.FunctionCallExpr) cty.Value {
	if guards(&n) && len(n.Args) > 0 {
		c.guarded++
		c.foldAll(n.Args)
		c.guarded--
		if n.Name == "can" {
			return cty.UnknownVal(cty.Bool)
		}
		return cty.DynamicVal
	}
	n.Args = c.foldAll(n.Args)
	if _, known := c.ctx.Functions[n.Name]; !known {
		return c.fail(n.NameRange, "Unknown function", "There is no function %q.%s", n.Name, suggest.Hint(n.Name, funcs.Names()))
	}
	for i, arg := range n.Args {
		if literal := arg.(*hclsyntax.LiteralValueExpr); source.TakesBox(&n, i) {
			literal.Val = value.Box(literal.Val)
		}
	}
	return c.evaluate(&n)
}

func (c *checker) template(n hclsyntax.TemplateExpr) cty.Value {
	if n.IsStringLiteral() {
		return c.walk(n.Parts[0])
	}
	n.Parts = c.foldAll(n.Parts)
	for _, part := range n.Parts {
		t := part.(*hclsyntax.LiteralValueExpr).Val.Type()
		if c.guarded == 0 && !t.IsPrimitiveType() && t != cty.DynamicPseudoType {
			return c.fail(part.Range(), "Invalid template interpolation value",
				"This is %s, which cannot stand in text. Pick a part of it, or use jsonencode() or join().", Describe(t))
		}
	}
	return c.evaluate(&n)
}

func (c *checker) object(n hclsyntax.ObjectConsExpr) cty.Value {
	items := make([]hclsyntax.ObjectConsItem, len(n.Items))
	for i, item := range n.Items {
		items[i] = hclsyntax.ObjectConsItem{KeyExpr: item.KeyExpr, ValueExpr: c.fold(item.ValueExpr)}
		if key, ok := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); ok {
			if _, bare := key.Wrapped.(*hclsyntax.ScopeTraversalExpr); !bare || key.ForceNonLiteral {
				items[i].KeyExpr = c.fold(key.Wrapped)
			}
		}
	}
	n.Items = items
	return c.evaluate(&n)
}

func (c *checker) binary(n hclsyntax.BinaryOpExpr) cty.Value {
	before := len(c.demands)
	left := c.walk(n.LHS)
	settled := n.Op == hclsyntax.OpLogicalAnd && left.RawEquals(cty.False) || n.Op == hclsyntax.OpLogicalOr && left.RawEquals(cty.True)
	var right cty.Value
	if n.Op == hclsyntax.OpLogicalAnd || n.Op == hclsyntax.OpLogicalOr {
		c.demands = c.demands[:before] // either side can settle it
		right = c.walkIf(!settled, n.RHS)
	} else {
		right = c.walk(n.RHS)
	}
	n.LHS = &hclsyntax.LiteralValueExpr{Val: left, SrcRange: n.LHS.Range()}
	n.RHS = &hclsyntax.LiteralValueExpr{Val: right, SrcRange: n.RHS.Range()}
	if n.Op != hclsyntax.OpEqual && n.Op != hclsyntax.OpNotEqual {
		return c.evaluate(&n)
	}
	if left.IsWhollyKnown() && right.IsWhollyKnown() {
		return c.evaluate(&n)
	}
	// HCL compares without converting, so a command's "0" silently differs from 0.
	if a, b := left.Type(), right.Type(); c.guarded == 0 && a.IsPrimitiveType() && b.IsPrimitiveType() && a != b && !left.IsNull() && !right.IsNull() {
		return c.fail(n.Range(), "Values of different types are never equal",
			"This compares %s with %s. Convert one with tonumber(), tobool() or tostring(), or give the step a returns type.", Describe(a), Describe(b))
	}
	return cty.UnknownVal(cty.Bool)
}

func (c *checker) choice(n *source.Choice) cty.Value {
	test := c.walk(n.Condition)
	c.expect(test, cty.Bool, n.Condition.Range(), "Incorrect condition type")
	yes, no := c.walkIf(!test.RawEquals(cty.False), n.TrueResult), c.walkIf(!test.RawEquals(cty.True), n.FalseResult)
	var ok bool
	if n.Type, ok = either(yes, no); !ok && c.guarded == 0 {
		return c.fail(n.SrcRange, "Inconsistent conditional result types",
			"One result is %s, and the other %s. Make them alike, or use null for one.", Describe(yes.Type()), Describe(no.Type()))
	}
	picked := no
	switch {
	case test.RawEquals(cty.True):
		picked = yes
	case !test.RawEquals(cty.False):
		return cty.UnknownVal(n.Type)
	}
	if converted, err := value.Convert(picked, n.Type); err == nil {
		return converted
	}
	return picked
}

func (c *checker) expect(v cty.Value, want cty.Type, at hcl.Range, summary string) {
	if _, err := value.Convert(v, want); err != nil && c.guarded == 0 {
		c.fail(at, summary, "This must be %s, and is %s.", Describe(want), Describe(v.Type()))
	}
}

func (c *checker) loop(n *hclsyntax.ForExpr) cty.Value {
	over := c.walk(n.CollExpr).Type()
	key, element, ok := Elements(over)
	if !ok && c.guarded == 0 {
		c.fail(n.CollExpr.Range(), "Iteration over non-iterable value", "This is %s, not a list or a map. To get the lines of a text, use split().", Describe(over))
	}
	outer := c.ctx
	c.ctx = &hcl.EvalContext{Functions: outer.Functions, Variables: maps.Clone(outer.Variables)}
	c.optional++
	defer func() { c.ctx, c.optional = outer, c.optional-1 }()
	c.ctx.Variables[n.KeyVar], c.ctx.Variables[n.ValVar] = cty.UnknownVal(key), cty.UnknownVal(element)

	if n.CondExpr != nil {
		c.expect(c.walk(n.CondExpr), cty.Bool, n.CondExpr.Range(), "Invalid 'for' condition")
	}
	each := c.walk(n.ValExpr).Type()
	if n.KeyExpr != nil {
		c.expect(c.walk(n.KeyExpr), cty.String, n.KeyExpr.Range(), "Invalid object key")
	}
	switch {
	case n.KeyExpr == nil:
		return UnknownList(each)
	case n.Group:
		return UnknownMap(UnknownList(each).Type())
	}
	return UnknownMap(each)
}

func (c *checker) splat(n *hclsyntax.SplatExpr) cty.Value {
	element := c.walk(n.Source).Type()
	if value.IsSequence(element) {
		_, element, _ = Elements(element)
	}
	if c.splats == nil {
		c.splats = map[*hclsyntax.AnonSymbolExpr]cty.Value{}
	}
	c.splats[n.Item] = cty.UnknownVal(element)
	return UnknownList(c.walk(n.Each).Type())
}
