package wire

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"assay/internal/request"
)

// Once the outcome is all but known, a body that hangs must not keep its stream
// idle until the timeout: that would lower the load unseen.
const (
	usageWait     = 5 * time.Second        // after the finish reason, for usage and [DONE]
	closingWait   = 100 * time.Millisecond // after [DONE], for the body's end, which only saves a dial
	errorBodyWait = time.Second            // after an error status, for its reason
)

// Encode does ahead of time what Send would do first. The result has its bytes in place of its text.
func (c *Client) Encode(req Request) Request {
	if req.encoded != nil {
		return req
	}
	return Request{MaxTokens: req.MaxTokens, Fresh: req.Fresh, encoded: c.encoder.encode(req)}
}

// Send makes one attempt, and returns when the response has been read. A zero
// deadline means none. When ctx ends first, the outcome is Cancelled.
func (c *Client) Send(ctx context.Context, req Request, deadline time.Time) Result {
	// Encoding is our own work, so it comes before Sent.
	message := c.Encode(req).encoded
	r := Result{Sent: time.Now()}
	if f := c.attempt(ctx, req, message, deadline, &r); f != nil {
		r.fail(f, time.Now())
	}
	r.Error = c.redactor.clean(r.Error)
	return r
}

// attempt returns a failure if no response came, and otherwise completes r.
func (c *Client) attempt(ctx context.Context, req Request, message []byte, deadline time.Time, r *Result) *failure {
	if err := ctx.Err(); err != nil {
		return ioFailure(ctx, deadline, err)
	}
	if passed(deadline) {
		return &failure{request.ClientFault, "the timeout ran out before the request could be sent"}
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

	head, err := conn.roundTrip(message)
	if err != nil {
		f := ioFailure(ctx, deadline, err)
		if reused && conn.received == 0 && f.outcome == request.Connection {
			r.Stale = true
			return &failure{request.Cancelled, "a reused connection closed before any response"}
		}
		return f
	}
	r.Status = head.status
	x := exchange{conn: conn, body: head.body, deadline: deadline}
	var whole bool
	if head.status == http.StatusOK {
		whole = x.readStream(ctx, c.newStream(req.MaxTokens, r))
	} else {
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

func (c *Client) newStream(maxTokens int, r *Result) *stream {
	s := &stream{result: r, keepText: c.keepText, expected: min(maxTokens, maxExpected)}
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

func (x *exchange) readRefusal(location string, r *Result) bool {
	refused := x.conn.arrived
	x.waitAtMost(errorBodyWait)
	var text, piece []byte
	var err error
	for err == nil && len(text) < maxErrorBody {
		piece, err = x.body.next()
		text = append(text, piece...)
	}
	r.fail(statusFailure(r.Status, location, text), refused)
	return errors.Is(err, io.EOF)
}
