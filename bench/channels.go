package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/internal/standin/botapi"
)

const hookSecret = "bench-dummy-secret-0123456789abcdef"

const channelsHCL = `
channel "telegram" {
  allow   = range(1, 1000)
  api_url = %q
  token   = %q
}
trigger "push" {
  webhook_secret = %q
  workflow       = "short"
}
`

// served is a project with a server, a bot and an editor.
type served struct {
	*chat
	project *project
	longRun string
	bot     *botapi.Server
	users   int64
	session *mcp.ClientSession
}

// channels times each channel in a project with many runs, one of which has as many steps, and a conversation of as many messages.
func (b *bench) channels(ctx context.Context) error {
	size := max(b.steps, 10)
	usual, err := b.visitAll(ctx, size)
	if err != nil {
		return err
	}
	large, err := b.visitAll(ctx, 10*size)
	if err != nil {
		return err
	}
	fmt.Fprintf(b.out, "\n| Request | With %d runs, steps and messages | With ten times as many |\n|---|--:|--:|\n", size)
	for i, v := range visits {
		fmt.Fprintf(b.out, "| `%s` | %s | %s |\n", v.request, ms(usual[i]), ms(large[i]))
	}
	return nil
}

func (b *bench) visitAll(ctx context.Context, size int) (medians []time.Duration, _ error) {
	s, stop, err := b.serveChannels(ctx, size)
	if err != nil {
		return nil, err
	}
	defer stop()
	for range size / messagesPerTurn {
		if _, err := s.turn(ctx, "long"); err != nil {
			return nil, err
		}
	}
	for _, v := range visits {
		taken := make([]time.Duration, b.samples)
		for i := range taken {
			if taken[i], err = s.time(ctx, v); err != nil {
				return nil, err
			}
		}
		medians = append(medians, median(taken))
	}
	return medians, nil
}

func (s *served) time(ctx context.Context, v visit) (time.Duration, error) {
	v, made, err := s.prepare(ctx, v)
	if err := cmp.Or(err, s.awaitQueue(ctx)); err != nil {
		return 0, err
	}
	time.Sleep(rest)
	began := time.Now()
	answer, err := v.by(s, ctx, v.request, v.body)
	took := time.Since(began)
	if made != "" && err == nil {
		if err = s.awaitQueue(ctx); err == nil {
			answer, err = s.rest(ctx, "GET /runs/"+made, "")
		}
	}
	if err == nil && !strings.Contains(answer, v.gives) {
		err = fmt.Errorf("%s did not give %s: %.500s", v.request, v.gives, answer)
	}
	return took, err
}

// awaitQueue lets what the last visit has started end.
func (s *served) awaitQueue(ctx context.Context) (err error) {
	for _, status := range []string{"pending", "running"} {
		for runs := ""; err == nil && !strings.Contains(runs, `"runs":[]`); {
			runs, err = s.rest(ctx, "GET /runs?status="+status, "")
		}
	}
	return err
}

func (b *bench) serveChannels(ctx context.Context, size int) (s *served, stop func(), err error) {
	s = &served{}
	if s.project, _, err = b.projectWithRuns(ctx, size); err != nil {
		return nil, nil, err
	}
	p := s.project
	if err := p.write(map[string]string{
		"workflows/long.hcl": sumsHCL(size), "workflows/short.hcl": sumsHCL(1), "workflows/asks.hcl": asksHCL(size), ".agent_bridge/pending/.keep": "",
	}); err != nil {
		return nil, nil, err
	}
	if _, err = p.expect(ctx, `"completed"`, "run", "workflows/long.hcl", "--json"); err == nil {
		s.longRun, err = p.newestRun(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	var stopBot, stopServer func()
	s.bot, stopBot = botapi.New()
	if s.chat, stopServer, err = b.serveChat(ctx, p.path(), fmt.Sprintf(channelsHCL, s.bot.URL, botapi.Token, hookSecret)); err != nil {
		stopBot()
		return nil, nil, err
	}
	p.env = slices.Concat(s.env, []string{"PATH=/usr/bin:/bin"}) // for the team's commands
	s.session, err = mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, &mcp.CommandTransport{Command: p.command(ctx, "mcp")}, nil)
	if err != nil {
		stopServer()
		stopBot()
		return nil, nil, err
	}
	return s, func() {
		_ = s.session.Close() // the figures are in by now
		stopServer()
		stopBot()
	}, nil
}
