// Package wire sends one request and reports what happened to it. It owns the socket, HTTP and
// the framing of events, and takes every timestamp; what the bytes mean is a protocol's to say.
//
// It speaks HTTP/1.1 in the calling goroutine, over its own connections.
// net/http's transport may retry, decompress or multiplex, and hands bytes
// between goroutines; each of those bends a measurement.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
)

// Config is what all of a client's requests share.
type Config struct {
	URL      string      // the full route; userinfo becomes basic authentication
	Header   http.Header // replaces our own headers of the same name
	TLS      *tls.Config
	Protocol protocol.Protocol
	Forced   bool // the server is told to reach the cap, so an answer under MaxTokens is Short
	KeepText bool
	// SessionHeader, unless it is "", carries each request's Session. A request with none is a session of its own.
	SessionHeader string
	// Routed are the replicas behind the URL, if that is a router's. Its replies may have the URL of one in ReplicaHeader.
	Routed        []Replica
	ReplicaHeader string
}

// Client sends requests to one route. It is safe for concurrent use, and opens
// as many connections as there are requests in flight.
type Client struct {
	protocol protocol.Protocol
	head     []byte
	// sessionHeader is "", or the name with its colon.
	sessionHeader string
	dialer        *dialer
	pool          pool
	redactor      redactor
	forced        bool
	keepText      bool
	routed        routedNames
}

// NewClient checks the configuration and opens no connection. The proxy is the
// one that HTTP_PROXY, HTTPS_PROXY and NO_PROXY name.
func NewClient(cfg Config) (*Client, error) {
	return newClient(cfg, http.ProxyFromEnvironment)
}

func newClient(cfg Config, findProxy func(*http.Request) (*url.URL, error)) (*Client, error) {
	// The errors of url.Parse and findProxy quote the address, secrets and all.
	target, err := url.Parse(cfg.URL)
	if err != nil || !isHTTP(target) {
		return nil, errors.New("the server's URL must look like http://host:port/path or https://host/path")
	}
	proxy, err := findProxy(&http.Request{URL: target})
	if err != nil {
		return nil, errors.New("the proxy setting in the environment cannot be used; correct it, or add the server to NO_PROXY")
	}
	if proxy != nil && !isHTTP(proxy) {
		return nil, fmt.Errorf("the environment names a %s proxy, and only http and https ones work; add %s to NO_PROXY",
			proxy.Scheme, target.Hostname())
	}
	head, err := encodeHead(cfg.Header, target, proxy)
	if err != nil {
		return nil, err
	}
	var sessionHeader string
	if name := cfg.SessionHeader; name != "" {
		if err := checkSessionHeader(name, head); err != nil {
			return nil, err
		}
		sessionHeader = name + ": "
	}
	return &Client{
		sessionHeader: sessionHeader,
		protocol:      cfg.Protocol,
		head:          head,
		dialer:        newDialer(target, proxy, cfg.TLS),
		redactor:      newRedactor(cfg.Header, target, proxy),
		forced:        cfg.Forced,
		keepText:      cfg.KeepText,
		routed:        newRoutedNames(cfg.ReplicaHeader, cfg.Routed),
	}, nil
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// Connect opens up to n connections before they are needed. It gives up quietly, since a request will meet the same fault.
// It leaves TLS alone: a server's tickets would arrive on an idle connection, which could then not be trusted.
func (c *Client) Connect(ctx context.Context, n int) {
	deadline := time.Now().Add(connectPatience)
	for ; n > 0 && c.dialer.targetTLS == nil && c.dialer.proxyTLS == nil; n-- {
		conn, err := c.dialer.dial(ctx, deadline)
		if err != nil {
			return
		}
		c.pool.put(conn)
	}
}

// connectPatience is shorter than servers wait for a connection's first request.
const connectPatience = time.Second

// Close closes the idle connections, and each busy one as its request ends.
func (c *Client) Close() {
	c.pool.close()
}

// Proxy is the address of the proxy in use, without credentials, or "".
func (c *Client) Proxy() string {
	proxy := c.dialer.proxy
	if proxy == nil {
		return ""
	}
	return proxy.Scheme + "://" + proxy.Host
}

// Once the outcome is all but known, a body that hangs must not keep its stream
// idle until the timeout: that would lower the load unseen.
const (
	usageWait     = 5 * time.Second        // after the finish reason, for usage and the last event
	closingWait   = 100 * time.Millisecond // after the last event, for the body's end, which only saves a dial
	errorBodyWait = time.Second            // after an error status, for its reason
)

// Encode does ahead of time what Send would do first. The result has its bytes in place of its text.
// A request that cannot be encoded comes back as it is, for Send to report.
func (c *Client) Encode(req request.Request) request.Request {
	message, err := c.encode(req)
	if err != nil {
		return req
	}
	return request.Request{MaxTokens: req.MaxTokens, Adapter: req.Adapter, Fresh: req.Fresh, Encoded: message, EncodedInputs: len(req.Inputs)}
}

// encode returns the whole request, so that it can leave in one write.
func (c *Client) encode(req request.Request) ([]byte, error) {
	// The head holds the body's length, so it is written last, into room left before the body. That saves copying a long prompt.
	const mostDigits = 19
	endOfHead := "\r\n\r\n"
	if c.sessionHeader != "" {
		session := req.Session
		if session == "" {
			session = fmt.Sprintf("%016x", rand.Uint64())
		}
		endOfHead = "\r\n" + c.sessionHeader + session + endOfHead
	}
	room := len(c.head) + mostDigits + len(endOfHead)
	message, err := c.protocol.Encode(make([]byte, room), &req)
	if err != nil {
		return nil, err
	}
	length := strconv.Itoa(len(message) - room)
	message = message[mostDigits-len(length):]
	copy(message[copy(message, c.head):], length+endOfHead)
	return message, nil
}

// Send makes one attempt, and returns when the response has been read. A zero
// deadline means none. When ctx ends first, the outcome is Cancelled.
func (c *Client) Send(ctx context.Context, req request.Request, deadline time.Time) request.Result {
	// Encoding is our own work, so it comes before Sent.
	var err error
	if req.Encoded == nil {
		req.Encoded, err = c.encode(req)
	}
	inputs := max(1, len(req.Inputs), req.EncodedInputs)
	r := request.Result{Sent: time.Now()}
	if err != nil {
		fail(&r, request.Fail(request.ClientFault, err.Error()), r.Sent)
	} else if f := c.attempt(ctx, req, deadline, &r); f != nil {
		fail(&r, f, time.Now())
	} else if r.Vectors > 0 && r.Vectors != inputs {
		fail(&r, request.Fail(request.Malformed, fmt.Sprintf("the reply has %d vectors, and the request had %d inputs", r.Vectors, inputs)), r.End)
	}
	r.Error = c.redactor.clean(r.Error)
	return r
}

// attempt returns a failure if no response came, and otherwise completes r.
func (c *Client) attempt(ctx context.Context, req request.Request, deadline time.Time, r *request.Result) *request.Failure {
	if err := ctx.Err(); err != nil {
		return ioFailure(ctx, deadline, err)
	}
	if passed(deadline) {
		return request.Fail(request.ClientFault, "the timeout ran out before the request could be sent")
	}
	conn, reused, err := c.connection(ctx, req.Fresh, deadline)
	if err != nil {
		return ioFailure(ctx, deadline, err)
	}
	reusable := false
	stop := context.AfterFunc(ctx, conn.close)
	defer func() {
		if stop() && reusable {
			c.pool.put(conn)
		} else {
			conn.close()
		}
	}()
	// Setting a deadline fails only on a closed connection, which the next read reports.
	_ = conn.top.SetDeadline(deadline)

	// Nothing may use req after this, or a long prompt would stay in memory for as long as its reply takes.
	limit, progress := req.MaxTokens, req.Progress
	head, err := conn.roundTrip(req.Encoded, c.routed.header)
	if err != nil {
		f := ioFailure(ctx, deadline, err)
		if reused && conn.received == 0 && f.Outcome == request.Connection {
			r.Stale = true
			return request.Fail(request.Cancelled, "a reused connection closed before any response")
		}
		return f
	}
	r.Status, r.Replica = head.status, c.routed.of(head.replica)
	x := exchange{conn: conn, body: head.body, deadline: deadline}
	var whole bool
	if head.status == http.StatusOK {
		whole = x.readStream(ctx, c.newStream(limit, progress, r))
	} else {
		r.RetryAfter = retryAfter(head.retry, time.Now())
		whole = x.readRefusal(head.location, r)
	}
	reusable = whole && head.keep && conn.readErr == nil && conn.reader.Buffered() == 0
	return nil
}

func (c *Client) connection(ctx context.Context, fresh bool, deadline time.Time) (_ *conn, reused bool, _ error) {
	if !fresh {
		if idle := c.pool.take(); idle != nil {
			return idle, idle.received > 0, nil
		}
	}
	dialled, err := c.dialer.dial(ctx, deadline)
	return dialled, false, err
}

func (c *Client) newStream(maxTokens int, progress *request.Progress, r *request.Result) *stream {
	s := &stream{result: r, progress: progress, decoder: c.protocol.NewDecoder(), whole: !c.protocol.Streams(), keepText: c.keepText, limit: maxTokens, expected: min(maxTokens, maxExpected)}
	if c.forced {
		s.forced = maxTokens
	}
	return s
}

// exchange is a response whose body is being read. Both of its read methods
// report whether they reached the body's proper end.
type exchange struct {
	conn     *conn
	body     body
	deadline time.Time
}

// waitAtMost bounds further reading, counting from the last arrival and within the deadline.
func (x *exchange) waitAtMost(wait time.Duration) {
	until := x.conn.arrived.Add(wait)
	if !x.deadline.IsZero() && x.deadline.Before(until) {
		until = x.deadline
	}
	_ = x.conn.top.SetReadDeadline(until)
}

func (x *exchange) readStream(ctx context.Context, s *stream) bool {
	var end time.Time
	for !s.failed() {
		piece, err := x.body.next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				s.conclude(nil, time.Now())
				return true
			}
			s.conclude(ioFailure(ctx, x.deadline, err), time.Now())
			return false
		}
		if s.done {
			continue
		}
		s.feed(piece, x.conn.arrived)
		switch {
		case s.done:
			x.waitAtMost(closingWait)
		case s.finished() && !s.result.End.Equal(end):
			end = s.result.End
			x.waitAtMost(usageWait)
		}
	}
	s.conclude(nil, time.Now())
	return false
}

func (x *exchange) readRefusal(location string, r *request.Result) bool {
	refused := x.conn.arrived
	x.waitAtMost(errorBodyWait)
	var text, piece []byte
	var err error
	for err == nil && len(text) < request.MaxErrorBytes {
		piece, err = x.body.next()
		text = append(text, piece...)
	}
	fail(r, refusal(r.Status, location, text), refused)
	return errors.Is(err, io.EOF)
}
