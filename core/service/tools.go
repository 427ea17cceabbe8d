package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/maestro-workflows/maestro/core/schemas"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

// isInternal tells the tools that only Maestro itself calls.
func isInternal(tool sdk.ToolSpec) bool { return strings.HasPrefix(tool.Name, "worktree.") }

// projectTools loads the plugins of maestro.hcl. The caller closes them.
func (s *Service) projectTools(ctx context.Context) *program {
	p := s.newProgram(s.Dir, s.Read)
	p.LoadConfig()
	s.check(ctx, p)
	return p
}

// Tools lists the built-in tools and those of the plugins and MCP servers in maestro.hcl, by full name.
// If a server fails, it returns all the others' tools with the error.
func (s *Service) Tools(ctx context.Context) ([]sdk.ToolSpec, error) {
	p := s.projectTools(ctx)
	defer p.plugins.Close()
	if err := p.Err(); err != nil {
		return nil, err
	}
	var all []string
	for name := range p.servers {
		all = append(all, name+".*")
	}
	_, err := s.reach(ctx, p, all...)
	return slices.DeleteFunc(p.plugins.AllTools(), isInternal), err
}

// KnownTools is what [Service.Tools] can tell without contacting a server.
func (s *Service) KnownTools(ctx context.Context) []sdk.ToolSpec {
	p := s.projectTools(ctx)
	defer p.plugins.Close()
	return slices.DeleteFunc(p.plugins.AllTools(), isInternal)
}

// reach gives the plugins their secrets, and lists the servers that patterns need.
func (s *Service) reach(ctx context.Context, p *program, patterns ...string) (*secret.Vault, error) {
	if err := p.Err(); err != nil {
		return nil, err
	}
	secrets, keys := p.secretNames()
	vault := secret.Open(s.Root, secrets, keys)
	p.plugins.UseVault(vault)
	if p.discover(ctx, patterns...); p.Err() != nil {
		return nil, p.Report().Hiding(vault.Hide)
	}
	return vault, nil
}

// CallTool calls a tool outside any run, and stores nothing. With an empty
// access the tool gets what it needs. Secrets are hidden in the result, the
// error, and the tool's log, which goes to log.
func (s *Service) CallTool(ctx context.Context, name string, args json.RawMessage, access string, log func(string)) (sdk.ToolResult, error) {
	p := s.projectTools(ctx)
	defer p.plugins.Close()
	vault, err := s.reach(ctx, p, name)
	if err != nil {
		return sdk.ToolResult{}, err
	}
	call, err := s.checkCall(p, name, args, access)
	if err != nil {
		return sdk.ToolResult{}, invalidf("%s", vault.Hide(err.Error()))
	}

	var logging sync.Mutex
	stream := vault.NewStream()
	result, err := s.callOutside(ctx, p, vault, call, sdk.EmitterFunc(func(event sdk.Event) {
		logging.Lock()
		defer logging.Unlock()
		switch event.Kind {
		case sdk.EventStderr:
			log(stream.Next(event.Text))
		case sdk.EventDenied:
			log("Denied: " + vault.Hide(event.Text) + "\n")
		}
	}))
	log(stream.Rest())
	if size := result.Oversize["output"]; size > 0 {
		return sdk.ToolResult{}, errors.Join(fmt.Errorf("the output has %d bytes, and the limit is %d: have it written to a file", size, sdk.MaxValueBytes), hidden(err, vault))
	}
	result.Output = secret.ShowJSON(vault.MaskJSON(result.Output))
	for name, detail := range result.Details {
		result.Details[name] = secret.ShowJSON(vault.MaskJSON(detail))
	}
	return result, hidden(err, vault)
}

func hidden(err error, vault *secret.Vault) error {
	if err == nil {
		return nil
	}
	return errors.New(vault.Hide(err.Error()))
}

func (s *Service) checkCall(p *program, name string, args json.RawMessage, access string) (call sdk.Call, err error) {
	spec, err := p.plugins.Tool(name)
	if err != nil {
		return call, err
	}
	if isInternal(spec) {
		return call, fmt.Errorf("%s is for Maestro's own use; `maestro tool list` shows the tools that you can call", spec.Name)
	}
	if err := schemas.Validate(spec.Input, args); err != nil {
		return call, fmt.Errorf("the arguments do not fit %s: %w; `maestro tool list --json` shows its schema", spec.Name, err)
	}
	call = sdk.Call{Scope: sdk.Scope{Direct: true, Dir: s.Dir, Root: s.Root, Access: spec.Access}, Tool: spec.Name, Args: args}
	if access != "" {
		if call.Access, err = workflow.ParseAccess(access); err == nil && !call.Access.Allows(spec.Access) {
			err = fmt.Errorf("%s needs --access %s", spec.Name, spec.Access)
		}
	}
	return call, err
}
