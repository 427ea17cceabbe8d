package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

const maxDepth = 200

var errTooDeep = fmt.Errorf("the value is nested more than %d levels deep", maxDepth)

// FromJSON returns the one value in data, with the types that it implies:
// objects, tuples, and nulls of no particular type.
func FromJSON(data []byte) (cty.Value, error) {
	if !utf8.Valid(data) {
		data = []byte(rawtext.Encode(string(data)))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
		return cty.NilVal, errors.New("invalid JSON: the text is empty")
	} else if err != nil && strings.HasSuffix(err.Error(), "exceeded max depth") {
		return cty.NilVal, errTooDeep
	} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return cty.NilVal, fmt.Errorf("invalid JSON on line %d: %w", lineAt(data, int(syntax.Offset)-1), err)
	} else if err != nil {
		return cty.NilVal, fmt.Errorf("invalid JSON: %w", err)
	}
	if rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return cty.NilVal, fmt.Errorf("invalid JSON on line %d: more text follows the value", lineAt(data, len(data)-len(rest)))
	}
	return fromTree(tree, 0)
}

// Check returns the error of [FromJSON], and is quick for what is too short to pass any limit.
func Check(data []byte) error {
	for i := 1; i < len(data) && len(data) <= maxDepth; i++ {
		if data[i]|' ' == 'e' && '0' <= data[i-1] && data[i-1] <= '9' {
			break // an exponent, perhaps
		} else if i == len(data)-1 && json.Valid(data) {
			return nil
		}
	}
	_, err := FromJSON(data)
	return err
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n"))
}

func fromTree(tree any, depth int) (v cty.Value, err error) {
	if depth > maxDepth {
		return cty.NilVal, errTooDeep
	}
	switch tree := tree.(type) {
	case string:
		return String(tree), nil
	case json.Number:
		return parseNumber(string(tree))
	case bool:
		return cty.BoolVal(tree), nil
	case []any:
		items := make([]cty.Value, len(tree))
		for i, item := range tree {
			if items[i], err = fromTree(item, depth+1); err != nil {
				return cty.NilVal, within(cty.NumberIntVal(int64(i)), err)
			}
			tree[i] = nil // or a large value would be held twice
		}
		return cty.TupleVal(items), nil
	case map[string]any:
		attrs := make(map[string]cty.Value, len(tree))
		for name, attr := range tree {
			if attrs[Protect(name)], err = fromTree(attr, depth+1); err != nil {
				return cty.NilVal, within(String(name), err)
			}
		}
		return cty.ObjectVal(attrs), nil
	default:
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
}
