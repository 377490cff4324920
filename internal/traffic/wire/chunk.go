package wire

// chunk is what one event's JSON says. Its buffers are reused from event to event.
type chunk struct {
	content   []byte
	reasoning []byte
	other     []byte // tool calls and refusals
	finish    []byte
	usage     usage
	timings   timings
	failed    bool // the event is an error frame
	frame     frame
}

// parse reads either route's chunk. It reports false for bad JSON, and for a
// field that holds text or leads to it and has the wrong type.
func (c *chunk) parse(data []byte) bool {
	if c.frame.refill(data) {
		return true
	}
	*c = chunk{content: c.content[:0], reasoning: c.reasoning[:0], other: c.other[:0], finish: c.finish[:0],
		frame: frame{around: c.frame.around}}
	s := &scanner{text: data}
	if s.peek() != '{' {
		return false
	}
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "choices":
			for more := s.open('['); more; more = s.next(']') {
				c.choice(s)
			}
		case "usage":
			c.usage.parse(s)
		case "timings":
			c.timings.parse(s)
		case "error":
			c.errorMember(s)
		case "object", "type":
			if string(s.skip()) == `"error"` {
				c.failed = true
			}
		default:
			s.skip()
		}
	}
	if !s.complete() {
		return false
	}
	c.remember(s)
	return true
}

// errorMember passes over the empty values with which some servers say "no error".
func (c *chunk) errorMember(s *scanner) {
	switch string(s.skip()) {
	case "null", "false", `""`, "{}":
	default:
		c.failed = true
	}
}

func (c *chunk) choice(s *scanner) {
	content := len(c.content)
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "delta":
			c.delta(s, content)
		case "text":
			c.content = appendOnce(s, c.content, content)
		case "finish_reason":
			c.finish = appendOnce(s, c.finish, 0)
		case "error":
			c.errorMember(s)
		default:
			s.skip()
		}
	}
}

func (c *chunk) delta(s *scanner, content int) {
	reasoning := len(c.reasoning)
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "content":
			if s.peek() == '[' {
				c.parts(s, &c.content)
			} else {
				c.content = appendOnce(s, c.content, content)
			}
		case "reasoning", "reasoning_content":
			c.reasoning = appendOnce(s, c.reasoning, reasoning)
		case "refusal":
			c.other = s.appendString(c.other)
		case "function_call":
			c.function(s)
		case "tool_calls":
			for more := s.open('['); more; more = s.next(']') {
				c.toolCall(s)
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
func (c *chunk) parts(s *scanner, dst *[]byte) {
	for more := s.open('['); more; more = s.next(']') {
		for more := s.open('{'); more; more = s.next('}') {
			switch key := s.key(); {
			case string(key) == "text":
				*dst = s.appendString(*dst)
			case string(key) != "thinking":
				s.skip()
			case s.peek() == '[':
				c.parts(s, &c.reasoning)
			default:
				c.reasoning = s.appendString(c.reasoning)
			}
		}
	}
}

func (c *chunk) toolCall(s *scanner) {
	for more := s.open('{'); more; more = s.next('}') {
		if string(s.key()) == "function" {
			c.function(s)
		} else {
			s.skip()
		}
	}
}

// function takes a call's name and arguments as text. Its id is not the model's output.
func (c *chunk) function(s *scanner) {
	for more := s.open('{'); more; more = s.next('}') {
		switch key := s.key(); {
		case string(key) != "name" && string(key) != "arguments":
			s.skip()
		case s.peek() == '{':
			c.other = append(c.other, s.skip()...)
		default:
			c.other = s.appendString(c.other)
		}
	}
}
