package source

import (
	"fmt"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval/value"
)

// Weighed is what a for expression makes of each element. It stops loops that
// would fill the memory before their result could be looked at.
type Weighed struct{ hclsyntax.ParenthesesExpr }

// scale is what the loops of one evaluation hold so far, and how many bytes the template under way has printed.
type scale struct {
	printed int
	size    value.Size
	refusal hcl.Diagnostics
}

var scaleType = cty.Capsule("scale", reflect.TypeFor[scale]())

// scaleOf keeps it in the outermost context, under a name that no expression can use.
func scaleOf(ctx *hcl.EvalContext) *scale {
	const name = " scale"
	for ctx != nil && ctx.Parent() != nil && ctx.Parent().Variables != nil {
		ctx = ctx.Parent()
	}
	if ctx == nil || ctx.Variables == nil {
		return &scale{}
	}
	if _, ok := ctx.Variables[name]; !ok {
		ctx.Variables[name] = cty.CapsuleVal(scaleType, &scale{})
	}
	return ctx.Variables[name].EncapsulatedValue().(*scale)
}

// Value implements [hcl.Expression].
func (w *Weighed) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	s := scaleOf(ctx)
	if s.refusal != nil {
		return cty.DynamicVal, s.refusal
	}
	before := s.size
	v, diags := w.Expression.Value(ctx)
	if s.refusal == nil {
		s.size = before // what inner loops made is now in v, or gone
		err := s.size.Add(v)
		if err == nil {
			return v, diags
		}
		s.refusal = problem(w.SrcRange, "Value too large", fmt.Sprintf("Here %s.", err))
	}
	return cty.DynamicVal, s.refusal
}
