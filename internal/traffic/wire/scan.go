package wire

// maxDepth is encoding/json's limit on nesting.
const maxDepth = 10000

// scanner walks one JSON text and validates all that it passes, without
// allocating. After the first fault every method is a no-op, so callers check
// once, with complete.
//
// An object or array is read as
//
//	for more := s.open('{'); more; more = s.next('}') { key := s.key(); /* consume one value */ }
type scanner struct {
	text  []byte
	pos   int
	depth int
	bad   bool

	texts            int // strings that appendString has consumed
	textFrom, textTo int // where the last of them stands, quotes included
}

func (s *scanner) fail() {
	s.bad, s.pos = true, len(s.text)
}

// complete reports whether the text was valid and nothing follows what was consumed.
func (s *scanner) complete() bool {
	s.peek()
	return !s.bad && s.pos == len(s.text)
}

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// open enters an object or array, and reports whether it has a first element.
// A null counts as an empty one.
func (s *scanner) open(bracket byte) bool {
	if s.peek() != bracket {
		s.literal("null")
		return false
	}
	if s.depth == maxDepth {
		s.fail()
		return false
	}
	s.pos++
	// In ASCII each closing bracket is two after its opening one.
	if s.peek() == bracket+2 {
		s.pos++
		return false
	}
	s.depth++
	return true
}

// next reports whether another element follows.
func (s *scanner) next(closing byte) bool {
	switch s.peek() {
	case ',':
		s.pos++
		return true
	case closing:
		s.pos++
		s.depth--
	default:
		s.fail()
	}
	return false
}

// key consumes a member's name and its colon.
func (s *scanner) key() []byte {
	name, escaped := s.quoted()
	if s.peek() != ':' {
		s.fail()
		return nil
	}
	s.pos++
	if escaped {
		return appendUnescaped(nil, name)
	}
	return name
}

// skip consumes a value of any kind and returns its source.
func (s *scanner) skip() []byte {
	first := s.peek()
	start := s.pos
	switch first {
	case '"':
		s.quoted()
	case '{':
		for more := s.open('{'); more; more = s.next('}') {
			s.key()
			s.skip()
		}
	case '[':
		for more := s.open('['); more; more = s.next(']') {
			s.skip()
		}
	case 'n':
		s.literal("null")
	case 't':
		s.literal("true")
	case 'f':
		s.literal("false")
	default:
		s.number()
	}
	return s.text[start:s.pos]
}

func (s *scanner) literal(word string) {
	end := s.pos + len(word)
	if end > len(s.text) || string(s.text[s.pos:end]) != word {
		s.fail()
		return
	}
	s.pos = end
}

func (s *scanner) number() {
	s.accept('-')
	if !s.accept('0') {
		s.digits()
	}
	if s.accept('.') {
		s.digits()
	}
	if s.accept('e') || s.accept('E') {
		if !s.accept('+') {
			s.accept('-')
		}
		s.digits()
	}
}

func (s *scanner) accept(c byte) bool {
	if s.pos < len(s.text) && s.text[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

// digits consumes one digit or more.
func (s *scanner) digits() {
	end := s.pos
	for end < len(s.text) && s.text[end]-'0' <= 9 {
		end++
	}
	if end == s.pos {
		s.fail()
		return
	}
	s.pos = end
}
