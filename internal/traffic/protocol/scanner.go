package protocol

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"assay/internal/request"
)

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

	texts            int  // strings that appendString has consumed
	textFrom, textTo int  // where the last of them stands, quotes included
	copied           bool // appendSource has consumed a value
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

// openIfObject is open for a member that need not be an object. It consumes any other value.
func (s *scanner) openIfObject() bool {
	if s.peek() != '{' {
		s.skip()
		return false
	}
	return s.open('{')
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

// The letters that may follow a backslash, other than u, and what they stand for.
const (
	escapeLetters = `"\/bfnrt`
	escapeValues  = "\"\\/\b\f\n\r\t"
)

// appendString consumes a string or a null, and appends its value to dst.
func (s *scanner) appendString(dst []byte) []byte {
	if s.peek() == 'n' {
		s.literal("null")
		return dst
	}
	from := s.pos
	raw, escaped := s.quoted()
	s.texts, s.textFrom, s.textTo = s.texts+1, from, s.pos
	if escaped {
		return appendUnescaped(dst, raw)
	}
	return append(dst, raw...)
}

// appendSource consumes any value, and appends it as it stands.
func (s *scanner) appendSource(dst []byte) []byte {
	s.copied = true
	return append(dst, s.skip()...)
}

// quoted consumes a string and returns what stands between its quotes.
func (s *scanner) quoted() (raw []byte, escaped bool) {
	if s.peek() != '"' {
		s.fail()
		return nil, false
	}
	text, start := s.text, s.pos+1
	for i := skipPlain(text, start); i < len(text); i = skipPlain(text, i) {
		if text[i] == '"' {
			s.pos = i + 1
			return text[start:i], escaped
		}
		width := escapeWidth(text[i:])
		if width == 0 {
			break
		}
		i, escaped = i+width, true
	}
	s.fail()
	return nil, false
}

// skipPlain returns the index of the first quote, backslash or control byte from i on.
// Most of a chunk is strings, so it tests eight bytes at a time. A borrow can
// flag a byte wrongly only above one that is flagged rightly, and the lowest is used.
func skipPlain(text []byte, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		found := ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ')) &^ w & tops
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// escapeWidth is the length of the escape that b begins with, or 0 if there is none.
func escapeWidth(b []byte) int {
	switch {
	case len(b) >= 2 && b[0] == '\\' && strings.IndexByte(escapeLetters, b[1]) >= 0:
		return 2
	case codeUnit(b) >= 0:
		return 6
	}
	return 0
}

// codeUnit decodes the \uXXXX that b begins with, or returns -1.
func codeUnit(b []byte) rune {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], b[2:6]); err != nil {
		return -1
	}
	return rune(binary.BigEndian.Uint16(unit[:]))
}

// appendUnescaped decodes what quoted has validated. A lone surrogate becomes U+FFFD.
func appendUnescaped(dst, raw []byte) []byte {
	for {
		i := bytes.IndexByte(raw, '\\')
		if i < 0 {
			return append(dst, raw...)
		}
		dst, raw = append(dst, raw[:i]...), raw[i:]
		r := codeUnit(raw)
		if r < 0 {
			dst, raw = append(dst, escapeValues[strings.IndexByte(escapeLetters, raw[1])]), raw[2:]
			continue
		}
		raw = raw[6:]
		if pair := utf16.DecodeRune(r, codeUnit(raw)); pair != utf8.RuneError {
			r, raw = pair, raw[6:]
		}
		dst = utf8.AppendRune(dst, r)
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
func (s *scanner) count() request.Count {
	x, ok := s.amount()
	if !ok || x != math.Trunc(x) || x > math.MaxInt32 {
		return request.Count{}
	}
	return request.Count{N: int(x), Known: true}
}
