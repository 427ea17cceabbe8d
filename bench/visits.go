package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/sdk"
)

// visit is one use of a channel. In its request and body, RUN stands for the long run, ASKING for
// a new one that waits at its end, and STOPPED for such a one that was then cancelled. For those
// two, it is the run that must give the text, once the queue is done with it.
type visit struct {
	by                   func(s *served, ctx context.Context, request, body string) (string, error)
	request, body, gives string
}

var visits = []visit{
	{(*served).rest, "GET /runs?name=long", "", "RUN"},
	{(*served).rest, "GET /runs", "", "completed"},
	{(*served).rest, "GET /runs?q=nothing", "", "[]"},
	{(*served).rest, "GET /runs/RUN", "", `"s9"`},
	{(*served).rest, "GET /runs/RUN/log", "", "completed"},
	{(*served).rest, "GET /runs/RUN/events", "", "event: done"},
	{(*served).rest, "GET /runs/RUN/workflow", "", `"s9"`},
	{(*served).rest, "GET /runs/RUN/steps/s9", "", "completed"},
	{(*served).rest, "GET /runs/RUN/steps/s9/logs", "", "completed"},
	{(*served).rest, "GET /runs/RUN/steps/s9/transcript", "", "messages"},
	{(*served).rest, "GET /workflows", "", `"long"`},
	{(*served).rest, "GET /workflows/short", "", `"s0"`},
	{(*served).rest, "GET /agents", "", "personal-assistant"},
	{(*served).rest, "GET /stats", "", `"long"`},
	{(*served).rest, "GET /metrics", "", "maestro_"},
	{(*served).rest, "GET /openapi.json", "", "/runs"},
	{(*served).rest, "GET /chat/long", "", instantReply},
	{(*served).rest, "GET /chat/long?turns=10", "", instantReply},
	{(*served).rest, "POST /markdown", `{"text":"` + strings.Repeat(`- A *word* or [two](http://localhost/).\n`, 1000) + `"}`, "word"},
	{(*served).rest, "POST /runs", `{"workflow":"short"}`, `"short"`},
	{(*served).rest, "POST /tasks", `{"instructions":"Say more."}`, "Say more."},
	{(*served).rest, "POST /runs/ASKING/cancel", "", `"name":"asks","status":"cancelled"`},
	{(*served).rest, "POST /runs/STOPPED/resume", "", `"name":"asks","status":"waiting"`},
	{(*served).rest, "POST /runs/ASKING/answer", `{"step":"go","value":"yes"}`, `"name":"asks","status":"completed"`},
	{(*served).changes, "GET /changes", "", "ready"},
	{(*served).changes, "GET /changes?after=0", "", "RUN"},
	{(*served).webhook, "POST /hooks/push", "", `"run"`},
	{(*served).editor, "list_runs", `{}`, "short"},
	{(*served).editor, "check_run", `{"id":"RUN"}`, "completed"},
	{(*served).editor, "read_log", `{"id":"RUN"}`, "completed"},
	{(*served).editor, "workflow_short", `{}`, "completed"},
	{(*served).editor, "delegate_task", `{"instructions":"Say more."}`, "Say more."},
	{(*served).telegram, "Hello, Telegram", "", instantReply},
	{(*served).telegram, "/run", "", "long"},
	{(*served).telegram, "/status", "", "has started no run"},
	{(*served).telegram, "/cost", "", "In all: $0"},
	{(*served).terminal, "chat", "Hello, terminal", instantReply},
	{(*served).terminal, "team", "Say more.", "Approved"},
	{(*served).bridge, "task_ID.json", `{"instructions":"Say more."}`, instantReply},
}

// prepare makes the run that v names, if any, and puts the ids in.
func (s *served) prepare(ctx context.Context, v visit) (_ visit, id string, err error) {
	var made sdk.Run
	if stopped := strings.Contains(v.request, "STOPPED"); stopped || strings.Contains(v.request, "ASKING") {
		queued, postErr := s.request(ctx, "POST /runs", `{"workflow":"asks"}`)
		if err = cmp.Or(postErr, json.Unmarshal(queued, &made)); err == nil {
			_, err = s.request(ctx, "GET /runs/"+made.ID+"/events", "") // which ends once it asks
		}
		if stopped && err == nil {
			_, err = s.request(ctx, "POST /runs/"+made.ID+"/cancel", "")
		}
	}
	named := strings.NewReplacer("RUN", s.longRun, "ASKING", made.ID, "STOPPED", made.ID).Replace
	return visit{v.by, named(v.request), named(v.body), named(v.gives)}, made.ID, err
}

func (s *served) rest(ctx context.Context, route, body string) (string, error) {
	data, err := s.request(ctx, route, body)
	return string(data), err
}

// changes reads a stream until it has caught up.
func (s *served) changes(ctx context.Context, route, _ string) (string, error) {
	stream, err := s.open(ctx, route, "", nil)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	var events strings.Builder
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		if events.Write(lines.Bytes()); lines.Text() == "event: ready" {
			return events.String(), nil
		}
	}
	return "", cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}

// webhook delivers 25 KB, which is about what GitHub sends for a pull request.
func (s *served) webhook(ctx context.Context, route, _ string) (string, error) {
	body := fmt.Sprintf(`{"ref":%q,"commits":[%s{}]}`, rand.Text(), strings.Repeat(`{"message":"Say more."},`, 1000))
	signature := hmac.New(sha256.New, []byte(hookSecret))
	signature.Write([]byte(body))
	answer, err := s.open(ctx, route, body, http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", signature.Sum(nil))}})
	if err != nil {
		return "", err
	}
	defer answer.Close()
	data, err := io.ReadAll(answer)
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

// telegram has a new user for each message, since a chat gets only one a second.
func (s *served) telegram(ctx context.Context, text, _ string) (string, error) {
	s.users++
	s.bot.Say(s.users, text)
	return awaitAnswer(ctx, text, func() string {
		if replies := s.bot.Messages(s.users); len(replies) > 0 {
			return replies[0].Text
		}
		return ""
	})
}

func (s *served) terminal(ctx context.Context, name, text string) (string, error) {
	var said strings.Builder
	command := s.project.command(ctx, name)
	command.Stdin, command.Stderr = strings.NewReader(text), &said
	reply, err := command.Output()
	if err != nil {
		err = errors.Join(err, errors.New(said.String()))
	}
	return string(reply), err
}

func (s *served) bridge(ctx context.Context, name, task string) (string, error) {
	name = strings.Replace(name, "ID", rand.Text(), 1)
	if err := os.WriteFile(s.project.path(".agent_bridge", "pending", name), []byte(task), 0o600); err != nil {
		return "", err
	}
	return awaitAnswer(ctx, name, func() string {
		result, _ := os.ReadFile(s.project.path(".agent_bridge", "completed", name))
		return string(result)
	})
}

func awaitAnswer(ctx context.Context, request string, look func() string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond / 4) {
		if answer := look(); answer != "" {
			return answer, nil
		}
	}
	return "", fmt.Errorf("%s got no answer: %w", request, ctx.Err())
}
