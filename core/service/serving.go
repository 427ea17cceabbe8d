package service

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// serving is maestro.hcl as channels and triggers see it. Its loader has the mistakes.
type serving struct {
	*program
	service *Service
	vault   *secret.Vault
}

// readServing starts nothing. The caller closes its plugins.
func (s *Service) readServing(ctx context.Context) *serving {
	p := s.newProgram(s.Dir, s.Read)
	p.LoadConfig()
	s.check(ctx, p)
	secrets, keys := p.secretNames()
	return &serving{p, s, secret.Open(s.Root, secrets, keys)}
}

func (c *serving) refusal() error {
	if c.Err() == nil {
		return nil
	}
	return invalid(c.Report().Hiding(c.vault.Hide))
}

// hosted is a channel that is ready to start.
type hosted struct {
	plughost.Channel
	setup sdk.ChannelSetup
}

// block returns the channel block with this label, or else one without settings.
func (c *serving) block(name string) *workflow.Channel {
	if i := slices.IndexFunc(c.Config.Channels, func(block *workflow.Channel) bool { return block.Name == name }); i >= 0 {
		return c.Config.Channels[i]
	}
	return &workflow.Channel{Name: name, Plugin: name}
}

func (c *serving) channel(block *workflow.Channel, log *slog.Logger) hosted {
	setup := sdk.ChannelSetup{Channel: block.Plugin, Name: block.Name, Root: c.Root, Log: log.With("channel", block.Name)}
	channel, err := c.plugins.Channel(block.Plugin)
	settings := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(block.Settings)) {
		if err == nil {
			settings[name], err = block.Settings[name].Value(configScope{serving: c})
			err = namingAllUnset(err, c.vault, slices.Collect(maps.Values(block.Settings))...)
		}
	}
	var fitted cty.Value
	if err == nil {
		fitted, err = workflow.FitSettings(settings, channel.ChannelSpec)
	}
	if err == nil {
		setup.Settings, err = value.ToJSON(fitted)
	}
	if err != nil {
		c.Errorf(block.Range, "Invalid channel", "%s", eval.Sentence(err))
	}
	setup.Secrets, setup.Variables = c.vault.Pick(channel.Secrets), secret.Variables(c.Root, channel.Variables...)
	return hosted{channel, setup}
}

// namingAllUnset adds the secrets that the expressions lack to the error of
// their evaluation, which stops at the first.
func namingAllUnset(err error, vault *secret.Vault, exprs ...*eval.Expr) error {
	if err == nil {
		return nil
	}
	unset := map[string]bool{}
	for _, expr := range exprs {
		if expr == nil {
			continue
		}
		for _, use := range expr.Secrets() {
			if _, missing := vault.Get(use.Name); missing != nil && !use.Optional {
				unset[use.Name] = true
			}
		}
	}
	if len(unset) < 2 {
		return err
	}
	return fmt.Errorf("%s The block's missing secrets are %s", eval.Sentence(err), strings.Join(slices.Sorted(maps.Keys(unset)), ", "))
}

// inboxes lists the folders from which the project's channels take work.
func (s *Service) inboxes(p *program, vault *secret.Vault) (dirs []string) {
	for _, block := range p.Config.Channels {
		channel, _ := p.plugins.Channel(block.Plugin) // serve reports this, and a setting that has no value
		setting, err := block.Settings[channel.Inbox].Value(configScope{serving: &serving{p, s, vault}})
		if err == nil && setting.Type() == cty.String && !setting.IsNull() {
			dirs = append(dirs, s.portable(s.located(eval.Text(setting))))
		}
	}
	return dirs
}

// configScope is what an expression of maestro.hcl sees outside any run.
type configScope struct {
	*serving
	event cty.Value
}

func (c configScope) Dir() string                        { return c.Root }
func (c configScope) Secret(name string) (string, error) { return c.vault.Get(name) }

func (configScope) Remember(_ string, compute func() (json.RawMessage, error)) (json.RawMessage, error) {
	return compute()
}

func (c configScope) Resolve(ref eval.Ref) (cty.Value, error) {
	if ref.Root != "event" {
		return cty.NilVal, fmt.Errorf("%s: there is no %s outside a run", eval.Place(ref.Range), ref.Root)
	}
	return c.event, nil
}
