package session

import (
	"context"
	"fmt"
	"time"
)

// refusalHolds ends what a refusal has shown, since a local server may be given a larger context.
const refusalHolds = 24 * time.Hour

// Refused returns the size of a request that a model has lately found too long, or 0.
// The model's name may be any text, and is not stored.
func (m *Memory) Refused(ctx context.Context, model string) (bytes int, _ error) {
	text, err := m.values.Get(ctx, idOf(model)+"/refused")
	var when int64
	if _, missing := fmt.Sscan(text, &bytes, &when); missing != nil || time.Since(time.Unix(when, 0)).Abs() > refusalHolds {
		return 0, err
	}
	return bytes, nil
}

// SetRefused holds for all sessions.
func (m *Memory) SetRefused(ctx context.Context, model string, bytes int) error {
	return m.values.Put(ctx, map[string]string{idOf(model) + "/refused": fmt.Sprint(bytes, time.Now().Unix())})
}
