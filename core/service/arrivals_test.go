package service

import (
	"slices"
	"testing"
)

func TestTurnsKeepTheirOrderWhenTheClockIsSetBack(t *testing.T) {
	var turns arrivals
	if got := []int64{turns.after(100), turns.after(40), turns.after(41), turns.after(200)}; !slices.Equal(got, []int64{100, 101, 102, 200}) {
		t.Errorf("got %v", got)
	}
}
