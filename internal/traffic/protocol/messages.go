package protocol

import (
	"slices"
	"strconv"
	"strings"

	"assay/internal/request"
)

// messages is Anthropic's Messages API. Each of its models takes a cap of 4096.
var messages = dialect{
	inputs: []string{"messages", "system"}, caps: []string{"max_tokens"}, neededCap: 4096,
	carries: messagesCarry, settings: messagesSettings, input: messagesInput,
	decoder: func(o *Options) Decoder { return &messageDecoder{reply: reply{options: o}} },
}.api()

func messagesInput(w *writer, r *request.Request) {
	// The ids would keep the request's text in memory.
	defer clear(w.calls)
	system := leadingSystem(r.Messages)
	if system > 0 {
		w.key("system").paragraphs(r.Messages[:system])
	}
	promptAsMessage(w.key("messages").raw("["), r)
	for rest := r.Messages[system:]; len(rest) > 0; rest = rest[1:] {
		switch m := rest[0]; {
		case isToolResult(m):
			// The results of one turn's calls must all be in the one message that follows it.
			blocks(w.next().raw(`{"role":"user","content":[`), m.Parts)
			for ; len(rest) > 1 && isToolResult(rest[1]); rest = rest[1:] {
				blocks(w, rest[1].Parts)
			}
			w.raw("]}")
		case has(m, request.Image) || has(m, request.ToolCall):
			blocks(w.next().raw(`{"role":`).quote(m.Role).key("content").raw("["), m.Parts).raw("]}")
		case m.Role == "assistant" && len(rest) > 1 && !slices.ContainsFunc(m.Parts, hasWords):
			// A reply may be all thinking or calls. The API refuses a blank one, and many templates a missing one.
			w.next().raw(`{"role":"assistant","content":"..."}`)
		default:
			w.next().raw(`{"role":`).quote(m.Role).key("content").texts(m.Parts).raw("}")
		}
	}
	w.raw("]")
}

func blocks(w *writer, parts []request.Part) *writer {
	for _, p := range parts {
		switch p.Kind {
		case request.Text:
			// The API refuses a blank block.
			if hasWords(p) {
				w.next().raw(`{"type":"text","text":`).quote(p.Text).raw("}")
			}
		case request.Image:
			w.next().raw(`{"type":"image","source":`)
			if mediaType, base64, inline := inlineImage(p.URL); inline {
				w.raw(`{"type":"base64","media_type":`).quote(mediaType).key("data").quote(base64).raw("}}")
			} else {
				w.raw(`{"type":"url","url":`).quote(p.URL).raw("}}")
			}
		case request.ToolCall:
			w.calls[p.CallID]++
			callID(w.next().raw(`{"type":"tool_use","id":`), p.CallID).key("name").quote(p.Name).key("input").raw(argumentsOf(&p)).raw("}")
		case request.ToolResult:
			callID(w.next().raw(`{"type":"tool_result","tool_use_id":`), p.CallID).key("content").quote(p.Text).raw("}")
		}
	}
	return w
}

func hasWords(p request.Part) bool { return strings.TrimSpace(p.Text) != "" }

// callID writes the id of the latest call that had this one. The API takes only letters, digits, _ and -, and no id twice.
func callID(w *writer, id string) *writer {
	w.raw(`"`)
	for _, c := range []byte(id) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' {
			w.text = append(w.text, c)
		} else {
			w.text = strconv.AppendInt(w.raw("_").text, int64(c), 16)
		}
	}
	if n := w.calls[id]; n > 1 {
		w.text = strconv.AppendInt(w.raw("--").text, int64(n), 10)
	}
	return w.raw(`"`)
}

func messagesSettings(w *writer, s *request.Settings, shared members) {
	if len(s.Tools) > 0 {
		w.override("tools").raw("[")
		for _, tool := range s.Tools {
			w.next().raw(`{"name":`).quote(tool.Name).optional("description", tool.Description)
			w.key("input_schema").json(parametersOf(tool)).optionalBoolean("strict", tool.Strict).raw("}")
		}
		w.raw("]")
	}
	messagesChoice(w, s, shared)
	if s.Format != nil {
		w.amend(shared, "output_config", "format").raw(`{"type":"json_schema","schema":`).json(s.Format.Schema).raw("}}")
	}
}

// messagesChoice writes the choice of tool, which here also says whether there may be several calls.
func messagesChoice(w *writer, s *request.Settings, shared members) {
	const oneCall = "disable_parallel_tool_use"
	switch {
	case s.OnlyTool != "":
		w.override("tool_choice").raw(`{"type":"tool","name":`).quote(s.OnlyTool)
	case s.ToolChoice == "none":
		w.override("tool_choice").raw(`{"type":"none"}`)
		return
	case s.ToolChoice == "required":
		w.override("tool_choice").raw(`{"type":"any"`)
	case s.ToolChoice == "" && s.ParallelCalls == nil:
		return
	case s.ToolChoice == "" && shared.within("tool_choice") != nil:
		w.amend(shared, "tool_choice", oneCall).boolean(!*s.ParallelCalls).raw("}")
		return
	default:
		w.override("tool_choice").raw(`{"type":"auto"`)
	}
	if s.ParallelCalls != nil {
		w.key(oneCall).boolean(!*s.ParallelCalls)
	}
	w.raw("}")
}
