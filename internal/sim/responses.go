package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"
)

// readResponses reads a request to OpenAI's /v1/responses.
func readResponses(body members) *request {
	r := &request{limit: body.get("max_output_tokens").integer()}
	previous := body.get("previous_response_id")
	previous.must(!previous.given(), "be left out: the simulator stores no response, so send the history as input")
	if instructions := body.get("instructions").text(); instructions != "" {
		r.messages = []message{{"system", []part{{text: instructions}}}}
	}
	before := len(r.messages)
	if input := body.get("input"); input.IsArray() {
		for _, item := range input.list() {
			r.messages = appendInputItem(r.messages, item.object())
		}
	} else if input.given() {
		r.messages = append(r.messages, message{"user", input.content(readInputPart)})
	}
	body.get("input").must(len(r.messages) > before, "be a string, or hold at least one message")

	for _, item := range body.get("tools").list() {
		t := item.object()
		t.get("type").required().oneOf("function")
		r.tools = append(r.tools, readTool(t, "parameters"))
	}
	if choice := body.get("tool_choice"); choice.IsObject() {
		r.choice, r.onlyTool = "required", choice.object().get("name").required().text()
	} else {
		r.choice = choice.oneOf("auto", "none", "required")
	}
	format := body.get("text").object().get("format").object()
	r.schema = readFormat(format.get("type"), format.get("schema"))
	return r
}

func appendInputItem(messages []message, item members) []message {
	switch item.get("type").oneOf("message", "function_call", "function_call_output", "reasoning") {
	case "reasoning":
		return messages
	case "function_call_output":
		return append(messages, message{"tool", item.get("output").required().content(readInputPart)})
	case "function_call":
		// A call belongs to the assistant's message before it, as it does in chat.
		if len(messages) == 0 || messages[len(messages)-1].role != "assistant" {
			messages = append(messages, message{role: "assistant"})
		}
		last := &messages[len(messages)-1]
		last.parts = append(last.parts, part{text: item.get("name").required().text(), arguments: item.get("arguments").text()})
		return messages
	}
	role := item.get("role").required().oneOf("system", "developer", "user", "assistant")
	return append(messages, message{role, item.get("content").content(readInputPart)})
}

func readInputPart(m members) []part {
	if m.get("type").required().oneOf("input_text", "output_text", "input_image", "refusal") == "input_image" {
		return []part{{image: readImageURL(m.get("image_url"))}}
	}
	return []part{{text: m.get("text").text()}}
}

// A responsesForm writes a response with one item: a message, or a call.
type responsesForm struct {
	*completion
	number, created int64
	itemID          string
	events          int    // so far
	before          string // a chunk's text
}

func newResponsesForm(c *completion) form {
	f := &responsesForm{completion: c, number: c.completions.Add(1), created: time.Now().Unix()}
	f.itemID = fmt.Sprint("msg_", f.number)
	if c.reply.tool != "" {
		f.itemID = fmt.Sprint("fc_", f.number)
	}
	return f
}

func (f *responsesForm) whole() object {
	r := f.response(f.status())
	if f.reply.finish == finishLength {
		r["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	r["output"] = []object{f.item(f.status(), f.reply.text())}
	r["usage"] = object{
		"input_tokens":          f.seq.prompt,
		"input_tokens_details":  object{"cached_tokens": f.seen.cached},
		"output_tokens":         f.seen.emitted,
		"output_tokens_details": object{"reasoning_tokens": 0},
		"total_tokens":          f.seq.prompt + f.seen.emitted,
	}
	return r
}

func (f *responsesForm) opening(b []byte) []byte {
	name, own := "response.output_text.delta", `"content_index":0,"logprobs":[],`
	if f.reply.tool != "" {
		name, own = "response.function_call_arguments.delta", ""
	}
	f.before = fmt.Sprintf("event: %s\n"+`data: {"type":%[1]q,"item_id":%q,"output_index":0,%s"delta":`, name, f.itemID, own)
	b = f.event(b, "created", object{"response": f.response("in_progress")})
	return f.event(b, "in_progress", object{"response": f.response("in_progress")})
}

func (f *responsesForm) chunk(b []byte, from, to int) []byte {
	if from == 0 {
		b = f.event(b, "output_item.added", object{"output_index": 0, "item": f.item("in_progress", "")})
		if f.reply.tool == "" {
			b = f.itemEvent(b, "content_part.added", object{"content_index": 0, "part": outputText("")})
		}
	}
	b = f.reply.appendQuoted(append(b, f.before...), from, to)
	b = strconv.AppendInt(append(b, `,"sequence_number":`...), int64(f.events), 10)
	f.events++
	return append(b, "}\n\n"...)
}

func (f *responsesForm) closing(b []byte) []byte {
	text := f.reply.text()
	if f.reply.tool != "" {
		b = f.itemEvent(b, "function_call_arguments.done", object{"name": f.reply.tool, "arguments": text})
	} else {
		b = f.itemEvent(b, "output_text.done", object{"content_index": 0, "text": text, "logprobs": []object{}})
		b = f.itemEvent(b, "content_part.done", object{"content_index": 0, "part": outputText(text)})
	}
	b = f.event(b, "output_item.done", object{"output_index": 0, "item": f.item(f.status(), text)})
	return f.event(b, f.status(), object{"response": f.whole()})
}

func (f *responsesForm) status() string {
	if f.reply.finish == finishLength {
		return "incomplete"
	}
	return "completed"
}

func (f *responsesForm) response(status string) object {
	tools := []object{}
	for _, t := range f.req.tools {
		tools = append(tools, object{
			"type": "function", "name": t.name, "description": t.description, "parameters": json.RawMessage(cmp.Or(t.schema, "null")),
		})
	}
	var choice any = cmp.Or(f.req.choice, "auto")
	if f.req.onlyTool != "" {
		choice = object{"type": "function", "name": f.req.onlyTool}
	}
	return object{
		"id": fmt.Sprint("resp_", f.number), "object": "response", "created_at": f.created, "model": f.model(),
		"status": status, "error": nil, "incomplete_details": nil, "output": []object{}, "usage": nil,
		"max_output_tokens": f.req.limit, "tools": tools, "tool_choice": choice, "parallel_tool_calls": false,
	}
}

func (f *responsesForm) item(status, text string) object {
	if f.reply.tool != "" {
		return object{
			"id": f.itemID, "type": "function_call", "status": status,
			"call_id": fmt.Sprint("call_", f.number), "name": f.reply.tool, "arguments": text,
		}
	}
	content := []object{}
	if text != "" {
		content = append(content, outputText(text))
	}
	return object{"id": f.itemID, "type": "message", "status": status, "role": "assistant", "content": content}
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func (f *responsesForm) itemEvent(b []byte, name string, fields object) []byte {
	maps.Copy(fields, object{"item_id": f.itemID, "output_index": 0})
	return f.event(b, name, fields)
}

func (f *responsesForm) event(b []byte, name string, fields object) []byte {
	fields["sequence_number"] = f.events
	f.events++
	return appendEvent(b, "response."+name, fields)
}
