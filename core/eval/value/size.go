package value

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/sdk"
)

// maxParts bounds the items and attributes of a value, at all depths together.
const maxParts = 4_000_000

// MaxTextBytes bounds the text of a value as it is held: escapes may double one that is within the limit.
const MaxTextBytes = 2 * sdk.MaxValueBytes

var (
	errTooManyParts = fmt.Errorf("the value is over the limit of %d items and attributes in all; keep such data in files, and pass their paths", maxParts)
	errTooMuchText  = fmt.Errorf("the value is over the limit of %d MiB; pass files' paths instead of their text", sdk.MaxValueBytes>>20)
)

// Size adds up values as they would be written out. A value that holds another
// many times takes little memory, but no walk over it would ever end.
type Size struct {
	parts, bytes int
	// vague is set by a type that does not tell the size of its values.
	vague bool
}

// Add counts v, or its type where it is unknown, and stops at the first limit that is passed.
func (s *Size) Add(v cty.Value) error {
	// A type is far quicker to walk, and never larger than its value.
	byType := Size{parts: s.parts, bytes: s.bytes}
	if err := byType.addType(v.Type(), 0); err != nil || !byType.vague {
		*s = byType
		return err
	}
	return s.add(v, 0)
}

// CheckParts refuses a collection of so many items, before it is made.
func CheckParts(count int) error { return (&Size{parts: count}).check() }

// CheckJSON refuses JSON of too many items, which would take gigabytes to read.
func CheckJSON(data []byte) error {
	commas, inText := 0, false
	for i := 0; i < len(data); i++ {
		switch {
		case data[i] == '\\':
			i++
		case data[i] == '"':
			inText = !inText
		case data[i] == ',' && !inText:
			commas++
		}
	}
	return CheckParts(commas)
}

func (s *Size) check() error {
	switch {
	case s.parts > maxParts:
		return errTooManyParts
	case s.bytes > MaxTextBytes:
		return errTooMuchText
	}
	return nil
}

func (s *Size) add(v cty.Value, depth int) error {
	v, _ = v.Unmark()
	t := v.Type()
	if t.IsPrimitiveType() || !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
		if t == cty.String && v.IsKnown() && !v.IsNull() {
			s.bytes += len(v.AsString())
		}
		return s.addType(t, depth)
	}
	err := s.addType(cty.DynamicPseudoType, depth)
	for members := v.ElementIterator(); err == nil && members.Next(); {
		key, member := members.Element()
		if IsMapping(t) {
			s.bytes += len(key.AsString())
		}
		err = s.add(member, depth+1)
	}
	return err
}

func (s *Size) addType(t cty.Type, depth int) error {
	if s.parts++; depth > maxDepth {
		return errTooDeep
	}
	switch {
	case t.IsPrimitiveType():
		s.vague = s.vague || t == cty.String
	case t.IsCollectionType():
		s.vague = true
		return s.addType(t.ElementType(), depth+1)
	case t.IsTupleType():
		for _, element := range t.TupleElementTypes() {
			if err := s.addType(element, depth+1); err != nil {
				return err
			}
		}
	case t.IsObjectType():
		for name, attribute := range t.AttributeTypes() {
			s.bytes += len(name)
			if err := s.addType(attribute, depth+1); err != nil {
				return err
			}
		}
	}
	return s.check()
}
