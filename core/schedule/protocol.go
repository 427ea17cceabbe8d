package schedule

import "github.com/maestro-workflows/maestro/core/addr"

// EventKind tells events apart. Its values are stored in journals.
type EventKind string

// The events.
const (
	// Continue starts a run, or sets its limits anew. If the run had ended, its
	// failed and unfinished steps get another go.
	Continue EventKind = "continue"
	// Cancel stops all but the always steps. A second one stops those too.
	Cancel    EventKind = "cancel"
	Evaluated EventKind = "evaluated" // answers Evaluate
	Ended     EventKind = "ended"     // answers Start or Ask
	Woke      EventKind = "woke"      // answers Sleep
	Expired   EventKind = "expired"   // answers Watch
)

// Event is something that happened.
type Event struct {
	Kind EventKind `json:"kind"`
	Addr addr.Addr `json:"-"`

	// Failed is for Evaluated and Ended. Final rules out another attempt.
	// Fatal fails the run, whatever retry and continue_on_error say.
	Failed bool `json:"failed,omitempty"`
	Final  bool `json:"final,omitempty"`
	Fatal  bool `json:"fatal,omitempty"`
	// Withdrawn, with Ended and Failed, says that work which is [State.Halted] never began.
	Withdrawn bool `json:"withdrawn,omitempty"`

	// Yes answers Gate and Until.
	Yes bool `json:"yes,omitempty"`
	// Attempts, Passes and Timeout come with the answer to Gate.
	Attempts int  `json:"attempts,omitempty"`
	Passes   int  `json:"passes,omitempty"`
	Timeout  bool `json:"timeout,omitempty"`
	// Keys answers Items.
	Keys []addr.Key `json:"keys,omitempty"`
	// Parallel comes with Continue, and with the answers to Items and Enter.
	// Zero is no limit.
	Parallel  int  `json:"parallel,omitempty"`
	KeepGoing bool `json:"keep_going,omitempty"`
}

// CommandKind tells commands apart.
type CommandKind uint8

// The commands. The first five wait for an event; the others only inform.
const (
	Evaluate CommandKind = iota + 1 // answer Query
	Start                           // do the work at Addr
	Ask                             // put the question at Addr
	Sleep                           // wait before the next attempt if Status is Failed, else before the next pass
	Watch                           // time this attempt, until the next Sleep with Status Failed, or Finish
	// Stop ends the work at Addr early, which must still be answered with Ended.
	// It withdraws an Ask or a Sleep, which must not be answered.
	Stop
	// Begin says that the step, item or pass at Addr is under way.
	Begin
	// Forget says that all that was known at and inside Addr is void.
	Forget
	// Finish gives the Status of a step, item or pass, or at Root of the run.
	Finish
)

// Query is what an Evaluate command wants to know or have done.
type Query uint8

// The queries, from the outside in.
const (
	Items    Query = iota + 1 // the keys of for_each
	Gate                      // whether an instance runs, and with what limits
	Prepare                   // set up what an attempt works in
	Enter                     // the inputs of a sub-workflow
	Output                    // the output of a scope that completed
	Until                     // whether the pass just ended was the last
	Conclude                  // carry back the work of an attempt that was prepared
	Release                   // clear away what was prepared, for an instance that did not complete
)

// keepsTurn reports whether the ready steps wait for the answer, which must
// then come at once. Prepare may be slow, so they overtake it.
func (q Query) keepsTurn() bool { return q == Gate || q == Enter }

// Status is how something ended.
type Status uint8

// The statuses. The zero value is for what has not ended.
const (
	Completed Status = iota + 1
	Failed
	Skipped
	Cancelled
)

// Reason says why something did not complete. The zero value means that the
// error of its own last event says why.
type Reason uint8

// The reasons.
const (
	WhenFalse   Reason = iota + 1
	NeedSkipped        // Cause was skipped, at bottom by a when
	NeedFailed         // Cause failed, or could not run for a failure
	Halted             // the run or a group was stopping
	PartFailed         // Cause, a step, item or pass inside it, failed
	TimedOut
	OutOfPasses
)

// Ending is how and why something ended.
type Ending struct {
	Status Status
	Reason Reason
	Cause  addr.Addr
}

// Command is something for the engine to do or to note.
type Command struct {
	Kind  CommandKind
	Addr  addr.Addr
	Query Query
	// Serial counts the commands of a run, from 1.
	Serial int
	// Attempt comes with Begin, and counts on over resumes. With Sleep it is
	// the number of attempts that failed in a row.
	Attempt int
	// Afresh, with Begin, voids what earlier attempts did inside Addr.
	Afresh bool
	Ending
}
