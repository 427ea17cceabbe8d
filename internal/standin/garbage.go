package standin

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// Raw is a response that is none of an API's, as a broken server or proxy gives it.
type Raw struct {
	ContentType string `json:"content_type"`
	Body        string `json:"body,omitempty"`
	// Endless follows the body again and again, until the client leaves.
	Endless string `json:"endless,omitempty"`
}

const pingEvery = 20 * time.Millisecond

func (s *Server) writeRaw(w http.ResponseWriter, r *http.Request, status int, raw Raw) {
	w.Header().Set("Content-Type", raw.ContentType)
	w.WriteHeader(cmp.Or(status, http.StatusOK))
	_, _ = io.WriteString(w, raw.Body) // a client may leave at any time
	if raw.Endless != "" {
		s.repeat(w, r, strings.Repeat(raw.Endless, 1+(64<<10)/len(raw.Endless)), 0)
	}
}

// ping keeps a stream alive as its API does. Chat Completions has only the comments of gateways.
func (s *Server) ping(w http.ResponseWriter, r *http.Request) {
	text := "event: ping\ndata: {\"type\":\"ping\"}\n\n"
	if strings.HasSuffix(r.URL.Path, "/completions") {
		text = ": processing\n\n"
	}
	s.repeat(w, r, text, pingEvery)
}

func (s *Server) repeat(w http.ResponseWriter, r *http.Request, text string, every time.Duration) {
	for s.pause(r, time.After(every)) {
		if _, err := io.WriteString(w, text); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

// reset ends the connection with TCP's RST.
func reset(w http.ResponseWriter) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = connection.(*net.TCPConn).SetLinger(0)
		_ = connection.Close()
	}
}
