// Package botapi plays Telegram's Bot API on loopback, for tests. It refuses what
// the documentation says that Telegram refuses. Start with [Start].
package botapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// The only bot that the stand-in knows.
const (
	BotID    = 424242
	Username = "standin_bot"
	Token    = "424242:standin-dummy-token_0123456789abcde"
)

// Call is one request.
type Call struct {
	Method string
	Params url.Values
	Time   time.Time
}

// Int returns a parameter, or 0.
func (c Call) Int(name string) int64 {
	n, _ := strconv.ParseInt(c.Params.Get(name), 10, 64)
	return n
}

// Failure is an answer with "ok": false. With no Code, the connection breaks instead.
type Failure struct {
	Code        int
	Description string
	RetryAfter  int
}

func badRequest(format string, args ...any) *Failure {
	return &Failure{Code: http.StatusBadRequest, Description: "Bad Request: " + fmt.Sprintf(format, args...)}
}

// Server is a running stand-in. It is safe for concurrent use.
type Server struct {
	// URL is the value for api_url.
	URL string

	mu        sync.Mutex
	changed   chan struct{}
	intercept func(Call) *Failure
	calls     []Call
	refusals  []string

	updates           []update
	lastUpdate, polls int64
	messages          []*Message
	lastMessage       int64
	toasts            map[string]*string
	overall           *rate.Limiter
	chats             map[int64]*rate.Limiter
	lastMinute        map[int64][]time.Time
}

// Start serves until the test ends.
func Start(t testing.TB) *Server {
	s, stop := New()
	t.Cleanup(stop)
	return s
}

// New serves until stop is called.
func New() (_ *Server, stop func()) {
	s := &Server{
		changed: make(chan struct{}), lastUpdate: 700_000, toasts: map[string]*string{},
		overall: rate.NewLimiter(30, 30), chats: map[int64]*rate.Limiter{}, lastMinute: map[int64][]time.Time{},
	}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = server.URL
	return s, func() {
		server.CloseClientConnections()
		server.Close()
	}
}

// Intercept shows each call to f first, which may wait. A call that f fails has no effect.
func (s *Server) Intercept(f func(Call) *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// Calls returns those of one method so far, whatever came of them.
func (s *Server) Calls(method string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return c.Method != method })
}

// Refusals describes the calls that broke a rule. Intercepted ones are not among them.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseMultipartForm(1 << 20)  // a form of another kind is parsed all the same
	_, _ = io.Copy(io.Discard, r.Body) // only then is it noticed that the client has left
	token, method, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/bot"), "/")
	call := Call{method, r.Form, time.Now()}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	intercept := s.intercept
	s.mu.Unlock()

	var result any
	var failure *Failure
	if token != Token {
		failure = &Failure{Code: http.StatusUnauthorized, Description: "Unauthorized"}
	} else if intercept != nil {
		failure = intercept(call)
	}
	if failure == nil {
		s.mu.Lock()
		if result, failure = s.answer(r, call); failure != nil {
			s.refusals = append(s.refusals, method+": "+failure.Description)
		}
		s.mu.Unlock()
	}
	body := map[string]any{"ok": true, "result": result}
	w.Header().Set("Content-Type", "application/json")
	if failure != nil {
		if failure.Code == 0 {
			panic(http.ErrAbortHandler)
		}
		body = map[string]any{"ok": false, "error_code": failure.Code, "description": failure.Description}
		if failure.RetryAfter > 0 {
			body["parameters"] = map[string]any{"retry_after": failure.RetryAfter}
		}
		w.WriteHeader(failure.Code)
	}
	_ = json.NewEncoder(w).Encode(body) // the client may be gone
}

func (s *Server) answer(r *http.Request, call Call) (any, *Failure) {
	switch call.Method {
	case "getMe":
		return user(BotID), nil
	case "getUpdates":
		return s.getUpdates(r.Context(), call)
	case "sendMessage":
		return s.sendMessage(call)
	case "editMessageText":
		return s.editMessageText(call)
	case "answerCallbackQuery":
		return true, s.answerCallbackQuery(call)
	case "sendChatAction":
		if call.Int("chat_id") == 0 || call.Params.Get("action") != "typing" {
			return nil, badRequest("wrong parameter action in request")
		}
		return true, nil
	case "setMyCommands":
		return true, checkCommands(call.Params.Get("commands"))
	}
	return nil, &Failure{Code: http.StatusNotFound, Description: "Not Found"}
}

// Forget drops the calls and the messages so far, which a long test has no room for.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.messages = nil, nil
}
