// Package openai is the runner for any server of the Chat Completions API,
// such as OpenAI, Ollama, llama.cpp, vLLM and OpenRouter. It translates one
// call of the model; package loop does the rest.
package openai

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/maestro-workflows/maestro/plugins/internal/endpoint"
	"github.com/maestro-workflows/maestro/plugins/internal/models"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/loop"
	"github.com/maestro-workflows/maestro/sdk/price"
)

const (
	name            = "openai"
	keyVariable     = "OPENAI_API_KEY"
	baseURLVariable = "OPENAI_BASE_URL"
	modelVariable   = "OPENAI_MODEL"

	// defaultModel is the newest of its size that calls tools through this API.
	defaultModel = "gpt-6-sol"
	// openRouter says what each reply cost.
	openRouter = "openrouter.ai"
)

var vendor = endpoint.Vendor{
	BaseURL: "https://api.openai.com/v1", BaseURLVariable: baseURLVariable,
	KeyVariable: keyVariable, KeyPage: "https://platform.openai.com",
}

// Plugin returns the openai plugin.
func Plugin() sdk.Plugin {
	retry := loop.DefaultRetry()
	// This API has no keep-alives while a model reasons, or a laptop reads the prompt.
	retry.Silence = 15 * time.Minute
	return newPlugin(retry)
}

func newPlugin(retry loop.Retry) sdk.Plugin {
	return sdk.Plugin{Name: name, Version: "1.0.0", Runners: []sdk.Runner{runner{retry}}}
}

type settings struct {
	BaseURL         string `json:"base_url,omitempty" jsonschema:"the address of the API, with its /v1; by default OPENAI_BASE_URL, or OpenAI's own"`
	APIKey          string `json:"api_key,omitempty" jsonschema:"the key, given with secret(); by default OPENAI_API_KEY, unless base_url names another server"`
	Model           string `json:"model,omitempty" jsonschema:"the model of agents that name none"`
	ReasoningEffort string `json:"reasoning_effort,omitempty" jsonschema:"how hard a reasoning model thinks, such as none, low or high"`
	IdleTimeout     string `json:"idle_timeout,omitempty" jsonschema:"how long a request may go without a byte in answer; by default 15m"`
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
	if config.model == "" {
		return config.String() + "; each agent must name its model", nil
	}
	return config.String() + "; model " + config.model, nil
}

func (r runner) Quote(_ context.Context, task sdk.Task) (sdk.Quote, error) {
	config, err := r.configure(task.Setup)
	if err != nil {
		return sdk.Quote{}, err
	}
	model, err := config.modelOf(task)
	quote := sdk.Quote{Model: model, Match: models.Match(task.Model, config.model)}
	if config.hasOpenAIModels() {
		quote.Match = cmp.Or(quote.Match, models.Match(task.Model, models.OpenAI()...))
	}
	_, listed := price.Of(quote.Model)
	quote.Priced = listed || config.Host == openRouter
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
	if t := task.Temperature; t != nil && (*t < 0 || *t > 2) {
		return sdk.Permanentf("temperature is %v, but this API takes 0 to 2", *t)
	}
	if task.Model, err = config.modelOf(task); err != nil {
		return err
	}
	model, err := newModel(config, task)
	if err != nil {
		return err
	}
	return loop.Run(ctx, task, step, model, config.retry)
}

// config is the settings with their defaults filled in.
type config struct {
	endpoint.Endpoint
	// model is empty if nothing says what the server has.
	model, effort string
	retry         loop.Retry
}

func (r runner) configure(setup sdk.Setup) (config, error) {
	var given settings
	if err := setup.Decode(&given); err != nil {
		return config{}, err
	}
	server, err := vendor.Resolve(given.BaseURL, given.APIKey, setup.Secrets)
	retry, wrong := r.retry.WithIdleTimeout(given.IdleTimeout)
	c := config{server, given.Model, given.ReasoningEffort, retry}
	if !c.Foreign {
		c.model = cmp.Or(c.model, os.Getenv(modelVariable))
	}
	if c.hasOpenAIModels() {
		c.model = cmp.Or(c.model, defaultModel)
	}
	return c, cmp.Or(err, wrong)
}

func (c config) modelOf(task sdk.Task) (string, error) {
	if model := cmp.Or(task.Model, c.model); model != "" {
		return model, nil
	}
	return "", sdk.Permanentf("no model is named for %s: set model in its runner block, or pass --model", c.Host)
}

// hasOpenAIModels is true of OpenAI, and of a gateway that takes its variables.
func (c config) hasOpenAIModels() bool {
	return c.Official || c.Key != "" && c.KeySource == keyVariable
}
