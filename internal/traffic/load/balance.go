package load

import "sync"

// balancer shares a trial's requests among replicas that have no router before them. A nil one stands for a single server.
type balancer struct {
	mu       sync.Mutex
	replicas []replicaLoad
	seated   int // so far
}

type replicaLoad struct {
	open       int
	lastSeated int // the number of the last seat that it was given
}

// seat is the replica of one play, or of a request that stands alone. It is chosen as the first request leaves.
// The play holds it, so the balancer remembers nothing of sessions.
type seat struct {
	replica int
	taken   bool
}

func newBalancer(replicas int) *balancer {
	if replicas < 2 {
		return nil
	}
	return &balancer{replicas: make([]replicaLoad, replicas)}
}

// open counts a request against the seat's replica, and returns that. A new seat is at the replica with
// the fewest open requests, and of several such at the one that has gone longest without being given one.
func (b *balancer) open(s *seat) int {
	if b == nil {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !s.taken {
		for i, r := range b.replicas {
			if best := b.replicas[s.replica]; r.open < best.open || r.open == best.open && r.lastSeated < best.lastSeated {
				s.replica = i
			}
		}
		b.seated++
		s.taken, b.replicas[s.replica].lastSeated = true, b.seated
	}
	b.replicas[s.replica].open++
	return s.replica
}

func (b *balancer) close(replica int) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replicas[replica].open--
}
