package wire

import (
	"sync"
	"time"
)

// maxIdle is shorter than the time after which gateways drop a connection
// without a word. Reusing such a one would charge the server with a timeout.
const maxIdle = 30 * time.Second

// pool holds idle connections, any number of them. The most recently used is
// taken first, being the least likely to have been closed.
type pool struct {
	mu     sync.Mutex
	idle   []*conn
	closed bool
}

// take returns a connection that looks alive, or nil.
func (p *pool) take() *conn {
	for {
		c := p.pop()
		if c == nil || time.Since(c.idleFrom) < maxIdle && c.quiet() {
			return c
		}
		c.close()
	}
}

func (p *pool) pop() *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	c := p.idle[last]
	p.idle[last], p.idle = nil, p.idle[:last]
	return c
}

func (p *pool) put(c *conn) {
	c.idleFrom = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.close()
		return
	}
	p.idle = append(p.idle, c)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.close()
	}
	p.idle, p.closed = nil, true
}
