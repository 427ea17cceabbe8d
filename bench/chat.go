package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	chatToken    = "bench-dummy-token-0123456789abcdef"
	chatSessions = 200
	// A routed turn is the user's message, the call, its result, the hand-off and the reply.
	messagesPerTurn = 5
	callsPerTurn    = 2
)

// chat is a `maestro serve` whose model answers at once.
type chat struct {
	*bench
	model  *instantModel
	url    string
	client *http.Client
	env    []string
}

// reportChat measures turns through the REST channel. The rows are "chat" and "session".
func (b *bench) reportChat(ctx context.Context, w io.Writer, rows []string, turns, messages int) error {
	c, stop, err := b.serveChat(ctx, filepath.Join(b.root, "chat"), "")
	if err != nil {
		return err
	}
	defer stop()
	fmt.Fprint(w, "\n| Chat | Figure |\n|---|---|\n")
	if slices.Contains(rows, "chat") {
		if err = c.reportDelay(ctx, w); err == nil {
			err = c.reportThroughput(ctx, w, turns)
		}
	}
	if slices.Contains(rows, "session") && err == nil {
		err = c.reportLongSession(ctx, w, messages)
	}
	return err
}

// serveChat serves the project in dir, with more in its maestro.hcl.
func (b *bench) serveChat(ctx context.Context, dir, more string) (_ *chat, stop func(), _ error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	address := free.Addr().String()
	config := fmt.Sprintf("channel \"rest\" {\n  listen = %q\n}\n%s", address, more)
	if err := errors.Join(free.Close(), os.MkdirAll(filepath.Join(dir, "home"), 0o700), os.WriteFile(filepath.Join(dir, "maestro.hcl"), []byte(config), 0o600)); err != nil {
		return nil, nil, err
	}
	log, err := os.Create(filepath.Join(b.root, "chat.log"))
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	c := &chat{bench: b, model: &instantModel{}, url: "http://" + address, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: chatSessions}}}
	api := httptest.NewServer(c.model)
	server := exec.Command(b.maestro.path, "serve")
	c.env = []string{
		"PATH=" + filepath.Join(dir, "home"), "HOME=" + filepath.Join(dir, "home"), b.marker(),
		"ANTHROPIC_BASE_URL=" + api.URL, "ANTHROPIC_API_KEY=sk-ant-bench-dummy", "MAESTRO_API_TOKEN=" + chatToken, "DAILY_BUDGET_USD=100000",
	}
	server.Dir, server.Stderr, server.Env = dir, log, c.env
	if err := server.Start(); err != nil {
		api.Close()
		return nil, nil, err
	}
	stop = func() {
		_, _ = server.Process.Signal(syscall.SIGTERM), server.Wait() // the figures are in by now
		api.Close()
	}
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if _, err = c.turn(ctx, "warm-up"); err == nil {
			return c, stop, nil
		} else if time.Now().After(deadline) {
			stop()
			said, _ := os.ReadFile(log.Name())
			return nil, nil, fmt.Errorf("%w\n%s", err, said[max(len(said)-2000, 0):])
		}
	}
}

// turn sends a message of 100 bytes, and checks that the second agent has answered it.
func (c *chat) turn(ctx context.Context, session string) (time.Duration, error) {
	body := fmt.Sprintf(`{"message":%q,"sessionId":%q,"stream":false}`, strings.Repeat("And more? ", 10), session)
	start := time.Now()
	data, err := c.request(ctx, "POST /chat", body)
	took := time.Since(start)
	var answer struct{ Response string }
	if err == nil && (json.Unmarshal(data, &answer) != nil || answer.Response != instantReply) {
		err = fmt.Errorf("POST /chat gave %.500s", data)
	}
	return took, err
}

// request takes a route such as "GET /runs", and returns the body of a success.
func (c *chat) request(ctx context.Context, route, body string) ([]byte, error) {
	answer, err := c.open(ctx, route, body, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

func (c *chat) open(ctx context.Context, route, body string, more http.Header) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + chatToken}, "Content-Type": {"application/json"}}
	maps.Copy(request.Header, more)
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	said, _ := io.ReadAll(response.Body)
	return nil, fmt.Errorf("%s gave %s: %.500s", route, response.Status, said)
}

func (c *chat) reportDelay(ctx context.Context, w io.Writer) (err error) {
	times := make([]time.Duration, 300)
	for i := range times {
		if times[i], err = c.turn(ctx, fmt.Sprint("alone-", i/10)); err != nil {
			return err
		}
	}
	slices.Sort(times)
	fmt.Fprintf(w, "| A whole turn, one at a time, for each of its two model calls | %.1f ms at the median, %.1f at the 95th percentile |\n",
		times[len(times)/2].Seconds()*1000/callsPerTurn, times[len(times)*95/100].Seconds()*1000/callsPerTurn)
	return nil
}

func (c *chat) reportThroughput(ctx context.Context, w io.Writer, turns int) error {
	var sessions sync.WaitGroup
	failures, total := make([]error, chatSessions), float64(chatSessions*turns)
	before, calls, start := c.cpu(), c.model.calls.Load(), time.Now()
	for i := range failures {
		sessions.Go(func() {
			for turn := 0; turn < turns && failures[i] == nil; turn++ {
				_, failures[i] = c.turn(ctx, fmt.Sprint("crowd-", i))
			}
		})
	}
	sessions.Wait()
	took := time.Since(start)
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return failures[i]
	}
	if calls = c.model.calls.Load() - calls; calls != int64(total)*callsPerTurn {
		return fmt.Errorf("%.0f turns made %d model calls", total, calls)
	}
	var parts []string
	var sum time.Duration
	for role, used := range c.cpu() {
		used -= before[role]
		sum, parts = sum+used, append(parts, fmt.Sprintf("%s %.2f", role, used.Seconds()*1000/total))
	}
	slices.Sort(parts)
	fmt.Fprintf(w, "| %d sessions of %d turns, all at once | %.0f turns a second |\n", chatSessions, turns, total/took.Seconds())
	fmt.Fprintf(w, "| CPU time for each of those turns | %.2f ms: %s |\n", sum.Seconds()*1000/total, strings.Join(parts, ", "))
	return nil
}

// reportLongSession compares the turns just before the first summary with those just before the last.
func (c *chat) reportLongSession(ctx context.Context, w io.Writer, messages int) error {
	const compared = 21
	var times, first, last []time.Duration
	var firstAt, lastAt int
	for lastAt < messages || lastAt == firstAt {
		summaries := c.model.summaries.Load()
		took, err := c.turn(ctx, "long")
		if err != nil {
			return err
		}
		if c.model.summaries.Load() > summaries {
			if last, lastAt = slices.Sorted(slices.Values(times[len(times)-compared:])), len(times)*messagesPerTurn; first == nil {
				first, firstAt = last, lastAt
			}
		}
		times = append(times, took)
	}
	fmt.Fprintf(w, "| A turn that fills the context, after %d messages and after %d | %.1f ms and %.1f ms |\n",
		firstAt, lastAt, first[compared/2].Seconds()*1000, last[compared/2].Seconds()*1000)
	return nil
}

// cpu returns the time that each process has used, under the last word of its command.
func (c *chat) cpu() map[string]time.Duration {
	used := map[string]time.Duration{}
	for _, pid := range append(c.processes(), "self") {
		command, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline"))
		args := strings.Split(strings.TrimRight(string(command), "\x00"), "\x00")
		role := strings.Trim(filepath.Base(args[len(args)-1]), "_")
		if pid == "self" {
			role = "client and model"
		}
		stat, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 14 {
			for _, field := range fields[11:15] { // its own and its children's, in ticks
				ticks, _ := strconv.Atoi(field)
				used[role] += time.Duration(ticks) * 10 * time.Millisecond
			}
		}
	}
	return used
}
