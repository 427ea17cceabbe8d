package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/journal"
	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/sdk"
)

func (s runs) Start(ctx context.Context, request sdk.StartRequest, events sdk.Emitter) (sdk.Run, error) {
	s.store.Warm()
	p := s.load(&request)
	defer p.plugins.Close()
	if p.main != nil && p.Err() == nil {
		p.warm()
		if request.Kind == "" && inRepository(p.Dir) {
			p.plugins.Warm(treeStateTool)
		}
	}
	x, err := s.prepare(ctx, p, request, func(x *execution) { x.checkExecutable(ctx) })
	if err != nil {
		return sdk.Run{}, err
	}
	unlock, err := s.store.Lock(x.header.ID)
	if err != nil {
		return sdk.Run{}, err
	}
	defer unlock()
	return x.execute(ctx, journal.Stored{}, nil, events)
}

// load reads the workflow of a request, and fills in what its kind implies.
func (s *Service) load(request *sdk.StartRequest) *program {
	p := s.newProgram(s.Dir, s.Read)
	p.Shelf = s.shelf(p, request.Kind, nil)
	p.LoadConfig()
	switch request.Kind {
	case "", sdk.KindWorkflow:
		request.Kind = ""
	case sdk.KindTask:
		request.Workflow, request.Access = s.named(string(request.Kind)), cmp.Or(request.Access, p.Config.TaskAccess, sdk.AccessEdit)
	case sdk.KindChat:
		if request.Origin.Session == "" || strings.TrimSpace(request.Inputs["prompt"]) == "" {
			p.Errorf(nowhere, "Nothing to answer", "A chat turn needs a session, and a message that is not empty.")
			return p
		}
		request.Workflow, request.Access = s.named(string(request.Kind)), cmp.Or(request.Access, chatAccess(p.Config))
		request.Inputs = map[string]string{"prompt": request.Inputs["prompt"], "session": request.Origin.Session}
	default:
		p.Errorf(nowhere, "Unknown kind", "A run cannot be of the kind %q.", request.Kind)
		return p
	}
	p.main = p.Load(request.Workflow)
	return p
}

// prepare checks a new run, and returns it with its header once the store is there.
func (s *Service) prepare(ctx context.Context, p *program, request sdk.StartRequest, check func(*execution)) (*execution, error) {
	x, err := s.draft(ctx, p, request, check)
	if err != nil {
		return nil, err
	}
	return x, s.store.Connect()
}

// draft is prepare without the store.
func (s *Service) draft(ctx context.Context, p *program, request sdk.StartRequest, check func(*execution)) (*execution, error) {
	s.check(ctx, p)
	if p.main == nil {
		return nil, invalid(p.Err())
	}
	given := givenInputs(p, request)
	header := &journal.Header{
		ID: newID(), Name: p.main.Name, Dir: s.portable(s.Dir), File: s.portable(p.main.Path),
		Flags: request.Options, Reuse: request.Reuse, Kind: request.Kind, Origin: request.Origin, Trace: s.Trace,
	}
	if request.Kind == sdk.KindTask {
		header.Dir = s.portable(s.Root)
	}
	header.Secrets, header.Keys = p.secretNames()
	header.Keys = append(header.Keys, s.Keys...)
	earlier, err := s.inherit(ctx, p, header, given)
	if err != nil {
		return nil, err
	}
	inputs := p.Bind(p.main, given)
	x := s.newExecution(p, header, header.Flags, secret.Open(s.Root, header.Secrets, header.Keys), maps.Clone(inputs))
	x.run.Past, header.Title = earlier, titleOf(x.run.Vault.Hide(request.Title))
	x.checkWorktrees()
	x.checkAnsweredItems()
	check(x)
	if err := x.refusal(); err != nil {
		return nil, err
	}
	maps.DeleteFunc(inputs, func(name string, _ cty.Value) bool { _, ok := given[name]; return !ok })
	if err := x.fillHeader(inputs); err != nil {
		return nil, invalid(err)
	}
	return x, nil
}

// titleOf takes text without secrets, since a cut could halve one.
func titleOf(text string) string {
	const maxRunes = 100
	line := []rune(strings.Join(strings.Fields(text[:min(len(text), 20*maxRunes)]), " "))
	if len(line) > maxRunes {
		return string(line[:maxRunes-1]) + "…"
	}
	return string(line)
}

func newID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}

func givenInputs(p *program, request sdk.StartRequest) map[string]workflow.Given {
	given := map[string]workflow.Given{}
	if request.InputFile != "" {
		given = p.ReadInputs(request.InputFile)
	}
	for name, typed := range request.Inputs {
		given[name] = workflow.Given{Typed: &typed}
	}
	return given
}

// fillHeader keeps the inputs that were given. Defaults follow from the sources.
func (x *execution) fillHeader(inputs map[string]cty.Value) (err error) {
	h := x.header
	h.Sources, h.Inputs = map[string]string{}, map[string]json.RawMessage{}
	for path, text := range x.Sources {
		h.Sources[x.service.portable(path)] = text
	}
	for _, step := range x.main.Body.Steps {
		h.Steps = append(h.Steps, step.Name)
	}
	for name, input := range inputs {
		if h.Inputs[name], err = value.ToJSON(input); err != nil {
			return fmt.Errorf("the input %q: %w", name, err)
		}
	}
	return nil
}

// checkExecutable checks what the run needs of this machine.
func (x *execution) checkExecutable(ctx context.Context) {
	x.checkInstalled()
	x.checkSecrets(x.run.Vault, x.Secrets)
	x.checkOptions()
	x.checkServers(ctx)
	x.checkRunners(ctx)
}

func (p *program) checkSecrets(vault *secret.Vault, uses []eval.SecretUse) {
	for _, use := range uses {
		if _, err := vault.Get(use.Name); err != nil && !use.Optional {
			p.Errorf(use.Range, "Secret is not set", "%s", eval.Sentence(err))
		}
	}
}

func (x *execution) checkOptions() {
	options := &x.run.Options
	if options.Access != "" {
		var err error
		if options.Access, err = workflow.ParseAccess(string(options.Access)); err != nil {
			x.Errorf(nowhere, "Invalid --access", "%s", eval.Sentence(err))
		}
	}
	if options.Runner != "" {
		if _, err := x.main.RunnerSpec(options.Runner, x.plugins); err != nil {
			x.Errorf(nowhere, "Invalid --runner", "%s", eval.Sentence(err))
		}
	}
	if len(options.Answers) > 0 {
		x.checkAnswers(options.Answers)
	}
	if x.Err() == nil {
		if _, err := x.run.Limits(); err != nil {
			x.Errorf(nowhere, "Invalid limit", "%s", eval.Sentence(err))
		}
	}
}

// walk visits each step once, in sub-workflows too, and those inside it if visit says so.
func (p *program) walk(visit func(addr.Addr, *workflow.Step) bool) {
	seen := map[*workflow.Body]bool{}
	var walk func(addr.Addr, *workflow.Body)
	walk = func(outer addr.Addr, body *workflow.Body) {
		if body == nil || seen[body] {
			return
		}
		seen[body] = true
		for _, step := range body.Steps {
			if at := outer.Step(step.Name); visit(at, step) {
				walk(at, step.Inner())
			}
		}
	}
	walk(addr.Root, p.main.Body)
}
