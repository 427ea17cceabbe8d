package exec

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheWaitForAShutdownGrowsWithTheCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for ran, want := range map[time.Duration]time.Duration{99 * time.Millisecond: 0, 5 * time.Second: 50 * time.Millisecond, time.Hour: 200 * time.Millisecond} {
			began := time.Now()
			if awaitShutdown(t.Context(), ran); time.Since(began) != want {
				t.Errorf("after %s it waited %s, want %s", ran, time.Since(began), want)
			}
		}
	})
}
