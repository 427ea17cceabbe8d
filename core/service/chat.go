package service

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/core/agentstep"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/session"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	budgetVariable = "DAILY_BUDGET_USD"
	defaultChatUSD = 20
	// warnFrom is the part of chat's budget from which each turn says what is left.
	warnFrom   = 0.8
	liftedFor  = time.Hour
	liftedKey  = "lifted until"
	budgetCure = "it is new at midnight, UTC, and /budget override lifts it for an hour"
)

func chatAccess(config *workflow.Config) sdk.Access { return cmp.Or(config.ChatAccess, sdk.AccessEdit) }

// joinChat puts a run under chat's budget. Unless it is of one of the project's
// own workflows, its agents get no more than chat's access, in the session's folder.
func (x *execution) joinChat(config *engine.Config) {
	s, key := x.service, x.header.Origin.Session
	if x.header.Kind != "" {
		x.agents.Chat = &agentstep.Chat{Access: config.Options.Access, Directory: func(ctx context.Context) (string, error) {
			return s.workplace(ctx, key)
		}}
	}
	config.Spent = func(day string) (float64, error) {
		if until, err := s.liftedUntil(context.Background()); err != nil || !until.IsZero() {
			return 0, err
		}
		return s.store.Spent(day)
	}
	limit, mistake := s.chatLimit(config.DailyUSD)
	if limit == nil && mistake == nil {
		return
	}
	x.agents.Left = func(ctx context.Context, events sdk.Emitter) (*float64, error) {
		spent, err := s.store.Spent(journal.ChatAccount(time.Now()))
		if err = cmp.Or(mistake, err); err != nil {
			return nil, err
		}
		if spent >= warnFrom**limit {
			switch until, err := s.liftedUntil(ctx); {
			case err != nil || !until.IsZero():
				return nil, err
			case spent >= *limit:
				return nil, sdk.OverBudgetf("chat's daily budget of $%.2f is used up ($%.2f spent): %s; %s sets another", *limit, spent, budgetCure, budgetVariable)
			}
			if _, said := x.agents.Said.LoadOrStore(budgetVariable, true); !said {
				events.Emit(sdk.Event{Kind: sdk.EventNotice, Text: fmt.Sprintf("$%.2f of chat's daily budget of $%.2f is spent", spent, *limit)})
			}
		}
		return new(*limit - spent), nil
	}
}

// chatLimit is nil if the project's own daily budget is the only one.
func (s *Service) chatLimit(projects *float64) (*float64, error) {
	text := secret.Variables(s.Root, budgetVariable)[budgetVariable]
	switch usd, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64); {
	case text == "" && projects != nil:
		return nil, nil
	case text == "":
		return new(float64(defaultChatUSD)), nil
	case err != nil || !(usd >= 0) || math.IsInf(usd, 0):
		return nil, sdk.Invalidf("%s is %q: give an amount of dollars, such as 20", budgetVariable, text)
	default:
		return &usd, nil
	}
}

// liftedUntil is zero unless an override holds.
func (s *Service) liftedUntil(ctx context.Context) (time.Time, error) {
	text, err := s.store.Values("chat").Get(ctx, liftedKey)
	if until, _ := time.Parse(time.RFC3339, text); time.Until(until) > 0 && time.Until(until) <= liftedFor {
		return until, err
	}
	return time.Time{}, err
}

// workplace is the session's folder, or else one of its own that starts empty.
func (s *Service) workplace(ctx context.Context, key string) (string, error) {
	dir, err := sessions{Service: s}.Directory(ctx, key)
	if dir != "" || err != nil {
		return dir, err
	}
	dir = session.NewMemory(s.store, nil).Scratch(key)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	return dir, cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(filepath.Dir(dir), ".gitignore"), []byte("/*\n"), 0o600))
}
