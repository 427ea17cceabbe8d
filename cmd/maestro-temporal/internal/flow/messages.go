// Package flow is the code that Temporal replays: two workflows, and the messages
// that they exchange with activities and clients.
//
// The workflow of a run holds the scheduler. It hands what has come in to a local
// activity, which evaluates expressions and returns an [Entry] of the journal. It
// applies that entry's events to the scheduler, and gives the work that this orders
// to crews. A crew is a workflow that runs some orders as activities and signals
// their ends, so that the run's own can continue as new while they go on.
//
// The journal is therefore the history: its markers, after the [Seal]s of earlier executions.
package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"sync/atomic"
	"time"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/trees"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// The names under which Temporal knows things. Their 1 is the version of these messages.
const (
	RunWorkflow     = "maestro.run.1"
	CrewWorkflow    = "maestro.crew.1"
	PerformActivity = "maestro.perform.1"
	// RollCallActivity takes the ids of crews, and returns those that ended before their work was done.
	// It fails while there are none and some still run.
	RollCallActivity = "maestro.rollcall.1"
	// NotesSignal brings a list of [Note] to a run.
	NotesSignal    = "notes"
	withdrawSignal = "withdraw"
	// IDPrefix and a run's id are its workflow's.
	IDPrefix = "maestro-"
)

// BlobsVariable names the blob store, as this machine reaches it.
const BlobsVariable = "MAESTRO_BLOBS"

// Run is what every part of a run needs to know.
type Run struct {
	ID string `json:"id"`
	// Blobs is where the submitter found the blob store.
	Blobs string `json:"blobs"`
	// Origin is nil unless the run has worktrees.
	Origin *trees.Origin `json:"origin,omitempty"`
}

// Store returns the run's blobs.
func (r Run) Store() (*blob.Store, error) {
	return blob.Open(cmp.Or(os.Getenv(BlobsVariable), r.Blobs), r.ID)
}

// TaskQueue is the one for the steps of a queue, which may be empty.
func TaskQueue(base, queue string) string {
	if queue == "" || queue == workflow.DefaultQueue {
		return base
	}
	return base + "." + queue
}

// Input starts an execution of a run's workflow.
type Input struct {
	Run    Run         `json:"run"`
	Plan   blob.Parcel `json:"plan"`
	Sealed []Seal      `json:"sealed"`
	Inbox  []Note      `json:"inbox,omitempty"`
	// Crews has the serials of the orders that are under way, by their crew.
	Crews map[string][]int `json:"crews,omitempty"`
	Wake  time.Time        `json:"wake,omitzero"`
}

// Seal is a blob with a list of Count parcels, each an [Entry].
type Seal struct {
	Count  int         `json:"count"`
	Parcel blob.Parcel `json:"parcel"`
}

// NewSeal stores entries.
func NewSeal(ctx context.Context, store *blob.Store, entries []blob.Parcel) (Seal, error) {
	parcel, err := store.Shelve(ctx, entries)
	return Seal{len(entries), parcel}, err
}

// Unseal returns the entries of seals, less the first skip.
func Unseal(ctx context.Context, store *blob.Store, seals []Seal, skip int) (entries []blob.Parcel, _ error) {
	for _, seal := range seals {
		if skip < seal.Count {
			var own []blob.Parcel
			if err := store.Unpack(ctx, seal.Parcel, &own); err != nil {
				return nil, err
			}
			entries = append(entries, own[skip:]...)
		}
		skip = max(skip-seal.Count, 0)
	}
	return entries, nil
}

// Entry is what one transition added to a run.
type Entry struct {
	// Logs are lists of [sdk.Event], which come before the events of Batches.
	Logs    []blob.Parcel     `json:"logs,omitempty"`
	Batches []json.RawMessage `json:"batches,omitempty"`
	// Heard are the ids of the notes that it took in.
	Heard []string `json:"heard,omitempty"`
	// Refusal is why it did not act on those, and Mistakes says that this is the text of a [workflow.Report].
	Refusal  *sdk.Error `json:"refusal,omitempty"`
	Mistakes bool       `json:"mistakes,omitempty"`
}

// Note is a message to a run: about an order, or else from a client.
type Note struct {
	// ID is set by a sender that may send it twice, or waits until it is heard.
	ID string `json:"id,omitempty"`
	engine.Order
	Try int `json:"try,omitempty"`
	// Content is a [Content], and Log a list of [sdk.Event].
	Content blob.Parcel `json:"content,omitzero"`
	Log     blob.Parcel `json:"log,omitzero"`
	// Withdrawn and Lost are as in [engine.News].
	Withdrawn bool   `json:"withdrawn,omitempty"`
	Lost      string `json:"lost,omitempty"`
}

func (n Note) size() int {
	const envelope = 300
	return envelope + len(n.Addr) + len(n.Content.Data) + len(n.Log.Data) + len(n.Lost)
}

// Content has one field set.
type Content struct {
	// Batch has records of an order.
	Batch  json.RawMessage `json:"batch,omitempty"`
	Signal *engine.Signal  `json:"signal,omitempty"`
	// Resume starts or resumes the run, and is a batch with changes to its options.
	Resume json.RawMessage `json:"resume,omitempty"`
}

// Turn is what a transition is given. It is not stored.
type Turn struct {
	Run    Run
	Sealed []Seal
	// Entries are those of this execution so far.
	Entries []blob.Parcel
	Notes   []Note
	// Now is the least that the time can be.
	Now time.Time
	// Kept lasts as long as the worker has the execution in its cache, and is the activity's own.
	Kept *atomic.Value
}

// Advanced is what a transition came to.
type Advanced struct {
	Entry   blob.Parcel `json:"entry"`
	Wake    time.Time   `json:"wake,omitzero"`
	Refused bool        `json:"refused,omitempty"`
	// Over says that nothing more will happen without a resume.
	Over bool `json:"over,omitempty"`
}

// Task is an order for an activity.
type Task struct {
	Run Run `json:"run"`
	engine.Order
	// Entries is how many of the run's the order rests on.
	Entries int `json:"entries"`
	// Chain is the id of the first execution since the run was last started or resumed.
	Chain string `json:"chain"`
}
