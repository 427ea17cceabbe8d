// Package claudecode is the runner that drives Anthropic's Claude Code CLI.
// It holds that CLI's flags and events; package agentcli does the rest.
package claudecode

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/maestro-workflows/maestro/plugins/internal/agentcli"
	"github.com/maestro-workflows/maestro/sdk"
)

// maxRetries replaces the CLI's ten, which a step's retry block would multiply.
const maxRetries = "3"

// maxResults replaces the CLI's five tries at a result, to match the other runners.
const maxResults = "3"

type object = agentcli.Object

// Plugin returns the claude-code plugin.
func Plugin() sdk.Plugin {
	return agentcli.CLI{
		Name:    "claude-code",
		Title:   "Claude Code",
		Program: "claude",
		Install: "npm install -g @anthropic-ai/claude-code",
		Login:   "run `claude auth login`, or set ANTHROPIC_API_KEY",
		Secrets: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
		// It reports a cost of its own for every prompt.
		QuoteFor: func(model string) sdk.Quote { return sdk.Quote{Model: model, Priced: true} },
		Tools: []agentcli.Tool{
			{Name: "Read", For: []string{agentcli.ReadFile}},
			{Name: "Glob", For: []string{agentcli.ListFiles}},
			{Name: "Grep", For: []string{agentcli.SearchFiles}},
			{Name: "Write", For: []string{agentcli.WriteFile}},
			{Name: "Edit", For: []string{agentcli.EditFile}},
			{Name: "Bash", For: []string{agentcli.Exec}},
			{Name: "PowerShell", For: []string{agentcli.Exec}},
			{Name: "StructuredOutput"},
		},
		RelayPrefix:       "mcp__" + agentcli.ServerName + "__",
		MaxTokensVariable: "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
		UnknownSession:    "No conversation found",
		WaitsForPrompt:    true,
		TakesBudget:       true,
		Match:             match,
		Prepare:           prepare,
	}.Plugin()
}

func prepare(job *agentcli.Job) (agentcli.Dialect, error) {
	task := job.Task
	tools := strings.Join(job.Tools, ",")
	session := "--session-id"
	if job.Resume {
		session = "--resume"
	}
	job.Args = []string{
		"--print", "--verbose", "--include-partial-messages",
		"--input-format", "stream-json", "--output-format", "stream-json",
		session, job.Session,
		// Nothing is taken from the repository: no hooks, MCP servers or permissions.
		"--setting-sources", "user", "--strict-mcp-config", "--disable-slash-commands",
		"--settings", job.Write("settings.json", agentcli.JSON(settings(job))),
		"--tools", tools,
		"--permission-mode", "manual", "--permission-prompts", "none",
		// A resumed session would otherwise keep its first agent's instructions.
		"--system-prompt-snapshot", "off",
	}
	allowed := job.Relayed
	if job.Full() { // below full, only the guard allows a change
		allowed = slices.Concat(job.Tools, allowed)
	}
	if len(allowed) > 0 {
		job.Args = append(job.Args, "--allowedTools="+strings.Join(allowed, ","))
	}
	if len(job.Relayed) > 0 {
		server := object{"type": "http", "url": job.RelayURL, "alwaysLoad": true, "timeout": agentcli.CallTimeoutMS}
		job.Args = append(job.Args, "--mcp-config="+job.Write("mcp.json", agentcli.JSON(object{"mcpServers": object{agentcli.ServerName: server}})))
		// It would give up on a slow call, or go on without its result.
		job.Setenv("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "0")
		job.Setenv("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS", "0")
	}
	if task.Model != "" {
		job.Args = append(job.Args, "--model", task.Model)
	}
	if task.Agent != "" {
		agent := job.Agent()
		agents := object{agent.ID: object{"description": agent.Description, "prompt": agent.Instructions}}
		job.Args = append(job.Args, "--agents", job.Write("agents.json", agentcli.JSON(agents)), "--agent", agent.ID)
	} else if task.Instructions != "" {
		job.Args = append(job.Args, "--append-system-prompt-file", job.Write("instructions.md", task.Instructions))
	}
	if task.Returns != nil {
		job.Args = append(job.Args, "--json-schema", resultSchema(task.Returns))
		job.Setenv("MAX_STRUCTURED_OUTPUT_RETRIES", maxResults)
	}
	if job.MaxUSD != nil {
		job.Args = append(job.Args, "--max-budget-usd", strconv.FormatFloat(*job.MaxUSD, 'f', -1, 64))
	}
	if job.TurnsLeft() > 0 {
		job.Args = append(job.Args, "--max-turns", strconv.Itoa(job.TurnsLeft()))
	}
	job.Setenv("CLAUDE_CODE_MAX_RETRIES", cmp.Or(job.Getenv("CLAUDE_CODE_MAX_RETRIES"), maxRetries))
	// It would send a refused request to one model after another.
	job.Setenv("CLAUDE_CODE_NO_MODEL_FALLBACK", cmp.Or(job.Getenv("CLAUDE_CODE_NO_MODEL_FALLBACK"), "1"))
	job.Setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
	for _, hooksOff := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} {
		job.Setenv(hooksOff, "")
	}
	notePremises(job)
	// client_composed keeps a /command or an @file in the prompt plain text.
	job.Stdin = agentcli.JSON(object{"type": "user", "client_composed": true, "message": object{"role": "user", "content": job.Stdin}}) + "\n"
	return &dialect{}, nil
}

// settings outrank the user's own. The deny rules make Grep and Glob leave out
// what may not be read, and still hold if the guard does not answer.
func settings(job *agentcli.Job) object {
	deny := []string{}
	for _, glob := range job.Fence.UnreadableGlobs() {
		deny = append(deny, "Read(./"+glob+")")
	}
	for _, glob := range job.Fence.UnwritableGlobs() {
		deny = append(deny, "Edit(./"+glob+")")
	}
	hook := func(matcher, url string) []object {
		return []object{{"matcher": matcher, "hooks": []object{{"type": "http", "url": url}}}}
	}
	return object{
		"disableAllHooks": false,
		"hooks": object{
			"UserPromptSubmit": hook("", job.ReadyURL),
			"PreToolUse":       hook("", job.ToolURL),
			// The CLI asks again before it changes a file such as .vscode/settings.json.
			"PermissionRequest": hook("Write|Edit", job.ToolURL),
		},
		"permissions": object{"deny": deny},
	}
}

func (*dialect) Hook(request []byte, judge agentcli.Judge) any {
	var call struct {
		Event string          `json:"hook_event_name"`
		Name  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	}
	_ = json.Unmarshal(request, &call) // a call without a name is refused
	input, err := judge(call.Name, call.Input)
	decision, reason := "allow", ""
	if err != nil {
		decision, reason = "deny", err.Error()
	}
	verdict := object{"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
	if call.Event == "PermissionRequest" {
		verdict = object{"hookEventName": call.Event, "decision": object{"behavior": decision}}
	} else if err == nil && input != nil {
		verdict["updatedInput"] = input
	}
	return object{"hookSpecificOutput": verdict}
}
