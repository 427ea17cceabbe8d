package workflow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/sdk/memo"
)

// Definition returns what the step says, without layout, comments, the steps
// inside it, and what only says which instances there are, or where.
func (s *Step) Definition() []byte {
	var text bytes.Buffer
	writeBody(&text, s.syntax, s.File.source)
	return text.Bytes()
}

// FileText returns all that the agent's file says, which is nothing for a block.
func (a *Agent) FileText() string {
	text, _ := json.Marshal(a.Imported) // it is plain data
	return string(text)
}

func writeBody(w io.Writer, body *hclsyntax.Body, source []byte) {
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		if name != "description" && name != "for_each" && name != "parallel" && name != "queue" {
			fmt.Fprintln(w, name, spelling(body.Attributes[name].Expr, source))
		}
	}
	for _, block := range body.Blocks {
		if block.Type != "step" {
			writeBody(w, block.Body, source)
		}
	}
}

// spellings has short ones, which the steps of a long workflow repeat.
var spellings memo.Table[string, string]

// spelling is the same for two expressions that differ only in layout and comments.
func spelling(expr hclsyntax.Expression, source []byte) string {
	const short = 100
	written := expr.Range().SliceBytes(source)
	if len(written) > short {
		return spell(expr, written)
	}
	text, _ := spellings.Get(string(written), func() (string, error) { return spell(expr, written), nil })
	return text
}

func spell(expr hclsyntax.Expression, written []byte) string {
	text := make([]byte, 0, 256)
	tokens, _ := hclsyntax.LexExpression(slices.Concat(written, []byte("\n")), "", hcl.InitialPos)
	var open []hclsyntax.TokenType
	separate, atStart := false, true
	for _, token := range tokens {
		opens := false
		switch token.Type {
		case hclsyntax.TokenComma:
			separate = true
			continue
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			// In an object, the end of a line stands for a comma.
			separate = separate || len(open) > 0 && open[len(open)-1] == hclsyntax.TokenOBrace && bytes.HasSuffix(token.Bytes, []byte("\n"))
			continue
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen:
			open, opens = append(open, token.Type), true
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen:
			open, separate = open[:max(len(open)-1, 0)], false
		case hclsyntax.TokenOHeredoc, hclsyntax.TokenStringLit, hclsyntax.TokenCHeredoc:
			token.Bytes = nil // the text is taken below, without its indentation
		}
		text = utf8.AppendRune(strconv.AppendBool(text, separate && !atStart), rune(token.Type))
		text = strconv.AppendQuote(text, string(token.Bytes))
		separate, atStart = false, opens
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
			text = append(strconv.AppendQuote(append(text, "cty.StringVal("...), literal.Val.AsString()), ')')
		}
		return nil
	})
	return string(text)
}

// Part is a step, an expression or a declaration that belongs to a larger step.
type Part struct {
	Step *Step
	Expr *eval.Expr
	// File is where it stands, or nil for maestro.hcl. Text is what it says, without layout.
	File *Workflow
	Text string
	// Steers says that Expr decides what runs or is passed on, and is not part of a step's work.
	Steers bool
}

// Parts lists the step, the steps inside it, in sub-workflows too, and every
// expression that one instance of it may evaluate, but for its own file's locals.
func (s *Step) Parts() []Part {
	list := &partList{seen: map[*Workflow]bool{}}
	list.step(s, "for_each", "parallel")
	return list.parts
}

type partList struct {
	parts []Part
	seen  map[*Workflow]bool
}

func (l *partList) step(s *Step, except ...string) {
	l.parts = append(l.parts, Part{Step: s, File: s.File, Text: s.Name + "\n" + string(s.Definition())})
	own := maps.Clone(s.Attrs)
	maps.DeleteFunc(own, func(name string, _ *eval.Expr) bool { return slices.Contains(except, name) })
	l.attrs(own, s.File, s.File.source, "for_each", "when", "until", "max_iterations", "inputs", "output")
	if s.Kind == KindAgent {
		if named := s.Attrs["agent"]; named != nil && named.Static.IsKnown() {
			if agent, _ := s.File.FindAgent(eval.Text(named.Static)); agent != nil {
				l.parts = append(l.parts, Part{Text: agent.FileText()})
			}
		}
		l.declarations(s, &s.File.Declarations, s.File, s.File.source)
		l.declarations(s, &s.File.Config.Declarations, nil, s.File.Config.source)
	}
	if callee := s.Callee; callee != nil {
		if l.seen[callee] {
			return
		}
		l.seen[callee] = true
		l.frameOf(callee)
	}
	if inner := s.Inner(); inner != nil {
		for _, step := range inner.Steps {
			l.step(step)
		}
		l.parts = append(l.parts, Part{Text: "end"})
	}
}

// frameOf adds what a sub-workflow has besides its steps.
func (l *partList) frameOf(callee *Workflow) {
	for _, input := range callee.Inputs {
		text := bytes.NewBufferString(input.Name + "\n")
		writeBody(text, input.syntax, callee.source)
		l.parts = append(l.parts, Part{File: callee, Text: text.String()})
	}
	for _, name := range slices.Sorted(maps.Keys(callee.Locals)) {
		l.attrs(Attrs{name: callee.Locals[name].Expr}, callee, callee.source)
	}
	for _, output := range callee.Outputs {
		l.attrs(Attrs{output.Name: output.Value}, callee, callee.source, output.Name)
	}
}

func (l *partList) declarations(s *Step, declared *Declarations, file *Workflow, source []byte) {
	for _, name := range slices.Sorted(maps.Keys(declared.Agents)) {
		if named := s.Attrs["agent"]; named != nil && (!named.Static.IsKnown() || eval.Text(named.Static) == name) {
			l.attrs(declared.Agents[name].Attrs, file, source)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(declared.Runners)) {
		l.parts = append(l.parts, Part{Text: name + " " + declared.Runners[name].Plugin})
		l.attrs(declared.Runners[name].Settings, file, source)
	}
}

func (l *partList) attrs(attrs Attrs, file *Workflow, source []byte, steering ...string) {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		if expr := attrs[name]; expr != nil {
			l.parts = append(l.parts, Part{Expr: expr, File: file, Text: name + spelling(expr.Syntax, source), Steers: slices.Contains(steering, name)})
		}
	}
}
