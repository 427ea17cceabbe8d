//go:build linux

package main

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

// TestProofStoredAServedProjectGoesOn opens a project whose processes were all
// killed, so its last writes are only in Badger's log. The archive must never be
// made again: a change that fails this needs a migration.
func TestProofStoredAServedProjectGoesOn(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader(filepath.Join("testdata", "format-1-served.zip"))
	noError(t, err)
	defer archive.Close()
	p := newMarkedProject(t, nil)
	noError(t, os.Remove(p.path("maestro.hcl")))
	noError(t, os.CopyFS(p.dir, archive))
	model := p.serveModel(func(request standin.Request) standin.Reply {
		switch {
		case wantsNotes(request):
			return standin.Reply{Text: "Newer notes."}
		case taskOf(request) != "":
			p.write("ledger", p.read("ledger")+taskOf(request)+"\n")
		case strings.HasSuffix(request.Text(), "Recall."):
			return toolTurn("recall", `{}`)
		}
		return standin.Reply{Text: "Going on."}
	})

	runs := map[sdk.Status][]sdk.Run{}
	listed, usd := p.listed(), 0.0
	for _, run := range listed {
		cost, _ := run.Usage.Cost()
		runs[run.Status], usd = append(runs[run.Status], run), usd+cost
	}
	if len(listed) != 12 || len(runs[sdk.StatusPending]) != 5 || len(runs[sdk.StatusCompleted]) != 5 {
		t.Fatalf("the runs are %+v", runs)
	}
	if spent, err := p.storeClient().Spent("2027-01-02"); err != nil || spent == 0 || math.Abs(spent-usd) > 1e-9 {
		t.Errorf("the ledger has $%v, and the runs $%v: %v", spent, usd, err)
	}

	waiting := runs[sdk.StatusWaiting][0].ID
	wantJSON(t, p.run(0, "answer", waiting, "ask", "yes", "--json").result().Outputs, `{"all":[149999,"yes"]}`)
	if log := p.run(0, "logs", waiting, "large").stdout.String(); log != strings.Repeat("y\n", 75000) {
		t.Errorf("the log has %d bytes", len(log))
	}
	wantJSON(t, p.run(0, "resume", runs[sdk.StatusInterrupted][0].ID, "--json").result().Outputs, `{"all":["007","Going on."]}`)
	if wantParts(t, string(latestRequest(model).Body), "Work on 007", "called"); len(model.Requests()) != 1 {
		t.Errorf("the agent's last turn took %d requests", len(model.Requests()))
	}

	p.pipeToChat(0, "Recall.")
	var said string
	for _, request := range model.Requests()[1:] {
		said += string(request.Body)
	}
	wantParts(t, said, "The user keeps bees.", "The last word is honey.", "There are nine hives.")
	wantParts(t, p.historyOf("chat:default", 0), "They hum.", "Make a poet.")
	wantParts(t, p.run(0, "agent", "show", "poet").stdout.String(), "Answer in rhyme.", "calculator")

	// A trigger that has forgotten its state makes a new key.
	triggerKey := func() string {
		var state struct{ Key string }
		text, err := p.storeClient().Values("channel cron").Get(t.Context(), "rare")
		noError(t, cmp.Or(err, json.Unmarshal([]byte(text), &state)))
		return state.Key
	}
	key := triggerKey()
	s := p.serve()
	s.awaitLog("scheduled")
	for _, run := range runs[sdk.StatusPending] {
		p.awaitStatus(run.ID, sdk.StatusCompleted)
	}
	p.wantFile("ledger", "high\nCount the hives.\nearly\nlate\nlow\n")
	if now := triggerKey(); now != key || key == "" {
		t.Errorf("the trigger's key was %q, and is %q", key, now)
	}
}
