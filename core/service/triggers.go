package service

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// triggers checks each trigger against its workflow, and against the channels that are served.
func (c *serving) triggers(channels []string) (triggers []sdk.Trigger) {
	for _, block := range c.Config.Triggers {
		trigger := block.Trigger
		secret, err := block.Secret.Value(configScope{serving: c})
		if trigger.WebhookSecret = eval.Text(secret); err == nil {
			err = c.checkTrigger(block, channels)
		}
		if err != nil {
			c.Errorf(block.Range, "Invalid trigger", "%s", eval.Sentence(err))
		}
		triggers = append(triggers, trigger)
	}
	return triggers
}

// foresee finds what would stop a server, as far as that takes no secret and no process.
func (c *serving) foresee() {
	if c.Err() != nil {
		return
	}
	var names []string
	for _, channel := range c.plugins.Channels() {
		if !channel.Foreground { // which of them are implied is for the command to say
			names = append(names, channel.Name)
		}
	}
	for _, block := range c.Config.Channels {
		settings := map[string]cty.Value{}
		for name, setting := range block.Settings {
			settings[name] = setting.Static
		}
		channel, err := c.plugins.Channel(block.Plugin)
		if err == nil {
			_, err = workflow.FitSettings(settings, channel.ChannelSpec)
		}
		if err != nil {
			c.Errorf(block.Range, "Invalid channel", "%s", eval.Sentence(err))
		}
		if !slices.Contains(names, block.Name) {
			names = append(names, block.Name)
		}
	}
	for _, block := range c.Config.Triggers {
		if err := c.checkTrigger(block, names); err != nil {
			c.Errorf(block.Range, "Invalid trigger", "%s", eval.Sentence(err))
		}
	}
}

func (c *serving) checkTrigger(block *workflow.Trigger, channels []string) error {
	if check := c.service.CheckSchedule; check != nil && block.Cron != "" {
		if err := check(block.Cron, block.Timezone); err != nil {
			return fmt.Errorf("its schedule is wrong: %w", err)
		}
	}
	channels = append(slices.Clip(channels), c.service.TerminalChat)
	if channel, _, named := strings.Cut(block.Session, ":"); block.Session != "" && (!named || !slices.Contains(channels, channel)) {
		return fmt.Errorf(`a session is a channel's name, a colon and an id, such as "telegram:123456789"; the channels are %s`, strings.Join(channels, ", "))
	}
	path, err := c.service.offered(block.Workflow)
	if err != nil {
		return err
	}
	inputs := cty.EmptyObjectVal
	if block.Inputs != nil {
		inputs = block.Inputs.Static
	}
	if w := c.Load(path); w != nil && inputs.IsKnown() {
		_, err = w.Arguments(inputs)
	}
	return err
}

func (s runs) Fire(ctx context.Context, name, key string, event sdk.TriggerEvent) (sdk.Run, error) {
	c := s.readServing(ctx)
	defer c.plugins.Close()
	if err := c.refusal(); err != nil {
		return sdk.Run{}, err
	}
	i := slices.IndexFunc(c.Config.Triggers, func(t *workflow.Trigger) bool { return t.Name == name })
	if i < 0 {
		return sdk.Run{}, notFoundf("%s has no trigger %q", workflow.ConfigName, name)
	}
	trigger := c.Config.Triggers[i]
	request := sdk.QueueRequest{Key: key, Priority: trigger.Priority}
	request.Origin = sdk.Origin{Trigger: name, Session: trigger.Session}
	var err error
	if request.Inputs, err = c.inputsOf(trigger, event); err != nil {
		return sdk.Run{}, invalidf("trigger %s: %s", name, c.vault.Hide(err.Error()))
	}
	if request.Workflow, err = s.offered(trigger.Workflow); err != nil {
		return sdk.Run{}, err
	}
	return s.Enqueue(ctx, request)
}

// inputsOf returns them as a person would type them.
func (c *serving) inputsOf(trigger *workflow.Trigger, event sdk.TriggerEvent) (map[string]string, error) {
	scope := configScope{serving: c}
	data, err := json.Marshal(event)
	if err == nil {
		scope.event, err = value.FromJSON([]byte(rawtext.Encode(string(data))))
	}
	if err != nil {
		return nil, err
	}
	inputs, err := trigger.Inputs.Value(scope)
	if err != nil || inputs.IsNull() {
		return nil, err
	}
	typed := map[string]string{}
	for name, input := range inputs.AsValueMap() {
		if input.IsNull() {
			continue
		}
		if data, err = value.ToJSON(input); err != nil {
			return nil, err
		}
		typed[name] = rawtext.Decode(sdk.Typed(data))
	}
	return typed, nil
}
