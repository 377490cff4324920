package protocol

import (
	"bytes"

	"assay/internal/request"
)

// A Responses stream tells each text up to five times, and a server may leave out any telling.
type telling uint8

const (
	untold telling = iota
	inDeltas
	inSummaryDeltas
	whenItemIsAdded
	whenTextIsDone
	whenPartIsDone
	whenItemIsDone
	inResponse
)

// matter is what a text is.
type matter uint8

const (
	answer matter = iota
	reasoning
	callName
	arguments // or a refusal
	matters
)

// responseDecoder reads the events of OpenAI's Responses API.
type responseDecoder struct {
	reply
	frame frame
	event typedEvent
	// Each matter is taken from the first telling that has any of it, and so never twice.
	// Items' ids and indexes would allow a finer rule, but servers get them wrong.
	source [matters]telling
	// replied means that an earlier event had an answer or arguments.
	replied bool
}

func (d *responseDecoder) Decode(data []byte, into *request.Delta) error {
	return d.DecodeNamed(nil, data, into)
}

func (d *responseDecoder) DecodeNamed(name, data []byte, into *request.Delta) error {
	if d.frame.refill(data) || !d.begin(&d.frame, data, into) {
		return nil
	}
	e := &d.event
	if err := e.read(name, data, &d.frame); err != nil {
		return excuse(name, err)
	}
	d.replied = d.source[answer] != untold || d.source[arguments] != untold
	kind, _ := bytes.CutPrefix(e.kind, []byte("response."))
	var err error
	switch string(kind) {
	case "created", "queued", "in_progress":
		err = d.response(nil)
	case "completed", "incomplete", "failed", "cancelled":
		err = d.response(kind)
	case "done":
		err = d.response([]byte("completed"))
	default:
		d.output(kind)
	}
	if e.bad {
		return errNotEvent
	}
	return err
}

// output reads an event about a piece of the response.
func (d *responseDecoder) output(kind []byte) {
	switch e := &d.event; string(kind) {
	case "output_text.delta":
		d.delta(answer, inDeltas)
	case "reasoning_text.delta", "reasoning.delta":
		d.delta(reasoning, inDeltas)
	case "reasoning_summary_text.delta", "reasoning_summary.delta":
		d.delta(reasoning, inSummaryDeltas)
	case "function_call_arguments.delta", "custom_tool_call_input.delta", "mcp_call_arguments.delta", "code_interpreter_call_code.delta", "refusal.delta":
		d.delta(arguments, inDeltas)
	case "output_text.done":
		d.take(e.whole, answer, whenTextIsDone)
	case "reasoning_text.done", "reasoning.done", "reasoning_summary_text.done":
		d.take(e.whole, reasoning, whenTextIsDone)
	case "function_call_arguments.done", "custom_tool_call_input.done", "mcp_call_arguments.done", "refusal.done":
		d.take(e.arguments, arguments, whenTextIsDone)
	case "content_part.done", "reasoning_part.done", "reasoning_summary_part.done":
		if e.seek(e.part) {
			d.part(whenPartIsDone)
		}
	case "output_item.added":
		if e.seek(e.item) {
			d.item(whenItemIsAdded)
		}
	case "output_item.done":
		if e.seek(e.item) {
			d.item(whenItemIsDone)
		}
	}
}

func (d *responseDecoder) delta(of matter, told telling) {
	if e := &d.event; e.need(e.delta) && d.takes(of, told) {
		d.out.Step = true
		if d.take(e.delta, of, told); e.typed {
			d.frame.remember(&e.scanner, d.out)
		}
	}
}

func (d *responseDecoder) takes(of matter, told telling) bool {
	switch {
	case told == inDeltas:
		return true
	case told == whenItemIsAdded && of != callName:
		return false
	case d.replied && (told == inResponse || of == reasoning && told != inSummaryDeltas):
		// A server may stream plain text, and only at the end find a call or reasoning in it.
		return false
	}
	return d.source[of] == untold || d.source[of] == told
}

// take adds the text at that place, unless it has been told already. It leaves the scanner where it was.
func (d *responseDecoder) take(at int, of matter, told telling) {
	e := &d.event
	back := e.pos
	if !d.takes(of, told) || !e.seek(at) {
		return
	}
	text := [matters]*[]byte{answer: &d.out.Answer, reasoning: &d.out.Reasoning, callName: &d.out.Other, arguments: &d.out.Other}[of]
	n := len(*text)
	if of == arguments && e.peek() == '{' {
		*text = e.appendSource(*text)
	} else {
		*text = e.appendString(*text)
	}
	if len(*text) > n {
		d.source[of] = told
	}
	e.seek(back)
}

// part reads a piece of a message, or of reasoning.
func (d *responseDecoder) part(told telling) {
	e, text, of := &d.event, 0, answer
	for more := e.openIfObject(); more; more = e.next('}') {
		key, value := e.key(), e.skip()
		switch string(key) {
		case "text":
			text = e.pos - len(value)
		case "refusal":
			d.take(e.pos-len(value), arguments, told)
		case "type":
			if string(value) == `"reasoning_text"` || string(value) == `"summary_text"` {
				of = reasoning
			}
		}
	}
	d.take(text, of, told)
}

// item reads one of the response's outputs: a message, reasoning or a call. Encrypted reasoning is no text.
func (d *responseDecoder) item(told telling) {
	e, name, input := &d.event, 0, 0
	for more := e.openIfObject(); more; more = e.next('}') {
		switch key := e.key(); {
		case (string(key) == "content" || string(key) == "summary") && e.peek() == '[':
			for more := e.open('['); more; more = e.next(']') {
				d.part(told)
			}
		case string(key) == "name":
			name = e.find()
		case string(key) == "arguments", string(key) == "input":
			input = e.find()
		default:
			e.skip()
		}
	}
	d.take(name, callName, told)
	d.take(input, arguments, told)
}

// response reads an event that holds the whole response. The end is how the event's type says that it ended, or nil if it has not.
func (d *responseDecoder) response(end []byte) error {
	e, out := &d.event, d.out
	var counts usage
	var status, reason, failure []byte
	for more := e.seek(e.response) && e.open('{'); more; more = e.next('}') {
		switch key := e.key(); {
		case string(key) == "model":
			d.modelName(&e.scanner)
		case string(key) == "usage":
			counts.read(&e.scanner)
		case string(key) == "status":
			status = e.word()
		case string(key) == "incomplete_details":
			reason = e.wordOf("reason")
		case string(key) == "error":
			failure = e.skip()
		case string(key) == "output" && end != nil:
			for more := e.open('['); more; more = e.next(']') {
				d.item(inResponse)
			}
		default:
			e.skip()
		}
	}
	if e.seek(e.usage) {
		counts.read(&e.scanner)
	}
	if e.seek(e.timings) {
		counts.readTimings(&e.scanner, &out.Timings)
	}
	switch {
	case isError(failure):
		return request.StreamFailure(failure)
	case end == nil:
		// What has been generated so far would pass for the total, if none followed.
		counts.output, counts.total = request.Count{}, request.Count{}
	default:
		out.FinishReason, out.Last = append(out.FinishReason, finishOfResponse(end, status, reason)...), true
		out.Finish = finishOf(out.FinishReason, d.options.NormalFinish)
	}
	out.Usage = counts.settle()
	return nil
}

// finishOfResponse believes the status when the event is response.completed, which vLLM sends however a response ended.
func finishOfResponse(end, status, reason []byte) []byte {
	if string(end) == "completed" && len(status) > 0 && string(status) != "in_progress" {
		end = status
	}
	if len(reason) > 0 && (string(end) == "incomplete" || string(end) == "completed") {
		return reason
	}
	return end
}
