//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

var oddNames = []string{"plain", `a "b"`, `c\d`, "<é>", "plain too"}

// storeManyRuns writes runs of which few stand out, and returns them as they are to be listed.
func (p *project) storeManyRuns(client *store.Client, count int) []sdk.Run {
	random, vault := rand.New(rand.NewPCG(1, 1)), secret.Open(p.dir, nil, nil)
	rarely := func(usual string, others ...string) string {
		if random.IntN(20) == 0 {
			return others[random.IntN(len(others))]
		}
		return usual
	}
	runs, failures := make([]sdk.Run, count), make([]error, count)
	var writers sync.WaitGroup
	for i := range runs {
		header := journal.Header{ID: fmt.Sprintf("%012x", random.Int64N(1<<48)), Name: rarely("usual", oddNames...), Kind: sdk.Kind(rarely("", "task", "chat"))}
		header.Origin.Session = rarely("", "rest:me", "rest:me too", "rest:\t")
		change := journal.Change{Status: sdk.Status(rarely("completed", "failed", "running", "waiting"))}
		if change.Status == sdk.StatusFailed && i%4 == 0 {
			change.Note = strings.Repeat("Too long to be kept in the database. ", 4000)
		}
		runs[i] = sdk.Run{ID: header.ID, Name: header.Name, Kind: cmp.Or(header.Kind, sdk.KindWorkflow), Origin: header.Origin, Status: change.Status}
		if change.Status == sdk.StatusRunning {
			runs[i].Status = sdk.StatusInterrupted
		}
		writers.Go(func() {
			writer := journal.NewWriter(client, journal.Stored{}, vault, sdk.EmitterFunc(func(sdk.Event) {}))
			failures[i] = writer.Sync(writer.Add([]journal.Record{{Time: int64(count - i), Header: &header}, {Time: int64(count), Change: &change}}))
		})
	}
	writers.Wait()
	noError(p.t, cmp.Or(failures...))
	return runs
}

func TestAListingOfManyRunsMissesNone(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"maestro.hcl": ""})
	client := p.storeClient()
	stored := p.storeManyRuns(client, 5000)
	project := service.New(service.Config{Root: p.dir, Dir: p.dir})
	defer project.Close()
	check := func(what any, listed []sdk.Run, err error, among []sdk.Run, fits func(sdk.Run) bool) {
		t.Helper()
		want := slices.DeleteFunc(slices.Clone(among), func(run sdk.Run) bool { return !fits(run) })
		if same := slices.EqualFunc(listed, want, func(a, b sdk.Run) bool { return a.ID == b.ID }); !same || err != nil || len(want) == 0 {
			t.Errorf("%+v: %d runs of %d: %v", what, len(listed), len(want), err)
		}
	}
	filters := []sdk.Filter{
		{}, {Status: "completed"}, {Status: "failed"}, {Status: "interrupted"}, {Status: "waiting", Kind: "workflow"},
		{Kind: "task"}, {Session: "rest:me"}, {Session: "rest:\t"}, {Sessionless: true, Kind: "chat"},
	}
	for _, name := range oddNames {
		filters = append(filters, sdk.Filter{Name: name})
	}
	for _, f := range filters {
		fits := func(run sdk.Run) bool {
			return (f.Status == "" || f.Status == run.Status) && (f.Kind == "" || f.Kind == run.Kind) && (f.Name == "" || f.Name == run.Name) &&
				(f.Session == "" && !f.Sessionless || f.Session == run.Origin.Session)
		}
		listed, err := project.Runs().List(t.Context(), f)
		if check(f, listed, err, stored, fits); len(listed) > 1 {
			after := slices.IndexFunc(stored, func(run sdk.Run) bool { return run.ID == listed[0].ID }) + 1
			f.Cursor = listed[0].Cursor()
			listed, err = project.Runs().List(t.Context(), f)
			check(f, listed, err, stored[after:], fits)
		}
	}
	oldest := stored[len(stored)-1]
	for _, prefix := range []string{oldest.ID[:2], oldest.ID} {
		listed, err := project.RunsLike(t.Context(), prefix, 0, sdk.RunStatuses()...)
		check(prefix, listed, err, stored, func(run sdk.Run) bool { return strings.HasPrefix(run.ID, prefix) })
	}

	read := 0
	for _, err := range client.Recent(store.Clue{`"waiting"`}) {
		noError(t, err)
		read++
	}
	if read > len(stored)*3/4 {
		t.Errorf("a rare clue still left %d of %d summaries to read", read, len(stored))
	}
}
