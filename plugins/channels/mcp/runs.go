package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/sdk"
)

const defaultListed, maxListed = 20, 100

// runs has the tools that every project gets.
type runs struct {
	sdk.Runs
	channel string
}

var unseen = sdk.EmitterFunc(func(sdk.Event) {})

func (r runs) addTools(server *mcp.Server) {
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(server, &mcp.Tool{
		Name: "delegate_task",
		Description: "Queue a task for another agent, who works in this project's files. It sees nothing of this conversation. " +
			"Returns the run's id at once; the agent's reply becomes the output \"result\".",
	}, r.delegate)
	mcp.AddTool(server, &mcp.Tool{Name: "check_run", Description: "Show a run's status, outputs, error and questions, without waiting.", Annotations: reads}, r.check)
	mcp.AddTool(server, &mcp.Tool{Name: "list_runs", Description: "List the project's tasks and workflow runs, newest first.", Annotations: reads}, r.list)
	mcp.AddTool(server, &mcp.Tool{
		Name: "wait_for_run", Annotations: reads,
		Description: "Wait until a run ends or the time is up, and show it. If the run has a question, this puts it to the user where the editor can.",
	}, r.wait)
	mcp.AddTool(server, &mcp.Tool{Name: "cancel_run", Description: "Stop a run that was started with these tools. What it has changed stays."}, r.cancel)
	mcp.AddTool(server, &mcp.Tool{Name: "read_output", Description: "Read an output that was too long to show, a part at a time.", Annotations: reads}, r.readOutput)
	mcp.AddTool(server, &mcp.Tool{Name: "read_log", Description: "Read the end of what a run's commands and agents wrote.", Annotations: reads}, r.readLog)
}

type delegation struct {
	Instructions string   `json:"instructions" jsonschema:"all that is to be done"`
	TargetFiles  []string `json:"target_files,omitempty" jsonschema:"the files that it is about, relative to the project"`
	Action       string   `json:"action,omitempty" jsonschema:"the kind of work, such as implement, test or review"`
	AgentType    string   `json:"agent_type,omitempty" jsonschema:"an agent's name, such as implementer, tester or reviewer; a plain agent if left out"`
	Context      string   `json:"context,omitempty" jsonschema:"what else the agent should know"`
	Priority     int      `json:"priority,omitempty" jsonschema:"higher goes first; 0 if left out"`
	Worktree     bool     `json:"worktree,omitempty" jsonschema:"work in a copy of the repository, which is merged on success"`
}

func (r runs) delegate(ctx context.Context, _ *mcp.CallToolRequest, in delegation) (*mcp.CallToolResult, any, error) {
	request, err := sdk.Delegation{
		Instructions: in.Instructions, Files: in.TargetFiles, Action: in.Action, AgentType: in.AgentType, Context: in.Context, Worktree: in.Worktree,
	}.Request()
	if err != nil {
		return nil, nil, err
	}
	request.Priority = in.Priority
	return shown(r.Enqueue(ctx, request))
}

type runID struct {
	ID string `json:"id" jsonschema:"the run's id"`
}

// isPrivate reports whether a run belongs to someone's conversation.
func isPrivate(run sdk.Run) bool { return run.Origin.Session != "" }

func (r runs) find(ctx context.Context, id string) (sdk.Run, error) {
	if id == "" {
		return sdk.Run{}, errors.New("the id is empty: list_runs shows them")
	}
	run, err := r.Get(ctx, id)
	if err == nil && isPrivate(run) {
		return sdk.Run{}, fmt.Errorf("run %s belongs to a conversation, and is not shown here", id)
	}
	return run, err
}

func (r runs) check(ctx context.Context, _ *mcp.CallToolRequest, in runID) (*mcp.CallToolResult, any, error) {
	return shown(r.find(ctx, in.ID))
}

func (r runs) cancel(ctx context.Context, _ *mcp.CallToolRequest, in runID) (*mcp.CallToolResult, any, error) {
	run, err := r.find(ctx, in.ID)
	if err == nil && run.Origin.Channel != r.channel {
		err = fmt.Errorf("run %s was not started with these tools, so only the user may cancel it", run.ID)
	}
	if err != nil {
		return nil, nil, err
	}
	return shown(r.Cancel(ctx, run.ID, unseen))
}

type listing struct {
	Status sdk.Status `json:"status,omitempty" jsonschema:"pending, running, waiting, completed, failed, cancelled or interrupted"`
	Limit  int        `json:"limit,omitempty" jsonschema:"20 if left out, and at most 100"`
}

func (r runs) list(ctx context.Context, _ *mcp.CallToolRequest, in listing) (*mcp.CallToolResult, any, error) {
	statuses := sdk.RunStatuses()
	if in.Status != "" && !slices.Contains(statuses, in.Status) {
		return nil, nil, fmt.Errorf("there is no status %q, only %v", in.Status, statuses)
	}
	limit := min(cmp.Or(max(in.Limit, 0), defaultListed), maxListed)
	found, err := r.List(ctx, sdk.Filter{Status: in.Status, Sessionless: true, Limit: limit})
	if err != nil {
		return nil, nil, err
	}
	listed := []brief{}
	for _, run := range found {
		listed = append(listed, briefOf(run))
	}
	return asJSON(map[string]any{"runs": listed}), nil, nil
}
