package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// A completion is one accepted request on its way back to the client.
type completion struct {
	*server
	chat  bool
	seq   *sequence
	reply *reply
	seen  progress
}

func (s *server) complete(chat bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := completion{server: s, chat: chat}
		req, refused := readRequest(w, r)
		if refused == nil {
			c.seq, c.reply, refused = req.prepare(s.cfg, chat)
		}
		if refused == nil && !s.engine.submit(c.seq) {
			refused = &refusal{http.StatusTooManyRequests, "overloaded", "the server is overloaded: its queue is full"}
		}
		if refused != nil {
			refused.write(w)
			return
		}
		defer s.engine.cancel(c.seq)
		if req.Stream {
			c.stream(r.Context(), w, req.StreamOptions.IncludeUsage)
		} else {
			c.whole(r.Context(), w)
		}
	}
}

func (c *completion) done() bool { return c.seen.emitted == c.reply.tokens }

// next waits for more output. If the request is cut short it breaks the
// connection, so that half a reply never looks like a whole one.
func (c *completion) next(ctx context.Context) {
	p, ok := c.engine.await(ctx, c.seq)
	if !ok {
		panic(http.ErrAbortHandler)
	}
	if c.seen.emitted == 0 {
		c.reply.drift(c.cfg.Drift, p.batch)
	}
	c.seen = p
}

func (c *completion) whole(ctx context.Context, w http.ResponseWriter) {
	for !c.done() {
		c.next(ctx)
	}
	text := string(c.reply.appendText(nil, 0, c.reply.tokens))
	choice := object{"index": 0, "finish_reason": c.reply.finish}
	if c.chat {
		choice["message"] = object{"role": "assistant", "content": text}
	} else {
		choice["text"] = text
	}
	body := c.envelope("chat.completion")
	body["choices"], body["usage"] = []object{choice}, c.usage()
	writeJSON(w, http.StatusOK, body)
}

// stream sends a chunk per token, or per block in parallel decoding. Chunks are
// spliced from constant pieces: encoding each would take CPU from the client
// that shares the machine.
func (c *completion) stream(ctx context.Context, w http.ResponseWriter, withUsage bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	envelope := encode(c.envelope("chat.completion.chunk"))
	head := "data: " + string(envelope[:len(envelope)-1]) + `,"choices":[`
	before, after, empty := `"text":"`, `"`, `"text":""`
	var buf []byte
	if c.chat {
		before, after, empty = `"delta":{"content":"`, `"}`, `"delta":{}`
		buf = fmt.Appendf(buf, `%s{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}]}`+"\n\n", head)
	}
	before = head + `{"index":0,` + before
	after += `,"finish_reason":null}]}` + "\n\n"
	stride := 1
	if c.cfg.Decoding == parallel {
		stride = c.cfg.Block
	}

	control := http.NewResponseController(w)
	for !c.done() {
		if _, err := w.Write(buf); err != nil || control.Flush() != nil {
			return
		}
		buf = buf[:0]
		from := c.seen.emitted
		for c.next(ctx); from < c.seen.emitted; from += stride {
			buf = append(buf, before...)
			buf = c.reply.appendText(buf, from, min(from+stride, c.seen.emitted))
			buf = append(buf, after...)
		}
	}
	buf = fmt.Appendf(buf, `%s{"index":0,%s,"finish_reason":%q}]}`+"\n\n", head, empty, c.reply.finish)
	if withUsage {
		buf = fmt.Appendf(buf, `%s],"usage":%s}`+"\n\n", head, encode(c.usage()))
	}
	_, _ = w.Write(append(buf, "data: [DONE]\n\n"...)) // nobody is left to tell
}

func (c *completion) envelope(chatKind string) object {
	kind, prefix := "text_completion", "cmpl"
	if c.chat {
		kind, prefix = chatKind, "chatcmpl"
	}
	id := fmt.Sprintf("%s-%d", prefix, c.completions.Add(1))
	return object{"id": id, "object": kind, "created": time.Now().Unix(), "model": c.cfg.Model}
}

func (c *completion) usage() object {
	return object{
		"prompt_tokens":         c.seq.prompt,
		"completion_tokens":     c.seen.emitted,
		"total_tokens":          c.seq.prompt + c.seen.emitted,
		"prompt_tokens_details": object{"cached_tokens": c.seen.cached},
	}
}

type object = map[string]any

func encode(v object) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err) // objects here hold only strings, integers and booleans
	}
	return b
}

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encode(v), '\n')) // nobody is left to tell
}
