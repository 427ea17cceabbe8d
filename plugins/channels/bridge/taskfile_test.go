package bridge

import (
	"testing"
	"time"
)

func TestCreatedAt(t *testing.T) {
	written := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	utc, local := time.Date(2026, 3, 2, 9, 15, 0, 0, time.UTC), time.Date(2026, 3, 2, 9, 15, 0, 0, time.Local)
	for given, want := range map[string]struct {
		at      time.Time
		refused bool
	}{
		`"2026-03-02T09:15:00Z"`:       {at: utc},
		`"2026-03-02t09:15z"`:          {at: utc},
		`"2026-03-02 11:15:00+02:00"`:  {at: utc},
		`"2026-03-02T11:15:00+0200"`:   {at: utc},
		`"2026-03-02T09:15:00.250000"`: {at: local.Add(250 * time.Millisecond)},
		`"2026-03-02 09:15"`:           {at: local},
		`"2026-03-02"`:                 {at: time.Date(2026, 3, 2, 0, 0, 0, 0, time.Local)},
		`null`:                         {at: written},
		`""`:                           {at: written},
		`"0001-01-01T00:00:00Z"`:       {at: written},
		`"03/02/2026"`:                 {written, true},
		`"2026-02-30T09:15:00Z"`:       {written, true},
		`1772442900`:                   {written, true},
	} {
		task, err := parse("task_a.json", &content{data: []byte(`{"instructions": "Fix it", "created_at": ` + given + `}`), changed: written})
		if err != nil || !parseTime(task.CreatedAt).Equal(want.at) || (task.mistake != nil) != want.refused {
			t.Errorf("%s is read as %q, with the mistake %v and the error %v", given, task.CreatedAt, task.mistake, err)
		}
	}
}
