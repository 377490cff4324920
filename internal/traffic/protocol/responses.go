package protocol

import (
	"cmp"

	"assay/internal/request"
)

// responses is OpenAI's Responses API. Each request holds its whole history, so the server has nothing to store.
var responses = dialect{
	inputs: []string{"input"}, caps: []string{"max_output_tokens", "max_tokens", "max_completion_tokens"},
	reserved: []string{"previous_response_id", "conversation"},
	defaults: func(Options) map[string]any { return map[string]any{"store": false} },
	carries:  responsesCarry, settings: responsesSettings, input: responsesInput,
	decoder: func(o *Options) Decoder { return &responseDecoder{reply: reply{options: o}} },
}.api()

func responsesInput(w *writer, r *request.Request) {
	promptAsMessage(w.key("input").raw("["), r)
	for _, m := range r.Messages {
		switch {
		case has(m, request.ToolResult):
			w.next().raw(`{"type":"function_call_output","call_id":`).quote(m.Parts[0].CallID).key("output").quote(m.Parts[0].Text).raw("}")
		case has(m, request.Image):
			responsesParts(w.next().raw(`{"role":"user","content":`), m.Parts).raw("}")
		case m.Role == "assistant":
			responsesOutput(w, m)
		default:
			w.next().raw(`{"role":`).quote(m.Role).key("content").texts(m.Parts).raw("}")
		}
	}
	w.raw("]")
}

func responsesParts(w *writer, parts []request.Part) *writer {
	w.raw("[")
	for _, p := range parts {
		if p.Kind == request.Image {
			w.next().raw(`{"type":"input_image","image_url":`).quote(p.URL).key("detail").quote(cmp.Or(p.Detail, "auto")).raw("}")
		} else {
			w.next().raw(`{"type":"input_text","text":`).quote(p.Text).raw("}")
		}
	}
	return w.raw("]")
}

// responsesOutput writes what the assistant said, and then each of its calls, as items of their own.
func responsesOutput(w *writer, m request.Message) {
	if has(m, request.Text) || !has(m, request.ToolCall) {
		// The type is optional, except to llama.cpp.
		w.next().raw(`{"type":"message","role":"assistant","content":`).texts(m.Parts).raw("}")
	}
	for _, p := range m.Parts {
		if p.Kind == request.ToolCall {
			w.next().raw(`{"type":"function_call","call_id":`).quote(p.CallID).key("name").quote(p.Name).key("arguments").quote(argumentsOf(&p)).raw("}")
		}
	}
}

func responsesSettings(w *writer, s *request.Settings, shared members) {
	if len(s.Tools) > 0 {
		w.override("tools").raw("[")
		for _, tool := range s.Tools {
			w.next().raw(`{"type":"function","name":`).quote(tool.Name).optional("description", tool.Description).key("parameters").json(parametersOf(tool))
			// Left out, it would mean strict here and lax over chat, and a grammar changes the work.
			w.key("strict").boolean(tool.Strict != nil && *tool.Strict).raw("}")
		}
		w.raw("]")
	}
	toolChoice(w, s, `{"type":"function","name":`, "}")
	switch f := s.Format; {
	case f == nil:
	case len(f.Schema) == 0:
		w.amend(shared, "text", "format").raw(anyObject).raw("}")
	default:
		namedSchema(w.amend(shared, "text", "format").raw(`{"type":"json_schema"`), f).raw("}}")
	}
}
