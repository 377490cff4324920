package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
)

// A completion is one accepted request on its way back to the client.
type completion struct {
	*server
	req   *request
	seq   *sequence
	reply *reply
	seen  progress
}

// A form is how one route writes a completion: whole, or as events that it
// appends. Chunks are spliced from constant pieces, since encoding each would
// take CPU from the client that shares the machine.
type form interface {
	whole() object
	opening(b []byte) []byte // before any output is ready
	chunk(b []byte, from, to int) []byte
	closing(b []byte) []byte
}

func (s *server) complete(read func(members) *request, newForm func(*completion) form) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &completion{server: s}
		var refused *refusal
		if c.req, refused = readRequest(w, r, read); refused == nil {
			c.seq, c.reply, refused = c.req.prepare(s.cfg)
		}
		if refused == nil {
			refused = c.req.handoff.apply(s.cfg, c.seq)
		}
		if refused == nil && !s.engine.submit(c.seq) {
			refused = overloaded
		}
		if refused != nil {
			refused.write(w, r)
			return
		}
		defer s.engine.cancel(c.seq)
		if c.req.stream {
			c.stream(r.Context(), w, newForm(c))
			return
		}
		for !c.done() {
			c.next(r.Context())
		}
		writeJSON(w, http.StatusOK, c.req.handoff.onward(newForm(c).whole(), c.seen))
	}
}

func (c *completion) done() bool { return c.seen.emitted == c.reply.tokens }

func (c *completion) model() string { return cmp.Or(c.seq.adapter, c.cfg.Model) }

func (c *completion) next(ctx context.Context) {
	p := c.await(ctx, c.seq)
	if c.seen.emitted == 0 {
		c.reply.drift(c.cfg.Drift, p.batch)
	}
	c.seen = p
}

// await waits for progress. If the request is cut short it breaks the
// connection, so that half a reply never looks like a whole one.
func (s *server) await(ctx context.Context, q *sequence) progress {
	p, ok := s.engine.await(ctx, q)
	if !ok {
		panic(http.ErrAbortHandler)
	}
	return p
}

// stream sends a chunk for each step that gave output, however late it reads them.
func (c *completion) stream(ctx context.Context, w http.ResponseWriter, f form) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	control := http.NewResponseController(w)
	buf := f.opening(nil)
	for !c.done() {
		if _, err := w.Write(buf); err != nil || control.Flush() != nil {
			return
		}
		buf = buf[:0]
		from, sent := c.seen.emitted, len(c.seen.ends)
		c.next(ctx)
		for _, to := range c.seen.ends[sent:] {
			buf = f.chunk(buf, from, to)
			from = to
		}
	}
	_, _ = w.Write(f.closing(buf)) // nobody is left to tell
}

// appendEvent appends an event that is named twice, as in Responses and Messages.
func appendEvent(b []byte, name string, fields object) []byte {
	fields["type"] = name
	b = append(b, "event: "+name+"\ndata: "...)
	return append(append(b, encode(fields)...), "\n\n"...)
}

type object = map[string]any

func encode(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err) // objects here hold only strings, finite numbers, booleans and valid JSON
	}
	return b
}

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encode(v), '\n')) // nobody is left to tell
}
