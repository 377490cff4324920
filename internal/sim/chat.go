package sim

import (
	"cmp"
	"fmt"
	"time"
)

// readText reads a request to OpenAI's /v1/completions.
func readText(body members) *request {
	r := readChoiceFields(body)
	r.prompt = body.get("prompt").required().text()
	r.top = readTop(body.get("logprobs"))
	return r
}

// readChat reads a request to OpenAI's /v1/chat/completions.
func readChat(body members) *request {
	r := readChoiceFields(body)
	for _, item := range body.get("messages").list() {
		m := item.object()
		parts := m.get("content").content(readChatPart)
		for _, call := range m.get("tool_calls").list() {
			function := call.object().get("function").required().object()
			parts = append(parts, part{text: function.get("name").text(), arguments: function.get("arguments").text()})
		}
		r.messages = append(r.messages, message{m.get("role").text(), parts})
	}
	body.get("messages").must(r.messages != nil, "hold at least one message")
	if body.get("logprobs").flag() {
		r.top = cmp.Or(readTop(body.get("top_logprobs")), new(0))
	}

	for _, item := range body.get("tools").list() {
		r.tools = append(r.tools, readTool(item.object().get("function").required().object(), "parameters"))
	}
	if choice := body.get("tool_choice"); choice.IsObject() {
		r.choice, r.onlyTool = "required", choice.object().get("function").object().get("name").required().text()
	} else {
		r.choice = choice.oneOf("auto", "none", "required")
	}
	format := body.get("response_format").object()
	r.schema = readFormat(format.get("type"), format.get("json_schema").object().get("schema"))
	return r
}

func readChoiceFields(body members) *request {
	n := body.get("n").integer()
	body.get("n").must(n == nil || *n == 1, "be 1")
	return &request{
		limit:     cmp.Or(body.get("max_completion_tokens").integer(), body.get("max_tokens").integer()),
		withUsage: body.get("stream_options").object().get("include_usage").flag(),
		force:     readGrammar(body.get("grammar")),
	}
}

func readChatPart(m members) []part {
	if m.get("type").Str == "image_url" {
		return []part{{image: readImageURL(m.get("image_url").object().get("url"))}}
	}
	return []part{{text: m.get("text").text()}}
}

// readFormat returns the schema that one of OpenAI's formats asks for, or "".
func readFormat(kind, schema field) string {
	switch kind.oneOf("text", "json_object", "json_schema") {
	case "json_object":
		return anyObject
	case "json_schema":
		return schema.required().rawObject()
	}
	return ""
}

// A choiceForm writes a chat completion, or a text completion.
type choiceForm struct {
	*completion
	chat                bool
	number              int64
	head, before, after string // of every event, and around a chunk's text
}

func newChatForm(c *completion) form {
	return &choiceForm{completion: c, chat: true, number: c.completions.Add(1)}
}

func newTextForm(c *completion) form {
	return &choiceForm{completion: c, number: c.completions.Add(1)}
}

func (f *choiceForm) whole() object {
	choice := object{"index": 0, "finish_reason": f.reply.finish}
	switch text := f.reply.text(); {
	case !f.chat:
		choice["text"] = text
	case f.reply.tool != "":
		choice["message"] = object{"role": "assistant", "content": nil, "tool_calls": []object{f.call(text)}}
	default:
		choice["message"] = object{"role": "assistant", "content": text}
	}
	if f.req.top != nil {
		choice["logprobs"] = f.reply.logprobs(*f.req.top)
	}
	body := f.envelope("chat.completion")
	body["choices"], body["usage"] = []object{choice}, f.usage()
	return body
}

func (f *choiceForm) opening(b []byte) []byte {
	envelope := encode(f.envelope("chat.completion.chunk"))
	f.head = "data: " + string(envelope[:len(envelope)-1]) + `,"choices":[`
	before, after := `"text":`, ``
	if f.chat {
		before, after = `"delta":{"content":`, `}`
		b = f.appendChoice(b, `"delta":{"role":"assistant","content":""}`, "null")
	}
	if f.reply.tool != "" {
		before, after = `"delta":{"tool_calls":[{"index":0,"function":{"arguments":`, `}}]}`
	}
	f.before, f.after = f.head+`{"index":0,`+before, after+`,"finish_reason":null}]}`+"\n\n"
	return b
}

func (f *choiceForm) chunk(b []byte, from, to int) []byte {
	if from == 0 && f.reply.tool != "" {
		call := f.call(string(f.reply.appendText(nil, from, to)))
		call["index"] = 0
		return f.appendChoice(b, `"delta":`+string(encode(object{"tool_calls": []object{call}})), "null")
	}
	return append(f.reply.appendQuoted(append(b, f.before...), from, to), f.after...)
}

func (f *choiceForm) closing(b []byte) []byte {
	empty := `"text":""`
	if f.chat {
		empty = `"delta":{}`
	}
	b = f.appendChoice(b, empty, `"`+f.reply.finish+`"`)
	if f.req.withUsage {
		b = fmt.Appendf(b, `%s],"usage":%s}`+"\n\n", f.head, encode(f.usage()))
	}
	return append(b, "data: [DONE]\n\n"...)
}

func (f *choiceForm) appendChoice(b []byte, content, finish string) []byte {
	return fmt.Appendf(b, `%s{"index":0,%s,"finish_reason":%s}]}`+"\n\n", f.head, content, finish)
}

func (f *choiceForm) call(arguments string) object {
	return object{"id": fmt.Sprint("call_", f.number), "type": "function", "function": object{"name": f.reply.tool, "arguments": arguments}}
}

func (f *choiceForm) envelope(chatKind string) object {
	kind, prefix := "text_completion", "cmpl-"
	if f.chat {
		kind, prefix = chatKind, "chatcmpl-"
	}
	return object{"id": fmt.Sprint(prefix, f.number), "object": kind, "created": time.Now().Unix(), "model": f.model()}
}

func (f *choiceForm) usage() object {
	return object{
		"prompt_tokens":         f.seq.prompt,
		"completion_tokens":     f.seen.emitted,
		"total_tokens":          f.seq.prompt + f.seen.emitted,
		"prompt_tokens_details": object{"cached_tokens": f.seen.cached},
	}
}
