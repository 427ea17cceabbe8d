package bridge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// The labels with which a run keeps what only its file said.
const (
	labelFile  = "file"
	labelID    = "id"
	labelAgent = "agent"
	labelTime  = "created_at"
	// labelWork is [Task.work], which a run's inputs cannot give once a secret in them is masked.
	labelWork = "work"
)

const timeLayout = "2006-01-02T15:04:05.000000-07:00"

// Task is a task file.
type Task struct {
	ID string `json:"id"`
	// Agent is a model's name, and AgentType an agent's.
	Agent        string   `json:"agent"`
	AgentType    string   `json:"agent_type"`
	Action       string   `json:"action"`
	TargetFiles  []string `json:"target_files"`
	Instructions string   `json:"instructions"`
	Context      string   `json:"context"`
	Status       string   `json:"status"`
	Result       *string  `json:"result"`
	Error        *string  `json:"error"`
	CreatedAt    string   `json:"created_at"`
	CompletedAt  *string  `json:"completed_at"`
	Priority     int      `json:"priority"`

	// mistake keeps a task that could be read from being queued.
	mistake error
}

// parse takes what models and people write: any type of value for a text, and one file for a list.
func parse(name string, c *content) (Task, error) {
	if c.fault != nil {
		return Task{}, c.fault
	} else if len(c.data) > maxFileBytes {
		return Task{}, fmt.Errorf("it is larger than %d MiB: put long text in a file of the project, and name that", maxFileBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), c.data)
	if err != nil || !utf8.Valid(data) {
		return Task{}, errors.New("it is not UTF-8, nor UTF-16 with a byte order mark")
	} else if len(bytes.TrimSpace(data)) == 0 {
		return Task{}, errors.New("it is empty")
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(data, &given); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return Task{}, fmt.Errorf("it is not JSON: line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return Task{}, errors.New("it is not a JSON object")
	}
	fields := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(given)) { // of two spellings, that in lower case counts
		if value := given[key]; string(value) != "null" {
			fields[strings.ToLower(key)] = value
		}
	}
	text := func(key string) string { return sdk.Typed(fields[key]) }
	optional := func(key string) *string {
		if fields[key] == nil {
			return nil
		}
		return new(text(key))
	}
	t := Task{
		ID: cmp.Or(text("id"), idInName(name)), Agent: text("agent"), AgentType: text("agent_type"), Action: text("action"),
		Instructions: text("instructions"), Context: text("context"), CreatedAt: text("created_at"),
		Result: optional("result"), Error: optional("error"), CompletedAt: optional("completed_at"),
	}
	if strings.TrimSpace(t.Instructions) == "" {
		return Task{}, errors.New(`it has no "instructions"`)
	}
	created, readable := readTime(t.CreatedAt)
	if !readable && strings.TrimSpace(t.CreatedAt) != "" {
		t.mistake = fmt.Errorf(`"created_at" must be a time such as "2027-01-02T15:04:05Z", or be left out, and is %.40s`, fields["created_at"])
	}
	if created.IsZero() {
		t.CreatedAt = formatTime(c.changed)
	}
	if files := text("target_files"); files != "" && json.Unmarshal([]byte(files), &t.TargetFiles) != nil {
		if t.TargetFiles = []string{files}; fields["target_files"][0] != '"' {
			t.mistake = errors.New(`"target_files" must be a list of paths`)
		}
	}
	priority, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(text("priority")), "0"), 64)
	if err != nil || priority != math.Trunc(priority) || math.Abs(priority) > math.MaxInt32 {
		priority, t.mistake = 0, fmt.Errorf(`"priority" must be a whole number, and is %.40s`, fields["priority"])
	}
	t.Priority = int(priority)
	return t, nil
}

func idInName(name string) string { return name[len("task_") : len(name)-len(".json")] }

func nameOf(id string) string { return "task_" + id + ".json" }

// parseTime returns zero for what is no time.
func parseTime(text string) time.Time {
	at, _ := readTime(text)
	return at
}

// readTime takes ISO 8601 as programs and people write it. Without a zone, the time is local.
func readTime(text string) (_ time.Time, ok bool) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

func formatTime(at time.Time) string { return at.UTC().Format(timeLayout) }

func (t Task) delegation() sdk.Delegation {
	return sdk.Delegation{Instructions: t.Instructions, Files: t.TargetFiles, Action: cmp.Or(t.Action, "implement"), AgentType: t.AgentType, Context: t.Context}
}

// work is the same for two files that ask for the same thing.
func (t Task) work() string {
	asked, _ := json.Marshal(t.delegation()) // text always encodes
	return digest(asked)
}

// Request returns what queues the task, with instructions in place of its own.
func (t Task) Request(instructions string) (sdk.QueueRequest, error) {
	t.Instructions = instructions
	request, err := t.delegation().Request()
	request.Priority, request.PreferModel = t.Priority, t.Agent
	return request, err
}

// taskOf describes a run that has its inputs.
func taskOf(run sdk.Run) Task {
	d, _ := sdk.DelegationOf(run) // a project's own task workflow may have other inputs
	t := Task{
		ID: run.ID, AgentType: d.AgentType, Action: d.Action, TargetFiles: d.Files, Context: rawtext.Readable(d.Context),
		Instructions: rawtext.Readable(cmp.Or(d.Instructions, run.Title)), CreatedAt: formatTime(run.StartedAt), Priority: run.Priority,
	}
	if labels := run.Origin.Labels; run.Origin.Channel == Name {
		t.ID, t.Agent, t.CreatedAt = labels[labelID], labels[labelAgent], labels[labelTime]
	}
	switch run.Status {
	case sdk.StatusCompleted:
		t.Result = new(rawtext.Readable(sdk.Typed(run.Outputs["result"])))
	case sdk.StatusCancelled:
		t.Error = new("the task was cancelled")
	case sdk.StatusFailed:
		t.Error = new(rawtext.Readable(*cmp.Or(run.Error, new("the task failed"))))
	default:
		return t
	}
	t.CompletedAt = new(formatTime(run.EndedAt))
	return t
}

func partOf(status sdk.Status) string {
	switch status {
	case sdk.StatusPending:
		return pending
	case sdk.StatusCompleted:
		return completed
	case sdk.StatusFailed, sdk.StatusCancelled:
		return failed
	}
	return running
}

// encode returns the file as it lies in a part of the folder.
func (t Task) encode(part string) []byte {
	t.Status, t.Action, t.TargetFiles = strings.ToUpper(part), t.delegation().Action, append([]string{}, t.TargetFiles...)
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(t) // text always encodes
	return file.Bytes()
}

func (t Task) failedWith(reason string) []byte {
	t.Result, t.Error, t.CompletedAt = nil, &reason, new(formatTime(time.Now()))
	return t.encode(failed)
}
