//go:build unix

package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/maestro-workflows/maestro/sdk"
)

// TestStoredRunsStillOpen goes on with runs that format 1 wrote. The archive
// must never be made again: a change that fails this needs a migration.
func TestStoredRunsStillOpen(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader(filepath.Join("testdata", "format-1.zip"))
	noError(t, err)
	defer archive.Close()
	p := &project{t: t, dir: tempDir(t), env: cleanEnv(tempDir(t))}
	noError(t, os.CopyFS(p.dir, archive))
	p.write("go", "")

	runs := p.listed()
	var statuses []sdk.Status
	for _, run := range runs {
		statuses = append(statuses, run.Status)
		args := []string{"resume", run.ID, "--json"}
		if run.Status == sdk.StatusWaiting {
			args = []string{"answer", run.ID, "ask", "yes", "--json"}
		}
		wantJSON(t, p.run(0, args...).result().Outputs, `{"result":[200000,["007/2","1e3/2"]]}`)
		wantParts(t, p.run(0, "logs", run.ID, "items").stdout.String(), "007/1")
	}
	wantJSON(t, statuses, `["interrupted","waiting","failed","completed"]`)
	if ran := p.read("ran"); ran != "" {
		t.Errorf("finished steps ran again: %q", ran)
	}
}
