package wire

import (
	"math"
	"strconv"
)

// usage is the server's own count of a request's tokens.
type usage struct {
	input, output, cached, reasoning Count
}

// sent is false for the all-zero usage that some servers put on early chunks.
func (u *usage) sent() bool {
	return u.input.N > 0 || u.output.N > 0
}

func (u *usage) parse(s *scanner) {
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "prompt_tokens":
			u.input = s.count()
		case "completion_tokens":
			u.output = s.count()
		case "prompt_tokens_details":
			u.cached = s.countIn("cached_tokens")
		case "completion_tokens_details":
			u.noteReasoning(s.countIn("reasoning_tokens"))
		case "reasoning_tokens":
			u.noteReasoning(s.count())
		default:
			s.skip()
		}
	}
}

// noteReasoning keeps the larger, as a server may fill in one place and leave a default in the other.
func (u *usage) noteReasoning(n Count) {
	if n.Known && n.N >= u.reasoning.N {
		u.reasoning = n
	}
}

// timings is the server's own account of where the time went.
type timings struct {
	promptMS, decodeMS float64
	tokens             Count // unknown unless both times came too
}

func (t *timings) parse(s *scanner) {
	if s.peek() != '{' {
		s.skip()
		return
	}
	var hasPrompt, hasDecode bool
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "prompt_ms":
			t.promptMS, hasPrompt = s.amount()
		case "predicted_ms":
			t.decodeMS, hasDecode = s.amount()
		case "predicted_n":
			t.tokens = s.count()
		default:
			s.skip()
		}
	}
	if !hasPrompt || !hasDecode {
		*t = timings{}
	}
}

// amount consumes any value, and reports whether it is a finite number that is not negative.
func (s *scanner) amount() (float64, bool) {
	raw := s.skip()
	if len(raw) == 0 || raw[0]-'0' > 9 {
		return 0, false
	}
	x, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		return 0, false
	}
	return x, true
}

// count consumes any value. What cannot be a number of tokens is unknown.
func (s *scanner) count() Count {
	x, ok := s.amount()
	if !ok || x != math.Trunc(x) || x > math.MaxInt32 {
		return Count{}
	}
	return Count{N: int(x), Known: true}
}

// countIn consumes an object and returns the count that it holds under name.
func (s *scanner) countIn(name string) (n Count) {
	for more := s.open('{'); more; more = s.next('}') {
		if string(s.key()) == name {
			n = s.count()
		} else {
			s.skip()
		}
	}
	return n
}
