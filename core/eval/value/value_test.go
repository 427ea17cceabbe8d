package value

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func parse(t *testing.T, src string) hcl.Expression {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(src), "test", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return expr
}

func typeFrom(t *testing.T, src string) cty.Type {
	t.Helper()
	ty, diags := typeexpr.TypeConstraint(parse(t, src))
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return ty
}

// shown returns v as JSON, or the first error.
func shown(v cty.Value, err error) string {
	if err != nil {
		return err.Error()
	}
	data, err := ToJSON(v)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func TestJSONRoundTrip(t *testing.T) {
	for _, text := range []string{
		`"007"`, `"<a & b>"`, "{\"e\u0301\":\"\u212b\",\"é\":null}", `[[],{},true,-0.5]`, `12345678901234567890`,
		`0.1`, `1234567890.12345678901234567891`, `0.000000000000000000001`, strings.Repeat("987", 300),
		strings.Repeat("[", 200) + strings.Repeat("]", 200), "\"\U0010ffff\"",
	} {
		if got := shown(FromJSON([]byte(text))); got != text {
			t.Errorf("%+q became %+q", text, got)
		}
	}
}

func TestFromJSON(t *testing.T) {
	for text, want := range map[string]string{
		"1e3":                          "1000",
		"1e300":                        "1" + strings.Repeat("0", 300),
		"\t1.50\n":                     "1.5",
		`{"a":[1e999999999]}`:          "a[0]: " + errRange.Error(),
		"1e-999999999999999999999":     errRange.Error(),
		strings.Repeat("9", 1_000_000): errRange.Error(),
		"{}\n{}":                       "invalid JSON on line 2: more text follows the value",
		"007":                          "invalid JSON on line 1: more text follows the value",
		"[\n1,]":                       "invalid JSON on line 2: invalid character ']' looking for beginning of value",
		"":                             "invalid JSON: the text is empty",

		strings.Repeat("[", 300) + strings.Repeat("]", 300): errTooDeep.Error(),
	} {
		if got := shown(FromJSON([]byte(text))); got != want {
			t.Errorf("%.40q: got %.80q, want %.80q", text, got, want)
		}
	}
}

func TestCheckAgreesWithFromJSON(t *testing.T) {
	for _, text := range []string{
		"", " ", "1", "{", `{"a":1}`, `{"a":1} 2`, "1e9999", "1E9999", "[0.5e-9999]", `"1e9999"`, "true", "\"\xff\"", "\xff",
		strings.Repeat("[", 100) + strings.Repeat("]", 100), strings.Repeat("[", 202) + strings.Repeat("]", 202), strings.Repeat("9", 2001),
	} {
		_, want := FromJSON([]byte(text))
		if got := Check([]byte(text)); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%.40q: got %v, want %v", text, got, want)
		}
	}
}

func TestComputedNumbers(t *testing.T) {
	for src, want := range map[string]string{
		"0.1 + 0.2": "0.3", "1/3": "0.3333333333333333", "-2/3": "-0.6666666666666666", "1/3*3": "1", "19.99 * 3": "59.97",
		"99999999999999999999 + 2": "100000000000000000001", "1/0": errInfinite.Error(), "1e99999999": errRange.Error(),
	} {
		v, _ := parse(t, src).Value(nil)
		if got := shown(v, nil); got != want {
			t.Errorf("%s: got %s, want %s", src, got, want)
		}
		if json.Valid([]byte(want)) && shown(FromJSON([]byte(want))) != want {
			t.Errorf("%s is not stable", want)
		}
	}
	if got := shown(cty.TupleVal([]cty.Value{cty.DynamicVal}), nil); got != "[0]: the value is not known yet" {
		t.Errorf("got %s", got)
	}
}

func TestConvert(t *testing.T) {
	for _, c := range []struct{ json, to, want string }{
		{`{"changes":["a",1,{}]}`, "object({changes=list(string)})", "changes[2]: string required"},
		{`{"a b":{"n":"x"}}`, "map(object({n=number}))", `["a b"].n: number required`},
		{`[{}]`, "list(object({n=number}))", `[0]: attribute "n" is required`},
		{`[{"x":1},{"n":"2"}]`, "list(object({n=optional(number)}))", `[{"n":null},{"n":2}]`},
		{`[]`, "list(object({n=optional(number)}))", `[]`},
		{`["b","a","b"]`, "set(string)", `["a","b"]`},
		{`[1,"a",true,null]`, "list(any)", `["1","a","true",null]`},
		{`[{"a":null},{"a":[1]},{"a":[]},null]`, "list(any)", `[{"a":null},{"a":[1]},{"a":[]},null]`},
		{`[{"a":1},{"b":"x"}]`, "list(any)", `[{"a":"1"},{"b":"x"}]`},
		{`[[],[1],["a"]]`, "list(list(any))", `[[],["1"],["a"]]`},
		{`[1,[]]`, "list(any)", "all elements must have the same type"},
		{`[1,2]`, "tuple([string])", "tuple of length 1 required, not 2"},
		{`"Inf"`, "number", "number required"},
		{`"1e999999999"`, "number", errRange.Error()},
		{`"yes"`, "bool", "bool required"},
		{`"a"`, "list(string)", "list of string required"},
	} {
		v, err := FromJSON([]byte(c.json))
		if err != nil {
			t.Fatal(err)
		}
		to := typeFrom(t, c.to)
		v, err = Convert(v, to)
		if got := shown(v, err); got != c.want {
			t.Errorf("%s to %s: got %s, want %s", c.json, c.to, got, c.want)
		}
		if err == nil && v.Type().TestConformance(to) != nil {
			t.Errorf("%s to %s: got a %#v", c.json, c.to, v.Type())
		}
	}
}

// With cty's own conversion this would outlast the test's deadline.
func TestConvertManyShapes(t *testing.T) {
	items := make([]cty.Value, 100_000)
	for i := range items {
		items[i] = cty.ObjectVal(map[string]cty.Value{fmt.Sprint("k", i): cty.True})
	}
	list, err := Convert(cty.TupleVal(items), cty.List(cty.DynamicPseudoType))
	if err != nil || !list.Type().Equals(cty.List(cty.Map(cty.Bool))) || list.LengthInt() != len(items) {
		t.Fatalf("got a %#v, %v", list.Type(), err)
	}
}

func TestSchema(t *testing.T) {
	ty := typeFrom(t, "object({a=list(string), b=optional(map(number)), c=tuple([bool])})")
	data, err := json.Marshal(Schema(ty))
	if err != nil {
		t.Fatal(err)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		t.Fatal(err)
	}
	if got := TypeOf(&schema); !got.Equals(ty) {
		t.Errorf("%s gave %#v", data, got)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		`{"a":[],"c":[true]}`: true, `{"a":[]}`: false, `{"a":[1],"c":[true]}`: false, `{"a":[],"c":[true],"d":1}`: false,
	} {
		var instance any
		if err := json.Unmarshal([]byte(text), &instance); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(instance); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTypeOf(t *testing.T) {
	for text, want := range map[string]string{
		`{"type":["null","array"],"items":{"type":"integer"}}`:   "list(number)",
		`{"type":["string","number"]}`:                           "any",
		`{"type":"array"}`:                                       "any",
		`{"type":"object"}`:                                      "any",
		`{"type":"object","properties":{"a":{"type":"string"}}}`: "any",
		`{"type":"object","additionalProperties":false}`:         "object({})",
		`{"$ref":"#"}`:                                           "any",
	} {
		var schema jsonschema.Schema
		if err := json.Unmarshal([]byte(text), &schema); err != nil {
			t.Fatal(err)
		}
		if got := TypeOf(&schema); !got.Equals(typeFrom(t, want)) {
			t.Errorf("%s: got %#v, want %s", text, got, want)
		}
	}
}
