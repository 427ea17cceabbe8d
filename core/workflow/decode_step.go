package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
)

var (
	kinds      = []Kind{KindAgent, KindCommand, KindShell, KindTool, KindWorkflow, KindAsk, KindGroup}
	retryShape = shape{what: "A retry block", attrs: rules{"attempts": count, "backoff": duration}}
)

// stepShapes has a shape for each kind, and under "" one that takes any attribute.
var stepShapes = sync.OnceValue(func() map[Kind]shape {
	common := rules{
		"description": text, "depends_on": anything, "when": flag, "timeout": timeout,
		"returns": anything, "choices": anything,
		"for_each": collection, "parallel": count,
		"until": {Type: cty.Bool}, "max_iterations": count, "interval": duration, "until_message": text,
		"continue_on_error": flag, "join": flag, "always": flag, "worktree": flag, "merge": flag,
		"queue": {Type: cty.String, Refine: once(func(name cty.Value) error { return CheckQueue(name.AsString()) })},
	}
	exec := rules{"env": {Type: cty.Map(cty.String)}, "stdin": text, "dir": text}
	own := map[Kind][]rules{
		KindAgent:    {agentRules, {"prompt": {Type: cty.String, Required: true, Refine: once(checkPrompt)}, "agent": text, "dir": text, "session": {Type: cty.String, Refine: once(checkFilled)}}},
		KindCommand:  {exec, {"command": {Required: true, RefusesNullItems: true, Refine: checkCommand}}},
		KindShell:    {exec, {"shell": filledText}},
		KindTool:     {{"tool": filledText, "args": {Required: true, Refine: checkObject}, "dir": text, "access": agentRules["access"]}},
		KindWorkflow: {{"workflow": filledText, "inputs": {Refine: checkObject}}},
		KindAsk:      {{"ask": filledText}},
		KindGroup:    {{"output": anything}},
	}
	shapes := map[Kind]shape{}
	elsewhere := func(name string) string {
		var takers []string
		for _, kind := range kinds {
			if _, takes := shapes[kind].attrs[name]; takes {
				takers = append(takers, kind.describe())
			}
		}
		if len(takers) == 0 {
			return ""
		}
		return fmt.Sprintf("%s is only for a step with %s.", name, strings.Join(takers, " or "))
	}
	all := maps.Clone(common)
	blocks := map[string]bool{"retry": false, "budget": false, "step": true}
	for kind, sets := range own {
		attrs := maps.Clone(common)
		for _, set := range sets {
			maps.Copy(attrs, set)
		}
		maps.Copy(all, attrs)
		shapes[kind] = shape{what: "This step", attrs: attrs, blocks: blocks, elsewhere: elsewhere}
	}
	shapes[""] = shape{what: "A step", attrs: all, blocks: blocks}
	return shapes
})

func (k Kind) describe() string {
	if k == KindGroup {
		return "nested steps"
	}
	return string(k)
}

func (d *decoder) step(block *hclsyntax.Block, w *Workflow, in *Body, depth int) {
	found := kindsOf(block)
	s := &Step{Name: block.Labels[0], Kind: d.kindOf(block, found), Range: block.DefRange(), File: w, in: in, syntax: block.Body}
	in.Steps, in.byName[s.Name] = append(in.Steps, s), s
	attrs, blocks, whole := d.readAll(block.Body, stepShapes()[s.Kind])
	s.Attrs, s.misread = attrs, !whole
	if whole && len(found) == 0 {
		d.Errorf(block.DefRange(), "Step does nothing", "Give it one of prompt, command, shell, tool, workflow or ask, or nest steps in it.")
	}
	d.constant(s.Attrs.take("description"))
	s.Join, s.Always, s.Tolerant = d.isSet(s.Attrs.take("join")), d.isSet(s.Attrs.take("always")), d.isSet(s.Attrs.take("continue_on_error"))
	s.dependsOn = d.dependsOn(s.Attrs.take("depends_on"))
	s.Returns = d.returns(s.Attrs.take("returns"), s.Attrs.take("choices"))
	d.checkPairs(s)
	s.Queue = eval.Text(d.constant(s.Attrs.take("queue")))
	merge := s.Attrs.take("merge")
	s.Worktree, s.Merge = d.isSet(s.Attrs.take("worktree")), merge == nil || d.isSet(merge)

	switch s.Kind {
	case KindCommand:
		s.Tool = ExecTool
		d.warnOfShellInCommand(s.Attrs["command"])
	case KindShell:
		s.Tool = ExecTool
		if !d.literalShell(s.Attrs["shell"].Syntax) {
			s.Attrs.take("shell")
		}
	case KindTool:
		s.Tool = eval.Text(d.constant(s.Attrs["tool"]))
	case KindWorkflow:
		if path := eval.Text(d.constant(s.Attrs["workflow"])); path != "" {
			s.Callee = d.include(path, filepath.Dir(d.file), s.Attrs["workflow"].Range())
		}
	}
	reach := depth
	if s.Callee != nil {
		reach += s.Callee.depth
	}
	if reach > maxDepth {
		d.tooDeep(s.Range)
		s.Callee = nil
		return
	}
	w.depth = max(w.depth, reach)
	for _, inner := range blocks {
		if inner.Type == "budget" {
			d.budget(inner, s.Attrs)
			continue
		}
		if inner.Type == "retry" {
			retry, _ := d.read(inner.Body, retryShape)
			d.require(inner, retry, "attempts")
			maps.Copy(s.Attrs, retry)
			continue
		}
		if s.Body == nil {
			s.Body = &Body{byName: map[string]*Step{}, group: s}
		}
		d.step(inner, w, s.Body, depth+1)
	}
}

func kindsOf(block *hclsyntax.Block) (found []Kind) {
	for _, k := range kinds {
		if k != KindGroup && block.Body.Attributes[string(k)] != nil {
			found = append(found, k)
		}
	}
	if slices.ContainsFunc(block.Body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "step" }) {
		found = append(found, KindGroup)
	}
	return found
}

// kindOf returns "" unless the block is of exactly one kind.
func (d *decoder) kindOf(block *hclsyntax.Block, found []Kind) Kind {
	if len(found) == 1 {
		return found[0]
	}
	var names []string
	for _, kind := range found {
		names = append(names, kind.describe())
	}
	if len(found) > 1 {
		d.Errorf(block.DefRange(), "Step does several things", "It has %s. Make each a step of its own.", strings.Join(names, " and "))
	}
	return ""
}

func (d *decoder) checkPairs(s *Step) {
	for _, pair := range [][2]string{{"parallel", "for_each"}, {"max_iterations", "until"}, {"interval", "until"}, {"until_message", "until"}, {"merge", "worktree"}} {
		if attr := s.Attrs[pair[0]]; attr != nil && s.Attrs[pair[1]] == nil && !s.misread {
			d.Errorf(attr.Range(), "Attribute has no effect", "%s only applies to a step with %s. Add that, or remove this.", pair[0], pair[1])
		}
	}
}

func (d *decoder) dependsOn(expr *eval.Expr) []eval.Ref {
	if expr == nil {
		return nil
	}
	items, diags := hcl.ExprList(expr.Syntax)
	if diags.HasErrors() {
		d.Errorf(expr.Range(), "Invalid depends_on", "This must be a list of steps, as in depends_on = [step.NAME].")
	}
	var refs []eval.Ref
	for _, item := range items {
		traversal, diags := hcl.AbsTraversalForExpr(item)
		if !diags.HasErrors() && traversal.RootName() == "step" && len(traversal) == 2 {
			refs = append(refs, eval.RefOf(traversal))
			continue
		}
		name, quoted := eval.Literal(item.(hclsyntax.Expression))
		if !quoted {
			name = cmp.Or(hcl.ExprAsKeyword(item), "NAME")
		}
		d.Errorf(item.Range(), "Invalid depends_on", "Each item must name a whole step, without quotes: step.%s", strings.TrimPrefix(name, "step."))
	}
	return refs
}

const shellHint = `Pass the value in a variable: env = { VALUE = step.NAME.output }, and write "$VALUE" in the script.`

func (d *decoder) literalShell(script hclsyntax.Expression) bool {
	_, literal := eval.Literal(script)
	if !literal {
		d.Errorf(script.Range(), "Interpolation in a shell script",
			"shell must be literal text, so that an agent's words never become code. %s For the shell's own ${NAME}, write $${NAME}.", shellHint)
	}
	return literal
}

func (d *decoder) warnOfShellInCommand(command *eval.Expr) {
	argv, ok := command.Syntax.(*hclsyntax.TupleConsExpr)
	if !ok || len(argv.Exprs) < 3 {
		return
	}
	program, _ := eval.Literal(argv.Exprs[0])
	option, _ := eval.Literal(argv.Exprs[1])
	isShell := slices.Contains([]string{"sh", "bash", "zsh", "dash"}, filepath.Base(program))
	_, interpolates := argv.Exprs[2].(*hclsyntax.TemplateExpr)
	if isShell && strings.HasSuffix(option, "c") && interpolates && len(argv.Exprs[2].Variables()) > 0 {
		d.Warnf(argv.Exprs[2].Range(), "Interpolation in a shell script", "Whatever is put in here runs as code. %s", shellHint)
	}
}
