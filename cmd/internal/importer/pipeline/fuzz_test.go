package pipeline_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/maestro-workflows/maestro/cmd/internal/importer/pipeline"
	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// A pipeline becomes agent steps and nothing else, or mistakes, and never HCL that does not parse.
func FuzzPipeline(f *testing.F) {
	f.Add("name: x\nversion: 1.10\nsettings: {maxParallelAgents: 2, continueOnFailure: yes}\nagents:\n- {id: a, name: A, profile: tester}\n- id: b c\n  profile: REVIEWER\n  dependsOn: [a]\n  customInstructions: |\n    ${x} %{y}\n")
	f.Add("agents:\n- &a {id: a, profile: tester}\n- {<<: *a, id: b, dependsOn: a}\n")
	f.Add("agents: &a [*a]\n---\nx: [")
	f.Fuzz(func(t *testing.T, text string) {
		translation := pipeline.Translate(text)
		if translation.HCL == nil && len(translation.Mistakes) == 0 {
			t.Fatal("there is neither a workflow nor a mistake")
		}
		if _, diags := hclsyntax.ParseConfig(source.Clean(translation.HCL), "", hcl.InitialPos); diags.HasErrors() || len(translation.Origins) != strings.Count(string(translation.HCL), "\n") {
			t.Fatalf("%v, with %d origins, in:\n%s", diags, len(translation.Origins), translation.HCL)
		}
		w, err := load(text)
		if err != nil {
			if !strings.Contains(err.Error(), "(p.yml:") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		for step := range w.Body.All() {
			if step.Kind != workflow.KindAgent || step.Attrs["prompt"].LooksOutside() || len(step.Attrs["prompt"].Secrets()) > 0 {
				t.Errorf("text has become code in:\n%s", translation.HCL)
			}
		}
	})
}

// Any text will do as an id, a name or instructions.
func FuzzPipelineText(f *testing.F) {
	f.Add("a", "${file(\"x\")}\n$${y}")
	f.Add("e\u0301", `"\U0010ff80`)
	f.Fuzz(func(t *testing.T, id, text string) {
		if strings.TrimSpace(id) == "" || id == "next" || !utf8.ValidString(id) || !utf8.ValidString(text) {
			t.Skip("it is no id, or no text")
		}
		w, err := load(fmt.Sprintf("agents:\n- {id: %+q, profile: tester, name: %+q, customInstructions: %+[2]q}\n- {id: next, profile: tester, dependsOn: %+[1]q}", id, text))
		if err != nil {
			t.Fatal(err)
		}
		if first, next := w.Body.Steps[0], w.Body.Steps[1]; len(first.Attrs["prompt"].Refs) != 1 || len(next.Needs) != 1 || next.Needs[0] != first {
			t.Errorf("the references are wrong in:\n%s", w.Translated())
		}
	})
}
