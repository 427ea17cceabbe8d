package standin

// Forget drops the requests so far, which a long test has no room for. Their numbers start again.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}
