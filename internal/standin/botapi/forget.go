package botapi

// Forget drops the calls and the messages so far, which a long test has no room for.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.messages = nil, nil
}
