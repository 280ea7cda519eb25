package inlinetest

import pb "inline-bridge/proto"

// AnyMethod makes [Server.Calls] and [Server.PeakInFlight] count all methods together.
const AnyMethod pb.Method = -1

type stats struct {
	dials, sockets int
	methods        map[pb.Method]*callCount
}

type callCount struct{ calls, inFlight, peak int }

func (st *stats) of(method pb.Method) *callCount {
	if st.methods == nil {
		st.methods = map[pb.Method]*callCount{}
	}
	if st.methods[method] == nil {
		st.methods[method] = &callCount{}
	}
	return st.methods[method]
}

func (st *stats) start(method pb.Method) *callCount {
	for _, n := range []*callCount{st.of(method), st.of(AnyMethod)} {
		n.calls++
		n.inFlight++
		n.peak = max(n.peak, n.inFlight)
	}
	return st.of(method)
}

func (st *stats) finish(n *callCount) {
	if n != nil {
		n.inFlight--
		st.of(AnyMethod).inFlight--
	}
}

// Calls is how many calls of a method have arrived, failed ones included.
func (s *Server) Calls(method pb.Method) int {
	defer s.lock()()
	return s.stats.of(method).calls
}

// PeakInFlight is the most calls of a method that were unanswered at one time.
func (s *Server) PeakInFlight(method pb.Method) int {
	defer s.lock()()
	return s.stats.of(method).peak
}

// ResetCalls starts [Server.Calls] and [Server.PeakInFlight] afresh.
func (s *Server) ResetCalls() {
	defer s.lock()()
	for _, n := range s.stats.methods {
		n.calls, n.peak = 0, n.inFlight
	}
}

// Dials is how many connections were tried, refused ones and plain HTTP included.
func (s *Server) Dials() int {
	defer s.lock()()
	return s.stats.dials
}

// Connections is how many WebSockets were ever opened.
func (s *Server) Connections() int {
	defer s.lock()()
	return s.stats.sockets
}

// Online is how many sockets are logged in as the user now.
func (s *Server) Online(u User) (n int) {
	defer s.lock()()
	for range s.socketsOf(u.ID) {
		n++
	}
	return n
}
