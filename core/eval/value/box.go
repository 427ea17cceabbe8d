package value

import (
	"hash/maphash"
	"reflect"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// BoxType is that of what [Box] makes.
var BoxType = cty.Capsule("collection", reflect.TypeFor[box]())

type box struct {
	collection cty.Value

	indexing sync.Once // sets the rest, at the first search
	known    bool
	items    []cty.Value
	firsts   map[uint64][]int // where each distinct item first stands, by hashOf
}

// Box hides a collection from cty, which walks every argument of every function
// and operator. Asking each of a list's items about the list would take quadratic time.
func Box(v cty.Value) cty.Value {
	if !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
		return v
	}
	return cty.CapsuleVal(BoxType, &box{collection: v})
}

// Unbox undoes [Box].
func Unbox(v cty.Value) cty.Value {
	if !isBox(v) {
		return v
	}
	return v.EncapsulatedValue().(*box).collection
}

func isBox(v cty.Value) bool { return v.Type().IsCapsuleType() && v.Type() == BoxType }

// Position returns where a sequence first has wanted, or -1, unless a part of either
// is unknown. A box that is searched again finds it at once.
func Position(sequence, wanted cty.Value) (position int, known bool) {
	if !sequence.IsKnown() || !wanted.IsWhollyKnown() {
		return 0, false
	}
	if !isBox(sequence) {
		sequence = Box(sequence)
	}
	b := sequence.EncapsulatedValue().(*box)
	if b.indexing.Do(b.index); !b.known {
		return 0, false
	}
	return b.find(wanted, hashOf(wanted)), true
}

func (b *box) index() {
	if b.known = b.collection.IsWhollyKnown(); !b.known {
		return
	}
	b.items = b.collection.AsValueSlice()
	b.firsts = make(map[uint64][]int, len(b.items))
	for i, item := range b.items {
		if hash := hashOf(item); b.find(item, hash) < 0 {
			b.firsts[hash] = append(b.firsts[hash], i)
		}
	}
}

func (b *box) find(wanted cty.Value, hash uint64) int {
	for _, i := range b.firsts[hash] {
		if b.items[i].Equals(wanted).RawEquals(cty.True) {
			return i
		}
	}
	return -1
}

var hashSeed = maphash.MakeSeed()

// hashOf is the same for equal values.
func hashOf(v cty.Value) uint64 {
	if v.Type() == cty.String && !v.IsNull() {
		return maphash.String(hashSeed, v.AsString())
	}
	data, _ := ToJSON(v) // those that have no JSON share a hash
	return maphash.Bytes(hashSeed, data)
}
