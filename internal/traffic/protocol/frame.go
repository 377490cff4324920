package protocol

import (
	"bytes"

	"assay/internal/request"
)

// frame is the last event's JSON around its only text, and around the few things that change with each event and mean nothing.
// Most events of a stream differ from the one before in nothing else, and comparing is several times cheaper than scanning.
type frame struct {
	last  []byte
	holes [4]hole // in order
	n     int
	tail  []byte  // what follows the last hole
	text  *[]byte // the delta's field that takes the text; nil when there is no frame
}

type hole struct {
	holds    filling
	from, to int
	before   []byte // what stands between it and the hole before
}

type filling uint8

const (
	theText filling = iota
	anyCount
	anyString
	anySpaces
)

// vary marks a value that the decoder ignores.
func (f *frame) vary(at int, value []byte) {
	switch {
	case len(value) == 0:
	case value[0] == '"':
		f.mark(anyString, at, at+len(value))
	case skipCount(value, 0) == len(value):
		f.mark(anyCount, at, at+len(value))
	}
}

// pad marks white space.
func (f *frame) pad(at, length int) { f.mark(anySpaces, at, at+length) }

// mark keeps room for the text. What finds no room stays part of the frame, which is then only less often of use.
func (f *frame) mark(holds filling, from, to int) {
	if holds != theText && f.n >= len(f.holes)-1 {
		return
	}
	i := f.n
	for f.n++; i > 0 && f.holes[i-1].from > from; i-- {
		f.holes[i] = f.holes[i-1]
	}
	f.holes[i] = hole{holds: holds, from: from, to: to}
}

// remember keeps the frame of the event that s has just read into d.
func (f *frame) remember(s *scanner, d *request.Delta) {
	var text *[]byte
	filled := 0
	for _, field := range [...]*[]byte{&d.Answer, &d.Reasoning, &d.Other} {
		if len(*field) > 0 {
			text, filled = field, filled+1
		}
	}
	if s.bad || s.texts != 1 || filled != 1 || s.copied {
		return
	}
	f.mark(theText, s.textFrom, s.textTo)
	f.text, f.last = text, append(f.last[:0], s.text...)
	f.tail = f.last
	for i, from := 0, 0; i < f.n; i++ {
		h := &f.holes[i]
		h.before, f.tail, from = f.last[from:h.from], f.last[h.to:], h.to
	}
}

// forget must come before the delta is changed in any other way.
func (f *frame) forget() { f.text, f.n = nil, 0 }

// refill reports whether data fits the frame. If so, the delta has its text, and all its other fields hold as they are.
func (f *frame) refill(data []byte) bool {
	if f.text == nil {
		return false
	}
	at := 0
	for i := range f.holes[:f.n] {
		h := &f.holes[i]
		start := at + len(h.before)
		if start >= len(data) || !bytes.Equal(data[at:start], h.before) {
			return false
		}
		switch h.holds {
		case theText:
			at = f.fill(data, start)
		case anyCount:
			at = skipCount(data, start)
		case anyString:
			at = skipPlainString(data, start)
		case anySpaces:
			for at = start; at < len(data) && data[at] == ' '; {
				at++
			}
		}
		if at < 0 {
			return false
		}
	}
	return string(data[at:]) == string(f.tail)
}

// fill takes the string at i for the text. Like the two that follow, it returns where the value ends, or -1 if there is none.
func (f *frame) fill(data []byte, i int) int {
	if end := skipPlainString(data, i); end >= 0 {
		*f.text = append((*f.text)[:0], data[i+1:end-1]...)
		return end
	}
	s := scanner{text: data, pos: i}
	if *f.text = s.appendString((*f.text)[:0]); s.bad {
		return -1
	}
	return s.pos
}

// skipPlainString passes a string that has no escape.
func skipPlainString(data []byte, i int) int {
	if end := skipPlain(data, i+1); data[i] == '"' && end < len(data) && data[end] == '"' {
		return end + 1
	}
	return -1
}

// skipCount passes a whole number above zero.
func skipCount(data []byte, i int) int {
	if data[i]-'1' > 8 {
		return -1
	}
	for i++; i < len(data) && data[i]-'0' <= 9; {
		i++
	}
	return i
}
