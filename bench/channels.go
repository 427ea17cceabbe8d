package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/internal/standin/botapi"
)

// visit is one use of a channel. In its request, RUN stands for the long run.
type visit struct {
	by                   func(s *served, ctx context.Context, request, body string) (string, error)
	request, body, gives string
}

var visits = []visit{
	{(*served).rest, "GET /runs", "", "RUN"},
	{(*served).rest, "GET /runs?q=nothing", "", "[]"},
	{(*served).rest, "GET /runs/RUN", "", `"s9"`},
	{(*served).rest, "GET /runs/RUN/log", "", "completed"},
	{(*served).rest, "GET /runs/RUN/events", "", "event: done"},
	{(*served).rest, "GET /runs/RUN/workflow", "", `"s9"`},
	{(*served).rest, "GET /runs/RUN/steps/s9", "", "completed"},
	{(*served).rest, "GET /runs/RUN/steps/s9/logs", "", "completed"},
	{(*served).rest, "GET /workflows", "", `"long"`},
	{(*served).rest, "GET /agents", "", "personal-assistant"},
	{(*served).rest, "GET /stats", "", `"long"`},
	{(*served).rest, "GET /metrics", "", "maestro_"},
	{(*served).rest, "POST /runs", `{"workflow":"short"}`, `"short"`},
	{(*served).rest, "POST /tasks", `{"instructions":"Say more."}`, "Say more."},
	{(*served).editor, "list_runs", `{}`, "short"},
	{(*served).editor, "check_run", `{"id":"RUN"}`, "completed"},
	{(*served).editor, "read_log", `{"id":"RUN"}`, "completed"},
	{(*served).editor, "workflow_short", `{}`, "completed"},
	{(*served).telegram, "Hello, Telegram", "", instantReply},
	{(*served).telegram, "/run", "", "long"},
	{(*served).telegram, "/status", "", "run"},
	{(*served).telegram, "/cost", "", "$"},
	{(*served).terminal, "Hello, terminal", "", instantReply},
}

// served is a project with a server, a bot and an editor.
type served struct {
	*chat
	project *project
	bot     *botapi.Server
	users   int64
	session *mcp.ClientSession
}

// channels times each channel in a project with many runs, one of which has as many steps.
func (b *bench) channels(ctx context.Context) error {
	size := max(b.steps, 10)
	usual, err := b.visitAll(ctx, size)
	large, largeErr := b.visitAll(ctx, 10*size)
	if err := cmp.Or(err, largeErr); err != nil {
		return err
	}
	fmt.Fprintf(b.out, "\n| Request | With %d runs and steps | With ten times as many |\n|---|--:|--:|\n", size)
	for i, v := range visits {
		fmt.Fprintf(b.out, "| `%s` | %s | %s |\n", v.request, ms(usual[i]), ms(large[i]))
	}
	return nil
}

func (b *bench) visitAll(ctx context.Context, size int) (medians []time.Duration, _ error) {
	s, run, stop, err := b.serveChannels(ctx, size)
	if err != nil {
		return nil, err
	}
	defer stop()
	named := strings.NewReplacer("RUN", run).Replace
	for _, v := range visits {
		taken := make([]time.Duration, b.samples)
		for i := range taken {
			time.Sleep(rest) // what the last one has started ends meanwhile
			began := time.Now()
			answer, err := v.by(s, ctx, named(v.request), named(v.body))
			if taken[i] = time.Since(began); err == nil && !strings.Contains(answer, named(v.gives)) {
				err = fmt.Errorf("%s did not give %s: %.500s", v.request, v.gives, answer)
			}
			if err != nil {
				return nil, err
			}
		}
		medians = append(medians, median(taken))
	}
	return medians, nil
}

func (b *bench) serveChannels(ctx context.Context, size int) (s *served, run string, stop func(), err error) {
	s = &served{}
	if s.project, _, err = b.projectWithRuns(ctx, size); err != nil {
		return nil, "", nil, err
	}
	p := s.project
	write := func(name, text string) error { return os.WriteFile(p.path("workflows", name), []byte(text), 0o600) }
	if err := cmp.Or(os.Mkdir(p.path("workflows"), 0o700), write("long.hcl", sumsHCL(size)), write("short.hcl", sumsHCL(1))); err != nil {
		return nil, "", nil, err
	}
	_, err = p.expect(ctx, `"completed"`, "run", "workflows/long.hcl", "--json")
	run, listErr := p.newestRun(ctx)
	if err := cmp.Or(err, listErr); err != nil {
		return nil, "", nil, err
	}
	var stopBot, stopServer func()
	s.bot, stopBot = botapi.New()
	// Each message comes from a user of its own, since a chat gets only one a second.
	config := fmt.Sprintf("channel \"telegram\" {\n  allow = range(1, 1000)\n  api_url = %q\n  token = %q\n}\n", s.bot.URL, botapi.Token)
	if s.chat, stopServer, err = b.serveChat(ctx, p.path(), config); err != nil {
		stopBot()
		return nil, "", nil, err
	}
	p.env = s.env
	s.session, err = mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, &mcp.CommandTransport{Command: p.command(ctx, "mcp")}, nil)
	if err != nil {
		stopServer()
		stopBot()
		return nil, "", nil, err
	}
	return s, run, func() {
		_ = s.session.Close() // the figures are in by now
		stopServer()
		stopBot()
	}, nil
}

func (s *served) rest(ctx context.Context, route, body string) (string, error) {
	data, err := s.request(ctx, route, body)
	return string(data), err
}

func (s *served) editor(ctx context.Context, tool, args string) (string, error) {
	result, err := s.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return "", err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "", fmt.Errorf("%s: %s", tool, text)
	}
	return text, nil
}

func (s *served) telegram(ctx context.Context, text, _ string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s.users++
	for s.bot.Say(s.users, text); ctx.Err() == nil; time.Sleep(time.Millisecond / 4) {
		if replies := s.bot.Messages(s.users); len(replies) > 0 {
			return replies[0].Text, nil
		}
	}
	return "", fmt.Errorf("the bot did not answer %s: %w", text, ctx.Err())
}

func (s *served) terminal(ctx context.Context, text, _ string) (string, error) {
	command := s.project.command(ctx, "chat")
	command.Stdin = strings.NewReader(text)
	reply, err := command.Output()
	return string(reply), err
}
