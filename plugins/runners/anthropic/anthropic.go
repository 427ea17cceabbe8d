// Package anthropic is the runner for Anthropic's Messages API. It translates
// one call of the model; package loop does the rest.
package anthropic

import (
	"cmp"
	"context"

	"github.com/maestro-workflows/maestro/plugins/internal/endpoint"
	"github.com/maestro-workflows/maestro/plugins/internal/models"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
	"github.com/maestro-workflows/maestro/sdk/price"
)

const (
	name            = "anthropic"
	keyVariable     = "ANTHROPIC_API_KEY"
	baseURLVariable = "ANTHROPIC_BASE_URL"

	defaultModel = "claude-sonnet-5-5"
	// defaultMaxTokens is the most that every current model allows.
	defaultMaxTokens = 64000
)

var vendor = endpoint.Vendor{
	BaseURL: "https://api.anthropic.com", BaseURLVariable: baseURLVariable,
	KeyVariable: keyVariable, KeyPage: "https://platform.claude.com",
}

// Plugin returns the anthropic plugin.
func Plugin() sdk.Plugin { return newPlugin(loop.DefaultRetry()) }

func newPlugin(retry loop.Retry) sdk.Plugin {
	return sdk.Plugin{Name: name, Version: "1.0.0", Runners: []sdk.Runner{runner{retry}}}
}

type settings struct {
	BaseURL     string `json:"base_url,omitempty" jsonschema:"the address of the API, without /v1; by default ANTHROPIC_BASE_URL, or Anthropic's own"`
	APIKey      string `json:"api_key,omitempty" jsonschema:"the key, given with secret(); by default ANTHROPIC_API_KEY, unless base_url names another server"`
	Model       string `json:"model,omitempty" jsonschema:"the model of agents that name none"`
	IdleTimeout string `json:"idle_timeout,omitempty" jsonschema:"how long a request may go without a byte in answer; by default 5m"`
}

type runner struct{ retry loop.Retry }

func (runner) Spec() sdk.RunnerSpec {
	return sdk.RunnerSpec{Name: name, Settings: sdk.SchemaOf[settings](), Secrets: []string{keyVariable}}
}

func (r runner) Probe(_ context.Context, setup sdk.Setup) (string, error) {
	config, err := r.configure(setup)
	if err != nil {
		return "", err
	}
	return config.String(), nil
}

func (r runner) Quote(_ context.Context, task sdk.Task) (sdk.Quote, error) {
	config, err := r.configure(task.Setup)
	quote := sdk.Quote{Model: cmp.Or(task.Model, config.model)}
	quote.Match = cmp.Or(models.Match(task.Model, config.model), models.Match(task.Model, models.Claude()...))
	_, quote.Priced = price.Of(quote.Model)
	return quote, err
}

func (r runner) Run(ctx context.Context, task sdk.Task, step sdk.Step) error {
	config, err := r.configure(task.Setup)
	if err != nil {
		return err
	}
	if err := config.CheckDotenv(cmp.Or(task.Project, task.Root)); err != nil {
		return err
	}
	if t := task.Temperature; t != nil && (*t < 0 || *t > 1) {
		return sdk.Permanentf("temperature is %v, but Anthropic's models take 0 to 1", *t)
	}
	task.Model = cmp.Or(task.Model, config.model)
	chosenLimit := task.MaxTokens > 0
	task.MaxTokens = cmp.Or(task.MaxTokens, defaultMaxTokens)
	return loop.Run(ctx, task, step, &model{config, task, chosenLimit}, config.retry)
}

// config is the settings with their defaults filled in.
type config struct {
	endpoint.Endpoint
	model string
	retry loop.Retry
}

func (r runner) configure(setup sdk.Setup) (config, error) {
	var given settings
	if err := setup.Decode(&given); err != nil {
		return config{}, err
	}
	server, err := vendor.Resolve(given.BaseURL, given.APIKey, setup.Secrets)
	// The address variable alone may be meant for Claude Code, with its own login.
	if err == nil && server.Key == "" && !server.Foreign {
		err = server.NoKey()
	}
	retry, wrong := r.retry.WithIdleTimeout(given.IdleTimeout)
	return config{server, cmp.Or(given.Model, defaultModel), retry}, cmp.Or(err, wrong)
}
