package main

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlptrace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/maestro-workflows/maestro/internal/standin"
	"github.com/maestro-workflows/maestro/sdk"
)

const (
	collectorKey = "key-of-the-collector"
	outerTrace   = "0af7651916cd43dd8448eb211c80319c"
	outerSpan    = "b7ad6b7169203331"
)

// collector takes OTLP over HTTP.
type collector struct {
	t     *testing.T
	mu    sync.Mutex
	raw   string
	spans []*otlptrace.Span
}

func (p *project) collect() *collector {
	c := &collector{t: p.t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if err = cmp.Or(err, proto.Unmarshal(body, &request)); err != nil || r.Method != http.MethodPost || r.URL.Path != "/v1/traces" ||
			r.Header.Get("Content-Type") != "application/x-protobuf" || r.Header.Get("X-Key") != collectorKey {
			p.t.Errorf("%s %s %v: %v", r.Method, r.URL, r.Header, err)
			w.WriteHeader(http.StatusBadRequest)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw += string(body)
		for _, resource := range request.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				c.spans = append(c.spans, scope.Spans...)
			}
		}
	}))
	p.t.Cleanup(server.Close)
	p.env = append(p.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-key="+collectorKey)
	return c
}

func attributeOf(span *otlptrace.Span, key string) string {
	for _, attribute := range span.Attributes {
		if value := attribute.Value; attribute.Key == key && value.GetIntValue() != 0 {
			return fmt.Sprint(value.GetIntValue())
		} else if attribute.Key == key {
			return value.GetStringValue()
		}
	}
	return ""
}

// wantTree checks that all spans are of one trace, and how they nest under the span with the id root.
func (c *collector) wantTree(root, want string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	slices.SortStableFunc(c.spans, func(a, b *otlptrace.Span) int { return cmp.Compare(a.StartTimeUnixNano, b.StartTimeUnixNano) })
	var lines []string
	var list func(parent, indent string)
	list = func(parent, indent string) {
		for _, span := range c.spans {
			if hex.EncodeToString(span.ParentSpanId) == parent && slices.Equal(span.TraceId, c.spans[0].TraceId) {
				status := attributeOf(span, "maestro.status")
				if (status == "failed") != (span.Status.GetCode() == otlptrace.Status_STATUS_CODE_ERROR) || span.EndTimeUnixNano < span.StartTimeUnixNano {
					c.t.Errorf("the status or the times are wrong in %v", span)
				}
				lines = append(lines, indent+strings.Join(strings.Fields(span.Name+" "+attributeOf(span, "maestro.step.id")+" "+status), " "))
				list(hex.EncodeToString(span.SpanId), indent+"  ")
			}
		}
	}
	list(root, "")
	if got := strings.Join(lines, "\n"); got != strings.TrimSpace(want) || len(lines) != len(c.spans) {
		c.t.Errorf("%d of %d spans form this tree:\n%s\nwant:%s", len(lines), len(c.spans), got, want)
	}
}

func (c *collector) wantAttributes(name string, pairs ...string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.spans, func(span *otlptrace.Span) bool { return span.Name == name })
	if i < 0 {
		c.t.Fatalf("there is no span %q", name)
	}
	for pair := range slices.Chunk(pairs, 2) {
		if got := attributeOf(c.spans[i], pair[0]); !strings.Contains(got, pair[1]) {
			c.t.Errorf("%s of %s is %q, want %q", pair[0], name, got, pair[1])
		}
	}
}

func (c *collector) wantNone(texts ...string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, text := range texts {
		if strings.Contains(c.raw, text) {
			c.t.Errorf("the collector was sent %q", text)
		}
	}
}

func observedProject(t *testing.T) *project {
	p := newProject(t, map[string]string{"notes.txt": "PRIVATE \xff hunter2-hunter2 x-key=" + collectorKey, "workflows/review.hcl": `
agent "reader" { tools = ["read_file"] }
step "read" {
  agent  = "reader"
  runner = "anthropic"
  model  = "claude-sonnet-4-5"
  prompt = "PRIVATE ${secret("PASSWORD")}"
}
step "each" {
  depends_on = [step.read]
  for_each   = { PRIVATE = 1 }
  step "flaky" {
    shell = "test -e tried || { touch tried; echo PRIVATE >&2; exit 1; }"
    retry {
      attempts = 2
      backoff  = "1ms"
    }
  }
  step "approve" {
    depends_on = [step.flaky]
    ask        = "PRIVATE?"
  }
}`})
	usage := standin.Usage{InputTokens: 100, OutputTokens: 20, CacheReadTokens: 1000, CacheWriteTokens: 7}
	server := standin.Start(t, standin.ByTurn(
		standin.Reply{Usage: usage, ToolCalls: []standin.ToolCall{standin.Call("read_file", map[string]string{"path": "notes.txt"})}},
		standin.Reply{Usage: usage, Text: "PRIVATE reply hunter2-hunter2."},
	))
	p.env = append(append(p.env, standinEnv(server)...), "PASSWORD=hunter2-hunter2")
	return p
}

const reviewTree = `
invoke_workflow review completed
  invoke_agent reader read completed
    chat claude-sonnet-4-5 completed
    execute_tool read_file completed
    chat claude-sonnet-4-5 completed
  step each each completed
    step each each[*] completed
      step each.flaky each[*].flaky failed
      step each.flaky each[*].flaky completed
      step each.approve each[*].approve completed`

func TestTraceSpansTwoProcessesAndHasNoText(t *testing.T) {
	t.Parallel()
	p := observedProject(t)
	c := p.collect()
	p.env = append(p.env, "TRACEPARENT=00-"+outerTrace+"-"+outerSpan+"-01")
	id := p.run(exitWaiting, "run", "review", "--json").result().ID
	p.env = p.env[:len(p.env)-1]
	if said := p.run(0, "answer", id, "approve", "PRIVATE").stderr.String(); strings.Contains(said, "traces") {
		t.Error(said)
	}
	c.wantTree(outerSpan, reviewTree)
	if got := hex.EncodeToString(c.spans[0].TraceId); got != outerTrace {
		t.Errorf("the trace is %s", got)
	}
	c.wantAttributes("invoke_workflow review", "maestro.run.id", id, "maestro.tokens", "2254")
	c.wantAttributes("chat claude-sonnet-4-5", "gen_ai.operation.name", "chat", "gen_ai.provider.name", "anthropic", "gen_ai.agent.name", "reader",
		"gen_ai.usage.input_tokens", "1107", "gen_ai.usage.output_tokens", "20", "gen_ai.usage.cache_read.input_tokens", "1000")
	c.wantAttributes("execute_tool read_file", "gen_ai.tool.name", "read_file", "gen_ai.tool.call.id", "toolu")
	c.wantNone("PRIVATE", "notes.txt", "hunter2")
}

func TestTraceHasTextOnRequestButNoSecret(t *testing.T) {
	t.Parallel()
	p := observedProject(t)
	c := p.collect()
	p.env = append(p.env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	p.run(0, "run", "review", "--answer", "approve=yes")
	c.wantTree("", strings.ReplaceAll(reviewTree, "*", `"PRIVATE"`))
	c.wantAttributes("execute_tool read_file", "gen_ai.tool.call.arguments", "notes.txt", "gen_ai.tool.call.result", "PRIVATE")
	wantParts(t, c.raw, `"content":"PRIVATE reply`)
	c.wantNone("hunter2", collectorKey)
}

func TestTraceOutlastsAKillAnInterruptAndAFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"w.hcl": `
step "group" {
  step "work" { shell = "echo >> tries; case $(wc -l < tries) in *1|*2) touch at$(wc -l < tries | tr -d ' '); sleep 60;; *3) exit 1;; esac" }
}`})
	c := p.collect()
	first := p.start("run", "w.hcl")
	eventually(func() bool { return exists(p.path("at1")) })
	noError(t, first.Process.Kill())
	first.expect(-1)
	id := p.listed()[0].ID
	second := p.start("resume", id)
	eventually(func() bool { return exists(p.path("at2")) })
	noError(t, second.Process.Signal(stopSignals()[0]))
	second.expect(exitInterrupted)
	p.run(exitFailed, "resume", id)
	p.run(0, "resume", id)
	c.wantTree("", `
invoke_workflow w interrupted
  step group group interrupted
    step group.work group.work interrupted
  invoke_workflow w failed
    step group group failed
      step group.work group.work failed
  invoke_workflow w completed
    step group group completed
      step group.work group.work completed`)
}

func TestTracingTroubleIsSaidOnceAndFailsNothing(t *testing.T) {
	t.Parallel()
	var requests sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has left
		switch requests.Store(r.URL.Path, true); r.URL.Path {
		case "/hangs/v1/traces":
			<-r.Context().Done()
		case "/refuses/v1/traces":
			http.Error(w, "PRIVATE", http.StatusUnauthorized)
		case "/drops/v1/traces":
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(server.Close)
	for name, test := range map[string]struct {
		variable, warning string
		sends             bool
	}{
		"hangs":     {"", "took only 0 of 22 spans", true},
		"refuses":   {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE=2", "401 Unauthorized", true},
		"drops":     {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE=2", "traces were lost", true},
		"header":    {"OTEL_EXPORTER_OTLP_HEADERS=PRIVATE", "parse headers", true},
		"grpc":      {"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "only http/protobuf", false},
		"zipkin":    {"OTEL_TRACES_EXPORTER=zipkin", "only otlp", false},
		"no-url":    {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=PRIVATE", "is no URL", false},
		"none":      {"OTEL_TRACES_EXPORTER=none", "", false},
		"disabled":  {"OTEL_SDK_DISABLED=true", "", false},
		"unsampled": {"TRACEPARENT=00-" + outerTrace + "-" + outerSpan + "-00", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{"w.hcl": "step \"a\" {\n for_each = range(20)\n command = [\"true\"]\n}"})
			p.env = slices.Concat(p.env, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL + "/" + name}, strings.Fields(test.variable))
			said := p.run(0, "run", "w.hcl").stderr.String()
			if strings.Count(said, "Warning:") != min(len(test.warning), 1) || !strings.Contains(said, test.warning) || strings.Contains(said, "PRIVATE") {
				t.Errorf("want one warning of %q, or none for no text, in:\n%s", test.warning, said)
			}
			if _, sent := requests.Load("/" + name + "/v1/traces"); sent != test.sends {
				t.Errorf("sent is %v", sent)
			}
		})
	}
}

// scrape returns each series as name{label=value,...}, with a histogram's count.
func (a api) scrape() map[string]float64 {
	a.t.Helper()
	status, header, body := a.open("GET /metrics", "", "Accept", "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(body)
	if err != nil || status != http.StatusOK || expfmt.ResponseFormat(header).FormatType() != expfmt.TypeTextPlain {
		a.t.Fatalf("%d %v: %v", status, header, err)
	}
	series := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.Metric {
			var labels []string
			for _, label := range metric.Label {
				labels = append(labels, label.GetName()+"="+label.GetValue())
			}
			value := metric.Counter.GetValue() + metric.Gauge.GetValue() + float64(metric.Histogram.GetSampleCount())
			series[strings.TrimPrefix(name, "maestro_")+"{"+strings.Join(labels, ",")+"}"] = sdk.RoundUSD(value)
		}
	}
	return series
}

func (a api) wantMetrics(want map[string]float64) {
	a.t.Helper()
	got := a.scrape()
	for name, value := range want {
		if have, ok := got[name]; !ok || have != value {
			a.t.Errorf("%s is not %v in %v", name, value, got)
		}
	}
}

func TestServerKeepsMetricsAndTraces(t *testing.T) {
	t.Parallel()
	p := observedProject(t)
	p.write("workflows/block.hcl", `step "a" { shell = "until test -e go; do sleep 0.05; done" }`)
	p.env = append(p.env, "TRACEPARENT=00-"+outerTrace+"-"+outerSpan+"-01")
	id := p.enqueue("run", "review", "--detach")
	p.env[len(p.env)-1] = "TRACEPARENT=00-" + outerTrace + "-1111111111111111-00"
	c := p.collect()
	s, a := p.serveAPI()
	api{t, a.url, ""}.do(http.StatusUnauthorized, "GET /metrics", "")
	p.awaitStatus(id, sdk.StatusWaiting)
	a.wantMetrics(map[string]float64{"runs_waiting{}": 1, "questions_waiting{}": 1, "queue_depth{}": 0})

	p.run(0, "answer", id, "approve", "yes")
	usd, _ := p.awaitStatus(id, sdk.StatusCompleted).Usage.Cost()
	eventually(func() bool { return a.scrape()["runs_total{workflow=review,kind=workflow,status=completed}"] == 1 })
	a.wantMetrics(map[string]float64{
		"runs_waiting{}": 0, "questions_waiting{}": 0,
		"run_duration_seconds{workflow=review,kind=workflow}":                   1,
		"steps_total{workflow=review,kind=shell,status=failed}":                 1,
		"steps_total{workflow=review,kind=shell,status=completed}":              1,
		"steps_total{workflow=review,kind=ask,status=completed}":                1,
		"step_duration_seconds{kind=agent}":                                     1,
		"model_calls_total{runner=anthropic,model=claude-sonnet-4-5}":           2,
		"model_call_duration_seconds{runner=anthropic,model=claude-sonnet-4-5}": 2,
		"tool_calls_total{workflow=review,status=completed}":                    1,
		"tokens_total{workflow=review,model=claude-sonnet-4-5,type=input}":      200,
		"tokens_total{workflow=review,model=claude-sonnet-4-5,type=cache_read}": 2000,
		"cost_usd_total{workflow=review,model=claude-sonnet-4-5}":               usd,
	})

	// These two inherit a trace that is not sampled.
	blocker := p.enqueue("run", "block", "--detach")
	p.awaitStatus(blocker, sdk.StatusRunning)
	p.enqueue("run", "block", "--detach")
	a.wantMetrics(map[string]float64{"queue_running{}": 1, "queue_depth{}": 1})
	p.write("go", "")
	s.stop()
	c.wantTree(outerSpan, reviewTree)
}

func TestChatIsTraced(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.env = append(p.env, standinEnv(standin.Start(t, standin.ByTurn(standin.Reply{Text: "PRIVATE"})))...)
	c := p.collect()
	chat := exec.CommandContext(t.Context(), filepath.Join(toolsDir(), "maestro"), "chat")
	chat.Dir, chat.Env, chat.Stdin = p.dir, p.env, strings.NewReader("PRIVATE\n")
	noError(t, chat.Run())
	c.wantAttributes("invoke_workflow chat", "maestro.run.kind", "chat", "maestro.status", "completed", "maestro.tokens", "120")
	c.wantNone("PRIVATE")
}
