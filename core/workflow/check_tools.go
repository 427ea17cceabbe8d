package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/schemas"
)

// prepareArguments makes a tool step's args convert to what the tool takes.
func (c *checker) prepareArguments(s *Step) {
	if s.Kind != KindTool || s.Tool == "" {
		return
	}
	spec, err := c.catalog.Tool(s.Tool)
	if err != nil {
		return // toolStep reports it
	}
	input, ok := c.inputs[s.Tool]
	if !ok {
		input = schemas.Prepare(spec.Input)
		c.inputs[s.Tool] = input
	}
	fit := func(args cty.Value) (cty.Value, error) {
		return fitMembers(args, input, "the tool "+s.Tool, "argument")
	}
	args := s.Attrs["args"]
	if args == nil {
		if _, err := fit(cty.EmptyObjectVal); err != nil && !s.misread {
			c.Errorf(s.Attrs["tool"].Range(), "Missing args", "%s", eval.Sentence(err))
		}
		return
	}
	args.Rule.Refine = fit
	if items, diags := hcl.ExprMap(args.Syntax); !diags.HasErrors() && spec.Name == ExecTool {
		for _, item := range items {
			if key, _ := item.Key.Value(nil); key.RawEquals(cty.StringVal("shell")) {
				c.decoderFor(s.File.Path).literalShell(item.Value.(hclsyntax.Expression))
			}
		}
	}
}

// checkPlainArgs checks on all cores the args that rest on nothing, which in a long
// generated workflow are most of the work. Nothing else that is checked rests on them.
func (c *checker) checkPlainArgs() {
	const share = 256
	found := make([]hcl.Diagnostics, len(c.plainArgs))
	var checkers sync.WaitGroup
	for from := 0; from < len(found); from += share {
		checkers.Go(func() {
			for i := from; i < min(from+share, len(found)); i++ {
				found[i] = c.plainArgs[i].Check(nil)
			}
		})
	}
	checkers.Wait()
	c.add(slices.Concat(found...))
	c.plainArgs = nil
}

func (l *Loader) lostPlugin() bool {
	plugins := slices.Clone(l.Config.Plugins)
	for _, w := range l.Workflows {
		plugins = append(plugins, w.Plugins...)
	}
	return slices.ContainsFunc(plugins, func(p *Plugin) bool {
		return p.Source == "" || slices.ContainsFunc(l.diags, func(d *hcl.Diagnostic) bool { return d.Subject != nil && *d.Subject == p.Range })
	})
}

func (c *checker) unknownTool(named *eval.Expr, err error) {
	if !c.pluginLost {
		c.Errorf(named.Range(), "Unknown tool", "%s", eval.Sentence(err))
	}
}

// toolResult has the types that all steps of one tool share.
type toolResult struct {
	details map[string]cty.Type
	// pass is for a step that has neither returns nor a worktree.
	output, pass cty.Type
}

func (c *checker) toolStep(s *Step) cty.Type {
	result := c.results[s.Tool]
	if result == nil {
		spec, err := c.catalog.Tool(s.Tool)
		if err != nil {
			c.unknownTool(s.Attrs[string(s.Kind)], err)
			return cty.DynamicPseudoType
		}
		typeOf := func(schema *jsonschema.Schema) cty.Type { return value.TypeOf(schema).WithoutOptionalAttributesDeep() }
		result = &toolResult{details: map[string]cty.Type{}, output: typeOf(spec.Output)}
		for name, schema := range spec.Details {
			result.details[name] = typeOf(schema)
		}
		result.pass = (&Step{Kind: s.Kind, OutputType: result.output, Details: result.details}).passType()
		c.results[s.Tool] = result
	}
	s.Details = result.details
	return result.output
}

func (c *checker) callStep(s *Step) {
	if limit := s.Callee.Attrs["timeout"]; limit != nil && !limit.Static.IsKnown() {
		c.Errorf(limit.Range(), "Value must be literal", "The timeout of a workflow that another calls starts before its inputs are known. Make it literal, or set timeout on the step %q.", s.Name)
	}
	given, at := cty.EmptyObjectVal, s.Attrs["workflow"].Range()
	if inputs := s.Attrs["inputs"]; inputs != nil {
		given, at = spread(inputs.Static), inputs.Range()
	}
	if !given.IsKnown() || s.misread {
		return
	}
	if _, err := s.Callee.Arguments(given); err != nil {
		c.Errorf(at, "Invalid inputs", "%s", eval.Sentence(err))
	}
}

// spread turns an unknown object into an object of unknowns.
func spread(v cty.Value) cty.Value {
	if v.IsKnown() || !v.Type().IsObjectType() {
		return v
	}
	members := map[string]cty.Value{}
	for name, t := range v.Type().AttributeTypes() {
		members[name] = cty.UnknownVal(t)
	}
	return cty.ObjectVal(members)
}

// fitMembers converts each member of an object to its type in schema, and
// drops nulls. If all is known, the schema itself has the last word.
func fitMembers(object cty.Value, prepared schemas.Prepared, owner, noun string) (cty.Value, error) {
	schema := prepared.Schema
	object, err := checkObject(spread(object))
	if err != nil || !object.IsKnown() || schema == nil {
		return object, err
	}
	var errs []error
	var misspelt bool // then a member that is missing is no further mistake
	members := object.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		property := schema.Properties[name]
		closed := schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil
		switch {
		case property == nil && (closed || schema.AdditionalProperties == nil && len(schema.Properties) > 0):
			errs = append(errs, fmt.Errorf("%s has no %s %q.%s", owner, noun, name, suggest.AlternativeKeys(name, schema.Properties)))
			misspelt = misspelt || suggest.Hint(name, schema.Required) != ""
		case members[name].IsNull() && !slices.Contains(schema.Required, name):
			delete(members, name)
		case property != nil:
			if members[name], err = convertLoosely(members[name], property); err != nil {
				errs = append(errs, fmt.Errorf("the %s %q of %s is wrong: %w", noun, name, owner, err))
			}
		}
	}
	for _, name := range schema.Required {
		if _, given := members[name]; !given && !misspelt {
			errs = append(errs, fmt.Errorf("%s needs the %s %q", owner, noun, name))
		}
	}
	if len(errs) > 0 {
		return object, errors.Join(errs...)
	}
	if object = cty.ObjectVal(members); !object.IsWhollyKnown() {
		return object, nil
	}
	data, err := value.ToJSON(object)
	if err == nil {
		err = prepared.Validate(data)
	}
	if err != nil {
		return object, fmt.Errorf("the %ss of %s are wrong: %w", noun, owner, err)
	}
	return object, nil
}

// convertLoosely keeps a value that holds objects as it is, once it is known to
// fit: converting would add nulls for optional attributes and drop unknown ones.
func convertLoosely(v cty.Value, schema *jsonschema.Schema) (cty.Value, error) {
	t := value.TypeOf(schema)
	converted, err := value.Convert(v, t)
	for t.IsCollectionType() {
		t = t.ElementType()
	}
	if err != nil || !t.IsPrimitiveType() {
		return v, err
	}
	return converted, nil
}
