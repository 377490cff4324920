package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/internal/request"
)

// OpenAI's chat completions and plain completions differ only in how a request carries its input.
var (
	chat        = completionsAPI("messages", asMessages)
	completions = completionsAPI("prompt", asPrompt)
)

var completionCaps = []string{"max_tokens", "max_completion_tokens"}

func completionsAPI(field string, input func(*request.Request) any) API {
	return API{
		Fields: []string{"messages", "prompt", "stream", "model", "n"}, CapFields: completionCaps,
		New: func(o Options) (Protocol, error) {
			shared, err := completionEnvelope(o)
			return &completionProtocol{shared, field, input}, err
		},
	}
}

func completionEnvelope(o Options) (envelope, error) {
	capField := cmp.Or(o.CapField, completionCaps[0])
	for _, name := range slices.Concat([]string{"prompt", "messages", capField}, completionCaps) {
		if _, set := o.Body[name]; set {
			return envelope{}, fmt.Errorf("body field %q comes from the workload; remove it", name)
		}
	}
	if n := o.Body["n"]; n != nil && fmt.Sprint(n) != "1" {
		return envelope{}, errors.New(`body field "n" must be 1: several answers in one stream have no time per token`)
	}
	fields := map[string]any{"stream": true, "stream_options": map[string]any{"include_usage": true}}
	if o.Model != "" {
		fields["model"] = o.Model
	}
	merge(fields, o.Body)
	if _, set := fields["temperature"]; o.Greedy && !set {
		fields["temperature"] = 0
	}
	if on, _ := fields["stream"].(bool); !on {
		return envelope{}, errors.New(`body field "stream" must be true: only a stream shows when tokens come`)
	}
	return newEnvelope(fields, capField, o.SaltField)
}

type completionProtocol struct {
	envelope envelope
	field    string
	input    func(*request.Request) any
}

func (*completionProtocol) Streams() bool       { return true }
func (*completionProtocol) NewDecoder() Decoder { return new(chunkDecoder) }

func (p *completionProtocol) Encode(dst []byte, r *request.Request) ([]byte, error) {
	for _, m := range r.Messages {
		for _, part := range m.Parts {
			if part.Kind != request.Text {
				return nil, fmt.Errorf("a message has a part of kind %q, and only text can be sent", part.Kind)
			}
		}
	}
	return p.envelope.fill(dst, r, p.field, p.input(r)), nil
}

func asMessages(r *request.Request) any {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	if len(r.Messages) == 0 {
		return []message{{"user", r.Prompt}}
	}
	messages := make([]message, len(r.Messages))
	for i, m := range r.Messages {
		messages[i] = message{m.Role, m.Text()}
	}
	return messages
}

func asPrompt(r *request.Request) any {
	if len(r.Messages) == 0 {
		return r.Prompt
	}
	texts := make([]string, len(r.Messages))
	for i, m := range r.Messages {
		texts[i] = m.Text()
	}
	return strings.Join(texts, "\n\n")
}

// errNotChunk is for bad JSON, and for a field that holds text or leads to it and has the wrong type.
var errNotChunk = errors.New("an event is not a JSON chunk")

// chunkDecoder reads the chunks of either API, since servers mix their fields.
type chunkDecoder struct {
	frame  frame
	out    *request.Delta
	failed bool // the event reports an error
}

func (d *chunkDecoder) Decode(event []byte, into *request.Delta) error {
	if d.frame.refill(event) {
		return nil
	}
	d.frame.forget()
	into.Reset()
	if into.Last = string(event) == "[DONE]"; into.Last {
		return nil
	}
	s := &scanner{text: event}
	if s.peek() != '{' {
		return errNotChunk
	}
	d.out, d.failed = into, false
	d.chunk(s)
	switch {
	case !s.complete():
		return errNotChunk
	case d.failed:
		return request.StreamFailure(event)
	}
	switch string(into.FinishReason) {
	case "length":
		into.Finish = request.AtCap
	case "abort", "error":
		into.Finish = request.Aborted
	}
	d.frame.remember(s, into)
	return nil
}

func (d *chunkDecoder) chunk(s *scanner) {
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "choices":
			for more := s.open('['); more; more = s.next(']') {
				d.choice(s)
			}
		case "usage":
			readUsage(s, &d.out.Usage)
		case "timings":
			readTimings(s, &d.out.Timings)
		case "error":
			d.errorMember(s)
		case "object", "type":
			if string(s.skip()) == `"error"` {
				d.failed = true
			}
		default:
			s.skip()
		}
	}
}

// errorMember passes over the empty values with which some servers say "no error".
func (d *chunkDecoder) errorMember(s *scanner) {
	switch string(s.skip()) {
	case "null", "false", `""`, "{}":
	default:
		d.failed = true
	}
}

func (d *chunkDecoder) choice(s *scanner) {
	content := len(d.out.Answer)
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "delta":
			d.delta(s, content)
		case "text":
			d.out.Answer = appendOnce(s, d.out.Answer, content)
		case "finish_reason":
			d.out.FinishReason = appendOnce(s, d.out.FinishReason, 0)
		case "error":
			d.errorMember(s)
		default:
			s.skip()
		}
	}
}

func (d *chunkDecoder) delta(s *scanner, content int) {
	reasoning := len(d.out.Reasoning)
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "content":
			if s.peek() == '[' {
				d.parts(s, &d.out.Answer)
			} else {
				d.out.Answer = appendOnce(s, d.out.Answer, content)
			}
		case "reasoning", "reasoning_content":
			d.out.Reasoning = appendOnce(s, d.out.Reasoning, reasoning)
		case "refusal":
			d.out.Other = s.appendString(d.out.Other)
		case "function_call":
			d.function(s)
		case "tool_calls":
			for more := s.open('['); more; more = s.next(']') {
				d.toolCall(s)
			}
		default:
			s.skip()
		}
	}
}

// appendOnce consumes a string, and appends it unless dst has already grown
// past mark: a server that knows two names for a field may send both.
func appendOnce(s *scanner, dst []byte, mark int) []byte {
	if n := len(dst); n > mark {
		return s.appendString(dst)[:n]
	}
	return s.appendString(dst)
}

// parts reads content that is a list of typed parts, in which thinking nests a list of its own.
func (d *chunkDecoder) parts(s *scanner, dst *[]byte) {
	for more := s.open('['); more; more = s.next(']') {
		for more := s.open('{'); more; more = s.next('}') {
			switch key := s.key(); {
			case string(key) == "text":
				*dst = s.appendString(*dst)
			case string(key) != "thinking":
				s.skip()
			case s.peek() == '[':
				d.parts(s, &d.out.Reasoning)
			default:
				d.out.Reasoning = s.appendString(d.out.Reasoning)
			}
		}
	}
}

func (d *chunkDecoder) toolCall(s *scanner) {
	for more := s.open('{'); more; more = s.next('}') {
		if string(s.key()) == "function" {
			d.function(s)
		} else {
			s.skip()
		}
	}
}

// function takes a call's name and arguments as text. Its id is not the model's output.
func (d *chunkDecoder) function(s *scanner) {
	for more := s.open('{'); more; more = s.next('}') {
		switch key := s.key(); {
		case string(key) != "name" && string(key) != "arguments":
			s.skip()
		case s.peek() == '{':
			d.out.Other = append(d.out.Other, s.skip()...)
		default:
			d.out.Other = s.appendString(d.out.Other)
		}
	}
}

func readUsage(s *scanner, u *request.Usage) {
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "prompt_tokens":
			u.Input = s.count()
		case "completion_tokens":
			u.Output = s.count()
		case "prompt_tokens_details":
			u.Cached = s.countIn("cached_tokens")
		case "completion_tokens_details":
			noteReasoning(u, s.countIn("reasoning_tokens"))
		case "reasoning_tokens":
			noteReasoning(u, s.count())
		default:
			s.skip()
		}
	}
}

// noteReasoning keeps the larger, as a server may fill in one place and leave a default in the other.
func noteReasoning(u *request.Usage, n request.Count) {
	if n.Known && n.N >= u.Reasoning.N {
		u.Reasoning = n
	}
}

func readTimings(s *scanner, t *request.Timings) {
	if s.peek() != '{' {
		s.skip()
		return
	}
	var hasPrompt, hasDecode bool
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "prompt_ms":
			t.PromptMS, hasPrompt = s.amount()
		case "predicted_ms":
			t.DecodeMS, hasDecode = s.amount()
		case "predicted_n":
			t.Tokens = s.count()
		default:
			s.skip()
		}
	}
	if !hasPrompt || !hasDecode {
		*t = request.Timings{}
	}
}
