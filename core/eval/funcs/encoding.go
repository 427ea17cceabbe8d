package funcs

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

func bytesEdit(edit func(raw string) string) function.Function {
	return define(cty.String, func(args []cty.Value) (cty.Value, error) {
		return fromBytes(edit(bytesOf(args[0]))), nil
	}, arg("string", cty.String))
}

func digest(newHash func() hash.Hash) function.Function {
	return bytesEdit(func(raw string) string {
		h := newHash()
		h.Write([]byte(raw))
		return hex.EncodeToString(h.Sum(nil))
	})
}

func base64Decode(args []cty.Value) (cty.Value, error) {
	raw, err := base64.StdEncoding.DecodeString(bytesOf(args[0]))
	if err != nil {
		return cty.NilVal, function.NewArgError(0, err)
	}
	return fromBytes(string(raw)), nil
}

func jsonEncode(args []cty.Value) (cty.Value, error) {
	if err := weigh(args); err != nil {
		return cty.NilVal, err
	}
	data, err := value.ToJSON(args[0])
	return value.String(string(data)), err
}

// document returns the text of v, which may be a file with a byte order mark.
func document(v cty.Value) []byte {
	return []byte(rawtext.Encode(string(source.Decode([]byte(bytesOf(v))))))
}

func jsonDecode(args []cty.Value) (cty.Value, error) {
	data := document(args[0])
	if err := value.CheckJSON(data); err != nil {
		return cty.NilVal, err
	}
	return value.FromJSON(data)
}

func csvDecode(args []cty.Value) (cty.Value, error) {
	reader := csv.NewReader(bytes.NewReader(document(args[0])))
	header, err := reader.Read()
	if errors.Is(err, io.EOF) {
		return cty.NilVal, errors.New("the header line is missing")
	} else if err != nil {
		return cty.NilVal, err
	}
	columns := make(map[string]cty.Type, len(header))
	for i, name := range header {
		header[i] = value.Protect(name)
		if _, taken := columns[header[i]]; taken {
			return cty.NilVal, function.NewArgErrorf(0, "two columns are called %q", name)
		}
		columns[header[i]] = cty.String
	}
	var rows []cty.Value
	for len(rows) <= maxItems {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return listOf(cty.Object(columns), rows), nil
		} else if err != nil {
			return cty.NilVal, err
		}
		row := make(map[string]cty.Value, len(cells))
		for i, cell := range cells {
			row[header[i]] = value.String(cell)
		}
		rows = append(rows, cty.ObjectVal(row))
	}
	return cty.NilVal, errTooMany
}

func timeCompare(args []cty.Value) (order cty.Value, err error) {
	var times [2]time.Time
	for i := range times {
		if times[i], err = time.Parse(time.RFC3339, textOf(args[i])); err != nil {
			return cty.NilVal, function.NewArgErrorf(i, `a time such as "2027-01-02T15:04:05Z" is required`)
		}
	}
	return cty.NumberIntVal(int64(times[0].Compare(times[1]))), nil
}
