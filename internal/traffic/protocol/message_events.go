package protocol

import "assay/internal/request"

// messageDecoder reads the events of Anthropic's Messages API.
type messageDecoder struct {
	reply
	frame frame
	event typedEvent
	// input has the input's three counts, which may come in different events.
	input usage
}

func (d *messageDecoder) Decode(data []byte, into *request.Delta) error {
	return d.DecodeNamed(nil, data, into)
}

func (d *messageDecoder) DecodeNamed(name, data []byte, into *request.Delta) error {
	if d.frame.refill(data) || !d.begin(&d.frame, data, into) {
		return nil
	}
	e := &d.event
	if err := e.read(name, data, &d.frame); err != nil {
		return excuse(name, err)
	}
	switch string(e.kind) {
	case "message_start":
		if e.seek(e.message) {
			d.message()
		}
	case "content_block_start":
		if e.seek(e.block) {
			d.block()
		}
	case "content_block_delta":
		if into.Step = e.need(e.delta) && d.block(); e.typed {
			d.frame.remember(&e.scanner, into)
		}
	case "message_delta", "message_stop":
		if e.seek(e.delta) {
			d.message()
		}
		if e.seek(e.usage) {
			d.count(true)
		}
		into.Last = string(e.kind) == "message_stop"
	}
	if e.bad {
		return errNotEvent
	}
	return nil
}

// message reads the message as it starts, or a change to it.
func (d *messageDecoder) message() {
	e, out, usageAt := &d.event, d.out, 0
	for more := e.open('{'); more; more = e.next('}') {
		switch key := e.key(); {
		case string(key) == "model":
			d.modelName(&e.scanner)
		case string(key) == "stop_reason":
			out.FinishReason = appendOnce(&e.scanner, out.FinishReason, 0)
		case string(key) == "usage":
			usageAt = e.find()
		case string(key) == "content" && e.peek() == '[':
			for more := e.open('['); more; more = e.next(']') {
				d.block()
			}
		default:
			e.skip()
		}
	}
	finished := len(out.FinishReason) > 0
	if finished {
		out.Finish, out.MayWithhold = finishOf(out.FinishReason, d.options.NormalFinish), true
	}
	if e.seek(usageAt) {
		// The output of a message that has just started would pass for the total, if none followed.
		d.count(finished)
	}
}

// block reads a block of content or a delta of one, and reports whether it has a place for text.
// Signatures, citations, redacted thinking and the results of the server's own tools are not text that it generates.
func (d *messageDecoder) block() (step bool) {
	e, out := &d.event, d.out
	for more := e.open('{'); more; more = e.next('}') {
		switch string(e.key()) {
		case "text":
			out.Answer, step = e.appendString(out.Answer), true
		case "thinking":
			out.Reasoning, step = e.appendString(out.Reasoning), true
		case "type":
			kind := e.word()
			out.Thinks = out.Thinks || string(kind) == "thinking" || string(kind) == "redacted_thinking"
		case "name", "partial_json":
			out.Other, step = e.appendString(out.Other), true
		case "input":
			// A call usually starts with an empty one, which is no text.
			n := len(out.Other)
			if out.Other = e.appendSource(out.Other); len(out.Other)-n <= len("null") {
				out.Other = out.Other[:n]
			}
		default:
			e.skip()
		}
	}
	return step
}

// count reads usage, whose figures are totals so far. A gateway may repeat some as zeros, or learn
// only at the end how much of the input was cached.
func (d *messageDecoder) count(withOutput bool) {
	var now usage
	now.read(&d.event.scanner)
	kept := &d.input
	inCache := kept.cached.N + kept.cacheWritten.N
	raise(&kept.cached, now.cached)
	raise(&kept.cacheWritten, now.cacheWritten)
	if now.input.Known && (now.input.N > 0 || !kept.input.Known || kept.cached.N+kept.cacheWritten.N > inCache) {
		kept.input, kept.hasPromptTokens = now.input, now.hasPromptTokens
	}
	kept.hasCacheInput = kept.hasCacheInput || now.hasCacheInput
	all := *kept
	if withOutput {
		all.output, all.reasoning = now.output, now.reasoning
	}
	d.out.Usage = all.settle()
}
