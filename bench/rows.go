package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// row is one thing that can be measured.
type row struct {
	name    string
	measure func(*bench, context.Context) error
	peers   bool
}

var targetRows = []row{
	{"one", (*bench).oneStep, true},
	{"chain", (*bench).chain, true},
	{"fan", (*bench).fan, true},
	{"calls", (*bench).toolCalls, true},
	{"uneven", (*bench).uneven, true},
	{"copilot", func(b *bench, ctx context.Context) error { return copilot.measure(ctx, b) }, false},
	{"claude", func(b *bench, ctx context.Context) error { return claudeCode.measure(ctx, b) }, false},
	{"agents", (*bench).crowd, false},
	{"stored", (*bench).storedRuns, false},
	{"validate", (*bench).validate, false},
	{"resume", (*bench).resume, false},
}

var otherRows = []row{
	{"alive", func(b *bench, ctx context.Context) error { return b.laterRun(ctx, true) }, true},
	{"exited", func(b *bench, ctx context.Context) error { return b.laterRun(ctx, false) }, true},
	{"items", (*bench).reportItems, false},
	{"wide", (*bench).wide, false},
	{"channels", (*bench).channels, false},
	{"triggers", (*bench).triggers, false},
	{"memory", (*bench).oneStepMemory, false},
	{"queue", func(b *bench, ctx context.Context) error { return b.reportQueue(ctx, b.out, b.tasks, b.backlog) }, false},
	{"chat", func(b *bench, ctx context.Context) error {
		return b.reportChat(ctx, b.out, []string{"chat"}, b.turns, b.messages)
	}, false},
	{"session", func(b *bench, ctx context.Context) error {
		return b.reportChat(ctx, b.out, []string{"session"}, b.turns, b.messages)
	}, false},
}

func pickRows(names []string) (rows []row, _ error) {
	known := slices.Concat(targetRows, otherRows)
	for _, name := range names {
		i := slices.IndexFunc(known, func(r row) bool { return r.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; there are %s", name, namesOf(known))
		}
		rows = append(rows, known[i])
	}
	return rows, nil
}

func namesOf(rows []row) string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return strings.Join(names, ",")
}

func needPeers(rows []row) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return r.peers })
}
