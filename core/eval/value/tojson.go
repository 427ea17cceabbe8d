package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// ToJSON returns v as compact JSON with sorted keys, which [FromJSON] accepts.
func ToJSON(v cty.Value) (json.RawMessage, error) {
	var w writer
	w.texts = json.NewEncoder(&w)
	w.texts.SetEscapeHTML(false)
	if err := w.value(v, 0); err != nil {
		return nil, err
	}
	return w.Bytes(), nil
}

// writer needs no copy of a value, which for one that holds another many times would be far larger.
type writer struct {
	bytes.Buffer
	texts *json.Encoder
}

func (w *writer) text(text string) {
	_ = w.texts.Encode(text) // a string always encodes
	w.Truncate(w.Len() - len("\n"))
}

func (w *writer) value(v cty.Value, depth int) error {
	v, _ = v.Unmark()
	switch t := v.Type(); {
	case depth > maxDepth:
		return errTooDeep
	case !v.IsKnown():
		return errors.New("the value is not known yet")
	case v.IsNull():
		w.WriteString("null")
	case t == cty.String:
		w.text(Restore(v.AsString()))
	case t == cty.Number:
		text, err := formatNumber(v.AsBigFloat())
		w.WriteString(text)
		return err
	case t == cty.Bool:
		w.WriteString(strconv.FormatBool(v.True()))
	case IsSequence(t):
		return w.sequence(v, depth)
	case IsMapping(t):
		return w.mapping(v, depth)
	default:
		return fmt.Errorf("JSON cannot hold a %s", t.FriendlyName())
	}
	return nil
}

func (w *writer) sequence(v cty.Value, depth int) error {
	w.WriteByte('[')
	for i, items := 0, v.ElementIterator(); items.Next(); i++ {
		if i > 0 {
			w.WriteByte(',')
		}
		_, item := items.Element()
		if err := w.value(item, depth+1); err != nil {
			return within(cty.NumberIntVal(int64(i)), err)
		}
	}
	return w.WriteByte(']')
}

func (w *writer) mapping(v cty.Value, depth int) error {
	type member struct {
		name  string
		value cty.Value
	}
	members := make([]member, 0, v.LengthInt())
	for name, attr := range v.Elements() {
		members = append(members, member{Restore(name.AsString()), attr})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	w.WriteByte('{')
	for i, m := range members {
		if i+1 < len(members) && members[i+1].name == m.name {
			continue // two keys may stand for the same text
		}
		if w.Bytes()[w.Len()-1] != '{' {
			w.WriteByte(',')
		}
		w.text(m.name)
		w.WriteByte(':')
		if err := w.value(m.value, depth+1); err != nil {
			return within(String(m.name), err)
		}
	}
	return w.WriteByte('}')
}
