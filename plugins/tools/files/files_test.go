//go:build unix

package files_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/maestro-workflows/maestro/plugins/tools/files"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
	"github.com/maestro-workflows/maestro/sdk/sdktest"
	"github.com/maestro-workflows/maestro/sdk/wire"
)

func TestMain(m *testing.M) { sdktest.Main(m, files.Plugin()) }

type args = map[string]any

type project struct {
	*testing.T
	dir    string
	client *wire.Client
}

func newProject(t *testing.T, contents map[string]string) project {
	t.Parallel()
	p := project{t, filepath.Join(t.TempDir(), "project"), sdktest.Launch(t)}
	for name, content := range contents {
		p.put(name, content)
	}
	return p
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) put(name, content string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(content), 0o644))
}

func (p project) holds(name, want string) {
	p.Helper()
	if got, err := os.ReadFile(p.path(name)); err != nil || string(got) != want {
		p.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func (p project) call(tool string, a args) (string, error) {
	encoded, _ := json.Marshal(a)
	call := sdk.Call{Scope: sdk.Scope{Dir: p.dir, Root: p.dir, Access: sdk.AccessEdit}, Tool: tool, Args: encoded}
	result, err := p.client.Call(p.Context(), call, &sdktest.Recorder{})
	return string(result.Output), err
}

func (p project) gives(tool string, a args, want string) {
	p.Helper()
	if got, err := p.call(tool, a); err != nil || got != want {
		p.Errorf("%s %v: %s, %v; want %s", tool, a, got, err, want)
	}
}

func (p project) refuses(tool string, a args, want string) {
	p.Helper()
	if got, err := p.call(tool, a); err == nil || !strings.Contains(err.Error(), want) {
		p.Errorf("%s %v: %.80s, %v; want an error with %q", tool, a["path"], got, err, want)
	}
}

func TestRead(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	p := newProject(t, map[string]string{"a": "one\r\ntwo\nthree", "empty": "", "long": long + "\nend\n"})
	p.gives("read_file", args{"path": "a"}, `"one\r\ntwo\nthree"`)
	p.gives("read_file", args{"path": p.path("a"), "offset": 2}, `"two\nthree"`)
	p.gives("read_file", args{"path": "a", "offset": 2, "limit": 1}, `"two\n"`)
	p.gives("read_file", args{"path": "a", "offset": 9}, `""`)
	p.gives("read_file", args{"path": "empty"}, `""`)
	p.gives("read_file", args{"path": "long", "offset": 2}, `"end\n"`)
	p.refuses("read_file", args{"path": "missing"}, "cannot read missing: no such file")
	p.refuses("read_file", args{"path": "."}, "folder")
}

func TestNothingIsCutShort(t *testing.T) {
	p := newProject(t, map[string]string{"big": "first\n" + strings.Repeat(strings.Repeat("x", 1<<20)+"\n", 33)})
	p.refuses("read_file", args{"path": "big"}, "offset and limit")
	p.gives("read_file", args{"path": "big", "limit": 1}, `"first\n"`)
	p.refuses("search_files", args{"pattern": "^x"}, "narrow")
	p.refuses("edit_file", args{"path": "big", "old_string": "first", "new_string": ""}, "32 MiB")
}

func TestListAndSearch(t *testing.T) {
	p := newProject(t, map[string]string{
		"a.go": "\uFEFFkey one\r\nother\r\n", "a/b.go": "x\nkey two", "a/c/d.txt": "KEY", "binary": "key\x00",
		".env": "key secret", "a/.env.local": "key secret", ".git/config": "key", ".maestro/x": "key", "../outside": "key",
	})
	for link, target := range map[string]string{"out": "../outside", "secret": ".env", "circle": ".", "same.txt": "a/c/d.txt"} {
		p.must(os.Symlink(target, p.path(link)))
	}
	p.gives("list_files", args{}, `["a.go","a/b.go","a/c/d.txt","binary","same.txt"]`)
	p.gives("list_files", args{"pattern": "*.go"}, `["a.go","a/b.go"]`)
	p.gives("list_files", args{"path": "a", "pattern": "./*"}, `["a/b.go"]`)
	p.gives("list_files", args{"path": "a/", "pattern": "c/**"}, `["a/c/d.txt"]`)
	p.gives("list_files", args{"pattern": "*.rs"}, `[]`)
	p.refuses("list_files", args{"pattern": "[a"}, "not a glob")
	p.refuses("list_files", args{"path": "missing"}, "no such file")

	p.gives("search_files", args{"pattern": "^key.*[^ ]$"}, `[{"path":"a.go","line":1,"text":"key one"},{"path":"a/b.go","line":2,"text":"key two"}]`)
	p.gives("search_files", args{"pattern": "(?i)key", "path": "a", "glob": "*.txt"}, `[{"path":"a/c/d.txt","line":1,"text":"KEY"}]`)
	p.gives("search_files", args{"pattern": "x", "path": "a/b.go"}, `[{"path":"a/b.go","line":1,"text":"x"}]`)
	p.gives("search_files", args{"pattern": "secret"}, `[]`)
	p.refuses("search_files", args{"pattern": "f("}, "RE2")
}

func TestEveryToolIsConfined(t *testing.T) {
	p := newProject(t, map[string]string{".env": "a", "../outside": "a", "maestro.hcl": "a"})
	p.must(os.Symlink("../outside", p.path("link")))
	for _, tool := range files.Plugin().Manifest().Tools {
		paths := []string{".env", "../outside", "link"}
		if !tool.ReadOnly {
			paths = append(paths, "maestro.hcl")
		}
		for _, path := range paths {
			_, err := p.call(tool.Name, args{"path": path, "pattern": "a", "content": "b", "old_string": "a", "new_string": "b"})
			if err == nil || !sdk.AsError(err).Denied {
				t.Errorf("%s %s: %v", tool.Name, path, err)
			}
			p.holds(path, "a")
		}
	}
}

func TestPipesDoNotHang(t *testing.T) {
	p := newProject(t, map[string]string{"a": ""})
	p.must(syscall.Mkfifo(p.path("pipe"), 0o644))
	for _, tool := range []string{"read_file", "write_file", "edit_file"} {
		p.refuses(tool, args{"path": "pipe"}, "not a regular file")
	}
	p.refuses("write_file", args{"path": "pipe/a"}, "cannot write")
	p.refuses("edit_file", args{"path": "pipe/a"}, "cannot edit")
	p.gives("search_files", args{"pattern": "."}, `[]`)
}

func TestWrite(t *testing.T) {
	p := newProject(t, map[string]string{"run.sh": "old", "fixed": "old"})
	p.must(os.Chmod(p.path("run.sh"), 0o770))
	p.must(os.Chmod(p.path("fixed"), 0o444))
	p.must(os.Symlink("run.sh", p.path("link")))
	p.gives("write_file", args{"path": "link", "content": "new"}, `{"path":"link","bytes":3}`)
	p.holds("run.sh", "new")
	if info, err := os.Stat(p.path("run.sh")); err != nil || info.Mode() != 0o770 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}
	p.refuses("write_file", args{"path": "fixed", "content": "new"}, "read-only")
	p.refuses("write_file", args{"path": "folder/", "content": ""}, "file's name")

	const raw = "caf\xe9\x00\U0010FFFF"
	p.gives("write_file", args{"path": "x/y/raw", "content": rawtext.Encode(raw)}, `{"path":"x/y/raw","bytes":9}`)
	p.holds("x/y/raw", raw)
	encoded, _ := json.Marshal(rawtext.Encode(raw))
	p.gives("read_file", args{"path": "x/y/raw"}, string(encoded))
}

func TestEdit(t *testing.T) {
	p := newProject(t, nil)
	for _, c := range []struct {
		name, text, old, new, want string
		count                      int
	}{
		{"plain", "a b c\n", "b", "$1", "a $1 c\n", 1},
		{"all", "a a a", "a", "aa", "aa aa aa", 3},
		{"CRLF and BOM", "\uFEFFa\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "\uFEFFx\r\ny\r\nz\r\nc\r\n", 1},
		{"BOM quoted", "\uFEFFa\n", "\uFEFFa", "b", "\uFEFFb\n", 1},
		{"line added on the last line", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc", 1},
		{"from a line's end", "a\r\nb\r\n", "\nb\n", "", "a", 1},
		{"mixed endings", "k\r\nk\nk\r\n", "k", "1\n2", "1\r\n2\r\n1\n2\n1\r\n2\r\n", 3},
		{"endings changed on purpose", "a\r\nb\r\n", "\r\n", "\n", "a\nb\n", 2},
		{"not UTF-8", "caf\xe9 \xff a", " a", " b", "caf\xe9 \xff b", 1},
	} {
		p.put(c.name, c.text)
		p.gives("edit_file", args{"path": c.name, "old_string": c.old, "new_string": c.new, "replace_all": c.count > 1},
			fmt.Sprintf(`{"path":%q,"replacements":%d}`, c.name, c.count))
		p.holds(c.name, c.want)
	}
	p.put("f", "aaa")
	for old, want := range map[string]string{"a": "3 times", "aa": "2 times", "b": "does not occur", "": "empty"} {
		p.refuses("edit_file", args{"path": "f", "old_string": old, "new_string": "x"}, want)
	}
	p.holds("f", "aaa")
}

func TestEditsFromTwoRunsLoseNothing(t *testing.T) {
	const each = 15
	first := newProject(t, map[string]string{"f": "end"})
	second := project{t, first.dir, sdktest.Launch(t)}
	var edits sync.WaitGroup
	for range each {
		for _, p := range []project{first, second} {
			edits.Go(func() {
				p.gives("edit_file", args{"path": "f", "old_string": "end", "new_string": "+end"}, `{"path":"f","replacements":1}`)
			})
		}
	}
	edits.Wait()
	first.holds("f", strings.Repeat("+", 2*each)+"end")
	if entries, _ := os.ReadDir(first.dir); len(entries) != 1 {
		t.Errorf("files were left behind: %v", entries)
	}
}

func TestWriteRemovesWhatAKilledOneLeft(t *testing.T) {
	p := newProject(t, map[string]string{".maestro-write-locked": "half"})
	p.gives("write_file", args{"path": "whole", "content": "all"}, `{"path":"whole","bytes":3}`)
	if entries, _ := os.ReadDir(p.dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
