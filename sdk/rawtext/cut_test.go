package rawtext

import "testing"

func TestCutsKeepWholeWords(t *testing.T) {
	for limit, want := range map[int][2]string{2: {"", ""}, 5: {"one", "three"}, 7: {"one two", "three"}, 9: {"one two", "two\nthree"}, 13: {"one two\nthree", "one two\nthree"}} {
		if got := [2]string{Head("one two\nthree", limit), Tail("one two\nthree", limit)}; got != want {
			t.Errorf("within %d bytes: %q, want %q", limit, got, want)
		}
	}
}
