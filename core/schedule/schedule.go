// Package schedule decides what a run does next. It is a pure state machine:
// [State.Apply] takes an [Event] and returns [Command]s, and sees only
// addresses, booleans and counts. The same events always give the same
// commands, so a run resumes by applying its journal again. Values, clocks and
// processes are the business of package engine.
//
// A scope holds steps. A step has one instance, or one per item. An instance
// makes attempts, an attempt makes passes, and a pass is a piece of work, a
// question or another scope. An event touches only what it changes, so its
// cost does not grow with the graph.
package schedule

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/maestro-workflows/maestro/core/addr"
)

// Step is what the scheduler needs to know of a step.
type Step struct {
	Name string
	// Needs are the indexes of the steps that it waits for, all lower than its own.
	Needs []int
	// Rank orders the steps that become ready together, the lowest first.
	Rank int
	// Body is set for a group or a sub-workflow, and Ask for a question.
	Body *Graph
	Ask  bool
	// Each of these makes the scheduler ask the [Query] of that name.
	Items, Gate, Prepare, Enter, Output, Until bool

	Join, Always, Tolerant bool
}

// Graph is the steps of one scope.
type Graph struct {
	steps      []Step
	ranked     []int   // the indexes of steps, by rank
	dependents [][]int // likewise
}

// NewGraph links steps, which must be in an order that satisfies their needs.
func NewGraph(steps []Step) *Graph {
	graph := &Graph{steps: steps, dependents: make([][]int, len(steps))}
	for i := range steps {
		graph.ranked = append(graph.ranked, i)
	}
	slices.SortStableFunc(graph.ranked, func(a, b int) int { return cmp.Compare(steps[a].Rank, steps[b].Rank) })
	for _, i := range graph.ranked {
		for _, need := range steps[i].Needs {
			graph.dependents[need] = append(graph.dependents[need], i)
		}
	}
	return graph
}

// Steps yields them in the order in which they were given.
func (g *Graph) Steps() iter.Seq[Step] { return slices.Values(g.steps) }

// State is the progress of one run. It is not safe for concurrent use.
type State struct {
	// Whole may be nil. It picks the groups and sub-workflows that are started as
	// one piece of work, and must always say the same of an address.
	Whole func(addr.Addr) bool

	graph     *Graph
	root      *scope
	slots     pool
	keepGoing bool
	cancelled bool

	// These find who waits for an event. An instance is listed under its own
	// address and its current pass's.
	instances map[addr.Addr]*instance
	expanding map[addr.Addr]*step

	queries  int              // Evaluate commands without an answer
	entries  int              // those of them that stand between a step and its place in line
	ready    queue[*step]     // steps whose needs have all ended
	first    []*step          // a stack of those in scopes that have just opened, which take their owner's turn
	openers  []queue[*ticket] // by depth, the for_each steps that may open an item once nothing else wants a slot
	commands []Command
	emitted  int
}

// New returns the state of a run of graph that waits for its first [Continue].
func New(graph *Graph) *State {
	return &State{graph: graph, instances: map[addr.Addr]*instance{}, expanding: map[addr.Addr]*step{}}
}

// Apply advances the run. The commands are valid until the next call. An
// event that no command asked for is an error, and changes nothing.
func (s *State) Apply(event Event) ([]Command, error) {
	s.commands = s.commands[:0]
	if !s.accept(event) {
		return nil, fmt.Errorf("nothing at %q waits for the event %q", event.Addr, event.Kind)
	}
	for s.advance() {
	}
	return s.commands, nil
}

func (s *State) accept(event Event) bool {
	switch event.Kind {
	case Continue:
		s.slots.limit, s.keepGoing = event.Parallel, event.KeepGoing
		if s.root == nil {
			s.root = s.openScope(s.graph, addr.Root, nil, &s.slots)
		} else if s.root.open == 0 {
			s.cancelled = false
			s.reopenScope(s.root)
		}
		s.closeIfDone(s.root)
		return true
	case Cancel:
		if s.root == nil || s.root.open == 0 {
			return false
		}
		level := stopping
		if s.cancelled {
			level = forcing
		}
		s.cancelled = true
		s.haltScope(s.root, level)
		return true
	}
	if st := s.expanding[event.Addr]; st != nil && event.Kind == Evaluated {
		s.expand(st, event)
		return true
	}
	in := s.instances[event.Addr]
	return in != nil && s.deliver(in, event)
}

// advance does one piece of pending work, and reports whether there was any.
// Queues, not recursion, carry a skip down a long chain.
func (s *State) advance() bool {
	// A step keeps its turn while its gate is evaluated, which takes no time.
	if s.entries == 0 {
		if st, ok := s.nextReady(); ok {
			s.decide(st)
			return true
		}
	}
	if s.slots.admitOne(s) {
		return true
	}
	// Items open on demand, so that a long list is worked depth first and
	// never holds more worktrees or memory than the slots can keep busy.
	if len(s.first)+len(s.ready.items) == 0 && s.slots.hasRoom(s.queries) {
		for depth := range slices.Backward(s.openers) {
			if opener, ok := s.openers[depth].pop(); ok {
				s.openNextItem(opener)
				return true
			}
		}
	}
	return false
}

func (s *State) nextReady() (*step, bool) {
	if last := len(s.first) - 1; last >= 0 {
		st := s.first[last]
		s.first = slices.Delete(s.first, last, last+1)
		return st, true
	}
	return s.ready.pop()
}

func (s *State) emit(command Command) {
	s.emitted++
	command.Serial = s.emitted
	s.commands = append(s.commands, command)
}

func (s *State) ask(at addr.Addr, query Query) {
	if s.queries++; query.keepsTurn() {
		s.entries++
	}
	s.emit(Command{Kind: Evaluate, Addr: at, Query: query})
}
