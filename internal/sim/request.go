package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const maxBodyBytes = 32 << 20

// request holds the fields that the simulator honours; others are ignored.
type request struct {
	Prompt              *string   `json:"prompt"`
	Messages            []message `json:"messages"`
	MaxTokens           *int      `json:"max_tokens"`
	MaxCompletionTokens *int      `json:"max_completion_tokens"`
	N                   *int      `json:"n"`
	IgnoreEOS           bool      `json:"ignore_eos"`
	CacheSalt           string    `json:"cache_salt"`
	Stream              bool      `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type message struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
}

// content is a string, or a list of parts whose text is joined.
type content string

func (c *content) UnmarshalJSON(b []byte) error {
	if b[0] != '[' {
		return json.Unmarshal(b, (*string)(c))
	}
	var parts []struct{ Text string }
	if err := json.Unmarshal(b, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.Text
	}
	*c = content(strings.Join(texts, "\n"))
	return nil
}

// A refusal is an error response.
type refusal struct {
	status        int
	code, message string
}

func invalid(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "invalid_request", fmt.Sprintf(format, args...)}
}

func (r *refusal) write(w http.ResponseWriter) {
	kind := "invalid_request_error"
	if r.status == http.StatusTooManyRequests || r.status >= 500 {
		kind = "server_error"
	}
	writeJSON(w, r.status, object{"error": object{"message": r.message, "type": kind, "code": r.code}})
}

// readRequest reads the body to its end: only then does net/http notice a
// client that hangs up.
func readRequest(w http.ResponseWriter, r *http.Request) (*request, *refusal) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &refusal{http.StatusRequestEntityTooLarge, "request_too_large", "the body is over 32 MiB"}
	}
	req := new(request)
	if err == nil {
		err = json.Unmarshal(body, req)
	}
	if err != nil {
		return nil, invalid("cannot read the request: %v", err)
	}
	return req, nil
}

// tokenize returns the prompt, and the part of it that the reply responds to.
func (r *request) tokenize(chat bool) (*prompt, string, *refusal) {
	p := newPrompt(r.CacheSalt)
	switch {
	case chat && len(r.Messages) == 0:
		return nil, "", invalid("messages must hold at least one message")
	case chat:
		p.addChat(r.Messages)
		for _, m := range slices.Backward(r.Messages) {
			if m.Role == "user" {
				return p, string(m.Content), nil
			}
		}
		return p, "", nil
	case r.Prompt == nil:
		return nil, "", invalid("prompt is required")
	default:
		p.add(*r.Prompt)
		return p, *r.Prompt, nil
	}
}

// prepare turns a request into the work to schedule and the text to send.
func (r *request) prepare(cfg Config, chat bool) (*sequence, *reply, *refusal) {
	p, text, refused := r.tokenize(chat)
	if refused != nil {
		return nil, nil, refused
	}
	room := cfg.contextLength() - p.tokens
	limit := max(room, 1)
	asked := cmp.Or(r.MaxCompletionTokens, r.MaxTokens)
	if asked != nil {
		limit = *asked
	}
	switch {
	case p.tokens == 0:
		return nil, nil, invalid("prompt is empty")
	case r.N != nil && *r.N != 1:
		return nil, nil, invalid("n must be 1")
	case limit < 1:
		return nil, nil, invalid("the output cap must be at least 1, not %d", limit)
	case limit > room:
		return nil, nil, &refusal{http.StatusBadRequest, "context_length_exceeded", fmt.Sprintf(
			"the maximum context length is %d tokens, but the request needs %d for its prompt and %d for its output",
			cfg.contextLength(), p.tokens, limit)}
	}
	rep := newReply(cfg, text, limit, asked != nil, r.IgnoreEOS)
	return &sequence{prompt: p.tokens, output: rep.tokens, keys: p.keys}, rep, nil
}
