package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/sdk"
)

// storedRuns compares commands in a project with one run and in one with very many.
func (b *bench) storedRuns(ctx context.Context) (err error) {
	var projects [2]*project
	var ids [2]string
	for i, copies := range []int{0, b.stored - 1} {
		if projects[i], ids[i], err = b.projectWithRuns(ctx, copies); err != nil {
			return err
		}
	}
	fmt.Fprintf(b.out, "\n| Command | Store process | One run stored | CPU | %d stored | CPU |\n|---|---|--:|--:|--:|--:|\n", b.stored)
	for _, command := range []string{"list", "status", "run"} {
		var taken [2][2]timings // by project, then with the store process gone and alive
		for range b.samples {
			for i, p := range projects {
				args, want := []string{command}, ids[i]
				switch command {
				case "list":
					args = append(args, "--limit=20") // as on a terminal
				case "status":
					args = append(args, ids[i])
				case "run":
					args, want = p.args, `"completed"`
				}
				work := func() (cost, error) { return p.expect(ctx, want, args...) }
				if err := cmp.Or(b.settle(ctx), b.clock(&taken[i][0], work), b.clock(&taken[i][1], work)); err != nil {
					return err
				}
			}
		}
		for state, name := range []string{storeState(false), storeState(true)} {
			few, many := taken[0][state], taken[1][state]
			fmt.Fprintf(b.out, "| `%s` | %s | %s | %s |\n", command, name, few, many)
			b.judge(fmt.Sprintf("`%s` with %d runs stored, against one; store process %s", command, b.stored, name), ratio(many.wall, few.wall), 1.5, times)
		}
	}
	return b.listWhole(ctx, projects[1], ids[1])
}

// listWhole times the commands that may have to look at every run, which have no target.
func (b *bench) listWhole(ctx context.Context, p *project, id string) error {
	fmt.Fprintf(b.out, "\n`list` above shows up to 20 runs.\n\n| With %d runs stored | ms |\n|---|--:|\n", b.stored)
	for _, c := range []call{
		{"list", id}, {"list --status=failed", "No runs"}, {"stats", "bench"}, {"__complete status " + id[:3], id}, {"prune --older-than=0 --json", id},
	} {
		took, err := p.expect(ctx, c.prints, strings.Fields(c.line)...)
		if err != nil {
			return err
		}
		fmt.Fprintf(b.out, "| `%s` | %s |\n", c.line, ms(took.wall))
	}
	return nil
}

// projectWithRuns makes one run, and copies it into the past, log and all.
func (b *bench) projectWithRuns(ctx context.Context, copies int) (_ *project, id string, _ error) {
	p, err := b.newProject(b.maestro, oneCommand)
	if err != nil {
		return nil, "", err
	}
	var run sdk.Run
	_, out, err := p.execute(ctx, p.tool.path, p.args...)
	if err := cmp.Or(err, json.Unmarshal(out, &run)); err != nil {
		return nil, "", err
	}
	client := p.openStore()
	defer client.Close()
	logOf := func(id string) string { return p.path(".maestro", "state", "runs", id+".log") }
	log, logErr := os.ReadFile(logOf(run.ID))
	first, err := journal.Read(client, run.ID)
	if err := cmp.Or(err, logErr); err != nil {
		return nil, "", err
	}
	err = p.storeRuns(ctx, client, copies, func(i int, id string) ([]journal.Record, error) {
		records, header := slices.Clone(first.Records), *first.Header()
		header.ID, records[0].Header = id, &header
		for j := range records {
			records[j].Time -= int64(copies-i) * 1e6
		}
		return records, os.WriteFile(logOf(id), bytes.ReplaceAll(log, []byte(run.ID), []byte(id)), 0o600)
	})
	listed := 0
	for _, failed := range client.Recent() {
		listed, err = listed+1, cmp.Or(err, failed)
	}
	if err == nil && listed != copies+1 {
		err = fmt.Errorf("the store lists %d runs of %d", listed, copies+1)
	}
	return p, run.ID, err
}
