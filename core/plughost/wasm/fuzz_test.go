package wasm

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/maestro-workflows/maestro/core/schemas"
	"github.com/maestro-workflows/maestro/sdk"
)

// What a module prints means the same however its writes are cut, and gives a value or an error.
func FuzzCall(f *testing.F) {
	f.Add([]byte("\n"+`{"http":{"method":"get","url":"https://a.example/x","headers":{"a":"b"},"body":"c"}}`+"\r\n{\"output\":[\"\xff\"]}\n"), uint8(2))
	f.Add([]byte(`{"error":"no","permanent":true}`+"\n"+`{"http":7}`+"\n"), uint8(0))
	f.Fuzz(func(t *testing.T, stdout []byte, size uint8) {
		listen := func(size int) *bytes.Buffer {
			var replies bytes.Buffer
			talk := &conversation{running: t.Context(), abort: func(err error) { t.Error(err) }}
			talk.serve = func(request json.RawMessage) {
				// The request is only read, and never sent.
				if made, err := newRequest(t.Context(), request); err == nil {
					for name := range made.Header {
						if isReserved(name) {
							t.Errorf("%s sets the header %s", request, name)
						}
					}
				}
				replies.Write(request)
			}
			for piece := range slices.Chunk(stdout, size) {
				if n, err := talk.Write(piece); n != len(piece) || err != nil {
					t.Fatalf("%d of %d bytes were written: %v", n, len(piece), err)
				}
			}
			result, err := new(Module).readAnswer(sdk.Call{}, talk.printed, nil)
			if (err == nil) != (json.Valid(result.Output) && utf8.Valid(result.Output)) || err != nil && !utf8.ValidString(err.Error()) {
				t.Fatalf("got %q, %v", result.Output, err)
			}
			replies.Write(talk.printed)
			return &replies
		}
		if whole, cut := listen(len(stdout)+1), listen(int(size)+1); whole.String() != cut.String() {
			t.Errorf("one write gives %q, and several %q", whole, cut)
		}
	})
}

// A manifest that is taken claims no access, can be stored, and has schemas whose checks end.
func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"name":"a","protocol":1,"tools":[{"name":"t","access":"full","input":{"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"anyOf":[{"type":"string","pattern":"a+"},{"items":{"$ref":"#"}}]}}},"output":{"$schema":"http://json-schema.org/draft-04/schema#","enum":[1]}}]}`))
	f.Add([]byte(`{"name":"a","protocol":1,"tools":[{"name":"t","input":{"allOf":[{"$ref":"#"}]}}],"runners":[]}`))
	f.Fuzz(func(t *testing.T, printed []byte) {
		var m, again Module
		if m.readManifest(printed) != nil {
			return
		}
		stored, err := json.Marshal(m.manifest)
		if err == nil {
			err = again.readManifest(stored)
		}
		if err != nil {
			t.Fatalf("it does not survive the lock file: %v", err)
		}
		for _, tool := range m.manifest.Tools {
			if tool.Access != sdk.AccessNone || len(tool.Secrets) > 0 || schemas.Validate(tool.Input, []byte("7")) == nil && tool.Input.Ref == "" {
				t.Errorf("it has %+v", tool)
			}
			for _, data := range []string{`{"a": ["a", {"a": 1.5}]}`, `null`} {
				_, _ = schemas.Validate(tool.Input, []byte(data)), schemas.Validate(tool.Output, []byte(data))
			}
		}
	})
}
