package submit

import (
	"strings"
	"testing"
	"time"

	taskqueue "go.temporal.io/api/taskqueue/v1"
	"google.golang.org/protobuf/types/known/timestamppb"
)

func TestAStoppedWorkerThatIsStillListedServesNothing(t *testing.T) {
	polled := func(ago time.Duration) *taskqueue.PollerInfo {
		return &taskqueue.PollerInfo{LastAccessTime: timestamppb.New(time.Now().Add(-ago))}
	}
	stopped, idle := polled(2*time.Minute), polled(time.Minute)
	if said := unserved("shop", "gpu", []*taskqueue.PollerInfo{stopped, idle}); said != "" {
		t.Errorf("with an idle worker: %s", said)
	}
	for _, pollers := range [][]*taskqueue.PollerInfo{nil, {stopped}} {
		if said := unserved("shop", "gpu", pollers); !strings.HasSuffix(said, "worker --task-queue shop --queue gpu") {
			t.Errorf("with %d stopped workers: %q", len(pollers), said)
		}
	}
}
