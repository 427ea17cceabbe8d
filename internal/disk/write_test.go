//go:build unix

package disk

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReplaceKeepsModeAndLinks(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(Write(file, []byte("old"), 0o600), os.Chmod(file, 0o666), os.Symlink(file, link), Replace(link, []byte("new"))); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(file)
	if info, _ := os.Stat(file); string(content) != "new" || info.Mode() != 0o666 {
		t.Errorf("it holds %q, with the mode %v", content, info.Mode())
	}
}

func TestFailedWriteLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	taken := filepath.Join(dir, "folder")
	if err := os.Mkdir(taken, 0o700); err != nil {
		t.Fatal(err)
	}
	err := Write(taken, []byte("new"), 0o600)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("got %v, and the entries %v", err, entries)
	}
}
