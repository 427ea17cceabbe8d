package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// triggers times schedules that are all due in the same second.
func (b *bench) triggers(ctx context.Context) error {
	count := max(b.steps/100, 1)
	usual, err := b.fireAtOnce(ctx, count)
	large, largeErr := b.fireAtOnce(ctx, 10*count)
	if err = cmp.Or(err, largeErr); err == nil {
		fmt.Fprintf(b.out, "\nOf %d triggers that are due at once, the last is queued after %s, and of ten times as many after %s.\n", count, ms(usual), ms(large))
	}
	return err
}

func (b *bench) fireAtOnce(ctx context.Context, count int) (time.Duration, error) {
	p, err := b.newProject(b.maestro, workload{})
	if err == nil {
		err = p.write(map[string]string{"workflows/short.hcl": sumsHCL(1)})
	}
	if err != nil {
		return 0, err
	}
	const every = 3 * time.Second
	c, stop, err := b.serveChat(ctx, p.path(), repeated(count, "trigger \"t%[1]d\" {\n  cron = \"@every "+every.String()+"\"\n  workflow = \"short\"\n}\n"))
	if err != nil {
		return 0, err
	}
	defer stop()
	due := time.Now().Truncate(every).Add(every)
	time.Sleep(time.Until(due.Add(every / 2)))
	var listed struct{ Runs []sdk.Run }
	data, err := c.request(ctx, fmt.Sprint("GET /runs?name=short&limit=", count), "")
	if err := cmp.Or(err, json.Unmarshal(data, &listed)); err != nil {
		return 0, err
	}
	if len(listed.Runs) < count || listed.Runs[count-1].StartedAt.Before(due) {
		return 0, fmt.Errorf("not all of %d triggers had fired after %s", count, every/2)
	}
	return listed.Runs[0].StartedAt.Sub(due), nil
}
