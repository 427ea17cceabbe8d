package store

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

// Append returns once batch is on disk. Only the holder of the run's lock may call it.
func (c *Client) Append(batch Batch) error {
	batch.Holder = c.name
	return c.call("Append", batch, new(bool))
}

// Claim comes between taking a stored run's lock and reading its journal. A
// holder that was killed may have a last batch under way, which would otherwise
// land after that read, in the place of one of the new holder's.
func (c *Client) Claim(run string) error { return c.call("Claim", Claim{run, c.name}, new(bool)) }

// Journal yields the records of each of a run's batches, in order.
func (c *Client) Journal(run string) iter.Seq2[Entry, error] {
	return c.pages("Journal", Query{Run: run})
}

func (c *Client) pages(operation string, query Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for more := c.Exists(); more; {
			var page Page
			if err := c.call(operation, query, &page); err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range page.Entries {
				if !yield(entry, nil) {
					return
				}
			}
			query.From, query.Limit, query.Pages, more = page.Next, pageSize, query.Pages+1, page.Next != ""
		}
	}
}

// UnknownRunError reports an id that names no run, or several.
type UnknownRunError struct {
	Prefix     string
	Candidates []string
}

// Is matches [sdk.ErrNotFound].
func (e *UnknownRunError) Is(target error) bool { return target == sdk.ErrNotFound }

func (e *UnknownRunError) Error() string {
	if len(e.Candidates) > 1 {
		return fmt.Sprintf("more than one run starts with %q, such as %s: give more of the id", e.Prefix, strings.Join(e.Candidates, " and "))
	}
	return fmt.Sprintf("this project has no run %q: `maestro list` shows its runs", e.Prefix)
}

// Find returns the id and summary of the one run whose id starts with prefix.
func (c *Client) Find(prefix string) (Entry, error) {
	var page Page
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	if c.Exists() && prefix != "" {
		if err := c.call("Find", Query{Run: prefix, Limit: 2}, &page); err != nil {
			return Entry{}, err
		}
	}
	if len(page.Entries) == 1 {
		return Entry{prefix + page.Entries[0].Key, page.Entries[0].Value}, nil
	}
	unknown := &UnknownRunError{Prefix: prefix}
	for _, entry := range page.Entries {
		unknown.Candidates = append(unknown.Candidates, prefix+entry.Key)
	}
	return Entry{}, unknown
}

// Send leaves a signal for whoever executes the run. Without a value, it withdraws one.
func (c *Client) Send(signal Signal) error { return c.call("Send", signal, new(bool)) }

// Signals returns the signals that were left for the run.
func (c *Client) Signals(run string) ([]Entry, error) {
	var page Page
	err := c.call("Receive", Query{Run: run}, &page)
	return page.Entries, err
}

// AwaitSignals waits until the run has signals besides those seen, or the
// client closes. It returns within seconds of the end of ctx.
func (c *Client) AwaitSignals(ctx context.Context, run string, seen []string) ([]Entry, error) {
	for ctx.Err() == nil {
		var page Page
		if err := c.call("Receive", Query{Run: run, Seen: seen, Wait: true}, &page); err != nil || len(page.Entries) > 0 {
			return page.Entries, err
		}
	}
	return nil, ctx.Err()
}
