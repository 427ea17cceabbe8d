package agentmaestro

import (
	"bytes"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/maestro-workflows/maestro/core/eval/source"
)

// A config.yaml always gives the same HCL, which holds only plain values, and no shell that it did not ask for.
func FuzzConfig(f *testing.F) {
	f.Add("bridge:\n  agent_bridge_dir: tasks\n  max_concurrent_tasks: 2\n  task_timeout_seconds: 1.5\nrunners:\n  default: copilot_cli\n  copilot_cli:\n    model: m\n    command: c\n    allow_all_tools: yes\n    extra_args: ['${x}', 7]\n")
	f.Add("bridge: &b {max_concurrent_tasks: .inf, task_timeout_seconds: .nan}\nproject: {<<: *b}\n")
	f.Add("runners: &r {copilot_cli: *r}\n---\nbridge: [")
	f.Fuzz(func(t *testing.T, text string) {
		config := Read(text)
		if again := Read(text); !bytes.Equal(again.HCL, config.HCL) {
			t.Fatalf("it gives\n%s\nand then\n%s", config.HCL, again.HCL)
		}
		file, diags := hclsyntax.ParseConfig(source.Clean(config.HCL), "", hcl.InitialPos)
		if diags.HasErrors() || config.HCL == nil && len(config.Mistakes) == 0 {
			t.Fatalf("%v in:\n%s", diags, config.HCL)
		}
		if diags := hclsyntax.VisitAll(file.Body.(*hclsyntax.Body), func(node hclsyntax.Node) (diags hcl.Diagnostics) {
			if attribute, ok := node.(*hclsyntax.Attribute); ok {
				_, diags = attribute.Expr.Value(nil)
			}
			return diags
		}); diags.HasErrors() {
			t.Errorf("%v in:\n%s", diags, config.HCL)
		}
		if bytes.Contains(config.HCL, []byte("\n  access  = \"full\"")) && !strings.Contains(text, "allow_all_tools") && !strings.ContainsAny(text, `\!`) {
			t.Errorf("it has full access:\n%s", config.HCL)
		}
	})
}
