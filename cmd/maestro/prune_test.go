//go:build linux

package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/core/session"
)

func TestPruneRemovesOnlyTheSessionsThatNothingNeeds(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"maestro.hcl": fmt.Sprintf(soloChat, "max_history = 2000"), "w.hcl": `
step "draft" {
  session = "held"
  prompt  = "draft."
}
step "ask" { ask = step.draft.output }`})
	model := p.serveModel(numbered)
	p.pipeToChat(0, "idle.", "--session", "idle")
	p.pipeToChat(0, "first. "+strings.Repeat("long ", 30_000))
	p.pipeToChat(0, "second.")
	before := time.Now()
	p.pipeToChat(0, "third.")
	// A command cannot be given so exact a time.
	removed, err := session.NewMemory(p.storeClient(), nil).Prune(t.Context(), session.Pruning{Before: before})
	noError(t, err)
	if history := p.historyOf("chat:default", 0) + p.historyOf("chat:idle", 0); removed != 1 || strings.Contains(history, "first.") || strings.Contains(history, "idle.") {
		t.Errorf("%d sessions went, and this is left: %.200s", removed, history)
	}
	p.run(exitWaiting, "run", "w.hcl")
	wantParts(t, p.run(0, "prune", "--sessions", "1h").stdout.String(), "Removed 0 runs.")
	wantParts(t, p.run(0, "prune", "--sessions", "0", "--dry-run").stdout.String(), "Would remove 0 runs and 1 session.")
	p.pipeToChat(0, "fourth.")
	wantHeard(t, model, 1, "A summary of", "second.", "third.", "fourth.")

	wantParts(t, p.run(0, "prune", "--sessions", "0").stdout.String(), "Removed 0 runs and 1 session.")
	if p.pipeToChat(0, "anew."); latestRequest(model).Text() != "anew." {
		t.Errorf("the model saw %q", latestRequest(model).Text())
	}
	wantParts(t, p.historyOf("held", 0), "draft.")
}

func TestAWebhooksBodyOutlastsItsRunForAWhile(t *testing.T) {
	t.Parallel()
	const config = `
channel "rest" { webhook_memory = %q }
trigger "push" {
  webhook_secret = "shared-with-the-sender"
  workflow       = "w"
}`
	p := newProject(t, map[string]string{"maestro.hcl": fmt.Sprintf(config, "1h"), "workflows/w.hcl": `output "one" { value = 1 }`})
	server, api := p.serveAPI()
	deliver := func(body string) int {
		mac := hmac.New(sha256.New, []byte("shared-with-the-sender"))
		mac.Write([]byte(body))
		status, _, _ := api.open("POST /hooks/push", body, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		return status
	}
	wantJSON(t, deliver(`"pruned"`), "202")
	eventually(func() bool { return strings.Contains(p.run(0, "prune", "--older-than", "0").stdout.String(), "1 run") })
	wantJSON(t, []int{deliver(`"pruned"`), deliver(`"kept"`)}, "[409, 202]")

	server.stop()
	p.write("maestro.hcl", fmt.Sprintf(config, "1s"))
	_, api = p.serveAPI()
	if !eventually(func() bool { time.Sleep(100 * time.Millisecond); return deliver(`"pruned"`) == 202 }) {
		t.Error("the body is never forgotten")
	}
	wantJSON(t, deliver(`"kept"`), "409")
}
