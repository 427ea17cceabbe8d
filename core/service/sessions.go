package service

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/session"
	"github.com/maestro-workflows/maestro/sdk"
)

// sessions are those that one caller may name.
type sessions struct {
	*Service
	// owns is nil for Maestro itself.
	owns func(name string) error
}

func (s sessions) memory(name string) (*session.Memory, error) {
	if s.owns != nil {
		if err := s.owns(name); err != nil {
			return nil, err
		}
	}
	return session.NewMemory(s.store, nil), nil
}

func (s sessions) History(ctx context.Context, name string, turns int) ([]sdk.Message, error) {
	memory, err := s.memory(name)
	if err != nil {
		return nil, err
	}
	messages, err := memory.History(ctx, name, turns)
	return journal.ShownMessages(messages), err
}

func (s sessions) Clear(ctx context.Context, name string) error {
	memory, err := s.memory(name)
	if err != nil {
		return err
	}
	return memory.Clear(ctx, name)
}

// Directory forgets a folder that is gone, so that the session stays usable.
func (s sessions) Directory(ctx context.Context, name string) (string, error) {
	memory, err := s.memory(name)
	if err != nil {
		return "", err
	}
	dir, err := memory.Directory(ctx, name)
	if info, missing := os.Stat(s.located(dir)); dir == "" || missing != nil || !info.IsDir() {
		return "", err
	}
	return s.located(dir), err
}

func (s sessions) SetDirectory(ctx context.Context, name, dir string) error {
	memory, err := s.memory(name)
	if err != nil {
		return err
	}
	if dir != "" && !filepath.IsAbs(dir) {
		return invalidf("a session's directory must be an absolute path, and %q is not", dir)
	} else if dir != "" {
		dir = s.portable(dir)
	}
	return memory.SetDirectory(ctx, name, dir)
}

// Budget returns the one that has less left, if chat and the project each have one.
func (s sessions) Budget(ctx context.Context) (budget sdk.DailyBudget, _ error) {
	daily := s.dailyUSD()
	own, err := s.chatLimit(daily)
	budget.LimitUSD = math.Inf(1)
	for account, limit := range map[string]*float64{journal.ChatAccount(time.Now()): own, journal.Day(time.Now()): daily} {
		if limit != nil && err == nil {
			var spent float64
			if spent, err = s.store.Spent(account); *limit-spent < budget.LimitUSD-budget.SpentUSD {
				budget.LimitUSD, budget.SpentUSD = *limit, sdk.RoundUSD(spent)
			}
		}
	}
	if err == nil {
		budget.LiftedUntil, err = s.liftedUntil(ctx)
	}
	return budget, err
}

func (s sessions) Override(ctx context.Context) (sdk.DailyBudget, error) {
	until := time.Now().Add(liftedFor).UTC().Format(time.RFC3339)
	if err := s.store.Values("chat").Put(ctx, map[string]string{liftedKey: until}); err != nil {
		return sdk.DailyBudget{}, err
	}
	return s.Budget(ctx)
}
