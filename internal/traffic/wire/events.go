package wire

import (
	"bytes"
	"errors"
)

// maxLine bounds a line, and the data of an event that spans several.
const maxLine = 16 << 20

var errLongLine = errors.New("a line or event is over 16 MiB")

type eventKind uint8

const (
	messageEvent eventKind = iota
	errorEvent
	namedEvent // any other type, such as a ping
)

// eventParser splits a byte stream into events by the WHATWG event-stream rules.
// An event that the stream leaves unterminated is never delivered.
//
// It goes beyond those rules in one way: a field named "error", which they
// would ignore, is delivered at once as an error event.
type eventParser struct {
	partial []byte // the start of a line whose end has not come
	data    []byte // the event's data lines so far, each with its LF
	kind    eventKind
	// opening is how the latest named event began, or would have if it were written as usual: all up to its data.
	opening []byte
	afterCR bool // the last line ended in CR, so an LF next belongs to it
	begun   bool // the first line, which may carry a byte order mark, is past
}

// feed hands each event that b completes to deliver, until that returns false.
// The data is valid only during the call.
func (p *eventParser) feed(b []byte, deliver func(kind eventKind, data []byte) bool) error {
	for len(b) > 0 {
		if p.afterCR {
			p.afterCR = false
			if b[0] == '\n' {
				b = b[1:]
				continue
			}
		}
		if data, rest, ok := p.sameAgain(b); ok {
			if b = rest; !deliver(namedEvent, data) {
				return nil
			}
			continue
		}
		end := lineEnd(b)
		if len(p.partial)+end > maxLine {
			return errLongLine
		}
		if end == len(b) {
			p.partial = append(p.partial, b...)
			return nil
		}
		line := b[:end]
		p.afterCR, b = b[end] == '\r', b[end+1:]
		// The usual event, one data line and a blank one, is delivered in place.
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && p.between() && len(b) > 0 && b[0] == '\n' {
			if b = b[1:]; !deliver(messageEvent, data) {
				return nil
			}
			continue
		}
		if len(p.partial) > 0 {
			line = append(p.partial, line...)
			p.partial = line[:0]
		}
		if !p.line(line, deliver) {
			return nil
		}
		if len(p.data) > maxLine {
			return errLongLine
		}
	}
	return nil
}

const beforeName, afterName = "event: ", "\ndata: "

// name is that of the namedEvent that is being delivered.
func (p *eventParser) name() []byte {
	return p.opening[len(beforeName) : len(p.opening)-len(afterName)]
}

// sameAgain finds the usual named event, which has the name of the one before and one data line, so that it too is delivered in place.
func (p *eventParser) sameAgain(b []byte) (data, rest []byte, ok bool) {
	if len(p.opening) == 0 || !p.between() || !bytes.HasPrefix(b, p.opening) {
		return nil, nil, false
	}
	b = b[len(p.opening):]
	end := lineEnd(b)
	if end > maxLine || len(b) < end+2 || string(b[end:end+2]) != "\n\n" {
		return nil, nil, false
	}
	return b[:end], b[end+2:], true
}

// between reports whether nothing is held of an event or a line.
func (p *eventParser) between() bool {
	return p.begun && !p.afterCR && p.kind == messageEvent && len(p.partial)+len(p.data) == 0
}

// lineEnd is the index of the first CR or LF, or len(b).
func lineEnd(b []byte) int {
	if lf := bytes.IndexByte(b, '\n'); lf >= 0 {
		b = b[:lf]
	}
	if cr := bytes.IndexByte(b, '\r'); cr >= 0 {
		return cr
	}
	return len(b)
}

func (p *eventParser) line(line []byte, deliver func(eventKind, []byte) bool) bool {
	if !p.begun {
		p.begun, line = true, bytes.TrimPrefix(line, []byte("\uFEFF"))
	}
	if len(line) == 0 {
		kind, data := p.kind, p.data
		p.kind, p.data = messageEvent, data[:0]
		return len(data) == 0 || deliver(kind, data[:len(data)-1])
	}
	name, value := line, []byte(nil)
	if colon := bytes.IndexByte(line, ':'); colon >= 0 {
		name, value = line[:colon], bytes.TrimPrefix(line[colon+1:], []byte(" "))
	}
	switch string(name) {
	case "data":
		p.data = append(append(p.data, value...), '\n')
	case "event":
		if p.kind = kindOf(value); p.kind == namedEvent {
			p.opening = append(append(append(p.opening[:0], beforeName...), value...), afterName...)
		}
	case "error":
		return deliver(errorEvent, value)
	}
	return true
}

func kindOf(name []byte) eventKind {
	switch string(name) {
	case "", "message":
		return messageEvent
	case "error":
		return errorEvent
	}
	return namedEvent
}
