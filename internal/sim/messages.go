package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

const messagesPath = "/v1/messages"

// readMessages reads a request to Anthropic's /v1/messages.
func readMessages(body members) *request {
	r := &request{limit: body.get("max_tokens").required().integer()}
	if system := body.get("system"); system.given() {
		r.messages = []message{{"system", system.content(readBlock)}}
	}
	turns := body.get("messages").list()
	body.get("messages").must(turns != nil, "hold at least one message")
	for _, turn := range turns {
		m := turn.object()
		role, before := m.get("role").required().oneOf("user", "assistant"), len(r.messages)
		// Each result becomes a message of its own, as it is in chat.
		parts := m.get("content").required().content(func(block members) []part {
			if block.get("type").Str != "tool_result" {
				return readBlock(block)
			}
			r.messages = append(r.messages, message{"tool", block.get("content").content(readBlock)})
			return nil
		})
		if parts != nil || len(r.messages) == before {
			r.messages = append(r.messages, message{role, parts})
		}
	}

	for _, item := range body.get("tools").list() {
		t := item.object()
		t.get("input_schema").required()
		r.tools = append(r.tools, readTool(t, "input_schema"))
	}
	choice := body.get("tool_choice").object()
	switch r.choice = choice.get("type").oneOf("auto", "none", "any", "tool"); r.choice {
	case "any":
		r.choice = "required"
	case "tool":
		r.choice, r.onlyTool = "required", choice.get("name").required().text()
	}
	if format := body.get("output_config").object().get("format").object(); format.given() {
		format.get("type").required().oneOf("json_schema")
		r.schema = format.get("schema").required().rawObject()
	}
	return r
}

func readBlock(m members) []part {
	switch m.get("type").required().oneOf("text", "image", "tool_use", "thinking", "redacted_thinking") {
	case "tool_use":
		return []part{{text: m.get("name").required().text(), arguments: m.get("input").required().rawObject()}}
	case "image":
		source := m.get("source").object()
		if source.get("type").required().oneOf("base64", "url") == "url" {
			return []part{{image: readImageURL(source.get("url"))}}
		}
		data := source.get("data").required()
		return []part{{image: readImage(data, data.text())}}
	}
	return []part{{text: m.get("text").text()}}
}

func messagesError(r *refusal) object {
	kind := cmp.Or(map[int]string{
		http.StatusBadRequest:            "invalid_request_error",
		http.StatusNotFound:              "not_found_error",
		http.StatusRequestEntityTooLarge: "request_too_large",
		http.StatusTooManyRequests:       "rate_limit_error",
	}[r.status], "api_error")
	return object{"type": "error", "error": object{"type": kind, "message": r.message}}
}

var stopReasons = map[string]string{finishStop: "end_turn", finishLength: "max_tokens", finishCall: "tool_use"}

// A messagesForm writes a message with one block: text, or a call.
type messagesForm struct {
	*completion
	number int64
}

func newMessagesForm(c *completion) form { return messagesForm{c, c.completions.Add(1)} }

func (f messagesForm) whole() object {
	m := f.message(f.seen.emitted)
	m["content"], m["stop_reason"] = []object{f.block(f.reply.text())}, stopReasons[f.reply.finish]
	return m
}

// opening is empty: the first event tells what was cached, which is not yet known.
func (messagesForm) opening(b []byte) []byte { return b }

func (f messagesForm) chunk(b []byte, from, to int) []byte {
	if from == 0 {
		b = appendEvent(b, "message_start", object{"message": f.message(to)})
		b = appendEvent(b, "content_block_start", object{"index": 0, "content_block": f.block("")})
	}
	b = append(b, "event: content_block_delta\n"+`data: {"type":"content_block_delta","index":0,"delta":`...)
	if f.reply.tool != "" {
		b = append(b, `{"type":"input_json_delta","partial_json":`...)
	} else {
		b = append(b, `{"type":"text_delta","text":`...)
	}
	return append(f.reply.appendQuoted(b, from, to), "}}\n\n"...)
}

func (f messagesForm) closing(b []byte) []byte {
	b = appendEvent(b, "content_block_stop", object{"index": 0})
	b = appendEvent(b, "message_delta", object{
		"delta": object{"stop_reason": stopReasons[f.reply.finish], "stop_sequence": nil},
		"usage": f.usage(f.seen.emitted),
	})
	return appendEvent(b, "message_stop", object{})
}

func (f messagesForm) message(output int) object {
	return object{
		"id": fmt.Sprint("msg_", f.number), "type": "message", "role": "assistant", "model": f.model(),
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": f.usage(output),
	}
}

func (f messagesForm) block(text string) object {
	if f.reply.tool == "" {
		return object{"type": "text", "text": text}
	}
	if !json.Valid([]byte(text)) { // not begun, or cut by the cap
		text = "{}"
	}
	return object{"type": "tool_use", "id": fmt.Sprint("toolu_", f.number), "name": f.reply.tool, "input": json.RawMessage(text)}
}

func (f messagesForm) usage(output int) object {
	return object{
		"input_tokens":                f.seq.prompt - f.seen.cached,
		"cache_read_input_tokens":     f.seen.cached,
		"cache_creation_input_tokens": 0,
		"output_tokens":               output,
	}
}
