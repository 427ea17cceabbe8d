package loop

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/memo"
)

// InputSchema returns a tool's input schema as every API takes it: a plain
// object with properties. The host still checks a call against the whole schema.
func InputSchema(tool sdk.ToolSpec) (json.RawMessage, error) {
	return inputSchemas.Get(tool.Input, func() (json.RawMessage, error) { return encodeInput(tool) })
}

var inputSchemas memo.Table[*jsonschema.Schema, json.RawMessage]

func encodeInput(tool sdk.ToolSpec) (json.RawMessage, error) {
	var schema jsonschema.Schema
	if tool.Input != nil {
		schema = *tool.Input.CloneSchemas()
	}
	schema.Schema, schema.Type, schema.Types = "", "object", nil
	schema.OneOf, schema.AnyOf, schema.AllOf, schema.Not, schema.Enum = nil, nil, nil, nil, nil
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	spellOut(&schema)
	encoded, err := json.Marshal(&schema)
	if err != nil {
		return nil, sdk.Permanentf("the input schema of %s is wrong: %v", tool.Name, err)
	}
	return encoded, nil
}

// spellOut rewrites the forms that an API refuses. Anthropic wants tuples as
// draft 2020-12 has them, and OpenAI an object, not true, for the items of every array.
func spellOut(s *jsonschema.Schema) {
	if reflect.ValueOf(*s).IsZero() {
		s.Description = "any value"
	}
	if s.ItemsArray != nil {
		s.PrefixItems, s.Items, s.ItemsArray, s.AdditionalItems = s.ItemsArray, s.AdditionalItems, nil, nil
	}
	if reflect.DeepEqual(s.Items, &jsonschema.Schema{Not: &jsonschema.Schema{}}) {
		s.Items, s.MaxItems = nil, new(len(s.PrefixItems))
	}
	if s.Type == "array" || slices.Contains(s.Types, "array") {
		s.Items = cmp.Or(s.Items, &jsonschema.Schema{})
	}
	parts := slices.Concat(s.PrefixItems, s.AnyOf, s.OneOf, s.AllOf, []*jsonschema.Schema{s.Items})
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions} {
		parts = slices.AppendSeq(parts, maps.Values(named))
	}
	if more := s.AdditionalProperties; more != nil && !reflect.ValueOf(*more).IsZero() {
		parts = append(parts, more)
	}
	for _, part := range parts {
		if part != nil {
			spellOut(part)
		}
	}
}

// PlainKeys returns an object's schema with the same meaning, but with a pattern in
// place of each property whose name Anthropic's API refuses, such as "$filter".
func PlainKeys(schema *jsonschema.Schema) *jsonschema.Schema {
	plainer := schema
	for name := range cmp.Or(schema, &jsonschema.Schema{}).Properties {
		if dotless := strings.ReplaceAll(name, ".", "_"); name != "" && plainName(dotless) == dotless {
			continue
		}
		if plainer == schema {
			plainer = schema.CloneSchemas()
		}
		if plainer.PatternProperties == nil {
			plainer.PatternProperties = map[string]*jsonschema.Schema{}
		}
		plainer.PatternProperties["^"+regexp.QuoteMeta(name)+"$"] = plainer.Properties[name]
		delete(plainer.Properties, name)
	}
	return plainer
}
