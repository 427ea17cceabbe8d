package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

func duration(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	default:
		return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
	}
}

// elapsed returns how long something took or has been running, or "" where
// that is not known, as after a crash.
func elapsed(status sdk.Status, start, end time.Time) string {
	switch {
	case start.IsZero():
		return ""
	case status == sdk.StatusRunning:
		return duration(time.Since(start))
	case end.IsZero():
		return ""
	default:
		return duration(end.Sub(start))
	}
}

const leastShownUSD = 0.0001

// cost returns "" if nothing was spent.
func cost(usage sdk.Usage) string {
	switch usd, known := usage.Cost(); {
	case !known:
		return "cost unknown"
	case usd == 0 && usage.Tokens() == 0:
		return ""
	case usd == 0 || usd >= 0.1:
		return fmt.Sprintf("$%.2f", usd)
	case usd < leastShownUSD:
		return "<$0.0001"
	default:
		return fmt.Sprintf("$%.4f", usd)
	}
}

// shortCost is cost for a narrow column.
func shortCost(usage sdk.Usage) string {
	if _, known := usage.Cost(); !known {
		return "$?"
	}
	return cost(usage)
}

func tokens(usage sdk.Usage) string {
	switch n := usage.Tokens(); {
	case n == 0:
		return ""
	case n < 10_000:
		return plural(int(n), "token")
	case n < 1_000_000:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// tally counts steps by state.
type tally map[sdk.Status]int

// reused is counted apart from the steps that completed in this run.
const reused sdk.Status = "reused"

func (t tally) count(status sdk.Status, wasReused bool) {
	if wasReused && status == sdk.StatusCompleted {
		status = reused
	}
	t[status]++
}

func (t tally) String() string {
	var parts []string
	for _, status := range []sdk.Status{
		sdk.StatusCompleted, reused, sdk.StatusFailed, sdk.StatusSkipped, sdk.StatusCancelled,
		sdk.StatusInterrupted, sdk.StatusRunning, sdk.StatusWaiting, sdk.StatusPending,
	} {
		if t[status] > 0 {
			parts = append(parts, fmt.Sprint(t[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}

// toolCall describes a call in a line, such as "edit_file main.go".
func toolCall(event sdk.Event) string {
	// Small arguments are decoded, to show the one that tells most.
	const maxDecoded = 64 << 10
	var args map[string]any
	if len(event.Text) <= maxDecoded && json.Unmarshal([]byte(event.Text), &args) == nil {
		names := []string{"command", "shell", "pattern", "query", "file_path", "path", "url"}
		if len(args) == 1 {
			names = slices.Collect(maps.Keys(args))
		}
		for _, name := range names {
			if text, ok := args[name].(string); ok {
				return oneLine(event.Tool + " " + text)
			}
		}
	}
	return joinSome(" ", label(event.Tool), oneLine(event.Text))
}

// valueText returns a string as itself, null as nothing, and the rest as JSON.
func valueText(data json.RawMessage) string {
	var text string
	if json.Unmarshal(data, &text) == nil {
		return text
	}
	return string(data)
}

// ShellWord quotes word for a POSIX shell if it must be: zsh refuses build[0].
func ShellWord(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	if word = label(word); word != "" && strings.Trim(word, safe) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
