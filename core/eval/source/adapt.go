package source

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/sdk"
)

// Contents is what an expression holds, at any depth.
type Contents struct {
	Calls []*hclsyntax.FunctionCallExpr
	// Names are those that it takes from outside.
	Names []hcl.Traversal
	Loops bool
}

// Adapt changes a parsed expression in place, where the language departs from
// HCL: see [Printed], [Key], [Choice], [Compared], [Boxed] and [Weighed].
func Adapt(syntax hclsyntax.Expression) (found Contents) {
	_ = hclsyntax.VisitAll(syntax, func(node hclsyntax.Node) hcl.Diagnostics {
		switch n := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			found.Names = append(found.Names, n.Traversal)
		case *hclsyntax.TemplateExpr:
			first := true
			for i, part := range n.Parts {
				if literal, ok := part.(*hclsyntax.LiteralValueExpr); !ok || literal.Val.Type() != cty.String {
					n.Parts[i], first = &Printed{around(part), first}, false
				}
			}
		case *hclsyntax.ObjectConsKeyExpr:
			switch n.Wrapped.(type) {
			case *hclsyntax.ScopeTraversalExpr, *hclsyntax.TemplateExpr:
			default:
				if hcl.ExprAsKeyword(n) == "" {
					n.Wrapped = &Key{around(n.Wrapped)}
				}
			}
		case *hclsyntax.ForExpr:
			found.Loops = true
			if n.ValExpr = (&Weighed{around(n.ValExpr)}); n.KeyExpr != nil {
				n.KeyExpr = &Key{around(n.KeyExpr)}
			}
		case *hclsyntax.ConditionalExpr:
			// A node cannot be swapped without its parent, so it becomes "true ? choice : null".
			choice := &Choice{ConditionalExpr: *n, Type: cty.DynamicPseudoType}
			n.Condition = &hclsyntax.LiteralValueExpr{Val: cty.True, SrcRange: n.SrcRange}
			n.TrueResult, n.FalseResult = choice, &hclsyntax.LiteralValueExpr{Val: untypedNull, SrcRange: n.SrcRange}
		case *hclsyntax.BinaryOpExpr:
			switch {
			case n.Op != hclsyntax.OpEqual && n.Op != hclsyntax.OpNotEqual:
			case isLiteral(n.RHS):
				n.LHS = &Boxed{around(n.LHS)}
			case isLiteral(n.LHS):
				n.RHS = &Boxed{around(n.RHS)}
			default:
				n.LHS, n.RHS = &Compared{around(n.LHS)}, &Compared{around(n.RHS)}
			}
		case *hclsyntax.FunctionCallExpr:
			found.Calls = append(found.Calls, n)
			for i, arg := range n.Args {
				if _, text := arg.(*hclsyntax.TemplateExpr); !text && TakesBox(n, i) {
					n.Args[i] = &Boxed{around(arg)}
				}
			}
		}
		return nil
	})
	if found.Loops { // they bind names of their own
		found.Names = syntax.Variables()
	}
	return found
}

// TakesBox reports whether argument i of a call may be in a [value.Box].
func TakesBox(call *hclsyntax.FunctionCallExpr, i int) bool {
	readByHCL := []string{"try", "can", "list", "set", "map", "tuple", "object", "optional"}
	return !slices.Contains(readByHCL, call.Name) && (!call.ExpandFinal || i < len(call.Args)-1)
}

var untypedNull = cty.NullVal(cty.DynamicPseudoType)

func around(inner hclsyntax.Expression) hclsyntax.ParenthesesExpr {
	return hclsyntax.ParenthesesExpr{Expression: inner, SrcRange: inner.Range()}
}

func isLiteral(syntax hclsyntax.Expression) bool {
	_, ok := syntax.(*hclsyntax.LiteralValueExpr)
	return ok
}

func problem(at hcl.Range, summary, detail string) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &at}}
}

// NullInText ends the detail of the error for a null in a template.
const NullInText = ` Give it a stand-in, as in coalesce(VALUE, "none").`

// Printed is a part of a template. A number in it reads as tostring() gives it.
type Printed struct {
	hclsyntax.ParenthesesExpr
	// First is set for the one that no other in its template comes before.
	First bool
}

// Value implements [hcl.Expression].
func (p *Printed) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	const summary = "Invalid template interpolation value"
	s, before := scaleOf(ctx), 0
	if !p.First {
		before = s.printed
	}
	v, diags := p.Expression.Value(ctx)
	switch s.printed = before; { // a template inside has counted its own
	case diags.HasErrors() || !v.IsKnown():
	case v.IsNull():
		return cty.DynamicVal, problem(p.SrcRange, summary, "This is null."+NullInText)
	case v.Type() == cty.Number:
		text, err := value.Convert(v, cty.String)
		if err != nil {
			return cty.DynamicVal, problem(p.SrcRange, summary, fmt.Sprintf("Here %s.", err))
		}
		return text, diags
	case v.Type() == cty.String:
		if s.printed += len(v.AsString()); s.printed > value.MaxTextBytes {
			return cty.DynamicVal, problem(p.SrcRange, summary, fmt.Sprintf("With this, the text is over the limit of %d MiB for a value.", sdk.MaxValueBytes>>20))
		}
	}
	return v, diags
}

// Key is a computed key of an object. A number reads as tostring() gives it.
type Key struct{ hclsyntax.ParenthesesExpr }

// Value implements [hcl.Expression].
func (k *Key) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	v, diags := k.Expression.Value(ctx)
	if v.Type() != cty.Number {
		return v, diags
	}
	text, err := value.Convert(v, cty.String)
	if err != nil {
		return cty.DynamicVal, problem(k.SrcRange, "Invalid object key", fmt.Sprintf("Here %s.", err))
	}
	return text, diags
}

// Choice is a conditional that evaluates only the result that it picks. HCL
// evaluates both to unify their types, in quadratic time for a long tuple.
type Choice struct {
	hclsyntax.ConditionalExpr
	// Type is what both results convert to, once a checker has found it.
	Type cty.Type
}

// Value implements [hcl.Expression].
func (c *Choice) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	test, diags := c.Condition.Value(ctx)
	if diags.HasErrors() || !test.IsKnown() {
		return cty.DynamicVal, diags
	}
	if test.IsNull() {
		return cty.DynamicVal, problem(c.Condition.Range(), "Null condition", "This is null, as the output of a skipped step is. Compare it, as in VALUE == true.")
	}
	test, err := value.Convert(test, cty.Bool)
	if err != nil {
		return cty.DynamicVal, problem(c.Condition.Range(), "Incorrect condition type", "This must be true or false.")
	}
	picked := c.FalseResult
	if test.True() {
		picked = c.TrueResult
	}
	result, diags := picked.Value(ctx)
	if converted, err := value.Convert(result, c.Type); err == nil {
		result = converted
	}
	return result, diags
}

// Compared is a side of == or !=. In HCL an empty list differs from [], and a
// map from the object with the same entries; here only the content counts.
type Compared struct{ hclsyntax.ParenthesesExpr }

// Value implements [hcl.Expression].
func (c *Compared) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	v, diags := c.Expression.Value(ctx)
	return Content(v), diags
}

// Boxed is an operand whose elements need not be looked at; see [value.Box].
type Boxed struct{ hclsyntax.ParenthesesExpr }

// Value implements [hcl.Expression].
func (b *Boxed) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	v, diags := b.Expression.Value(ctx)
	return value.Box(v), diags
}

// Content returns v with tuples and objects for its collections, and nulls of no type.
func Content(v cty.Value) cty.Value {
	switch {
	case !v.IsKnown():
	case v.IsNull():
		return untypedNull
	case value.IsSequence(v.Type()):
		items := v.AsValueSlice()
		for i, item := range items {
			items[i] = Content(item)
		}
		return cty.TupleVal(items)
	case value.IsMapping(v.Type()):
		entries := v.AsValueMap()
		for key, entry := range entries {
			entries[key] = Content(entry)
		}
		return cty.ObjectVal(entries)
	}
	return v
}
