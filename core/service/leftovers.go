package service

import (
	"strings"

	"github.com/maestro-workflows/maestro/sdk/proc"
)

// sweepLeftovers is for a server that executes nothing yet. A run that had just
// ended or begun to wait when the last server was killed is not taken up again,
// so nothing else would end what its steps left in the background.
func (s *Service) sweepLeftovers() {
	proc.SweepSocketDirs()
	runs := map[string]bool{}
	for _, key := range proc.StepKeys() {
		id, _, _ := strings.Cut(key, "/")
		runs[id] = true
	}
	for id := range runs {
		if stored, _ := s.store.Find(id); stored.Key == id { // the others are other projects'
			proc.EndSteps(id + "/")
		}
	}
}
