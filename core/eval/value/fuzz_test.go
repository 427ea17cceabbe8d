package value

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// Text keeps its bytes in a value, also when a template joins it to other text.
func FuzzText(f *testing.F) {
	f.Add("e", "\u0301")
	f.Add("\u1100", "\u1161\xff")
	f.Add("\u212b", "\U0010FF80")
	f.Fuzz(func(t *testing.T, first, second string) {
		joined := cty.StringVal(String(rawtext.Encode(first)).AsString() + String(rawtext.Encode(second)).AsString())
		if got := rawtext.Decode(Restore(joined.AsString())); got != first+second {
			t.Errorf("it came back as %+q", got)
		}
	})
}

// What is read can be written, and is the same after any number of trips through the journal.
func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"b": [1e3, 0.1, -0, 12345678901234567890, null, true], "e\u0301": "<\ud800>"}`))
	f.Add([]byte("[1e1200, 1e-1200, \"\xff\"] "))
	f.Fuzz(func(t *testing.T, data []byte) {
		read, err := FromJSON(data)
		if err != nil {
			return
		}
		written, err := ToJSON(read)
		if err != nil || !json.Valid(written) || !json.Valid(data) {
			t.Fatalf("it was read, and is written as %s: %v", written, err)
		}
		again, err := FromJSON(written)
		if err != nil {
			t.Fatalf("%s cannot be read: %v", written, err)
		}
		if rewritten, err := ToJSON(again); !bytes.Equal(rewritten, written) || !again.Type().Equals(read.Type()) {
			t.Errorf("%s became %s: %v", written, rewritten, err)
		}
	})
}
