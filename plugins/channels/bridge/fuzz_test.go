package bridge

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
)

// A task file always means the same, also once Maestro has written it again, and names no file outside the project.
func FuzzTaskFile(f *testing.F) {
	f.Add([]byte(`{"id": 7, "instructions": "Fix it", "Priority": "2", "target_files": "a.go", "context": {"a": 1}, "created_at": "2027-01-02T03:04:05Z"}`))
	f.Add([]byte("\ufeff{\"instructions\": [\"a\"], \"target_files\": [\"../x\"], \"result\": null, \"priority\": 1e3}\r\n"))
	f.Add([]byte(`{"INSTRUCTIONS": "a", "Instructions": "b", "instructions": "c", "instructionS": "d"}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const name = "task_a.json"
		task, err := parse(name, &content{data: data})
		if err != nil {
			return
		}
		written := task.encode(pending)
		for _, same := range [][]byte{data, data, written} {
			if again, err := parse(name, &content{data: same}); err != nil || !bytes.Equal(again.encode(pending), written) || again.work() != task.work() {
				t.Fatalf("it is first\n%s\nand then\n%s%v", written, again.encode(pending), err)
			}
		}
		if _, err := task.Request(task.Instructions); err == nil {
			for _, file := range task.TargetFiles {
				if !strings.HasPrefix(filepath.Join("project", file)+"/", "project/") {
					t.Errorf("%q is outside the project", file)
				}
			}
		}
	})
}
