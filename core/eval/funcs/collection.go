package funcs

import (
	"errors"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/core/eval/value"
)

func listOf(element cty.Type, items []cty.Value) cty.Value {
	if len(items) == 0 {
		return cty.ListValEmpty(element)
	}
	return cty.ListVal(items)
}

func needSequence(args []cty.Value, i int) error {
	if t := args[i].Type(); t != anyType && !value.IsSequence(t) {
		return function.NewArgErrorf(i, "list or set required, not %s", t.FriendlyName())
	}
	return nil
}

func needMapping(args []cty.Value, i int) error {
	if t := args[i].Type(); t != anyType && !value.IsMapping(t) {
		return function.NewArgErrorf(i, "map or object required, not %s", t.FriendlyName())
	}
	return nil
}

func length(args []cty.Value) (cty.Value, error) {
	switch v, t := args[0], args[0].Type(); {
	case t == cty.Number || t == cty.Bool:
		return cty.NilVal, function.NewArgErrorf(0, "string or collection required, not %s", t.FriendlyName())
	case !v.IsKnown():
		return cty.UnknownVal(cty.Number), nil
	case t == cty.String:
		return cty.NumberIntVal(int64(countCharacters(textOf(v)))), nil
	case t.IsSetType():
		return v.Length(), nil // unknown elements may turn out equal
	default:
		return cty.NumberIntVal(int64(v.LengthInt())), nil
	}
}

// search looks for the second argument in the first, which may be boxed.
func search(args []cty.Value) (position int, known bool, _ error) {
	if err := needSequence([]cty.Value{value.Unbox(args[0])}, 0); err != nil {
		return 0, false, err
	}
	position, known = value.Position(args[0], args[1])
	return position, known, nil
}

// concat takes no argument too, as in concat(lists...) with no lists.
func concat(args []cty.Value) (cty.Value, error) {
	if len(args) == 0 {
		return cty.EmptyTupleVal, nil
	}
	count := 0
	for _, list := range args {
		if isIndexed(list) {
			count += list.LengthInt()
		}
	}
	if err := value.CheckParts(count); err != nil {
		return cty.NilVal, err
	}
	// cty would compare the types of every two lists.
	if !slices.ContainsFunc(args, func(v cty.Value) bool { return !v.Type().IsListType() }) && allKnown(args...) {
		if lists, element, err := alike(args); err == nil {
			return listOf(element, itemsOf(lists)), nil
		}
	}
	// And it would walk tuples three times.
	if !slices.ContainsFunc(args, func(v cty.Value) bool { return !v.Type().IsTupleType() || !v.IsKnown() }) {
		return cty.TupleVal(itemsOf(args)), nil
	}
	return stdlib.ConcatFunc.Call(args)
}

func itemsOf(sequences []cty.Value) []cty.Value {
	parts := make([][]cty.Value, len(sequences))
	for i, sequence := range sequences {
		parts[i] = sequence.AsValueSlice()
	}
	return slices.Concat(parts...)
}

func contains(args []cty.Value) (cty.Value, error) {
	i, known, err := search(args)
	if !known {
		return cty.UnknownVal(cty.Bool), err
	}
	return cty.BoolVal(i >= 0), nil
}

func index(args []cty.Value) (cty.Value, error) {
	i, known, err := search(args)
	if !known {
		return cty.UnknownVal(cty.Number), err
	}
	if i < 0 {
		return cty.NilVal, function.NewArgErrorf(1, "the list does not contain it")
	}
	return cty.NumberIntVal(int64(i)), nil
}

// elementAt and slice leave all but the plain case to cty, which walks the whole list.
func elementAt(args []cty.Value) (cty.Value, error) {
	if list := args[0]; isIndexed(list) && list.LengthInt() > 0 && args[1].IsKnown() {
		if i, err := intOf(args, 1); err == nil {
			n := list.LengthInt()
			return list.Index(cty.NumberIntVal(int64((i%n + n) % n))), nil
		}
	}
	return adopt(stdlib.ElementFunc).Call(args)
}

func slice(args []cty.Value) (cty.Value, error) {
	if list := args[0]; isIndexed(list) && allKnown(args[1:]...) {
		from, fromErr := intOf(args, 1)
		if to, err := intOf(args, 2); err == nil && fromErr == nil && 0 <= from && from <= to && to <= list.LengthInt() {
			items := make([]cty.Value, to-from)
			for i := range items {
				items[i] = list.Index(cty.NumberIntVal(int64(from + i)))
			}
			if list.Type().IsTupleType() {
				return cty.TupleVal(items), nil
			}
			return listOf(list.Type().ElementType(), items), nil
		}
	}
	return adopt(stdlib.SliceFunc).Call(args)
}

func isIndexed(v cty.Value) bool {
	return v.IsKnown() && (v.Type().IsListType() || v.Type().IsTupleType())
}

// maxHinted bounds the keys that a hint is chosen from. Inside try, every item may miss its key.
const maxHinted = 100

func lookup(args []cty.Value) (cty.Value, error) {
	from, key, t := args[0], args[1], args[0].Type()
	if err := needMapping(args, 0); err != nil {
		return cty.NilVal, err
	}
	result := anyType
	if t.IsMapType() {
		result = t.ElementType()
	}
	if len(args) == 3 {
		var err error
		if args[2], err = value.Convert(args[2], result); err != nil {
			return cty.NilVal, function.NewArgErrorf(2, "it must have the type of the map's elements: %s", err)
		}
	}
	switch {
	case !from.IsKnown() || !key.IsKnown():
		return cty.UnknownVal(result), nil
	case t.IsObjectType() && t.HasAttribute(key.AsString()):
		return from.GetAttr(key.AsString()), nil
	case t.IsMapType() && from.HasIndex(key).True():
		return from.Index(key), nil
	case len(args) == 3:
		return args[2], nil
	}
	if from.LengthInt() <= maxHinted {
		if closest := suggest.Closest(key.AsString(), slices.Collect(maps.Keys(from.AsValueMap()))); closest != "" {
			return cty.NilVal, function.NewArgErrorf(1, "there is no key %q; the closest is %q", textOf(key), value.Restore(closest))
		}
	}
	return cty.NilVal, function.NewArgErrorf(1, "there is no key %q, and no default", textOf(key))
}

// checkMerge refuses what cty overlooks after an argument of no known type.
func checkMerge(args []cty.Value) error {
	for i := range args {
		if err := needMapping(args, i); err != nil {
			return err
		}
	}
	return nil
}

func coalesce(args []cty.Value) (cty.Value, error) {
	// Objects and lists need not be alike, so that {} and [] can stand in for any.
	differ := func(is func(cty.Type) bool) bool {
		return slices.ContainsFunc(args, func(v cty.Value) bool { return !v.IsNull() && !is(v.Type()) })
	}
	list, err := value.Convert(cty.TupleVal(args), anyList)
	alike := err == nil
	switch {
	case !alike && differ(value.IsMapping) && differ(value.IsSequence):
		return cty.NilVal, errors.New("all arguments must have the same type")
	case alike && !list.IsKnown():
		return cty.DynamicVal, nil
	case alike:
		args = list.AsValueSlice()
	}
	for _, v := range args {
		switch {
		case !v.IsKnown() && !alike:
			return cty.DynamicVal, nil
		case !v.IsKnown():
			return cty.UnknownVal(v.Type()), nil
		case !v.IsNull() && !v.RawEquals(cty.StringVal("")):
			return v, nil
		}
	}
	return cty.NilVal, errors.New("every argument is null or an empty string")
}

func one(args []cty.Value) (cty.Value, error) {
	list, element := args[0], args[0].Type().ElementType()
	switch {
	case !list.IsKnown():
		return cty.UnknownVal(element), nil
	case list.LengthInt() == 0:
		return cty.NullVal(element), nil
	case list.LengthInt() == 1:
		return list.Index(cty.Zero), nil
	default:
		return cty.NilVal, function.NewArgErrorf(0, "at most one element is allowed, but it has %d", list.LengthInt())
	}
}

func allTrue(args []cty.Value) (cty.Value, error) {
	notTrue := func(v cty.Value) bool { return !v.RawEquals(cty.True) }
	return cty.BoolVal(!slices.ContainsFunc(args[0].AsValueSlice(), notTrue)), nil
}

func anyTrue(args []cty.Value) (cty.Value, error) {
	return cty.BoolVal(slices.ContainsFunc(args[0].AsValueSlice(), cty.True.RawEquals)), nil
}

// identity returns a map key that values of one type share if they are equal.
func identity(v cty.Value) (string, error) {
	data, err := value.ToJSON(v)
	return string(data), err
}

func distinct(args []cty.Value) (cty.Value, error) {
	list := args[0]
	if !allKnown(list) {
		return cty.UnknownVal(list.Type()), nil
	}
	var kept []cty.Value
	seen := map[string]bool{}
	for _, item := range list.AsValueSlice() {
		id, err := identity(item)
		if err != nil {
			return cty.NilVal, err
		}
		if !seen[id] {
			seen[id], kept = true, append(kept, item)
		}
	}
	return listOf(list.Type().ElementType(), kept), nil
}

func matchKeys(args []cty.Value) (cty.Value, error) {
	if !allKnown(args...) {
		return cty.UnknownVal(args[0].Type()), nil
	}
	values := args[0].AsValueSlice()
	if args[1].LengthInt() != len(values) {
		return cty.NilVal, function.NewArgErrorf(1, "it must be as long as the list of values")
	}
	both, _, err := alike(args[1:])
	if err != nil {
		return cty.NilVal, function.NewArgErrorf(2, "it must have the type of the keys")
	}
	wanted := map[string]bool{}
	for _, key := range both[1].AsValueSlice() {
		id, err := identity(key)
		if err != nil {
			return cty.NilVal, err
		}
		wanted[id] = true
	}
	var kept []cty.Value
	for i, key := range both[0].AsValueSlice() {
		if id, err := identity(key); err == nil && wanted[id] {
			kept = append(kept, values[i])
		}
	}
	return listOf(args[0].Type().ElementType(), kept), nil
}

func transpose(args []cty.Value) (cty.Value, error) {
	keysOf := map[string][]string{}
	for key, list := range args[0].Elements() {
		if list.IsNull() {
			return cty.NilVal, function.NewArgErrorf(0, "the list at %q is null", textOf(key))
		}
		texts, err := textsOf(list, 0)
		if err != nil {
			return cty.NilVal, err
		}
		for _, text := range texts {
			keysOf[text] = append(keysOf[text], textOf(key))
		}
	}
	lists := make(map[string]cty.Value, len(keysOf))
	for text, keys := range keysOf {
		lists[value.Protect(text)] = fromTexts(keys)
	}
	return value.Convert(cty.ObjectVal(lists), cty.Map(stringList))
}
