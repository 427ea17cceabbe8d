package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"
)

// The one sync of a commit rests on how Badger names and fills its files.
func TestTheSyncedFileHoldsTheCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := Folder(".").create(); err != nil {
		t.Fatal(err)
	}
	d, err := openDB()
	if err != nil {
		t.Fatal(err)
	}
	defer d.badger.Close()
	o, files := &operations{shared: &shared{db: d}}, map[string]bool{}
	for i := range 160 {
		key := fmt.Sprintf("key-%04d", i)
		if err := d.write(change{key: key, value: bytes.Repeat([]byte("v"), maxInlineBytes)}); err != nil {
			t.Fatal(err)
		}
		name := d.wal.file.Name()
		if !files[name] || i%40 == 0 {
			if data, err := os.ReadFile(name); err != nil || !bytes.Contains(data, []byte(key)) {
				t.Fatalf("%s was synced, and does not hold %s: %v", name, key, err)
			}
		}
		if files[name] = true; i == 119 {
			if err := errors.Join(o.Remove([]Removal{{Run: "gone"}}, nil), o.Reclaim("", nil), o.Compact(true, nil)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(files) < 3 {
		t.Errorf("the commits went to %v, and should have filled one file and pruned another", files)
	}
}
