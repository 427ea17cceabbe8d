package main

import (
	"fmt"
	"strings"
)

const (
	parallel = 8
	program  = "/bin/true"
)

// workload is a graph of steps that each start a program, or with no command call a tool.
type workload struct {
	fan     bool // side by side and then a join, not one after another
	size    int
	command []string
	// items has Maestro write a fan as one step with for_each, as the peers' drivers write a loop.
	items bool
	// graph, if set, gives the steps one by one, and lets all of them work at once.
	graph []step
	// source, if set, is a workflow that only Maestro can run, and that completes size steps and items.
	source string
}

type step struct {
	name           string
	after, command []string
}

func (w workload) steps() []step {
	steps := w.graph
	var names []string
	for i := range w.size {
		s := step{name: fmt.Sprint("s", i), command: w.command}
		if !w.fan && i > 0 {
			s.after = []string{names[i-1]}
		}
		steps, names = append(steps, s), append(names, s.name)
	}
	if w.fan {
		steps = append(steps, step{"last", names, w.command})
	}
	return steps
}

func (w workload) parallel() int { return max(parallel, len(w.graph)) }

func (w workload) hcl() string {
	if w.source != "" {
		return w.source
	}
	var out strings.Builder
	fmt.Fprintf(&out, "parallel = %d\n", w.parallel())
	steps := w.steps()
	if w.items {
		steps = []step{{name: "each", command: w.command}, {"last", []string{"each"}, w.command}}
	}
	for i, s := range steps {
		fmt.Fprintf(&out, "\nstep %q {\n", s.name)
		number := fmt.Sprint(i)
		if w.items && i == 0 {
			number = "${each.value}"
			fmt.Fprintf(&out, "  for_each = range(%d)\n", w.size)
		}
		if s.command == nil {
			fmt.Fprintf(&out, "  tool = \"calculator\"\n  args = { expression = \"%s + 1\" }\n", number)
		} else {
			fmt.Fprintf(&out, "  command = [\"%s\"]\n", strings.Join(s.command, `", "`))
		}
		if len(s.after) > 0 {
			fmt.Fprintf(&out, "  depends_on = [step.%s]\n", strings.Join(s.after, ", step."))
		}
		out.WriteString("}\n")
	}
	return out.String()
}

func (w workload) makefile() string {
	var out strings.Builder
	var names []string
	for _, s := range w.steps() {
		fmt.Fprintf(&out, "%s: %s\n\t%s\n", s.name, strings.Join(s.after, " "), strings.Join(s.command, " "))
		names = append(names, s.name)
	}
	return fmt.Sprintf("all: %s\n.PHONY: all %[1]s\n%s", strings.Join(names, " "), &out)
}
