package addr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/core/addr"
)

// An address reads back as what it was built from, and leads to itself.
func FuzzBuiltAddress(f *testing.F) {
	f.Add("build", "a.go", "test", uint8(2))
	f.Add("1.2", "]#\"", "3", uint8(0))
	f.Add(".", "\xff", "a\nb", uint8(1))
	f.Fuzz(func(t *testing.T, outer, key, inner string, pass uint8) {
		if outer == "" || inner == "" {
			t.Skip("a step has a name")
		}
		step := addr.Root.Step(outer)
		at := step.Item(addr.Name(key))
		want := []addr.Part{{Addr: step, Step: outer}, {Addr: at, Key: addr.Name(key)}}
		if pass > 0 {
			at = at.Pass(int(pass))
			want = append(want, addr.Part{Addr: at, Pass: int(pass)})
		}
		whole := at.Step(inner)
		if got := slices.Collect(whole.Parts()); !slices.Equal(got, append(want, addr.Part{Addr: whole, Step: inner})) {
			t.Fatalf("%q has the parts %+v", whole, got)
		}
		if whole.Parent() != at || !whole.Within(step) || step.Within(whole) {
			t.Errorf("%q is not directly inside %q", whole, at)
		}
		for _, typed := range []addr.Addr{whole, step.Step(inner)} {
			if inside, ok := typed.Follow(whole); inside || !ok {
				t.Errorf("%q does not lead to %q", typed, whole)
			}
		}
	})
}

// Whatever a user types falls into parts that each add to the last, and that leave nothing out.
func FuzzTypedAddress(f *testing.F) {
	for _, typed := range []string{`build[0]#2.test`, `file[a.go].sure`, `"a.b"["`, "..[#", `a."`} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		at, last := addr.Addr(typed), addr.Root
		for part := range at.Parts() {
			if len(part.Addr) <= len(last) || !strings.HasPrefix(typed, string(part.Addr)) {
				t.Fatalf("%q follows %q", part.Addr, last)
			}
			last = part.Addr
		}
		if inside, ok := at.Follow(at); last != at || inside || !ok {
			t.Errorf("its parts end at %q, and following itself gives %t, %t", last, inside, ok)
		}
	})
}
