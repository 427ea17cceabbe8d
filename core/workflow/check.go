package workflow

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/schemas"
	"github.com/maestro-workflows/maestro/sdk"
)

// Catalog is what the plugins offer. Its errors suggest a name.
type Catalog interface {
	// Tool finds one tool, by its short or its full name.
	Tool(name string) (sdk.ToolSpec, error)
	// Tools also takes "plugin.*".
	Tools(pattern string) ([]sdk.ToolSpec, error)
	Runners() []sdk.RunnerSpec
	// Version changes when the code of a tool does. It is empty for a built-in one.
	Version(tool string) string
	// RunnerVersion is the same for a runner.
	RunnerVersion(runner string) string
}

type checker struct {
	*Loader
	catalog Catalog
	// pluginLost is set if a plugin could not be loaded, so its tools are not known.
	pluginLost bool
	inputs     map[string]schemas.Prepared // by tool
	results    map[string]*toolResult      // likewise
	// plainArgs wait for checkPlainArgs.
	plainArgs []*eval.Expr
}

// Check infers the type of every step, and checks every expression, agent and
// tool of the files that were loaded.
func (l *Loader) Check(catalog Catalog) {
	c := &checker{Loader: l, catalog: catalog, pluginLost: l.lostPlugin(), inputs: map[string]schemas.Prepared{}, results: map[string]*toolResult{}}
	c.declarations(&l.Config.Declarations, view{})
	c.serving(&l.Config.Serving)
	if l.Config.DefaultRunner != nil {
		c.runnerName(l.Config.DefaultRunner, nil)
	}
	for _, w := range l.Workflows {
		// The type of previous is that of a whole pass, so a loop's body needs
		// a first look to find it.
		for step := range w.Body.All() {
			if step.Attrs["until"] != nil {
				before := len(l.diags)
				c.workflow(w)
				l.diags = l.diags[:before]
				break
			}
		}
		c.workflow(w)
		w.instances = c.count(w.Body)
	}
}

func (c *checker) workflow(w *Workflow) {
	for _, local := range w.Locals {
		local.checked = false
	}
	for _, expr := range w.Attrs {
		c.expr(expr, view{w: w})
	}
	c.declarations(&w.Declarations, view{w: w})
	if w.PreferRunner != nil {
		c.runnerName(w.PreferRunner, w)
	}
	top := view{w: w, body: w.Body}
	c.body(top)
	c.checkPlainArgs()
	for _, name := range slices.Sorted(maps.Keys(w.Locals)) {
		c.local(w.Locals[name], w)
	}
	for _, output := range w.Outputs {
		c.expr(output.Value, top)
		c.nulls(output.Value, top)
	}
}

func (c *checker) body(v view) {
	for _, step := range v.body.sorted {
		c.step(step, v)
	}
}

// step widens the view from the outside in, as a run does.
func (c *checker) step(s *Step, v view) {
	v.step = s
	s.conditional = s.Attrs["when"] != nil || s.MayBeSkippedByNeeds()
	for _, ref := range s.dependsOn {
		c.resolve(ref, v)
	}
	over := c.expr(s.Attrs["for_each"], v).Type()
	c.expr(s.Attrs["parallel"], v)
	if s.Attrs["for_each"] != nil {
		key, element, _ := eval.Elements(over)
		if over.IsSetType() {
			key = cty.String
		}
		v.each = cty.Object(map[string]cty.Type{"key": key, "value": element})
	}
	if s.misread { // its for_each or until may be what was refused
		v.each, v.previous = cty.DynamicPseudoType, cty.DynamicPseudoType
	}
	outer := []string{"when", "timeout", "attempts", "backoff", "max_iterations", "usd", "tokens"}
	for _, name := range outer {
		c.expr(s.Attrs[name], v)
	}
	if s.Attrs["until"] != nil {
		v.loop = s
		if v.previous = s.selfType; v.previous == cty.NilType {
			v.previous = cty.DynamicPseudoType
		}
	}
	c.prepareArguments(s)
	for name, expr := range s.Attrs {
		if name == "args" && expr.StandsAlone() {
			if !s.Completed {
				c.plainArgs = append(c.plainArgs, expr)
			}
		} else if !slices.Contains(outer, name) && !slices.Contains([]string{"for_each", "parallel", "until", "interval", "until_message", "output"}, name) {
			c.expr(expr, v)
		}
	}
	if s.Body != nil {
		v.body = s.Body
		c.body(v)
	}
	s.OutputType = c.outputType(s, v)
	if shared := c.results[s.Tool]; shared != nil && s.Returns == nil && !s.Worktree && !s.misread {
		s.selfType = shared.pass
	} else {
		s.selfType = s.passType()
	}
	v.self = s.selfType
	if until := s.Attrs["until"]; c.expr(until, v).IsNull() && until != nil {
		c.Errorf(until.Range(), "Invalid value for until", "It is null, so the loop could never end. Give it a condition, or remove it.")
	}
	c.expr(s.Attrs["interval"], v)
	c.expr(s.Attrs["until_message"], v)
	s.valueType = s.wholeType(over)
	c.warnOfMissingJoin(s)
}

func (c *checker) outputType(s *Step, v view) cty.Type {
	found := cty.DynamicPseudoType
	switch {
	case s.Tool != "":
		found = c.toolStep(s)
	case s.Kind == KindAgent:
		found = cty.String
		c.agentStep(s)
	case s.Kind == KindAsk:
		found = cty.String
	case s.Callee != nil:
		outputs := map[string]cty.Type{}
		for _, output := range s.Callee.Outputs {
			outputs[output.Name] = output.Value.Static.Type()
		}
		found = cty.Object(outputs)
		c.callStep(s)
	case s.Attrs["output"] != nil:
		found = c.expr(s.Attrs["output"], v).Type()
	case s.Body != nil:
		found = s.Body.objectOf(func(inner *Step) cty.Type {
			if !inner.valueType.IsObjectType() {
				return cty.DynamicPseudoType
			}
			return inner.valueType.AttributeType("output")
		})
	}
	if s.Returns == nil {
		return found
	}
	if found != cty.String {
		if _, err := s.Returns.Fit(cty.UnknownVal(found)); err != nil {
			c.Errorf(s.Range, "Output cannot fit returns", "This step gives %s: %s.", eval.Describe(found), err)
		}
	}
	return s.Returns.Type.WithoutOptionalAttributesDeep()
}

func (b *Body) objectOf(member func(*Step) cty.Type) cty.Type {
	members := map[string]cty.Type{}
	for _, step := range b.Steps {
		members[step.Name] = member(step)
	}
	return cty.Object(members)
}

func resultFields(output cty.Type) map[string]cty.Type {
	return map[string]cty.Type{"output": output, "ok": cty.Bool, "status": cty.String, "error": cty.String}
}

func (s *Step) passType() cty.Type {
	if s.misread || s.Kind == "" || s.Kind == KindTool && s.Details == nil { // a mistake that was reported
		return cty.DynamicPseudoType
	}
	fields := resultFields(s.OutputType)
	maps.Copy(fields, s.Details)
	if s.Worktree {
		fields["patch"], fields["worktree"] = cty.String, cty.String
	}
	if s.Body != nil {
		fields["step"] = s.Body.objectOf(func(inner *Step) cty.Type { return inner.valueType })
	}
	return cty.Object(fields)
}

// wholeType is the type of step.NAME, where over is that of its for_each.
func (s *Step) wholeType(over cty.Type) cty.Type {
	if s.Attrs["for_each"] == nil || s.misread {
		return s.selfType
	}
	many := func(each cty.Type) cty.Type {
		switch {
		case over.IsSetType() || value.IsMapping(over):
			return eval.UnknownMap(each).Type()
		case value.IsSequence(over):
			return eval.UnknownList(each).Type()
		}
		return cty.DynamicPseudoType
	}
	fields := resultFields(many(s.OutputType))
	fields["each"] = many(s.selfType)
	return cty.Object(fields)
}
