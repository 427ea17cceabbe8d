package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Tool is something that a step or an agent can call. Calls arrive
// concurrently, with arguments that already match the input schema. When ctx
// ends, Call must stop what it started and return.
type Tool interface {
	Spec() ToolSpec
	Call(ctx context.Context, call Call, events Emitter) (ToolResult, error)
}

// ToolSpec describes a tool.
type ToolSpec struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Input       *jsonschema.Schema `json:"input,omitempty"`
	Output      *jsonschema.Schema `json:"output,omitempty"`
	// Details describes [ToolResult.Details], by name.
	Details map[string]*jsonschema.Schema `json:"details,omitempty"`
	// Access is the least access that an agent needs to call the tool.
	Access Access `json:"access,omitempty"`
	// ReadOnly says that a call has no effect, so it is repeated after a crash.
	ReadOnly bool `json:"read_only,omitempty"`
	// HandsOff says that it gives a [Handoff]. An agent that has it is told of the other agents.
	HandsOff bool `json:"hands_off,omitempty"`
	// Secrets names the variables that hold this tool's keys, as in [RunnerSpec]. A WASM tool gets none.
	Secrets []string `json:"secrets,omitempty"`
}

// Call is one use of a tool.
type Call struct {
	Scope
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
	// Secrets holds those of [ToolSpec.Secrets] that are set.
	Secrets map[string]string `json:"secrets,omitempty"`
}

// Handoff has an agent's step go on as another agent, in the same conversation.
type Handoff struct {
	Agent   string `json:"agent"`
	Message string `json:"message"`
}

// ToolResult is what a call gave. A call that failed may still have output.
type ToolResult struct {
	Output json.RawMessage `json:"output,omitempty"`
	// Details become further fields of the step, such as exit_code.
	Details Details `json:"details,omitempty"`
	// Oversize gives the full size of "output" or a detail that was larger
	// than [MaxValueBytes]. That field then holds only its end.
	Oversize map[string]int64 `json:"oversize,omitempty"`
	// Handoff counts only from a tool that says so in its spec, and in an agent's call.
	Handoff *Handoff `json:"handoff,omitempty"`
}

// Details are a result's further fields, by name.
type Details map[string]json.RawMessage

// UnmarshalJSON keeps the host's decoder from making room for 64 entries, which would be most of a step's memory.
func (d *Details) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*map[string]json.RawMessage)(d))
}

// NewTool makes a tool of a typed function. Schemas that spec leaves nil are
// derived from In and Out, as by [SchemaOf], when the tool is first asked for
// its spec. In should be a struct.
func NewTool[In, Out any](spec ToolSpec, fn func(context.Context, Scope, In) (Out, error)) Tool {
	return typedTool[In, Out]{spec.Name, fn, sync.OnceValue(func() ToolSpec {
		if spec.Input == nil {
			spec.Input = SchemaOf[In]()
		}
		if spec.Output == nil {
			spec.Output = SchemaOf[Out]()
		}
		return spec
	})}
}

// SchemaOf derives the JSON Schema of T. A field is required unless its json
// tag has omitempty or omitzero, and its jsonschema tag is its description. It
// panics if T has no schema, as with a channel or a type that contains itself.
func SchemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err)
	}
	return schema
}

type typedTool[In, Out any] struct {
	name string
	fn   func(context.Context, Scope, In) (Out, error)
	spec func() ToolSpec
}

// Name lets a WASM module, which starts afresh for each call, find the tool
// without deriving its schemas.
func (t typedTool[In, Out]) Name() string { return t.name }

func (t typedTool[In, Out]) Spec() ToolSpec { return t.spec() }

func (t typedTool[In, Out]) Call(ctx context.Context, call Call, _ Emitter) (ToolResult, error) {
	var in In
	if err := json.Unmarshal(call.Args, &in); err != nil {
		return ToolResult{}, Permanentf("the arguments of %s are wrong: %v", t.name, err)
	}
	out, err := t.fn(ctx, call.Scope, in)
	if err != nil {
		return ToolResult{}, err
	}
	output, err := json.Marshal(out)
	if err != nil {
		return ToolResult{}, fmt.Errorf("encoding the output of %s: %w", t.name, err)
	}
	return ToolResult{Output: output}, nil
}
