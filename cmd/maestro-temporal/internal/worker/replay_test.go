package worker

import (
	"archive/zip"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	temporal "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
)

// A run that is under way must outlive an upgrade of its workers, so the archive is never made again.
// It has the workflow, its blobs, and each history as `temporal workflow show -o json` prints it:
// items, a retry's timer, a question, a failure that withdraws steps, a resume and continue-as-new.
func TestRecordedHistoriesReplay(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join("testdata", "histories-1.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	t.Setenv(flow.BlobsVariable, filepath.Join(dir, "blobs"))
	replayer := temporal.NewWorkflowReplayer()
	new(worker).registerWorkflows(replayer)
	names, _ := fs.Glob(archive, "histories/*/*.json")
	if len(names) == 0 {
		t.Fatal("the archive has no history")
	}
	for _, name := range names {
		file, err := archive.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		history, err := client.HistoryFromJSON(file, client.HistoryJSONOptions{})
		if err == nil {
			execution := workflow.Execution{ID: path.Base(path.Dir(name)), RunID: strings.TrimSuffix(path.Base(name), ".json")}
			err = replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history, temporal.ReplayWorkflowHistoryOptions{OriginalExecution: execution})
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
