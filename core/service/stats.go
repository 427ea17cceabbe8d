package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

func (s runs) Stats(ctx context.Context, since time.Time) (sdk.Stats, error) {
	return s.StatsWith(ctx, since, nil)
}

// StatsWith also counts runs that are not in the store.
func (s *Service) StatsWith(ctx context.Context, since time.Time, unstored []sdk.Run) (sdk.Stats, error) {
	total, days, workflows, agents, models := ledger{}, ledger{}, ledger{}, ledger{}, ledger{}
	firstDay := journal.Day(since)
	add := func(run sdk.Run) {
		spending := slices.DeleteFunc(run.Spending, func(line sdk.Spending) bool { return line.Day < firstDay })
		end := run.EndedAt
		if run.Status == sdk.StatusRunning {
			end = time.Now()
		}
		// When an interrupted run stopped is known only from its spending.
		if run.Status != sdk.StatusPending && cmp.Or(end, run.StartedAt).Before(since) && (!end.IsZero() || len(spending) == 0) {
			return
		}
		start := slices.MaxFunc([]time.Time{cmp.Or(run.Began(), end, run.StartedAt), since}, time.Time.Compare)
		for _, row := range []*tally{total.row("", run), workflows.row(run.Name, run), days.row(journal.Day(start), run)} {
			row.Seconds += max(end.Sub(start).Seconds(), 0)
		}
		for _, line := range spending {
			agent, model := agents.row(line.Agent, run), models.row(line.Model, run)
			agent.Seconds += line.Seconds
			model.Seconds += line.Seconds
			for _, row := range []*tally{total.row("", run), workflows.row(run.Name, run), days.row(line.Day, run), agent, model} {
				known, _ := line.Usage.Cost()
				row.Usage, row.KnownCostUSD = row.Usage.Add(line.Usage), sdk.RoundUSD(row.KnownCostUSD+known)
			}
		}
	}
	for run, err := range s.summaries(s.store.Summaries()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return sdk.Stats{}, err
		}
		add(run)
	}
	for _, run := range unstored {
		add(run)
	}
	return sdk.Stats{
		DailyUSD:   s.dailyUSD(),
		Total:      cmp.Or(total[""], newTally("")).Totals,
		ByDay:      days.sorted(func(a, b sdk.Totals) int { return strings.Compare(a.Name, b.Name) }),
		ByWorkflow: workflows.sorted(dearestFirst), ByAgent: agents.sorted(dearestFirst), ByModel: models.sorted(dearestFirst),
	}, nil
}

// dailyUSD is the project's budget as it is now, or nil.
func (s *Service) dailyUSD() *float64 {
	loader := &workflow.Loader{Root: s.Root, Dir: s.Dir, Read: s.Read}
	loader.LoadConfig()
	return loader.Config.DailyUSD
}

// ledger adds runs up by name. All of one run must come before the next.
type ledger map[string]*tally

type tally struct {
	sdk.Totals
	lastRun string
}

func newTally(name string) *tally {
	return &tally{Totals: sdk.Totals{Name: name, Statuses: map[sdk.Status]int{}, Usage: sdk.Usage{CostUSD: new(0.0)}}}
}

// row returns the row called name, with run counted in it once.
func (l ledger) row(name string, run sdk.Run) *tally {
	if l[name] == nil {
		l[name] = newTally(name)
	}
	row := l[name]
	if row.lastRun != run.ID {
		row.lastRun = run.ID
		row.Runs++
		row.Statuses[run.Status]++
	}
	return row
}

func (l ledger) sorted(order func(a, b sdk.Totals) int) []sdk.Totals {
	rows := []sdk.Totals{}
	for _, row := range l {
		rows = append(rows, row.Totals)
	}
	slices.SortFunc(rows, order)
	return rows
}

func dearestFirst(a, b sdk.Totals) int {
	return cmp.Or(cmp.Compare(b.KnownCostUSD, a.KnownCostUSD), cmp.Compare(b.Usage.Tokens(), a.Usage.Tokens()), b.Runs-a.Runs, strings.Compare(a.Name, b.Name))
}
