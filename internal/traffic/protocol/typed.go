package protocol

import (
	"bytes"
	"errors"

	"assay/internal/request"
)

// errNotEvent is for bad JSON, and for a member that holds text or leads to it and has the wrong type.
var errNotEvent = errors.New("an event is not one of this API")

// typedEvent is the top level of an event of Responses or Messages. Its type decides what its members
// mean and may come last, so they are first only found. Each is where its value starts, or 0.
type typedEvent struct {
	scanner
	kind []byte
	// typed means that the kind is in the data, and not only in the event's name.
	typed bool

	delta, usage, timings int
	response, item, part  int
	whole, arguments      int // of an event that ends in ".done"
	message, block        int
}

// read finds the members, and marks in the frame those that differ from one token's event to the next.
func (e *typedEvent) read(name, data []byte, f *frame) error {
	*e = typedEvent{scanner: scanner{text: data}, kind: name}
	s := &e.scanner
	if s.peek() != '{' {
		return errNotEvent
	}
	var failed, isChunk bool
	end := 0
	for more := s.open('{'); more; more = s.next('}') {
		key, value := s.key(), s.skip()
		end = s.pos
		switch at := end - len(value); string(key) {
		case "type":
			if len(value) > len(`""`) && value[0] == '"' {
				e.kind, e.typed = value[1:len(value)-1], true
			}
		case "sequence_number", "obfuscation":
			f.vary(at, value)
		case "error":
			failed = failed || isError(value)
		case "choices":
			isChunk = true
		default:
			e.found(key, at)
		}
	}
	switch kind := string(e.kind); {
	case !s.complete():
		return errNotEvent
	case failed, kind == "error", kind == "response.error":
		return request.StreamFailure(data)
	case isChunk && !e.typed:
		return errNotEvent
	}
	// Anthropic pads its events before their last brace.
	if padding := bytes.LastIndexByte(data, '}') - end; end > 0 && padding > 0 {
		f.pad(end, padding)
	}
	return nil
}

func (e *typedEvent) found(key []byte, at int) {
	switch string(key) {
	case "delta":
		e.delta = at
	case "usage":
		e.usage = at
	case "timings":
		e.timings = at
	case "response":
		e.response = at
	case "item":
		e.item = at
	case "part":
		e.part = at
	case "text":
		e.whole = at
	case "arguments", "input", "refusal":
		e.arguments = at
	case "message":
		e.message = at
	case "content_block":
		e.block = at
	}
}

// seek moves to a member's value, and reports whether the event has it.
func (e *typedEvent) seek(at int) bool {
	if at == 0 || e.bad {
		return false
	}
	e.pos = at
	return true
}

// need is seek for a member without which the event is broken.
func (e *typedEvent) need(at int) bool {
	if at == 0 {
		e.fail()
	}
	return e.seek(at)
}

// ownEvents are the starts of the names of both APIs' events.
var ownEvents = [...]string{"response.", "message_", "content_block_"}

// excuse drops the error of an event that need not be JSON, because it has a name that is not the API's, as a ping has.
func excuse(name []byte, err error) error {
	if len(name) == 0 || !errors.Is(err, errNotEvent) {
		return err
	}
	for _, start := range ownEvents {
		if bytes.HasPrefix(name, []byte(start)) {
			return err
		}
	}
	return nil
}

// find consumes a value, and returns where it starts.
func (e *typedEvent) find() int {
	value := e.skip()
	return e.pos - len(value)
}

// word consumes any value, and returns what stands between its quotes if it is a string.
func (e *typedEvent) word() []byte {
	if value := e.skip(); !e.bad && value[0] == '"' {
		return value[1 : len(value)-1]
	}
	return nil
}

// wordOf consumes any value, and returns the word in that member if it is an object.
func (e *typedEvent) wordOf(member string) (word []byte) {
	for more := e.openIfObject(); more; more = e.next('}') {
		if key, value := e.key(), e.word(); string(key) == member {
			word = value
		}
	}
	return word
}
