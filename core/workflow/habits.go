package workflow

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/maestro-workflows/maestro/core/eval/suggest"
)

// counterpart returns this language's word for one of Terraform's or GitHub Actions'.
func counterpart(name string) string {
	return map[string]string{
		"run": "shell", "script": "shell", "cmd": "command", "if": "when", "condition": "when", "needs": "depends_on",
		"uses": "workflow", "with": "inputs", "count": "for_each", "matrix": "for_each", "name": "description",
		"working-directory": "dir", "working_directory": "dir", "cwd": "dir", "environment": "env",
		"timeout-minutes": "timeout", "timeout_minutes": "timeout", "retries": "retry", "max_attempts": "attempts",
		"variable": "input", "resource": "step", "job": "step", "task": "step", "module": "step",
		"system": "instructions", "system_prompt": "instructions",
	}[name]
}

// hint ends a message about a name that the block does not take.
func (s shape) hint(name, fallback string) string {
	meant := counterpart(name)
	_, isAttribute := s.attrs[meant]
	if _, isBlock := s.blocks[meant]; isAttribute || isBlock {
		return suggest.DidYouMean(meant)
	}
	return fallback
}

// explainSyntax keeps the first syntax error of each line, since the others
// follow from it, and names the cure where the text is another language's.
func explainSyntax(diags hcl.Diagnostics, name string, text []byte) hcl.Diagnostics {
	if !diags.HasErrors() {
		return diags
	}
	if extension := strings.ToLower(filepath.Ext(name)); slices.Contains([]string{".yml", ".yaml", ".json"}, extension) {
		diags[0].Detail += " This file is read as HCL, not as " + strings.ToUpper(extension[1:]) + "."
		return diags[:1]
	}
	diags = slices.CompactFunc(diags, func(a, b *hcl.Diagnostic) bool {
		return a.Subject != nil && b.Subject != nil && a.Subject.Start.Line == b.Subject.Start.Line
	})
	for _, diag := range diags[:min(len(diags), maxReported)] {
		if diag.Subject == nil {
			continue
		}
		at := min(diag.Subject.Start.Byte, len(text))
		line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:at], '\n')+1:], []byte("\n"))
		switch {
		case bytes.Contains(line, []byte("${{")):
			diag.Detail = `An interpolation takes single braces, and stands in quotes: "${input.NAME}". For those very characters, write $${{.`
		case bytes.Contains(line, []byte("${")) && strings.Contains(diag.Summary, "interpolation"):
			diag.Detail += " For the shell's own ${NAME}, write $${NAME}."
		case diag.Summary == "Invalid escape sequence":
			diag.Detail += ` For a backslash, write \\ or use a heredoc.`
		case bytes.Contains(line, []byte("<<")) && len(bytes.TrimRight(line, " \t")) < len(line):
			diag.Detail = "Nothing may follow a heredoc's marker on its line. Remove the space after it."
		case bytes.Contains(line, []byte("\r")):
			diag.Detail += " A line must end with LF or CRLF, and here is a CR alone."
		}
	}
	return diags
}
