package schedule

var cancelled = Ending{Status: Cancelled, Reason: Halted}

func (s *State) nextPass(in *instance) {
	in.stage, in.body = atPass, nil
	in.pass++
	s.openPass(in)
}

func (s *State) openPass(in *instance) {
	st := in.step
	in.passAddr, in.passBegun = in.addr, false
	if st.Until {
		in.passAddr = in.addr.Pass(in.pass)
		s.instances[in.passAddr] = in
	}
	switch {
	case in.haltInside() != working:
		s.endPass(in, cancelled)
	case st.Ask:
		s.beginPass(in)
		in.phase = asking
		s.emit(Command{Kind: Ask, Addr: in.passAddr})
	case st.Body == nil, s.Whole != nil && s.Whole(in.passAddr):
		in.phase = queued
		in.ticket = &ticket{work: in, inner: st.scope.slots, next: st.scope.slots}
		s.line(in.ticket)
	case in.body != nil:
		s.beginPass(in)
		in.phase = inBody
		s.reopenScope(in.body)
		s.closeIfDone(in.body)
	case st.Enter:
		s.beginPass(in)
		s.evaluate(in, in.passAddr, Enter)
	default:
		s.beginPass(in)
		s.openBody(in, st.scope.slots)
	}
}

func (s *State) beginPass(in *instance) {
	s.beginAttempt(in)
	in.passBegun = true
	if in.step.Until {
		s.emit(Command{Kind: Begin, Addr: in.passAddr, Attempt: 1})
	}
}

func (s *State) startWork(in *instance) {
	s.beginPass(in)
	in.phase = started
	s.emit(Command{Kind: Start, Addr: in.passAddr})
}

func (s *State) workEnded(in *instance, event Event) {
	ending := Ending{Status: Completed}
	switch {
	case event.Failed && (in.haltInside() >= stopping || event.Withdrawn):
		ending = cancelled
	case event.Failed:
		ending.Status, in.final = Failed, event.Final
	}
	if event.Fatal && in.phase == started {
		for outer := in; outer != nil; outer = outer.step.scope.owner {
			outer.step.fatal = true
		}
		s.haltScope(s.root, draining)
	}
	s.endPass(in, ending)
}

func (s *State) openBody(in *instance, slots *pool) {
	if in.haltInside() != working {
		s.endPass(in, cancelled)
		return
	}
	in.phase = inBody
	in.body = s.openScope(in.step.Body, in.passAddr, in, slots)
	s.closeIfDone(in.body)
}

func (s *State) bodyEnded(in *instance, ending Ending) {
	if ending.Status == Completed && in.step.Output {
		s.evaluate(in, in.passAddr, Output)
	} else {
		s.endPass(in, ending)
	}
}

func (s *State) endPass(in *instance, ending Ending) {
	st := in.step
	s.release(in.ticket)
	in.ticket = nil
	if st.Until {
		delete(s.instances, in.passAddr)
		if in.passBegun {
			s.emit(Command{Kind: Finish, Addr: in.passAddr, Ending: ending})
		}
		if ending.Status == Failed {
			ending = Ending{Failed, PartFailed, in.passAddr}
		}
	}
	in.passEnding = ending
	tolerated := ending.Status == Failed && st.Tolerant && !st.fatal
	switch {
	case st.Until && (ending.Status == Completed || tolerated):
		in.stage = atUntil
		s.evaluate(in, in.addr, Until)
	case ending.Status == Completed:
		s.conclude(in)
	default:
		s.endAttempt(in, ending)
	}
}

func (s *State) tested(in *instance, done bool) {
	in.stage = atNextPass
	switch {
	case done && in.passEnding.Status == Completed:
		s.conclude(in)
	case done:
		s.endAttempt(in, in.passEnding)
	case in.pass >= in.lastPass:
		s.endAttempt(in, Ending{Status: Failed, Reason: OutOfPasses})
	case in.haltInside() != working:
		s.endAttempt(in, cancelled)
	default:
		in.phase = pausing
		s.emit(Command{Kind: Sleep, Addr: in.addr})
	}
}
