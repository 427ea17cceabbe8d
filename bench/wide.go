package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/internal/testenv"
)

// sweep is a series of commands in one project, which is timed at a size and at ten times that.
type sweep struct {
	// what has a verb for the size.
	what  string
	size  int
	files func(size int) map[string]string
	// prepare is a shell script that is not timed.
	prepare string
	calls   []call
}

// call is one command of a sweep. RUN stands for the project's newest run.
type call struct{ line, prints string }

func repeated(size int, format string) string {
	var text strings.Builder
	for i := range size {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func workflowOf(text func(size int) string) func(int) map[string]string {
	return func(size int) map[string]string { return map[string]string{"w.hcl": text(size)} }
}

const first = "step \"s0\" {\n  command = [\"true\"]\n}\n"

// sumsHCL is a chain of tool calls, each of which uses the result of the last.
func sumsHCL(size int) string {
	return "step \"s0\" {\n  tool = \"calculator\"\n  args = { expression = \"1\" }\n}\n" +
		repeated(size-1, "step \"s%[2]d\" {\n  tool = \"calculator\"\n  args = { expression = \"${step.s%[1]d.output.result} + 1\" }\n}\n")
}

func asksHCL(size int) string {
	return sumsHCL(size) + fmt.Sprintf("step \"go\" {\n  ask = \"Is ${step.s%d.output.result} right?\"\n}\n", size-1)
}

var sweeps = []sweep{{
	what: "A chain of %d tool calls", size: 1000,
	files: workflowOf(sumsHCL),
	calls: []call{
		{"validate w.hcl", "w.hcl"}, {"fmt --check w.hcl", ""}, {"graph w.hcl", "s9"}, {"run w.hcl --json", `"completed"`},
		{"status RUN", "s9"}, {"logs RUN", "s9"}, {"run w.hcl --json --from RUN", `"reused": true`}, {"stats", "w"}, {"prune RUN --json", "RUN"},
	},
}, {
	what: "The same %d, and then a question", size: 1000,
	files: workflowOf(asksHCL),
	calls: []call{{"run w.hcl --json", `"waiting"`}, {"cancel RUN --json", `"cancelled"`}, {"resume RUN --json", `"waiting"`}, {"answer RUN go yes --json", `"yes"`}},
}, {
	what: "%d workflows of 20 steps", size: 20,
	files: func(size int) map[string]string {
		files := map[string]string{}
		for i := range size {
			files[fmt.Sprintf("workflows/w%d.hcl", i)] = sumsHCL(20)
		}
		return files
	},
	calls: []call{{"init", "hello"}, {"doctor", "is valid"}, {"validate", "w9"}, {"tool list", "calculator"}, {"__complete run w", "w9"}},
}, {
	what: "%d items that each search and slice the outputs of as many", size: 1000,
	files: workflowOf(func(size int) string {
		return fmt.Sprintf(`
step "a" {
  for_each = range(%d)
  tool     = "calculator"
  args     = { expression = "${each.value}" }
}
step "b" {
  for_each = step.a.output
  when     = contains(step.a.output[*].result, each.key) && contains(step.a.output, each.value)
  tool     = "calculator"
  args     = { expression = "${slice(step.a.output, each.key, each.key + 1)[0].result} + ${index(step.a.output, each.value)}" }
}`, size)
	}),
	calls: []call{{"run w.hcl --json", `"b[9]"`}},
}, {
	what: "%d commands at once, which time out after a second", size: 100,
	files: workflowOf(func(size int) string {
		return fmt.Sprintf(`parallel = %[1]d
step "a" {
  for_each          = range(%[1]d)
  command           = ["sleep", "60"]
  timeout           = "1s"
  continue_on_error = true
}`, size)
	}),
	calls: []call{{"run w.hcl --json", "timed out"}},
}, {
	what: "A step that prints %d MB", size: 100,
	files: workflowOf(func(size int) string {
		return fmt.Sprintf("step \"a\" {\n  shell = \"yes 'a line of a build log, which is about as long as most of them are' | head -c %d000000\"\n}\n", size)
	}),
	calls: []call{{"run w.hcl", ""}, {"status RUN", "completed"}, {"logs RUN", "build log"}, {"logs RUN a", "build log"}, {"prune RUN --json", "RUN"}},
}, {
	what: "A repository of %d files", size: 5000,
	files: func(size int) map[string]string {
		files := map[string]string{
			"plain.hcl": first, "worktree.hcl": "step \"a\" {\n  worktree = true\n  shell    = \"echo more >>0/0.txt\"\n}\n",
		}
		for i := range size {
			files[fmt.Sprintf("%d/%d.txt", i/100, i)] = strings.Repeat(fmt.Sprintln("line", i), 50)
		}
		return files
	},
	prepare: "git init -q && git add . && git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm files && sleep 1 && git status",
	calls:   []call{{"run plain.hcl --json", `"completed"`}, {"run worktree.hcl --json", `"completed"`}, {"fmt --check", ""}},
}, {
	what: "%d tests with mocks", size: 100,
	files: func(size int) map[string]string {
		return map[string]string{
			"w.hcl":      "step \"a\" {\n  prompt = \"Count.\"\n}\noutput \"n\" {\n  value = step.a.output\n}\n",
			"w.test.hcl": repeated(size, "test \"t%d\" {\n  mock \"a\" { output = \"%[2]d\" }\n  assert { condition = output.n == \"%[2]d\" }\n}\n"),
		}
	},
	calls: []call{{"test", "passed"}},
}, {
	what: "A pipeline of %d agents", size: 100,
	files: func(size int) map[string]string {
		return map[string]string{"p.yml": "name: p\nagents:\n  - id: a0\n    profile: REVIEWER\n" + repeated(size-1, "  - id: a%[2]d\n    profile: REVIEWER\n    dependsOn: [a%[1]d]\n")}
	},
	calls: []call{{"convert p.yml", `step "a9"`}},
}, {
	what: "%d agent files", size: 100,
	files: func(size int) map[string]string {
		files := map[string]string{}
		for i := range size {
			files[fmt.Sprintf(".claude/agents/a%d.md", i)] = fmt.Sprintf("---\nname: a%d\ndescription: Reviews.\n---\n%s", i, strings.Repeat("Be thorough.\n", 300))
		}
		return files
	},
	calls: []call{{"agent list", "a9"}, {"agent show a9", "thorough"}, {"init", "hello"}, {"doctor", "is valid"}},
}}

// wide times the other commands, once each, since several change what the next would find.
func (b *bench) wide(ctx context.Context) error {
	fmt.Fprint(b.out, "\n| Input | Command | ms | At ten times the size | Growth |\n|---|---|--:|--:|--:|\n")
	for _, s := range sweeps {
		size := max(s.size*b.steps/1000, 10)
		usual, err := b.sweep(ctx, s, size)
		large, largeErr := b.sweep(ctx, s, 10*size)
		if err := cmp.Or(err, largeErr); err != nil {
			return err
		}
		for i, what := 0, fmt.Sprintf(s.what, size); i < len(s.calls); i, what = i+1, "" {
			fmt.Fprintf(b.out, "| %s | `%s` | %s | %s | %.1f |\n", what, s.calls[i].line, ms(usual[i]), ms(large[i]), float64(large[i])/float64(usual[i]))
		}
	}
	return b.pluginFirstUse(ctx)
}

func (b *bench) sweep(ctx context.Context, s sweep, size int) (taken []time.Duration, err error) {
	p, err := b.newProject(b.maestro, workload{source: first})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, b.settle(ctx), os.RemoveAll(p.dir)) }()
	if err := p.write(s.files(size)); err != nil {
		return nil, err
	}
	if _, _, err := p.execute(ctx, "/bin/sh", "-c", s.prepare); err != nil {
		return nil, err
	}
	for _, c := range s.calls {
		args := strings.Fields(c.line)
		if i := slices.Index(args, "RUN"); i >= 0 {
			if args[i], err = p.newestRun(ctx); err != nil {
				return nil, err
			}
			c.prints = strings.ReplaceAll(c.prints, "RUN", args[i])
		}
		took, err := p.expect(ctx, c.prints, args...)
		if err != nil {
			return nil, err
		}
		taken = append(taken, took.wall)
	}
	return taken, nil
}

// pluginFirstUse times the install of a WASM plugin in Go, the largest kind, and its first two calls.
func (b *bench) pluginFirstUse(ctx context.Context) error {
	module, err := testenv.BuildWASM("examples/plugins/words", b.root)
	if err != nil {
		return err
	}
	use := call{`tool call words.count {"text":"one"}`, "1"}
	taken, err := b.sweep(ctx, sweep{
		files: func(int) map[string]string { return nil },
		calls: []call{{"plugin install --yes " + module, ""}, use, use},
	}, 0)
	if err == nil {
		fmt.Fprintf(b.out, "\nA WASM plugin in Go: `plugin install` %s, the first `tool call` %s, and the second %s.\n", ms(taken[0]), ms(taken[1]), ms(taken[2]))
	}
	return err
}
