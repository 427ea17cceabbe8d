package plughost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/schemas"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/sdk"
)

// clientPlugin is the built-in that speaks MCP. Only the host sees its tools.
const clientPlugin = "mcp"

// Server is an MCP server. Until [Host.Discover] has listed its tools, it is
// taken to have any tool, with any arguments and output.
type Server struct {
	Name string
	// Shared says that it is the project's, so a workflow's own come first for a short name.
	Shared bool
	// Access is what each tool needs, or empty for what the client makes of its hints.
	Access  sdk.Access
	Version string
	// Settings returns what the client needs to reach it.
	Settings func(*secret.Vault) (json.RawMessage, error)

	vault atomic.Pointer[secret.Vault]
	tools atomic.Pointer[[]sdk.ToolSpec] // under their full names
}

// ServerError is why the tools of the server called Name could not be listed.
type ServerError struct {
	Name string
	error
}

// AddServer adds a server, after all plugins, and does not contact it.
func (h *Host) AddServer(server *Server) error {
	if h.plugin(server.Name) != nil || h.server(server.Name) != nil {
		return fmt.Errorf("another plugin or MCP server is called %q already: give this one another name", server.Name)
	}
	h.servers = append(h.servers, server)
	return nil
}

func (h *Host) server(name string) *Server {
	if i := slices.IndexFunc(h.servers, func(s *Server) bool { return s.Name == name }); i >= 0 {
		return h.servers[i]
	}
	return nil
}

// serversFor returns the servers that have what pattern names, and those that
// must be listed first to tell. A plugin's tool keeps its short name.
func (h *Host) serversFor(pattern string) (having, unlisted []*Server) {
	if len(h.tools[pattern]) > 0 || pattern == "" {
		return nil, nil
	}
	prefix, _, full := strings.Cut(pattern, ".")
	for _, shared := range []bool{false, true} {
		for _, s := range h.servers {
			switch {
			case s.Shared != shared || full && s.Name != prefix:
			case s.tools.Load() == nil:
				unlisted = append(unlisted, s)
			case pattern == s.Name+".*" || s.find(pattern) != nil:
				having = append(having, s)
			}
		}
		if len(having)+len(unlisted) > 0 {
			break
		}
	}
	return having, unlisted
}

func (s *Server) listed() []sdk.ToolSpec {
	return *cmp.Or(s.tools.Load(), new([]sdk.ToolSpec))
}

func (s *Server) find(name string) *sdk.ToolSpec {
	if !strings.Contains(name, ".") {
		name = s.Name + "." + name
	}
	tools := s.listed()
	if i := slices.IndexFunc(tools, func(spec sdk.ToolSpec) bool { return spec.Name == name }); i >= 0 {
		return &tools[i]
	}
	return nil
}

// serverTools is the counterpart of h.tools.
func (h *Host) serverTools(name string) (found []tool) {
	having, unlisted := h.serversFor(name)
	if len(unlisted) > 0 && !strings.HasSuffix(name, ".*") {
		return []tool{{spec: sdk.ToolSpec{Name: name}, server: unlisted[0]}}
	}
	for _, s := range having {
		if spec := s.find(name); spec != nil {
			found = append(found, tool{spec: *spec, short: strings.TrimPrefix(spec.Name, s.Name+"."), server: s, output: schemas.Prepare(spec.Output)})
		}
	}
	return found
}

// Mistaken returns a plugin's tool that is spelt much like name, if name is a
// short one that only an unlisted server could have.
func (h *Host) Mistaken(name string) string {
	if _, unlisted := h.serversFor(name); len(unlisted) == 0 || strings.Contains(name, ".") {
		return ""
	}
	return suggest.Closest(name, slices.Collect(maps.Keys(h.tools)))
}

// serverToolNames has the names to suggest.
func (h *Host) serverToolNames() (names []string) {
	for _, s := range h.servers {
		for _, spec := range s.listed() {
			names = append(names, spec.Name, strings.TrimPrefix(spec.Name, s.Name+"."))
		}
	}
	return names
}

// Discover lists, side by side, the servers that patterns need and no others.
// It reports whether there were any.
func (h *Host) Discover(ctx context.Context, patterns ...string) (found bool, failures []ServerError) {
	for len(failures) == 0 {
		var wanted []*Server
		for _, pattern := range patterns {
			_, unlisted := h.serversFor(pattern)
			wanted = append(wanted, slices.DeleteFunc(unlisted, func(s *Server) bool { return slices.Contains(wanted, s) })...)
		}
		if len(wanted) == 0 {
			break
		}
		found = true
		done := make(chan ServerError)
		for _, s := range wanted {
			go func() { done <- ServerError{s.Name, h.list(ctx, s)} }()
		}
		for range wanted {
			if outcome := <-done; outcome.error != nil {
				failures = append(failures, outcome)
			}
		}
	}
	return found, failures
}

func (h *Host) list(ctx context.Context, s *Server) error {
	var result sdk.ToolResult
	err := Persist(func(error) (err error) {
		result, err = h.askClient(ctx, s, "list", map[string]any{}, sdk.EmitterFunc(func(sdk.Event) {}))
		return err
	})
	var tools []sdk.ToolSpec
	if err := cmp.Or(err, json.Unmarshal(result.Output, &tools)); err != nil {
		return err
	}
	for i, spec := range tools {
		tools[i].Name, tools[i].Access = s.Name+"."+spec.Name, cmp.Or(s.Access, spec.Access)
	}
	s.tools.Store(&tools)
	return nil
}

func (h *Host) callServer(ctx context.Context, t tool, call sdk.Call, events sdk.Emitter) (sdk.ToolResult, error) {
	// The workflow may have been checked before the schema was known.
	if err := schemas.Validate(t.spec.Input, call.Args); err != nil {
		return sdk.ToolResult{}, sdk.Permanentf("the arguments do not fit %s: %v", t.spec.Name, err)
	}
	result, err := h.askClient(ctx, t.server, "call", map[string]any{"tool": t.short, "args": call.Args}, events)
	if err := cmp.Or(err, t.checkOutput(result)); err != nil {
		return sdk.ToolResult{}, err
	}
	return result, nil
}

func (h *Host) askClient(ctx context.Context, s *Server, action string, request map[string]any, events sdk.Emitter) (_ sdk.ToolResult, err error) {
	if request["server"], err = s.Settings(s.vault.Load()); err != nil {
		return sdk.ToolResult{}, sdk.Permanentf("%v", err)
	}
	args, err := json.Marshal(request)
	if err != nil {
		return sdk.ToolResult{}, err
	}
	return h.plugin(clientPlugin).call(ctx, sdk.Call{Scope: sdk.Scope{Access: sdk.AccessFull}, Tool: action, Args: args}, events)
}
