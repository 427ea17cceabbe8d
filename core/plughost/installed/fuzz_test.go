package installed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A lock file is refused by name, or else is safe to use, and stays the same when it is written again.
func FuzzLock(f *testing.F) {
	f.Add([]byte(`{"format": 1, "plugins": [{"name": "a", "source": "./a.wasm", "kind": "wasm", "sha256": {"wasm": "` + strings.Repeat("0a", 32) + `"},
		"archive": {"wasm": "x"}, "grants": {"read": ["docs"]},
		"manifest": {"name": "a", "protocol": 1, "tools": [{"name": "t", "input": {"type": "object", "properties": {"a": true}}}]}}]}`))
	f.Add([]byte("\ufeff{\"format\": 2, \"plugins\": [null]}"))
	root := f.TempDir()
	path := filepath.Join(root, LockName)
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		var written [2]string
		for i := range written {
			lock, err := ReadLock(root)
			if err != nil && i == 0 && strings.HasPrefix(err.Error(), LockName) {
				return
			} else if err != nil {
				t.Fatalf("reading %d: %v", i+1, err)
			}
			for _, entry := range lock.Plugins {
				for _, hash := range entry.SHA256 { // it becomes a file's name
					if len(hash) != 64 || strings.Trim(hash, "0123456789abcdefABCDEF") != "" || lock.Find(entry.Source) == nil {
						t.Fatalf("it has %+v", entry)
					}
				}
			}
			if err := lock.Write(root); err != nil {
				t.Fatal(err)
			}
			text, _ := os.ReadFile(path) // an empty one is removed
			written[i] = string(text)
		}
		if written[0] != written[1] {
			t.Errorf("it is first\n%s\nand then\n%s", written[0], written[1])
		}
	})
}
