package history

import (
	"context"
	"slices"
	"testing"

	common "go.temporal.io/api/common/v1"
	enums "go.temporal.io/api/enums/v1"
	events "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"

	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
)

// fickle refuses its own token, as a real server does too seldom to test with.
type fickle struct {
	workflowservice.WorkflowServiceClient
	pages [][]*events.HistoryEvent
}

func (f *fickle) GetWorkflowExecutionHistory(_ context.Context, request *workflowservice.GetWorkflowExecutionHistoryRequest, _ ...grpc.CallOption) (*workflowservice.GetWorkflowExecutionHistoryResponse, error) {
	if request.GetNextPageToken() != nil {
		return nil, serviceerror.NewInvalidArgument("Current and request branch tokens, or current and request versioned transitions, don't match.")
	}
	page := f.pages[0]
	f.pages = f.pages[1:]
	return &workflowservice.GetWorkflowExecutionHistoryResponse{History: &events.History{Events: page}, NextPageToken: []byte("next")}, nil
}

type clientOf struct {
	client.Client
	service *fickle
}

func (c clientOf) WorkflowService() workflowservice.WorkflowServiceClient { return c.service }

func TestEachEntryIsPassedOnOnceThoughATokenIsRefused(t *testing.T) {
	marker := func(id int64, name string) *events.HistoryEvent {
		result, err := converter.GetDefaultDataConverter().ToPayloads(flow.Advanced{Entry: blob.Inline(flow.Entry{Heard: []string{name}})})
		if err != nil {
			t.Fatal(err)
		}
		return &events.HistoryEvent{EventId: id, EventType: enums.EVENT_TYPE_MARKER_RECORDED, Attributes: &events.HistoryEvent_MarkerRecordedEventAttributes{
			MarkerRecordedEventAttributes: &events.MarkerRecordedEventAttributes{Details: map[string]*common.Payloads{"result": result}},
		}}
	}
	service := &fickle{pages: [][]*events.HistoryEvent{
		{marker(1, "a"), {EventId: 2, EventType: enums.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED}},
		{marker(1, "a"), marker(2, "b"), {EventId: 3, EventType: enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED}},
	}}
	var heard []string
	reader := Reader{Server: Server{Client: clientOf{service: service}}, Store: &blob.Store{}, Take: func(entry flow.Entry) error {
		heard = append(heard, entry.Heard...)
		return nil
	}}
	for reader.turnTo("execution"); !reader.Closed; {
		if err := reader.Read(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(heard, []string{"a", "b"}) {
		t.Errorf("got %q", heard)
	}
}
