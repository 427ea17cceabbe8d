package trees

import (
	"context"
	"time"
)

// viewLife is how long a view stays after it was last asked for.
const viewLife = time.Minute

// view is a checkout that never changes, so its readers need no lock.
type view struct {
	slot   *slot
	expiry *time.Timer
}

// View returns a checkout of the tree's present state, which must only be
// read. It stays as it is for a minute, or until [Run.Close].
func (r *Run) View(ctx context.Context, name string) (top string, err error) {
	t, err := r.fetchOne(ctx, name)
	if err != nil {
		return "", err
	}
	// Those who ask at once wait for one checkout, and do not make one each.
	r.viewing.Lock()
	defer r.viewing.Unlock()
	r.mu.Lock()
	v := r.views[t.tree]
	renewed := v != nil && v.expiry.Stop() && !v.expiry.Reset(viewLife)
	r.mu.Unlock()
	if renewed {
		return v.slot.top(), nil
	}
	s, err := r.checkOut(ctx, t)
	if err != nil {
		return "", err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	v = &view{slot: s}
	v.expiry = time.AfterFunc(viewLife, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.views[t.tree] == v {
			delete(r.views, t.tree)
		}
		s.free()
	})
	r.views[t.tree] = v
	return s.top(), nil
}
