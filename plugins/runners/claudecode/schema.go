package claudecode

import (
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/maestro-workflows/maestro/plugins/internal/agentcli"
	"github.com/maestro-workflows/maestro/sdk/loop"
)

// resultSchema is returns as both the CLI and its model's API take it. The host checks the answer against the original.
func resultSchema(returns *jsonschema.Schema) string {
	schema := returns.CloneSchemas()
	describeTuples(schema)
	return agentcli.JSON(loop.PlainKeys(schema))
}

// describeTuples puts them in words: the CLI knows only the seventh draft's form, and the API only the later one.
func describeTuples(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if s.PrefixItems != nil {
		s.Description, s.PrefixItems = "Its items, in order, fit "+agentcli.JSON(s.PrefixItems), nil
	}
	for _, part := range slices.AppendSeq([]*jsonschema.Schema{s.Items, s.AdditionalProperties}, maps.Values(s.Properties)) {
		describeTuples(part)
	}
}
