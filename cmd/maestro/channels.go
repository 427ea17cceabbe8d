package main

import (
	"context"
	"log/slog"
	"os"
	"slices"

	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/plugins/channels/bridge"
	"github.com/maestro-workflows/maestro/plugins/channels/cron"
	"github.com/maestro-workflows/maestro/plugins/channels/rest"
	"github.com/maestro-workflows/maestro/plugins/channels/telegram"
)

// impliedChannels names the channels that a project gets without a block. Telegram is not
// among them: a token may be that of another program's bot, whose messages polling would use up.
func (a *app) impliedChannels(declared service.Declared) (names []string) {
	if declared.Cron {
		names = append(names, cron.Name)
	}
	_, noBridge := os.Stat(bridge.Dir(a.service.Root, nil))
	if len(declared.Channels) == 0 && noBridge != nil || declared.Webhooks {
		names = append(names, rest.Name)
	}
	names = append(names, bridge.Name) // it waits for its folder, which may be made at any time
	return names
}

// mentionOmitted names the channels that a user may expect, and that are off.
func (a *app) mentionOmitted(log *slog.Logger, served []string) {
	if !slices.Contains(served, rest.Name) {
		log.Info("the HTTP API is off: a channel block for rest in maestro.hcl turns it on")
	}
	if !slices.Contains(served, telegram.Name) && len(secret.Variables(a.service.Root, telegram.TokenVariable)) > 0 {
		log.Warn(telegram.TokenVariable + " is set, but the bot is off: a channel block for telegram in maestro.hcl turns it on")
	}
}

// catchUp does what a server would have done by now, if none is running.
func (a *app) catchUp(ctx context.Context) {
	a.passOverBridge(ctx)
}
