package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/plughost"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// addServers adds the servers of the mcp blocks, and contacts none.
func (p *program) addServers() {
	blocks := slices.Clone(p.Config.Servers)
	for _, w := range p.Workflows {
		blocks = append(blocks, w.Servers...)
	}
	p.servers = map[string]*workflow.Server{}
	for i, block := range blocks {
		if other := p.servers[block.Name]; other != nil && other.Text == block.Text && other.Dir == block.Dir {
			continue
		}
		p.servers[block.Name] = block
		err := p.plugins.AddServer(&plughost.Server{
			Name: block.Name, Shared: i < len(p.Config.Servers), Access: block.Access, Version: fmt.Sprintf("%x", sha256.Sum256([]byte(block.Text))),
			Settings: func(vault *secret.Vault) (json.RawMessage, error) { return serverSettings(block, vault) },
		})
		if err != nil {
			p.Errorf(block.Range, "Name is taken", "%s", eval.Sentence(err))
		}
	}
}

func serverSettings(block *workflow.Server, vault *secret.Vault) (json.RawMessage, error) {
	settings := map[string]any{"name": block.Name, "dir": block.Dir, "hidden": vault.Names()}
	for name, expr := range block.Attrs {
		v, err := expr.Value(outsideRun{block.Dir, vault})
		if err != nil {
			return nil, err
		}
		if name == "start_timeout" || name == "idle_timeout" {
			settings[name] = workflow.Duration(v, 0)
		} else if settings[name], err = value.ToJSON(v); err != nil {
			return nil, expr.Errorf("%w", err)
		}
	}
	return json.Marshal(settings)
}

// outsideRun is the scope of an expression that refers to nothing of a run, and is not journaled.
type outsideRun struct {
	dir   string
	vault *secret.Vault
}

func (o outsideRun) Dir() string                        { return o.dir }
func (o outsideRun) Secret(name string) (string, error) { return o.vault.Get(name) }
func (outsideRun) Resolve(eval.Ref) (cty.Value, error)  { return cty.NilVal, eval.ErrUnknown }

func (outsideRun) Remember(_ string, compute func() (json.RawMessage, error)) (json.RawMessage, error) {
	return compute()
}

// discover lists the servers that patterns need, and reports whether it learnt of more tools.
func (p *program) discover(ctx context.Context, patterns ...string) bool {
	found, failures := p.plugins.Discover(ctx, patterns...)
	for _, failure := range failures {
		p.Errorf(p.servers[failure.Name].Range, "Cannot use the MCP server", "%s", eval.Sentence(failure))
	}
	return found
}

// doubtServerTools warns of a name that passed only because a server could have it, and looks like a slip.
func (p *program) doubtServerTools() {
	p.walk(func(_ addr.Addr, step *workflow.Step) bool {
		named, names := step.Attrs["tool"], []string{step.Tool}
		if tools, _ := step.AgentAttr("tools"); tools != nil {
			named, names = tools, workflow.Texts(tools.Static)
		}
		for _, name := range names {
			if meant := p.plugins.Mistaken(name); meant != "" {
				p.Warnf(named.Range(), "Tool may be misspelt", "No plugin has a tool %q, so it must be an MCP server's.%s", name, suggest.DidYouMean(meant))
			}
		}
		return true
	})
}

// checkServers lists the servers that the run is known to use, and checks the
// files again with their tools. A workflow with a mistake starts none.
func (x *execution) checkServers(ctx context.Context) {
	if len(x.servers) == 0 || x.Err() != nil {
		return
	}
	if x.discover(ctx, x.foreseenTools()...) {
		x.Check(x.plugins)
	}
}

// foreseenTools lists the tools of the steps still to run, as far as the inputs
// tell. The workflow must have no mistakes.
func (x *execution) foreseenTools() (patterns []string) {
	x.walk(func(_ addr.Addr, step *workflow.Step) bool {
		forecast := x.run.Foresee(step)
		if forecast.Idle {
			return false
		}
		patterns = append(append(patterns, step.Tool), forecast.Tools...)
		if tools, _ := step.AgentAttr("tools"); tools != nil {
			patterns = append(patterns, workflow.Texts(tools.Static)...)
		}
		return true
	})
	return patterns
}

// discover does for a step's tools what was not foreseen: it lists their servers, and checks their plugins.
func (e executor) discover(ctx context.Context, work *engine.Work) error {
	patterns := []string{work.Tool}
	if work.Agent != nil {
		patterns = work.Agent.Tools
		// Its model would otherwise be left to work around a tool that always fails.
		for _, name := range e.Plugins.Owners(patterns...) {
			if err := e.Plugins.Verify(name); err != nil {
				return sdk.Permanentf("%v", err)
			}
		}
	}
	if _, failures := e.Plugins.Discover(ctx, patterns...); len(failures) > 0 {
		return failures[0]
	}
	if work.Step.Kind == workflow.KindTool && work.Access == "" {
		spec, _ := e.Plugins.Tool(work.Tool) // the call reports a wrong name
		work.Access = spec.Access
	}
	return nil
}
