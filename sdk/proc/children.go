package proc

import "sync"

var children registry

// registry knows the children that have a Wait of their own, so that the
// reaper of orphans leaves them alone.
type registry struct {
	// starting is held for reading from a fork until its pid is in byPID.
	starting sync.RWMutex
	byPID    sync.Map
}

func (r *registry) start(p *Process) error {
	r.starting.RLock()
	defer r.starting.RUnlock()
	if err := withUsersTimers(p.cmd.Start); err != nil {
		return err
	}
	r.byPID.Store(p.PID(), p)
	return p.enlist()
}

func (r *registry) forget(p *Process) { r.byPID.CompareAndDelete(p.PID(), p) }
