package sim

import (
	"hash/crc32"
	"net/url"
	"sync"
)

// A pool is the servers of one role, among which a router chooses.
type pool struct {
	policy  string
	servers []*url.URL

	mu   sync.Mutex
	open []int // requests, by server
	next int   // whose turn it is
}

// newPool takes addresses that are valid.
func newPool(policy string, addresses []string) *pool {
	p := &pool{policy: policy, open: make([]int, len(addresses))}
	for _, address := range addresses {
		u, _ := url.Parse(address)
		p.servers = append(p.servers, u)
	}
	return p
}

// take chooses the server of a request, whose session may be "". The caller calls done when the request has ended.
func (p *pool) take(session string) (server *url.URL, done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.choose(session)
	p.open[i]++
	return p.servers[i], func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open[i]--
	}
}

func (p *pool) choose(session string) int {
	n := len(p.servers)
	if p.policy == bySession && session != "" {
		return int(crc32.ChecksumIEEE([]byte(session)) % uint32(n))
	}
	chosen := p.next
	for step := 1; step < n && p.policy != roundRobin; step++ {
		if i := (p.next + step) % n; p.open[i] < p.open[chosen] {
			chosen = i
		}
	}
	p.next = (chosen + 1) % n
	return chosen
}
