package agentcli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/maestro-workflows/maestro/internal/disk"
)

func TestOnlyTheLastJobToLeaveTidiesAFolder(t *testing.T) {
	dir := t.TempDir()
	enter := func() *Job {
		job, err := newJob(t.Context(), false)
		if err == nil {
			err = job.Occupy(dir, "session")
		}
		if err != nil {
			t.Fatal(err)
		}
		return job
	}
	killed, resumed := enter(), enter()
	login, session := filepath.Join(dir, "login"), filepath.Join(dir, "session")
	for _, path := range []string{login, session} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if killed.close(); !disk.Exists(login) {
		t.Error("the earlier job removed a file that the later one uses")
	}
	if resumed.close(); disk.Exists(login) || !disk.Exists(session) {
		t.Errorf("after the last job the login is there: %t, and the session: %t", disk.Exists(login), disk.Exists(session))
	}
}
