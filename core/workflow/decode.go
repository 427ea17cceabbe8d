package workflow

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/suggest"
)

// decoder reads the blocks of one file.
type decoder struct {
	*Loader
	file     string
	path     cty.Value
	declared map[[2]string]*hcl.Range // by block type and label
}

func (l *Loader) decoderFor(file string) *decoder {
	return &decoder{Loader: l, file: file, path: eval.Path(filepath.Dir(file), l.Root), declared: map[[2]string]*hcl.Range{}}
}

// shape is what a kind of block may hold.
type shape struct {
	what  string // as in "a step"
	attrs rules
	// blocks says, for each type of nested block, whether it takes a label.
	blocks map[string]bool
	// elsewhere explains an attribute that is known, but does not belong here.
	elsewhere func(name string) string
}

// read returns the attributes and blocks that fit, and reports the others.
func (d *decoder) read(body *hclsyntax.Body, s shape) (Attrs, []*hclsyntax.Block) {
	attrs := make(Attrs, len(body.Attributes))
	for name, attr := range body.Attributes {
		_, isBlock := s.blocks[name]
		switch rule, ok := s.attrs[name]; {
		case ok:
			attrs[name] = d.expr(name, attr.Expr, rule)
		case isBlock:
			d.Errorf(attr.NameRange, "Unsupported attribute", "%s is a block: write it with braces and no equals sign.", name)
		case s.elsewhere != nil && s.elsewhere(name) != "":
			d.Errorf(attr.NameRange, "Unsupported attribute", "%s", s.elsewhere(name))
		default:
			d.Errorf(attr.NameRange, "Unsupported attribute", "%s has no attribute %q.%s", s.what, name, s.hint(name, suggest.AlternativeKeys(name, s.attrs)))
		}
	}
	var blocks []*hclsyntax.Block
	once := map[string]bool{}
	for _, block := range body.Blocks {
		_, isAttribute := s.attrs[block.Type]
		switch labelled, ok := s.blocks[block.Type]; {
		case !ok && isAttribute:
			d.Errorf(block.TypeRange, "Unsupported block type", "%s is an attribute here: write %[1]s = and its value.", block.Type)
		case !ok:
			d.Errorf(block.TypeRange, "Unsupported block type", "%s has no block %q.%s", s.what, block.Type, s.hint(block.Type, suggest.AlternativeKeys(block.Type, s.blocks)))
		case labelled && d.named(block):
			blocks = append(blocks, block)
		case labelled:
		case len(block.Labels) > 0:
			d.Errorf(block.LabelRanges[0], "Extraneous label", "A %s block takes no name.", block.Type)
		case once[block.Type] && !slices.Contains([]string{"locals", "assert", "secret_header"}, block.Type):
			d.Errorf(block.TypeRange, "Duplicate block", "There is a %s block here already. Keep one.", block.Type)
		default:
			blocks, once[block.Type] = append(blocks, block), true
		}
	}
	return attrs, blocks
}

// readAll is read that also reports whether all fitted. If not, what seems to
// be missing may only be misspelt, and is no further mistake.
func (d *decoder) readAll(body *hclsyntax.Body, s shape) (_ Attrs, _ []*hclsyntax.Block, whole bool) {
	attrs, blocks := d.read(body, s)
	return attrs, blocks, len(attrs) == len(body.Attributes) && len(blocks) == len(body.Blocks)
}

func (d *decoder) named(block *hclsyntax.Block) bool {
	if len(block.Labels) != 1 {
		d.Errorf(block.DefRange(), "Wrong number of labels", `This block takes one name, as in %s "NAME" { ... }.`, block.Type)
		return false
	}
	name, at := block.Labels[0], block.LabelRanges[0]
	referable := block.Type == "input" || block.Type == "plugin" || block.Type == "mcp" || block.Type == "channel" || block.Type == "trigger"
	if name == "" || referable && !hclsyntax.ValidIdentifier(name) {
		d.Errorf(at, "Invalid name", "The name of this %s must start with a letter, and hold only letters, digits, _ and -.", block.Type)
		return false
	}
	return d.unique(block.Type, name, at)
}

func (d *decoder) unique(kind, name string, at hcl.Range) bool {
	key := [2]string{kind, name}
	if first, taken := d.declared[key]; taken {
		d.Errorf(at, "Duplicate "+kind, "The %s %q is declared at %s already. Names are unique in a file.", kind, name, eval.Place(*first))
		return false
	}
	d.declared[key] = &at
	return true
}

func (d *decoder) expr(name string, syntax hclsyntax.Expression, rule eval.Rule) *eval.Expr {
	expr := eval.New(name, syntax, rule, d.path)
	for _, use := range expr.Secrets() {
		if use.Name == "" || strings.ContainsAny(use.Name, "]:= ") {
			d.Errorf(use.Range, "Invalid secret name", `secret() takes the literal name of a variable, as in secret("API_TOKEN"), so that its value is masked from the first step on.`)
		} else {
			d.Secrets = append(d.Secrets, use)
		}
	}
	return expr
}

// take removes an attribute that is read once, when the file is loaded.
func (a Attrs) take(name string) *eval.Expr {
	expr := a[name]
	delete(a, name)
	return expr
}

// constant returns the value of an attribute that cannot depend on a run. It
// is null if the attribute is not set or is wrong.
func (d *decoder) constant(expr *eval.Expr) cty.Value {
	null := cty.NullVal(cty.DynamicPseudoType)
	if expr == nil || d.add(expr.Check(func(eval.Ref) cty.Value { return cty.DynamicVal })) {
		return null
	}
	if len(expr.Refs) > 0 || !expr.Static.IsWhollyKnown() {
		d.Errorf(expr.Range(), "Value must be literal", "%s is read before the run, so it cannot use inputs, locals, steps, files or the environment. Text needs quotes.", expr.Name)
		return null
	}
	return expr.Static
}

func (d *decoder) isSet(expr *eval.Expr) bool {
	v := d.constant(expr)
	return !v.IsNull() && v.True()
}

func (d *decoder) require(block *hclsyntax.Block, attrs Attrs, name string) {
	if misspelt := len(attrs) < len(block.Body.Attributes); attrs[name] == nil && !misspelt {
		d.Errorf(block.DefRange(), "Missing attribute", "This %s block needs the attribute %q.", block.Type, name)
	}
}
