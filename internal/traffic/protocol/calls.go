package protocol

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/request"
)

// CallReader puts one reply's tool calls together, from the events of any API. It allocates, so it stands
// apart from the decoders and is only for replies whose text is kept. The zero value is ready.
type CallReader struct {
	streamed []*callSoFar
	// Responses tells each call again when its item is done, and again in the whole response.
	done, final []request.Call
	size        int
}

type callSoFar struct {
	index, id       string
	name, arguments []byte
	// whole has arguments that came in one piece, apart from the deltas.
	whole string
	// other marks a block or an item that is not a function's call, and whose deltas belong to none.
	other bool
}

// Read takes an event, with its name if it has one, and what a decoder made of it.
func (c *CallReader) Read(name, data []byte, d *request.Delta) {
	if len(d.Other) == 0 && len(d.Answer)+len(d.Reasoning) > 0 && !d.Last {
		return
	}
	event, held := gjson.ParseBytes(data), len(c.streamed)+len(c.done)
	index := cmp.Or(event.Get("index").String(), event.Get("output_index").String())
	switch cmp.Or(event.Get("type").Str, string(name)) {
	case "message_start":
		for _, block := range event.Get("message.content").Array() {
			c.begin("", block, "tool_use", "input")
		}
	case "content_block_start":
		c.begin(index, event.Get("content_block"), "tool_use", "input")
	case "content_block_delta":
		c.find(index, "").add(event.Get("delta.partial_json").Str)
	case "response.output_item.added":
		c.begin(index, event.Get("item"), "function_call", "arguments")
	case "response.function_call_arguments.delta":
		c.find(index, event.Get("item_id").Str).add(argumentsIn(event.Get("delta")))
	case "response.function_call_arguments.done":
		if call := c.find(index, event.Get("item_id").Str); call != nil && len(call.arguments) == 0 {
			call.whole = argumentsIn(event.Get("arguments"))
		}
	case "response.output_item.done":
		c.done = append(c.done, functionCalls(event.Get("item"))...)
	case "response.completed", "response.incomplete", "response.done":
		c.final = functionCalls(event.Get("response.output"))
	default:
		for _, choice := range event.Get("choices").Array() {
			for _, piece := range choice.Get("delta.tool_calls").Array() {
				c.chatPiece(piece.Get("index").String(), piece.Get("id").Str, piece.Get("function"))
			}
			c.chatPiece("", "", choice.Get("delta.function_call"))
		}
	}
	if len(c.streamed)+len(c.done) > held {
		c.size += len(data)
	}
}

// Size is about how many bytes the reader holds beside the reply's text.
func (c *CallReader) Size() int { return c.size }

// Calls are in the order in which they began. Of several tellings the last counts, as it does for a client.
func (c *CallReader) Calls() []request.Call {
	var calls []request.Call
	for _, call := range c.streamed {
		if !call.other && len(call.name)+len(call.arguments) > 0 {
			calls = append(calls, request.Call{Name: string(call.name), Arguments: cmp.Or(string(call.arguments), call.whole)})
		}
	}
	switch {
	case c.final != nil:
		return c.final
	case len(c.done) >= len(calls):
		return c.done
	}
	return calls
}

// begin opens a block of Messages or an item of Responses.
func (c *CallReader) begin(index string, v gjson.Result, callType, arguments string) {
	c.streamed = append(c.streamed, &callSoFar{
		index: index, id: cmp.Or(v.Get("id").Str, v.Get("call_id").Str), name: []byte(v.Get("name").Str),
		whole: argumentsIn(v.Get(arguments)), other: v.Get("type").Str != callType,
	})
}

// find is the latest call that a piece can belong to, or nil. Some servers give all calls one index, some one id, and some neither.
func (c *CallReader) find(index, id string) (found *callSoFar) {
	for _, call := range slices.Backward(c.streamed) {
		switch {
		case index != "" && call.index != "" && call.index != index:
		case id == "" || id == call.id:
			return call
		case found == nil:
			found = call
		}
	}
	return found
}

func (call *callSoFar) add(arguments string) {
	if call != nil {
		call.arguments = append(call.arguments, arguments...)
	}
}

func (c *CallReader) chatPiece(index, id string, function gjson.Result) {
	name, arguments := function.Get("name").Str, argumentsIn(function.Get("arguments"))
	if id+name+arguments == "" {
		return
	}
	call := c.find(index, id)
	if call == nil || call.isFollowedBy(id, name, arguments) {
		call = &callSoFar{index: index, id: id}
		c.streamed = append(c.streamed, call)
	}
	// A name may come in pieces, or whole beside each piece of the arguments.
	if name != string(call.name) || id == "" && arguments == "" && len(call.arguments) == 0 {
		call.name = append(call.name, name...)
	}
	call.add(arguments)
}

// isFollowedBy reports whether a piece opens another call, though its index does not say so.
func (call *callSoFar) isFollowedBy(id, name, arguments string) bool {
	switch {
	case len(call.name) == 0:
		return false
	case id != "" && call.id != "" && id != call.id:
		// A piece of the arguments alone may have an id of its own.
		return name != "" || arguments == ""
	}
	return name != "" && (name != string(call.name) || strings.HasPrefix(arguments, "{")) &&
		bytes.HasSuffix(bytes.TrimSpace(call.arguments), []byte("}")) && gjson.ValidBytes(call.arguments)
}

// functionCalls takes one item of Responses, or a list of them.
func functionCalls(items gjson.Result) (calls []request.Call) {
	for _, item := range items.Array() {
		if item.Get("type").Str == "function_call" {
			calls = append(calls, request.Call{Name: item.Get("name").Str, Arguments: argumentsIn(item.Get("arguments"))})
		}
	}
	return calls
}

// argumentsIn takes an object, or a string that holds one or a piece of one.
func argumentsIn(v gjson.Result) string {
	if v.IsObject() {
		return v.Raw
	}
	return v.Str
}
