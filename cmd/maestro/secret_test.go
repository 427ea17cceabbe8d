package main

import "testing"

func TestSecretFromDotenvAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{".env": "\ufeffA=first-value\r\n# note\r\nexport B=\"second value\"\r\nC='third$VALUE#'\r\nD=stale\r\n", "main.hcl": `
step "keep" {
  command = ["tee", "kept"]
  stdin   = join("|", [secret("A"), secret("B"), secret("C"), secret("D")])
}
output "kept" { value = step.keep.output }`})
	p.env = append(p.env, "D=from-the-environment")
	if got := p.run(0, "run", "main.hcl").stdout.String(); got != "[secret:A]|[secret:B]|[secret:C]|[secret:D]\n" {
		t.Errorf("it printed %q", got)
	}
	if got := p.read("kept"); got != "first-value|second value|third$VALUE#|from-the-environment" {
		t.Errorf("the step got %q", got)
	}
}
