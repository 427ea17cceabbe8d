package eval_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/eval/value"
)

// An expression has one value, whether the check works it out, a run does, or a run uses the parts that it has kept.
func FuzzExpression(f *testing.F) {
	for _, text := range []string{
		`[for i, x in local.list : "${i / 3}${x}" if contains(input.set, x)]`,
		`{ for k, v in local.map : upper(k) => slice(local.list, 0, v)... }`,
		`try(index(step.list, each.value), can(element(local.list, -1))) == 1 ? [] : null`,
		`"%{for x in local.list[*]}${format("%3s", substr(x, 1, -1))}%{endfor}"`,
		`jsonencode(flatten([concat(keys(local.map), [0.1 + 0.2]), setunion(input.set, ["a"]), lookup(local.map, "x", 2)]))`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in := scopeOf(3)
		in.item = cty.StringVal("f1")
		parse := func() *eval.Expr {
			src := source.Clean([]byte(text))
			if source.CheckNesting(src, "", false).HasErrors() {
				t.Skip("it is nested too deeply")
			}
			syntax, diags := hclsyntax.ParseExpression(src, "", hcl.InitialPos)
			if diags.HasErrors() {
				t.Skip("it does not parse")
			}
			return eval.New("value", syntax, eval.Rule{}, eval.Path("", ""))
		}
		outcome := func(expr *eval.Expr) string {
			v, err := expr.Value(in)
			if err != nil && strings.Contains(err.Error(), "goroutine ") {
				t.Fatal(err)
			} else if err != nil {
				return "an error"
			}
			data, _ := value.ToJSON(v)
			return string(data)
		}
		expr := parse()
		diags := expr.Check(func(ref eval.Ref) cty.Value {
			v, _ := in.Resolve(ref)
			if v.Type() == cty.NilType || !ref.HasMembers() && ref.Root != "each" {
				t.Skip("it uses a name that the scope lacks")
			}
			return v
		})
		if diags.HasErrors() || expr.LooksOutside() {
			return
		}
		checked := outcome(expr)
		expr.Static = cty.DynamicVal
		if run, again := outcome(expr), outcome(expr); run != checked || again != run {
			t.Errorf("it is %s after the check, %s in a run, and then %s", checked, run, again)
		}
	})
}
