package claudecode

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/plugins/internal/agentcli"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
	"github.com/maestro-workflows/maestro/sdk/price"
)

// event is a line of --output-format stream-json. Its type says which fields are set.
type event struct {
	Type    string      `json:"type"`
	Subtype string      `json:"subtype"`
	Event   streamEvent `json:"event"`
	Message struct {
		Content []block `json:"content"`
	} `json:"message"`
	ToolResultMeta []struct {
		RefusedBy string `json:"refused_by"`
	} `json:"tool_result_meta"`

	Status       string  `json:"status"`
	Content      string  `json:"content"`
	Error        string  `json:"error"`
	ErrorStatus  int     `json:"error_status"`
	RetryDelayMS float64 `json:"retry_delay_ms"`

	IsError          bool                  `json:"is_error"`
	Result           string                `json:"result"`
	StructuredOutput json.RawMessage       `json:"structured_output"`
	Errors           []string              `json:"errors"`
	StopReason       string                `json:"stop_reason"`
	APIErrorStatus   int                   `json:"api_error_status"`
	Usage            apiUsage              `json:"usage"`
	TotalCostUSD     *float64              `json:"total_cost_usd"`
	SessionUsage     map[string]modelUsage `json:"modelUsage"`
	PromptUsage      map[string]modelUsage `json:"model_usage_since_last_result"`
}

// streamEvent is an event of the Messages API, passed through.
type streamEvent struct {
	Type    string `json:"type"`
	Message struct {
		Model string   `json:"model"`
		Usage apiUsage `json:"usage"`
	} `json:"message"`
	Delta struct {
		Text       string `json:"text"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
	Usage apiUsage `json:"usage"`
}

type block struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   any             `json:"content"`
	IsError   bool            `json:"is_error"`
}

// text is a tool result's, which is a string or a list of blocks.
func (b block) text() string {
	text, _ := b.Content.(string)
	parts, _ := b.Content.([]any)
	for _, part := range parts {
		fields, _ := part.(object)
		piece, _ := fields["text"].(string)
		text += piece
	}
	return text
}

type apiUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (u apiUsage) usage() sdk.Usage {
	return sdk.Usage{InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite}
}

type modelUsage struct {
	Input      int64    `json:"inputTokens"`
	Output     int64    `json:"outputTokens"`
	CacheRead  int64    `json:"cacheReadInputTokens"`
	CacheWrite int64    `json:"cacheCreationInputTokens"`
	CostUSD    *float64 `json:"costUSD"`
}

func sum(models map[string]modelUsage) (total sdk.Usage) {
	for _, u := range models {
		total = total.Add(sdk.Usage{InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite, CostUSD: u.CostUSD})
	}
	return total
}

type dialect struct {
	// earlier and current are the usage of the model calls as they stream, for
	// a CLI that is ended before it prints its own figures.
	earlier   sdk.Usage
	current   apiUsage
	loggedOut bool
}

func (d *dialect) Read(line []byte, report *agentcli.Report) {
	var e event
	_ = json.Unmarshal(line, &e) // in an unknown event, a known name may have another type
	switch e.Type {
	case "stream_event":
		d.stream(e.Event, report)
	case "assistant":
		d.loggedOut = e.Error == "authentication_failed"
		for _, block := range e.Message.Content {
			if block.Type == "tool_use" {
				report.ToolCall(block.ID, block.Name, block.Input)
			}
		}
	case "user":
		refused := len(e.ToolResultMeta) > 0 && e.ToolResultMeta[0].RefusedBy != ""
		for _, block := range e.Message.Content {
			if block.Type == "tool_result" {
				report.ToolResult(block.ToolUseID, block.text(), block.IsError, refused)
			}
		}
	case "system":
		switch {
		case e.Subtype == "api_retry":
			report.Retry(e.ErrorStatus, e.Error, time.Duration(e.RetryDelayMS)*time.Millisecond)
		case e.Subtype == "model_fallback":
			report.Notice(e.Content)
		case e.Status == "requesting":
			report.ModelCall()
		}
	case "result":
		d.result(e, report)
	}
}

func (d *dialect) stream(e streamEvent, report *agentcli.Report) {
	switch e.Type {
	case "message_start":
		report.Model = e.Message.Model
		d.earlier, d.current = report.PromptUsage, e.Message.Usage
	case "ping":
		report.KeepAlive()
		return
	case "message_delta":
		d.current.Output = e.Usage.Output
		if e.Delta.StopReason == "max_tokens" || e.Delta.StopReason == "model_context_window_exceeded" {
			report.Fail(report.CutOff())
		}
	default:
		report.Text(e.Delta.Text)
		return
	}
	call := d.current.usage()
	call.CostUSD = price.Cost(report.Model, call)
	if report.PromptUsage = d.earlier.Add(call); e.Delta.StopReason == "tool_use" {
		report.Paid()
	}
}

func (d *dialect) result(e event, report *agentcli.Report) {
	report.SessionUsage = sum(e.SessionUsage)
	if len(e.SessionUsage) == 0 {
		report.SessionUsage = e.Usage.usage()
	}
	report.SessionUsage.CostUSD = e.TotalCostUSD
	if len(e.PromptUsage) > 0 {
		report.PromptUsage = sum(e.PromptUsage)
	}

	reason := cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)
	switch {
	case e.Subtype == "error_max_budget_usd":
		report.Conclude(sdk.OverBudgetf("Claude Code stopped at what was left of the budget"))
	case e.Subtype == "error_max_turns":
		report.Conclude(report.OutOfTurns())
	case e.Subtype == "error_max_structured_output_retries":
		report.Conclude(errors.New("the agent's answer does not fit returns (" + reason + "): make the prompt clearer, or returns looser"))
	case e.IsError && strings.HasPrefix(reason, "Prompt is too long"):
		report.Conclude(sdk.TooLongf("the conversation does not fit the model's context window: %s", loop.ShortenAdvice))
	case e.StopReason == "refusal":
		report.Conclude(report.Refusal())
	case e.StopReason == "max_tokens":
		report.Conclude(report.CutOff())
	case e.Subtype == "error_during_execution":
		report.Conclude(report.Stopped(reason))
	case d.loggedOut:
		report.Conclude(report.LoginError(reason))
	case e.IsError || strings.HasPrefix(e.Subtype, "error"):
		report.Conclude(report.ModelError(e.APIErrorStatus, reason))
	case string(e.StructuredOutput) == "null":
		report.Answer(e.Result, nil)
	default:
		report.Answer(e.Result, e.StructuredOutput)
	}
}

func (*dialect) Finish(*agentcli.Report) {}
