package wire

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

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
	var r rune
	for _, c := range b[2:6] {
		digit := hexDigit(c)
		if digit < 0 {
			return -1
		}
		r = r<<4 | rune(digit)
	}
	return r
}

func hexDigit(c byte) int {
	switch lower := c | 0x20; {
	case '0' <= c && c <= '9':
		return int(c - '0')
	case 'a' <= lower && lower <= 'f':
		return int(lower-'a') + 10
	}
	return -1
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
