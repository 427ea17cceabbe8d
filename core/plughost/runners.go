package plughost

import (
	"context"
	"fmt"
	"slices"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/wire"
)

// Runners lists the runners, in the order in which one is picked by default.
func (h *Host) Runners() []sdk.RunnerSpec {
	var specs []sdk.RunnerSpec
	for _, p := range h.plugins {
		specs = append(specs, p.Runners...)
	}
	return specs
}

// Probe asks a runner whether it can work here.
func (h *Host) Probe(ctx context.Context, setup sdk.Setup) (string, error) {
	probe := askRunner(h, setup.Runner, func(client *wire.Client) (string, error) { return client.Probe(ctx, setup) })
	if p := h.runnerOwner(setup.Runner); p != nil && p.process.outlastsRun {
		return p.process.probed.Get(keyOf(setup, ""), probe)
	}
	return probe()
}

// askRunner returns a question that outlasts the death of the runner's plugin,
// which would otherwise refuse a run or give it another default runner.
func askRunner[Answer any](h *Host, name string, ask func(*wire.Client) (Answer, error)) func() (Answer, error) {
	return func() (answer Answer, err error) {
		err = Persist(func(error) error {
			client, err := h.runner(name)
			if err == nil {
				answer, err = ask(client)
			}
			return err
		})
		return answer, err
	}
}

func keyOf(setup sdk.Setup, model string) string {
	return fmt.Sprintf("%q %q %q %q", setup.Runner, setup.Settings, setup.Secrets, model)
}

// Quote asks a runner about the price of a model, which is empty for its default.
func (h *Host) Quote(ctx context.Context, setup sdk.Setup, model string) (sdk.Quote, error) {
	quote := askRunner(h, setup.Runner, func(client *wire.Client) (sdk.Quote, error) {
		return client.Quote(ctx, sdk.Task{Setup: setup, Model: model})
	})
	if p := h.runnerOwner(setup.Runner); p != nil && p.process.outlastsRun {
		return p.process.quoted.Get(keyOf(setup, model), quote)
	}
	return quote()
}

// Run gives a task to its runner.
func (h *Host) Run(ctx context.Context, task sdk.Task, step sdk.Step) error {
	client, err := h.runner(task.Runner)
	if err != nil {
		return err
	}
	h.noteOpening(task)
	return client.Run(ctx, task, step)
}

func (h *Host) runner(name string) (*wire.Client, error) {
	if p := h.runnerOwner(name); p != nil {
		return p.process.connect()
	}
	return nil, fmt.Errorf("there is no runner %q", name)
}

func (h *Host) runnerOwner(name string) *plugin {
	for _, p := range h.plugins {
		if slices.ContainsFunc(p.Runners, func(spec sdk.RunnerSpec) bool { return spec.Name == name }) {
			return p
		}
	}
	return nil
}

// RunnerVersion is the hash of the third party's plugin that has the runner, or empty.
func (h *Host) RunnerVersion(name string) string {
	if p := h.runnerOwner(name); p != nil && p.digest != nil {
		return p.digest()
	}
	return ""
}
