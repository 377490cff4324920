package protocol

import (
	"cmp"

	"assay/internal/request"
)

// OpenAI's chat completions and plain completions differ only in what a request carries.
var (
	chat        = completionsAPI(conversationsCarry, chatSettings, chatMessages)
	completions = completionsAPI(completionsCarry, nil, func(w *writer, r *request.Request) { plainText(w.key("prompt"), r) })
)

func completionsAPI(carries func(*request.Request) error, settings func(*writer, *request.Settings, members), input func(*writer, *request.Request)) API {
	return dialect{
		inputs: []string{"messages", "prompt"}, caps: []string{"max_tokens", "max_completion_tokens"}, reserved: []string{"n"},
		defaults: askForUsage, carries: carries, settings: settings, input: input,
		decoder: func(o *Options) Decoder { return &chunkDecoder{reply: reply{options: o}} },
	}.api()
}

func askForUsage(o Options) map[string]any {
	if o.NoUsageOption {
		return map[string]any{}
	}
	return map[string]any{"stream_options": map[string]any{"include_usage": true}}
}

// plainText writes a request's text as one string.
func plainText(w *writer, r *request.Request) {
	if len(r.Messages) == 0 {
		w.quote(r.Prompt)
	} else {
		w.paragraphs(r.Messages)
	}
}

// promptAsMessage writes the list of messages of a request that has none, which is the same in three APIs.
func promptAsMessage(w *writer, r *request.Request) {
	if len(r.Messages) == 0 {
		w.raw(`{"role":"user","content":`).quote(r.Prompt).raw("}")
	}
}

func chatMessages(w *writer, r *request.Request) {
	promptAsMessage(w.key("messages").raw("["), r)
	for _, m := range r.Messages {
		w.next().raw(`{"role":`).quote(m.Role).key("content")
		switch {
		case has(m, request.ToolResult):
			w.quote(m.Parts[0].Text).optional("tool_call_id", m.Parts[0].CallID)
		case has(m, request.Image):
			chatParts(w, m.Parts)
		case has(m, request.ToolCall):
			chatCalls(w, m)
		default:
			w.texts(m.Parts)
		}
		w.raw("}")
	}
	w.raw("]")
}

func chatParts(w *writer, parts []request.Part) {
	w.raw("[")
	for _, p := range parts {
		if p.Kind == request.Image {
			w.next().raw(`{"type":"image_url","image_url":{"url":`).quote(p.URL).optional("detail", p.Detail).raw("}}")
		} else {
			w.next().raw(`{"type":"text","text":`).quote(p.Text).raw("}")
		}
	}
	w.raw("]")
}

func chatCalls(w *writer, m request.Message) {
	if has(m, request.Text) {
		w.texts(m.Parts)
	} else {
		w.raw("null")
	}
	w.key("tool_calls").raw("[")
	for _, p := range m.Parts {
		if p.Kind == request.ToolCall {
			w.next().raw(`{"id":`).quote(p.CallID).raw(`,"type":"function","function":{"name":`).quote(p.Name)
			w.key("arguments").quote(argumentsOf(&p)).raw("}}")
		}
	}
	w.raw("]")
}

func chatSettings(w *writer, s *request.Settings, _ members) {
	if len(s.Tools) > 0 {
		w.override("tools").raw("[")
		for _, tool := range s.Tools {
			w.next().raw(`{"type":"function","function":{"name":`).quote(tool.Name).optional("description", tool.Description)
			if len(tool.Parameters) > 0 {
				w.key("parameters").json(tool.Parameters)
			}
			w.optionalBoolean("strict", tool.Strict).raw("}}")
		}
		w.raw("]")
	}
	toolChoice(w, s, `{"type":"function","function":{"name":`, "}}")
	switch f := s.Format; {
	case f == nil:
	case len(f.Schema) == 0:
		w.override("response_format").raw(anyObject)
	default:
		namedSchema(w.override("response_format").raw(`{"type":"json_schema","json_schema":{`), f).raw("}}")
	}
}

// anyObject is OpenAI's format of JSON with no schema.
const anyObject = `{"type":"json_object"}`

// namedSchema writes the members of a format, whose name OpenAI requires.
func namedSchema(w *writer, f *request.Format) *writer {
	w.key("name").quote(cmp.Or(f.Name, "reply")).optional("description", f.Description)
	return w.key("schema").json(f.Schema).optionalBoolean("strict", f.Strict)
}

// parametersOf is for the APIs in which a tool must have a schema, and one with a type.
func parametersOf(tool request.Tool) []byte {
	if len(tool.Parameters) <= len("{}") {
		return noParameters
	}
	return tool.Parameters
}

var noParameters = []byte(`{"type":"object","properties":{}}`)

// toolChoice is alike in chat and Responses, but for what stands before and after the name of an only tool.
func toolChoice(w *writer, s *request.Settings, before, after string) {
	if s.OnlyTool != "" {
		w.override("tool_choice").raw(before).quote(s.OnlyTool).raw(after)
	} else if s.ToolChoice != "" {
		w.override("tool_choice").quote(s.ToolChoice)
	}
	if s.ParallelCalls != nil {
		w.override("parallel_tool_calls").boolean(*s.ParallelCalls)
	}
}
