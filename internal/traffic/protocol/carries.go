package protocol

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/request"
)

// Carries says why the API cannot carry a request, or returns nil. Encode refuses the same requests.
func (a API) Carries(r *request.Request) error {
	if a.carries == nil {
		return nil
	}
	return a.carries(r)
}

var errInputs = errors.New(`a batch of inputs can only be sent with api: "embeddings"`)

func completionsCarry(r *request.Request) error {
	if len(r.Inputs) > 0 {
		return errInputs
	}
	return onlyText("completions", r)
}

func embeddingsCarry(r *request.Request) error { return onlyText("embeddings", r) }

func onlyText(api string, r *request.Request) error {
	if what := beyondText(r); what != "" {
		return fmt.Errorf(`api %q cannot carry %s; use api: "chat", "responses" or "messages"`, api, what)
	}
	return nil
}

// beyondText names the first thing in a request that is not plain text, or returns "".
func beyondText(r *request.Request) string {
	switch s := r.Settings; {
	case s == nil:
	case len(s.Tools) > 0:
		return "tools"
	case s.ToolChoice != "" || s.OnlyTool != "" || s.ParallelCalls != nil:
		return "a choice of tool"
	case s.Format != nil:
		return "a response format"
	}
	for _, m := range r.Messages {
		for i := range m.Parts {
			if kind := m.Parts[i].Kind; kind != request.Text {
				return describe(kind)
			}
		}
	}
	return ""
}

func describe(kind request.Kind) string {
	switch kind {
	case request.Image:
		return "an image"
	case request.ToolCall:
		return "a tool call"
	case request.ToolResult:
		return "a tool's result"
	default:
		return fmt.Sprintf("a part of kind %q", kind)
	}
}

// conversationsCarry has the rules that chat, Responses and Messages share.
func conversationsCarry(r *request.Request) error {
	if len(r.Inputs) > 0 {
		return errInputs
	}
	for n, m := range r.Messages {
		for i := range m.Parts {
			switch kind := m.Parts[i].Kind; {
			case kind == request.Text:
			case kind == request.Image && m.Role == "user":
			case kind == request.ToolCall && m.Role == "assistant":
			case kind == request.ToolResult && m.Role == "tool" && len(m.Parts) == 1:
			default:
				return fmt.Errorf("message %d has the role %q, which cannot hold %s", n+1, m.Role, describe(kind))
			}
		}
	}
	return nil
}

func responsesCarry(r *request.Request) error {
	for n, m := range r.Messages {
		if !isSystem(m) && m.Role != "user" && m.Role != "assistant" && !isToolResult(m) {
			return noSuchRole("responses", n, m)
		}
	}
	return conversationsCarry(r)
}

func messagesCarry(r *request.Request) error {
	if s := r.Settings; s != nil && s.Format != nil && len(s.Format.Schema) == 0 {
		return errors.New(`api "messages" cannot ask for JSON with no schema; give the response format one, or use api: "chat"`)
	}
	system := leadingSystem(r.Messages)
	if system > 0 && system == len(r.Messages) {
		return errors.New(`api "messages" cannot carry a system message alone; add a user's message, or use api: "chat"`)
	}
	for n, m := range r.Messages[system:] {
		if err := messageFits(system+n, m); err != nil {
			return err
		}
	}
	return conversationsCarry(r)
}

// messageFits holds the nth message, which follows the system prompt, against the Messages API.
func messageFits(n int, m request.Message) error {
	switch {
	case isSystem(m):
		return fmt.Errorf(`message %d is a system message, and api "messages" carries those only at the start; move it there, or use api: "chat"`, n+1)
	case m.Role != "user" && m.Role != "assistant" && !isToolResult(m):
		return noSuchRole("messages", n, m)
	}
	for i := range m.Parts {
		switch p := &m.Parts[i]; {
		case p.Kind == request.ToolCall && !isObject(argumentsOf(p)):
			return fmt.Errorf(`message %d calls %q with arguments that are not a JSON object, which api "messages" cannot carry; correct them, or use api: "chat"`, n+1, p.Name)
		case p.Kind == request.Image && strings.HasPrefix(p.URL, "data:"):
			if _, _, ok := inlineImage(p.URL); !ok {
				return fmt.Errorf(`message %d has an image that api "messages" cannot carry; write it as "data:image/png;base64,..."`, n+1)
			}
		}
	}
	return nil
}

func noSuchRole(api string, n int, m request.Message) error {
	if m.Role == "tool" {
		return fmt.Errorf(`message %d is a tool's result that names no call, which api %q cannot carry; give it a tool_call_id, or use api: "chat"`, n+1, api)
	}
	return fmt.Errorf(`message %d has the role %q, which api %q lacks; use api: "chat"`, n+1, m.Role, api)
}

// isSystem includes "developer", which is OpenAI's newer name for the role.
func isSystem(m request.Message) bool { return m.Role == "system" || m.Role == "developer" }

func isToolResult(m request.Message) bool {
	return m.Role == "tool" && len(m.Parts) == 1 && m.Parts[0].Kind == request.ToolResult && m.Parts[0].CallID != ""
}

// leadingSystem is how many system messages open a conversation.
func leadingSystem(messages []request.Message) (n int) {
	for n < len(messages) && isSystem(messages[n]) {
		n++
	}
	return n
}

// argumentsOf a call that has none are an empty object.
func argumentsOf(call *request.Part) string {
	if call.Text == "" {
		return "{}"
	}
	return call.Text
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, " \t\r\n"), "{") && gjson.Valid(text)
}

// inlineImage takes a data URL apart.
func inlineImage(url string) (mediaType, base64 string, ok bool) {
	rest, inline := strings.CutPrefix(url, "data:")
	head, base64, _ := strings.Cut(rest, ",")
	mediaType, _, _ = strings.Cut(head, ";")
	return mediaType, base64, inline && mediaType != "" && base64 != "" && strings.HasSuffix(head, ";base64")
}
