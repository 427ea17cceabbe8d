package workflow

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
)

// Returns is what a step's returns and choices say its output must be.
type Returns struct {
	Type     cty.Type
	Choices  []cty.Value
	defaults *typeexpr.Defaults
}

func (d *decoder) returns(typed, choices *eval.Expr) *Returns {
	if typed == nil && choices == nil {
		return nil
	}
	r := &Returns{Type: cty.DynamicPseudoType}
	if typed != nil {
		r.Type, r.defaults = d.typeOf(typed)
	}
	if choices == nil {
		return r
	}
	choices.Rule = eval.Rule{Type: cty.List(r.Type), Required: true, Refine: once(func(list cty.Value) error {
		if list.LengthInt() == 0 || !list.Type().ElementType().IsPrimitiveType() {
			return fmt.Errorf(`it must list the possible texts or numbers, as in ["bug", "feature"]`)
		}
		return noNulls(list)
	})}
	if list := d.constant(choices); !list.IsNull() {
		r.Type, r.Choices = list.Type().ElementType(), list.AsValueSlice()
	}
	return r
}

func (d *decoder) typeOf(expr *eval.Expr) (cty.Type, *typeexpr.Defaults) {
	if name, quoted := eval.Literal(expr.Syntax); quoted {
		d.Errorf(expr.Range(), "Invalid type specification", "A type takes no quotes: write %s = %s", expr.Name, name)
		return cty.DynamicPseudoType, nil
	}
	if _, braces := expr.Syntax.(*hclsyntax.ObjectConsExpr); braces {
		d.Errorf(expr.Range(), "Invalid type specification", "Put object( ) around it, as in %s = object({ name = string }).", expr.Name)
		return cty.DynamicPseudoType, nil
	}
	t, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr.Syntax)
	if d.add(diags) {
		return cty.DynamicPseudoType, nil
	}
	return t, defaults
}

// Answers lists all that a person may answer, or is nil if that cannot be done.
func (r *Returns) Answers() (typed []string) {
	if r == nil {
		return nil
	}
	if r.Choices == nil && r.Type == cty.Bool {
		return []string{"yes", "no"}
	}
	for _, choice := range r.Choices {
		text, _ := value.Convert(choice, cty.String) // it is primitive
		typed = append(typed, eval.Text(text))
	}
	return typed
}

// Describe says what fits, for a person.
func (r *Returns) Describe() string {
	if r.Choices == nil {
		return typeexpr.TypeString(r.Type)
	}
	listed := make([]string, len(r.Choices))
	for i, choice := range r.Choices {
		data, _ := value.ToJSON(choice) // a literal always encodes
		listed[i] = string(data)
	}
	return "one of " + strings.Join(listed, ", ")
}

// Expects says what a person should type, or is empty for free text.
func (r *Returns) Expects() string {
	switch {
	case r == nil || r.Type == cty.String && r.Choices == nil:
		return ""
	case r.Type == cty.Bool && r.Choices == nil:
		return "yes or no"
	}
	return r.Describe()
}

// Schema says what fits, for a model.
func (r *Returns) Schema() *jsonschema.Schema {
	schema := value.Schema(r.Type)
	for _, choice := range r.Choices {
		var plain any
		data, _ := value.ToJSON(choice) // a literal always encodes
		_ = json.Unmarshal(data, &plain)
		schema.Enum = append(schema.Enum, plain)
	}
	return schema
}

// Fit converts v to the type, and checks it against the choices.
func (r *Returns) Fit(v cty.Value) (cty.Value, error) {
	if v.IsNull() && r.Type != cty.DynamicPseudoType {
		return v, fmt.Errorf("it must be %s, and is null", r.Describe())
	}
	v, err := convert(v, r.Type, r.defaults)
	if err == nil && r.Choices != nil && v.IsKnown() && !slices.ContainsFunc(r.Choices, func(c cty.Value) bool { return c.Equals(v).True() }) {
		err = fmt.Errorf("it must be %s", r.Describe())
		// A long value is left out, not cut: half of a secret would not be masked.
		const maxShown = 200
		if got, _ := value.ToJSON(v); len(got) <= maxShown {
			err = fmt.Errorf("%w, and is %s", err, got)
		}
	}
	return v, err
}

// Read fits a command's output, which is JSON. Where a string is wanted, other text is that string.
func (r *Returns) Read(output string) (cty.Value, error) {
	data := []byte(strings.TrimPrefix(output, "\uFEFF"))
	if err := value.CheckJSON(data); err != nil && r.Type != cty.String {
		return cty.NilVal, err
	}
	v, err := value.FromJSON(data)
	switch {
	case r.Type == cty.String && (err != nil || v.Type() != cty.String):
		v = value.String(output)
	case err != nil:
		return v, fmt.Errorf("it is not JSON: %w", err)
	}
	return r.Fit(v)
}

// ReadAnswer fits what a person typed.
func (r *Returns) ReadAnswer(typed string) (cty.Value, error) {
	v, err := readTyped(typed, r.Type)
	if r.Type == cty.String && !slices.ContainsFunc(r.Choices, v.RawEquals) {
		for _, choice := range r.Choices {
			if strings.EqualFold(eval.Text(choice), strings.TrimSpace(typed)) {
				v = choice
			}
		}
	}
	if err == nil {
		v, err = r.Fit(v)
	}
	switch {
	case err == nil:
		return v, nil
	case r.Type == cty.Bool && r.Choices == nil:
		return v, fmt.Errorf("%q is not an answer to this question: say yes or no (or true or false)", typed)
	case r.Type.IsPrimitiveType():
		return v, fmt.Errorf("%q is not an answer to this question: it must be %s", typed, r.Describe())
	}
	return v, fmt.Errorf("that is not an answer to this question: %w; it must be %s", err, r.Describe())
}

func convert(v cty.Value, to cty.Type, defaults *typeexpr.Defaults) (cty.Value, error) {
	if defaults != nil && !v.IsNull() {
		v = defaults.Apply(v)
	}
	return value.Convert(v, to)
}
