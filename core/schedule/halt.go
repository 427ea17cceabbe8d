package schedule

import "github.com/maestro-workflows/maestro/core/addr"

// halt is how firmly something has been told to stop.
type halt uint8

const (
	working  halt = iota
	draining      // nothing new starts, and what runs may finish
	stopping      // what runs is stopped too
	forcing       // and so are always steps
)

// doom drains the scope in which a step failed, and each scope around it that
// the failure is sure to reach.
func (s *State) doom(sc *scope) {
	for !s.keepGoing {
		s.haltScope(sc, draining)
		owner := sc.owner
		if owner == nil || owner.step.Tolerant || owner.mayRetry() {
			return
		}
		s.haltStep(owner.step, draining)
		sc = owner.step.scope
	}
}

// haltScope walks a scope at most once for each level. Steps that have not
// started look at the level when their turn comes.
func (s *State) haltScope(sc *scope, level halt) {
	if sc.halt >= level {
		return
	}
	sc.halt = level
	for i := range sc.steps {
		if st := &sc.steps[i]; st.decided && st.ending.Status == 0 && (!st.Always || level == forcing) {
			s.haltStep(st, level)
		}
	}
}

func (s *State) haltStep(st *step, level halt) {
	if st.halt >= level {
		return
	}
	st.halt = level
	s.release(st.opener)
	st.opener = nil
	idle := st.open == 0
	for _, in := range st.instances {
		if in.phase != ended {
			in.halt = level
			s.interrupt(in)
		}
	}
	if st.Items && idle && s.expanding[st.addr] == nil {
		s.continueItems(st)
	}
}

// Halted reports whether the work at an address would not be started now. That
// matters where work can wait a long time after its [Start].
func (s *State) Halted(at addr.Addr) bool {
	in := s.instances[at]
	return in != nil && in.haltInside() != working
}

// haltInside is the level for the instance's current attempt.
func (in *instance) haltInside() halt {
	if in.expired {
		return max(in.halt, stopping)
	}
	return in.halt
}

// interrupt acts on a raised level. An instance that waits for an evaluation
// sees it with the answer.
func (s *State) interrupt(in *instance) {
	switch in.phase {
	case queued:
		s.endPass(in, cancelled)
	case started:
		if in.haltInside() >= stopping {
			s.emit(Command{Kind: Stop, Addr: in.passAddr})
		}
	case asking:
		s.emit(Command{Kind: Stop, Addr: in.passAddr})
		s.endPass(in, cancelled)
	case inBody:
		s.haltScope(in.body, in.haltInside())
	case pausing:
		s.emit(Command{Kind: Stop, Addr: in.addr})
		s.endAttempt(in, cancelled)
	case backingOff:
		s.emit(Command{Kind: Stop, Addr: in.addr})
		s.finishInstance(in, in.ending)
	}
}
