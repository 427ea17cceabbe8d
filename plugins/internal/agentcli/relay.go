package agentcli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
)

const (
	// ServerName is the name under which a CLI knows the MCP server of its task.
	ServerName = "maestro"
	// CallTimeoutMS is for a CLI's limit on one call, about 23 days: the step's timeout is what counts.
	CallTimeoutMS = 2_000_000_000
	// MaxResultBytes is for a CLI's limit on one result, which the host has already shortened.
	MaxResultBytes = 500_000
)

// relay is the MCP server that passes a CLI's calls of Maestro's tools to the host.
type relay struct {
	tools []sdk.ToolSpec
	step  sdk.Step
	// task outlasts running, so that a call that has begun gets its outcome.
	task, running context.Context
	stop          context.CancelCauseFunc

	// listed says that the CLI has asked for the tools, and final that one ended the task.
	listed, final atomic.Bool
	// calling is held for reading during each call.
	calling sync.RWMutex
	failure atomic.Pointer[error]
	// begun and ended count the calls.
	begun, ended atomic.Int64
}

// relayed returns those of a task's tools that the CLI has no equivalent of.
func (c CLI) relayed(task sdk.Task) []sdk.ToolSpec {
	if c.RelayAll {
		return task.Tools
	}
	return slices.DeleteFunc(slices.Clone(task.Tools), func(spec sdk.ToolSpec) bool { return slices.Contains(ownTools(), spec.Name) })
}

// attach lets calls through to the step.
func (r *relay) attach(task context.Context, step sdk.Step) {
	r.calling.Lock()
	defer r.calling.Unlock()
	r.task, r.step = task, step
}

func (r *relay) handler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: ServerName, Version: "1.0.0"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	list := &mcp.ListToolsResult{}
	for _, spec := range r.tools {
		spec.Input = loop.PlainKeys(spec.Input) // the CLI passes it on to its model's API
		input, _ := loop.InputSchema(spec)      // it came as JSON
		list.Tools = append(list.Tools, &mcp.Tool{
			Name: spec.Name, Description: spec.Description, InputSchema: input,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: spec.ReadOnly},
			Meta:        mcp.Meta{"anthropic/maxResultSizeChars": MaxResultBytes},
		})
		// The host judges the arguments. AddTool would panic on some schemas that it accepts.
		server.AddTool(&mcp.Tool{Name: spec.Name, InputSchema: &jsonschema.Schema{Type: "object"}}, r.call)
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			if page, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				page.Tools, page.NextCursor = list.Tools, ""
				r.listed.Store(true)
			}
			return result, err
		}
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: sdk.MaxValueBytes})
}

func (r *relay) call(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	r.calling.RLock()
	defer r.calling.RUnlock()
	if r.step == nil || r.running.Err() != nil {
		return nil, errors.New("no task is under way")
	}
	r.begun.Add(1)
	defer r.ended.Add(1)
	args := cmp.Or(string(request.Params.Arguments), "{}")
	outcome, err := r.step.CallTool(r.task, sdk.ToolCall{ID: uuid.NewString(), Name: request.Params.Name, Args: json.RawMessage(args)})
	switch {
	case err != nil:
		r.failure.CompareAndSwap(nil, &err)
		r.stop(err)
	case outcome.Final:
		r.final.Store(true)
		r.stop(nil)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: outcome.Text}}, IsError: outcome.Failed}, err
}

// finish waits for the calls under way, and returns the host's reason to stop, if it gave one.
func (r *relay) finish() error {
	r.stop(nil)
	r.calling.Lock()
	defer r.calling.Unlock()
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// settle follows the calls that a crash left at the end of the conversation with their outcomes.
func settle(ctx context.Context, task *sdk.Task, step sdk.Step) (final bool, err error) {
	results := sdk.Message{Role: sdk.RoleTool}
	for _, call := range task.Messages[len(task.Messages)-1].ToolCalls {
		outcome, err := step.CallTool(ctx, call)
		if err != nil {
			return false, err
		}
		results.Outcomes, final = append(results.Outcomes, outcome), final || outcome.Final
	}
	if results.Outcomes != nil {
		task.Messages = append(task.Messages, results)
	}
	return final, nil
}
