package engine

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/eval"
	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/core/workflow"
)

// items returns a for_each's keys, and its values as a JSON array or object.
func (e *evaluator) items() ([]addr.Key, []byte) {
	expr := e.at.step.Attrs["for_each"]
	over := e.value(expr)
	if e.err != nil {
		return nil, nil
	}
	if err := e.run.checkRoom(e.at, over.LengthInt()); err != nil {
		e.fail(expr, err)
		return nil, nil
	}
	keys, over, err := keysOf(over)
	if err == nil && value.IsMapping(over.Type()) && slices.ContainsFunc(keys, e.holdsSecret) {
		err = errors.New("a key holds a secret, and keys are shown in addresses; go over a list instead")
	}
	if e.fail(expr, err); err != nil {
		return nil, nil
	}
	return keys, e.encode(over, expr)
}

func (e *evaluator) holdsSecret(key addr.Key) bool {
	name := eval.Text(keyValue(key))
	return e.run.Vault.Hide(name) != name
}

// keysOf also returns the collection, in which a set has become an object.
func keysOf(over cty.Value) (keys []addr.Key, _ cty.Value, _ error) {
	byName := map[string]cty.Value{}
	for key, item := range over.Elements() {
		if over.Type().IsListType() || over.Type().IsTupleType() {
			keys = append(keys, addr.Index(len(keys)))
			continue
		}
		key, err := value.Convert(key, cty.String)
		if err != nil || key.IsNull() {
			return nil, over, errors.New("a set's items become its keys, so each must be text or a number, and none null")
		}
		keys, byName[key.AsString()] = append(keys, addr.Name(eval.Text(key))), item
	}
	if over.Type().IsSetType() {
		over = cty.ObjectVal(byName)
	}
	return keys, over, nil
}

// LiteralKeys returns the bare keys of a step's items, if they are known before a run. Without a for_each there are none.
func LiteralKeys(step *workflow.Step) (bare []string, known bool) {
	expr := step.Attrs["for_each"]
	if expr == nil || !expr.Static.IsWhollyKnown() || expr.Static.IsNull() {
		return nil, expr == nil
	}
	keys, _, err := keysOf(expr.Static)
	for _, key := range keys {
		bare = append(bare, key.Bare())
	}
	return bare, err == nil
}
