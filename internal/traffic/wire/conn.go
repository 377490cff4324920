package wire

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"
)

const maxHead = 1 << 20

var errNotHTTP = errors.New("not valid HTTP")

// conn is one HTTP/1.1 connection, used by one request at a time.
type conn struct {
	socket net.Conn
	top    net.Conn // the socket, or TLS over it
	reader *bufio.Reader

	arrived  time.Time // when the last read returned bytes
	received int       // bytes of the current response
	inHead   bool
	readErr  error
	idleFrom time.Time
}

func newConn(socket, top net.Conn) *conn {
	c := &conn{socket: socket, top: top}
	c.reader = bufio.NewReader(c)
	return c
}

// Read notes the time beneath all buffering and parsing.
func (c *conn) Read(b []byte) (int, error) {
	if c.inHead && c.received > maxHead {
		return 0, errors.New("the headers are over 1 MiB")
	}
	n, err := c.top.Read(b)
	if n > 0 {
		c.arrived = time.Now()
		c.received += n
	}
	if err != nil {
		c.readErr = err
	}
	return n, err
}

// close skips TLS's closing alert, which could block on a peer that has stopped reading.
func (c *conn) close() {
	c.socket.Close()
}

// head is what matters of a response's status line and headers.
type head struct {
	status   int
	location string
	retry    string // the value of Retry-After
	replica  string // the value of the header that was asked for
	keep     bool   // the connection may carry another request
	body     body
}

// roundTrip writes a request and reads up to the start of the response's body.
func (c *conn) roundTrip(message []byte, replicaHeader string) (head, error) {
	c.received, c.inHead = 0, true
	defer func() { c.inHead = false }()
	// A server may refuse a request and hang up before it has read all of it.
	// Its answer then says more than our failed write.
	_, writeErr := c.top.Write(message)
	for {
		response, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // body reads the connection itself
		switch {
		case err != nil && c.readErr != nil:
			return head{}, fmt.Errorf("no response: %w", c.readErr)
		case err != nil:
			return head{}, fmt.Errorf("%w: %w", errNotHTTP, err)
		case response.StatusCode/100 == 1 && response.StatusCode != http.StatusSwitchingProtocols:
			continue
		}
		return head{
			status:   response.StatusCode,
			location: response.Header.Get("Location"),
			retry:    response.Header.Get("Retry-After"),
			replica:  response.Header.Get(replicaHeader),
			keep:     !response.Close && writeErr == nil && response.StatusCode >= 200,
			body:     newBody(c.reader, response),
		}, nil
	}
}

// stillOpen reports whether an idle connection is still open with nothing to read.
// Unasked bytes, such as a parting 408, would pass for the next response.
func (c *conn) stillOpen() bool {
	socket, ok := c.socket.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	var peekErr error
	err = raw.Control(func(fd uintptr) {
		var one [1]byte
		_, _, peekErr = syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
	})
	return err == nil && errors.Is(peekErr, syscall.EAGAIN)
}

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
		if c == nil || time.Since(c.idleFrom) < maxIdle && c.stillOpen() {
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
