package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

const defaultMaxTurns = 50

// agentAttrs finds an attribute on a step, or else on its agent.
func (e *evaluator) agentAttrs() (agent *workflow.Agent, attr func(string) cty.Value) {
	step := e.at.step
	agent = &workflow.Agent{}
	if named := e.attr("agent"); !named.IsNull() {
		found, err := step.File.FindAgent(eval.Text(named))
		if e.as == "" {
			e.fail(step.Attrs["agent"], err)
		}
		e.fail(nil, err)
		agent = cmp.Or(found, agent)
	}
	return agent, func(name string) cty.Value {
		if own := e.attr(name); !own.IsNull() {
			return own
		}
		return e.value(agent.Attrs[name])
	}
}

func (e *evaluator) agent() (*Agent, sdk.Access) {
	options := e.run.Options
	named, attr := e.agentAttrs()
	agent := &Agent{
		Name:         named.Name,
		Description:  eval.Text(attr("description")),
		Prompt:       rawtext.Readable(e.run.withheld.Hide(eval.Text(e.attr("prompt")))),
		Instructions: rawtext.Readable(eval.Text(attr("instructions"))),
		Session:      eval.Text(e.attr("session")),
		Runner:       cmp.Or(eval.Text(attr("runner")), options.Runner),
		Model:        cmp.Or(eval.Text(attr("model")), options.Model),
		MaxTokens:    workflow.Int(attr("max_tokens"), 0),
		MaxTurns:     workflow.Int(attr("max_turns"), defaultMaxTurns),
		MaxHistory:   workflow.Int(attr("max_history"), 0),
		Tools:        workflow.Texts(attr("tools")),
	}
	if temperature := attr("temperature"); !temperature.IsNull() {
		agent.Temperature = new(workflow.Float(temperature))
	}
	access := e.access(named, attr)
	if file := named.Imported; file != nil {
		agent.adopt(file, func(name string) bool { return e.attr(name).IsNull() })
	}
	if options.PreferModel != "" && e.attr("model").IsNull() {
		agent.Wishes.Models = slices.Concat([]string{options.PreferModel}, agent.Wishes.Models)
	}
	if agent.Runner == "" {
		e.fail(nil, errors.New("no runner can work here: `maestro doctor` says what each one needs"))
	}
	agent.Setup = e.setup(e.at.step.File, agent.Runner)
	return agent, access
}

// access takes what [evaluator.agentAttrs] gives.
func (e *evaluator) access(named *workflow.Agent, attr func(string) cty.Value) sdk.Access {
	flag := e.run.Options.Access
	if named.Imported != nil && e.attr("access").IsNull() {
		return importedAccess(named.Imported, flag)
	}
	access, _ := workflow.ParseAccess(cmp.Or(eval.Text(attr("access")), string(flag), string(sdk.AccessRead)))
	return access
}

// As leaves the agent its own attributes, since the step's were meant for the
// first. Only the step's runner holds for both, and its access as a bound.
func (p *progress) As(name string) (*Agent, sdk.Access, error) {
	r := p.run
	r.mu.Lock()
	e := r.evaluator(p.frame).remembering()
	bound, _ := workflow.ParseAccess(cmp.Or(eval.Text(e.attr("access")), string(sdk.AccessFull)))
	e.as = name
	agent, access := e.agent()
	// No transition is under way to write what impure functions gave.
	memos, err := r.takeMemos()
	if p.link == nil {
		r.Journal.Add(memos)
	}
	if r.mu.Unlock(); p.link != nil && len(memos) > 0 && err == nil {
		err = p.link.Send(memos...)
	}
	return agent, access.AtMost(bound), cmp.Or(err, e.err)
}

// adopt takes from an agent's file what the step leaves unset.
func (a *Agent) adopt(file *sdk.Agent, unset func(attribute string) bool) {
	a.Description, a.MaxTokens, a.Temperature = cmp.Or(a.Description, file.Description), cmp.Or(a.MaxTokens, file.MaxTokens), cmp.Or(a.Temperature, file.Temperature)
	if unset("instructions") {
		a.Instructions = file.Instructions
	}
	if unset("max_turns") {
		a.MaxTurns = cmp.Or(file.MaxTurns, a.MaxTurns)
	}
	if unset("model") {
		a.Wishes.Models = file.Models
	}
	if unset("tools") {
		a.Wishes.Tools, a.Wishes.MissingTools = file.Tools, file.MissingTools
	}
}

// importedAccess lets --access set an imported agent's access, up to what its
// tools can use: a reviewer that only reads gains nothing.
func importedAccess(file *sdk.Agent, flag sdk.Access) sdk.Access {
	if most := cmp.Or(file.MostAccess, file.Access); !most.Allows(flag) {
		return most
	}
	return cmp.Or(flag, file.Access)
}

// agentName is the agent that f's step names outright, or "".
func (f *frame) agentName() string {
	if named := f.step.Attrs["agent"]; named != nil && !f.isList() && !f.isLoop() {
		return eval.Text(named.Static)
	}
	return ""
}

func (e *evaluator) setup(file *workflow.Workflow, runner string) sdk.Setup {
	spec, err := file.RunnerSpec(runner, e.run.Catalog)
	e.fail(nil, err)
	setup := sdk.Setup{Runner: spec.Name, Secrets: e.run.Vault.Pick(spec.Secrets)}
	if block := file.Runner(runner); block != nil {
		settings := map[string]cty.Value{}
		for name, expr := range block.Settings {
			settings[name] = e.value(expr)
		}
		fitted, err := block.Fit(settings, e.run.Catalog)
		if e.fail(nil, err); e.err == nil {
			setup.Settings = e.encode(fitted, nil)
		}
	}
	return setup
}
