package service

import "sync"

// arrivals keeps a conversation's turns in order when the clock is set back between two.
type arrivals struct {
	mu   sync.Mutex
	last int64
}

// after returns now, or a later time if an earlier call has given that.
func (a *arrivals) after(now int64) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last = max(a.last+1, now)
	return a.last
}
