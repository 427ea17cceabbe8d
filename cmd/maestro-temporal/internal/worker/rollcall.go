package worker

import (
	"context"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/history"
)

// rollCall is [flow.RollCallActivity].
func (w *worker) rollCall(ctx context.Context, crews []string) (lost []string, _ error) {
	working := false
	for _, crew := range crews {
		described, err := w.DescribeWorkflowExecution(ctx, crew, "") //nolint:staticcheck // this one gives the answer as the server sent it
		switch status := described.GetWorkflowExecutionInfo().GetStatus(); {
		case history.IsGone(err): // if it had completed, the run has all its results, and loses nothing
			lost = append(lost, crew)
		case err != nil:
			return nil, err
		case !hasEnded(status):
			working = true
		case status != enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
			lost = append(lost, crew)
		}
	}
	if working && len(lost) == 0 {
		return nil, temporal.NewApplicationErrorWithOptions("the crews are at work", "", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
	}
	return lost, nil
}
