package eval_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
)

// scope has the names of a file, whatever their root, and those of an item.
type scope struct {
	names map[string]cty.Value
	item  cty.Value
	kept  *eval.Kept
}

func (s scope) Resolve(ref eval.Ref) (cty.Value, error) {
	if ref.Root == "each" {
		return cty.ObjectVal(map[string]cty.Value{"value": s.item}), nil
	}
	return s.names[ref.Name], nil
}

func (s scope) Kept(steps []string) *eval.Kept {
	if slices.Contains(steps, "map") { // it stands for a step inside the item
		return nil
	}
	return s.kept
}

func (scope) Dir() string                   { return "" }
func (scope) Secret(string) (string, error) { return "", nil }
func (scope) Remember(_ string, compute func() (json.RawMessage, error)) (json.RawMessage, error) {
	return compute()
}

func scopeOf(size int) scope {
	var list []cty.Value
	numbers := map[string]cty.Value{}
	for i := range size {
		list, numbers[fmt.Sprint("f", i)] = append(list, cty.StringVal(fmt.Sprint("f", i))), cty.NumberIntVal(int64(i+1))
	}
	return scope{names: map[string]cty.Value{"list": cty.TupleVal(list), "set": cty.SetVal(list), "map": cty.MapVal(numbers)}, kept: new(eval.Kept)}
}

func evaluator(t *testing.T, text string) func(scope) string {
	t.Helper()
	syntax, diags := hclsyntax.ParseExpression([]byte(text), "main.hcl", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	expr := eval.New("value", syntax, eval.Rule{}, eval.Path("", ""))
	return func(in scope) string {
		v, err := expr.Value(in)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := value.ToJSON(v)
		return string(data)
	}
}

// Allocations stand for time, since the machine's load does not change them.
func TestAskingEachItemAboutACollectionTakesLinearTime(t *testing.T) {
	for _, question := range []string{
		`contains(local.list, %s)`, `contains(input.set, %s)`, `index(local.list, %s)`, `element(local.list, local.map[%s])`,
		`!contains(keys(local.map), %s)`, `"${local.map[%s] / sum(values(local.map))}"`,
		`contains(step.list, %s)`, `slice(local.list, local.map[%s] - 1, local.map[%[1]s])`, `element(local.list, -local.map[%s])`,
		`index(sort(step.list), %s)`, `index([for f in local.list : {name = f}], {name = %s})`,
		`contains([for n in local.map : n / 7], local.map[%s] / 7)`, `contains([for f in local.list : [1]], tolist([1, %s]))`,
	} {
		loop, item := evaluator(t, "length([for x in local.list : "+fmt.Sprintf(question, "x")+"])"), evaluator(t, fmt.Sprintf(question, "each.value"))
		for where, ask := range map[string]func(scope){
			"a for expression": func(in scope) { loop(in) },
			"a for_each": func(in scope) {
				for _, in.item = range in.names["list"].AsValueSlice() {
					item(in)
				}
			},
		} {
			cost := func(size int) float64 { return testing.AllocsPerRun(1, func() { ask(scopeOf(size)) }) }
			if small, large := cost(20), cost(200); large > 25*small {
				t.Errorf("%s in %s: %.0f allocations for 20 items, and %.0f for 200", question, where, small, large)
			}
		}
	}
}

func TestOnlyWhatIsSteadyIsKept(t *testing.T) {
	for text, want := range map[string]string{
		`[for local in [{list = [1]}, {list = [1, 2]}] : length(local.list)]`:                  `[1,2]`,
		`[for row in [[1, 2], [3]] : [for x in row : x + sum(row)]]`:                           `[[4,5],[6]]`,
		`length(distinct([for x in local.list : uuid()]))`:                                     `3`,
		`[for x in [] : index(local.list, "none")]`:                                            `[]`,
		`[for x in [1, 2] : try(index(local.list, "none"), x)]`:                                `[1,2]`,
		`[for x in [pow(10, -1), [0.1], {a = null}] : index([{a = null}, [0.1], 0.1], x)]`:     `[2,1,0]`,
		`[for x in [[1], tolist([1]), toset([1])] : index([toset([1]), tolist([1]), [1]], x)]`: `[2,1,0]`,
		`[for x in [1, "1", 1.5, null, [2], 2.0] : index([[2], 1.5, "1", 1, null, 1, 2], x)]`:  `[3,2,1,4,0,6]`,
	} {
		if got := evaluator(t, text)(scopeOf(3)); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
	// Each item has steps of its own.
	count, first, second := evaluator(t, `[for x in [1] : length(keys(step.map))]`), scopeOf(2), scopeOf(3)
	if second.kept = first.kept; count(first) != "[2]" || count(second) != "[3]" {
		t.Error("what rests on a step outlasted its evaluation")
	}
}
