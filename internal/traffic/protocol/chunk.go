package protocol

import (
	"bytes"
	"errors"

	"assay/internal/request"
)

// errNotChunk is for bad JSON, and for a field that holds text or leads to it and has the wrong type.
var errNotChunk = errors.New("an event is not a JSON chunk")

// chunkDecoder reads the chunks of either API, since servers mix their fields.
type chunkDecoder struct {
	reply
	frame frame
	usage usage
	// nativeFinish is the finish reason of the server behind a gateway.
	nativeFinish []byte
}

func (d *chunkDecoder) Decode(event []byte, into *request.Delta) error {
	if d.frame.refill(event) || !d.begin(&d.frame, event, into) {
		return nil
	}
	s := &scanner{text: event}
	if s.peek() != '{' {
		return errNotChunk
	}
	d.usage, d.nativeFinish = usage{}, nil
	d.chunk(s)
	switch {
	case !s.complete():
		return errNotChunk
	case d.failed:
		return request.StreamFailure(event)
	}
	into.Usage = d.usage.settle()
	if len(into.FinishReason) > 0 {
		d.settleFinish()
	}
	d.frame.remember(s, into)
	return nil
}

// settleFinish believes the server behind a gateway when that tells of a failure, which the gateway may call a stop.
func (d *chunkDecoder) settleFinish() {
	out := d.out
	out.Finish = finishOf(out.FinishReason, d.options.NormalFinish)
	if native := finishOf(d.nativeFinish, d.options.NormalFinish); native == request.Aborted || native == request.Cut {
		out.FinishReason, out.Finish = append(out.FinishReason[:0], d.nativeFinish...), native
	}
}

func (d *chunkDecoder) chunk(s *scanner) {
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "choices":
			for more := s.open('['); more; more = s.next(']') {
				d.choice(s)
			}
		case "usage", "usageMetadata", "usage_metadata", "amazon-bedrock-invocationMetrics":
			d.usage.read(s)
		case "x_groq":
			d.extension(s)
		case "timings":
			d.usage.readTimings(s, &d.out.Timings)
		case "model":
			d.modelName(s)
		case "error":
			d.errorMember(s)
		case "obfuscation":
			value := s.skip()
			d.frame.vary(s.pos-len(value), value)
		case "object", "type":
			if string(s.skip()) == `"error"` {
				d.failed = true
			}
		default:
			s.skip()
		}
	}
}

// extension reads a vendor's own object.
func (d *chunkDecoder) extension(s *scanner) {
	for more := s.openIfObject(); more; more = s.next('}') {
		switch string(s.key()) {
		case "usage":
			d.usage.read(s)
		case "error":
			d.errorMember(s)
		default:
			s.skip()
		}
	}
}

func (d *chunkDecoder) choice(s *scanner) {
	content := len(d.out.Answer)
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "delta":
			d.out.Step = true
			d.delta(s, content)
		case "usage":
			d.usage.read(s)
		case "text":
			d.out.Step = true
			d.out.Answer = appendOnce(s, d.out.Answer, content)
		case "finish_reason":
			d.out.FinishReason = appendOnce(s, d.out.FinishReason, 0)
		case "native_finish_reason":
			d.nativeFinish = bytes.Trim(s.skip(), `"`)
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
				d.parts(s)
			} else {
				d.out.Answer = appendOnce(s, d.out.Answer, content)
			}
		case "role":
			d.out.Role = string(s.skip()) != "null"
		case "reasoning", "reasoning_content", "reasoning_text", "reasoning_details", "reasoning_summary", "thinking", "thinking_blocks", "thought":
			// Gateways send the same reasoning under two of these names.
			n := len(d.out.Reasoning)
			if d.reasoning(s); n > reasoning {
				d.out.Reasoning = d.out.Reasoning[:n]
			}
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

// reasoning consumes any value, and takes the text in it, however that is nested. Signatures and encrypted blocks are no text.
func (d *chunkDecoder) reasoning(s *scanner) {
	switch s.peek() {
	case '"':
		d.out.Reasoning = s.appendString(d.out.Reasoning)
	case '[':
		for more := s.open('['); more; more = s.next(']') {
			d.reasoning(s)
		}
	case '{':
		for more := s.open('{'); more; more = s.next('}') {
			switch string(s.key()) {
			case "text", "content", "summary", "thinking", "reasoning":
				d.reasoning(s)
			default:
				s.skip()
			}
		}
	default:
		s.skip()
	}
}

// parts reads content that is a list of typed parts. A part's type may follow its text.
func (d *chunkDecoder) parts(s *scanner) {
	for more := s.open('['); more; more = s.next(']') {
		from, thought := len(d.out.Answer), false
		for more := s.open('{'); more; more = s.next('}') {
			switch string(s.key()) {
			case "text":
				d.out.Answer = s.appendString(d.out.Answer)
			case "thinking", "reasoning", "summary":
				d.reasoning(s)
			case "type", "thought":
				switch string(s.skip()) {
				case `"thinking"`, `"reasoning"`, `"reasoning_text"`, `"summary_text"`, "true":
					thought = true
				}
			default:
				s.skip()
			}
		}
		if thought {
			d.out.Reasoning, d.out.Answer = append(d.out.Reasoning, d.out.Answer[from:]...), d.out.Answer[:from]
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
			d.out.Other = s.appendSource(d.out.Other)
		default:
			d.out.Other = s.appendString(d.out.Other)
		}
	}
}
