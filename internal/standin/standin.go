// Package standin plays Anthropic's Messages API and OpenAI's Chat Completions
// on loopback, for tests. It refuses what the real services refuse,
// and otherwise says what it is told to. Start with [Start], and see
// [Script] for replies written as JSON.
package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Key is the only API key that the stand-in accepts.
const Key = "sk-ant-standin-dummy-key"

const maxRequestBytes = 32 << 20

// Server is a running stand-in. It is safe for concurrent use.
type Server struct {
	// URL is the value for ANTHROPIC_BASE_URL. OPENAI_BASE_URL adds /v1 to it.
	URL string

	http    *httptest.Server
	respond func(Request) Reply
	closing chan struct{}
	once    sync.Once

	mu       sync.Mutex
	requests []Request
	refused  []Refusal
	context  int
}

// Start serves until the test ends. Valid requests for a message go to
// respond, concurrently.
func Start(t testing.TB, respond func(Request) Reply) *Server {
	t.Helper()
	server := New(respond)
	t.Cleanup(server.Close)
	return server
}

// New is [Start] for a caller that closes the server itself.
func New(respond func(Request) Reply) *Server {
	server := &Server{respond: respond, closing: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", server.createMessage)
	mux.HandleFunc("POST /v1/messages/count_tokens", server.countTokens)
	mux.HandleFunc("POST /v1/chat/completions", server.completeChat)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, "Not found")
	})
	server.http = httptest.NewServer(mux)
	server.URL = server.http.URL
	return server
}

// Close stops the server, and ends replies that hang.
func (s *Server) Close() {
	s.once.Do(func() {
		close(s.closing)
		s.http.Close()
	})
}

// SetContext makes the server refuse a request of more tokens, at four bytes each.
func (s *Server) SetContext(tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.context = tokens
}

// checkLength words a refusal by a format that takes the request's tokens, and then the limit.
func (s *Server) checkLength(format string) func(Request) error {
	return func(request Request) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if tokens := len(request.Body) / 4; s.context > 0 && tokens > s.context {
			return fmt.Errorf(format, tokens, s.context)
		}
		return nil
	}
}

// Requests returns the valid requests for a message so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refused returns why requests were refused so far. Errors that a [Reply]
// asked for are not among them.
func (s *Server) Refused() []Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refused)
}

func (s *Server) createMessage(w http.ResponseWriter, r *http.Request) {
	request, ok := s.admit(w, r, checkContent, checkGeneration, s.checkLength("prompt is too long: %d tokens > %d maximum"))
	if !ok {
		return
	}
	s.answer(w, r, request, writeError, func(reply Reply) {
		if request.Stream {
			reply.stream(w, request)
		} else {
			writeJSON(w, http.StatusOK, reply.message(request))
		}
	})
}

// answer records a valid request, and gives it its reply through an API's fail or write.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, request Request, fail func(http.ResponseWriter, int, string), write func(Reply)) {
	s.mu.Lock()
	request.Number = len(s.requests)
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	reply := s.respond(request)
	if !s.pause(r, time.After(time.Duration(reply.DelayMS)*time.Millisecond)) {
		return
	}
	switch {
	case reply.Raw != nil:
		s.writeRaw(w, r, reply.Status, *reply.Raw)
	case reply.Status != 0:
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		fail(w, reply.Status, reply.Error)
	case request.Stream, reply.Fault == "":
		write(reply)
	case reply.Fault == Overloaded:
		fail(w, statusOverloaded, "")
	}
	switch reply.Fault {
	case Hang:
		s.pause(r, nil)
	case Pings:
		s.ping(w, r)
	case Reset:
		reset(w)
	case Drop:
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) countTokens(w http.ResponseWriter, r *http.Request) {
	if request, ok := s.admit(w, r, checkContent); ok {
		writeJSON(w, http.StatusOK, object{"input_tokens": len(request.Body) / 4})
	}
}

// pause reports whether until fired before the client left or the server closed.
func (s *Server) pause(r *http.Request, until <-chan time.Time) bool {
	select {
	case <-until:
		return true
	case <-r.Context().Done():
	case <-s.closing:
	}
	return false
}

// admit parses a request, or refuses it.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, checks ...func(Request) error) (Request, bool) {
	request := Request{Time: time.Now(), Header: r.Header}
	refuse := func(status int, message string) (Request, bool) {
		s.recordRefusal(request, status, message)
		writeError(w, status, message)
		return request, false
	}

	var err error
	if request.Body, err = io.ReadAll(r.Body); err != nil {
		return request, false // the client left
	}
	if len(request.Body) > maxRequestBytes {
		return refuse(http.StatusRequestEntityTooLarge, "Request exceeds the maximum allowed number of bytes.")
	}
	if err := checkKey(r.Header); err != nil {
		return refuse(http.StatusUnauthorized, err.Error())
	}
	if r.Header.Get("Anthropic-Version") == "" {
		return refuse(http.StatusBadRequest, "anthropic-version: header is required")
	}
	if err := json.Unmarshal(request.Body, &request); err != nil {
		return refuse(http.StatusBadRequest, "The request body is not valid JSON: "+err.Error())
	}
	for _, check := range checks {
		if err := check(request); err != nil {
			return refuse(http.StatusBadRequest, err.Error())
		}
	}
	w.Header().Set("Request-Id", "req_standin_"+strconv.FormatInt(request.Time.UnixNano(), 36))
	return request, true
}

func (s *Server) recordRefusal(request Request, status int, message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = append(s.refused, Refusal{Time: request.Time, Status: status, Message: message})
}

func checkKey(header http.Header) error {
	key, bearer := header.Get("X-Api-Key"), header.Get("Authorization")
	switch {
	case key == Key, key == "" && bearer == "Bearer "+Key:
		return nil
	case key == "" && bearer == "":
		return errors.New("x-api-key header is required")
	}
	return errors.New("invalid x-api-key")
}

// Forget drops the requests so far, which a long test has no room for. Their numbers start again.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}
