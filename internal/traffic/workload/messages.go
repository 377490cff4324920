package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/jsonpath"
	"assay/internal/lib/tabular"
	"assay/internal/request"
)

// roles maps the names in OpenAI's and ShareGPT's formats to those that every server takes.
var roles = map[string]string{
	"system": "system", "developer": "system",
	"user": "user", "human": "user",
	"assistant": "assistant", "gpt": "assistant", "chatgpt": "assistant", "bing": "assistant", "bard": "assistant", "model": "assistant",
	"tool": "tool", "function": "tool",
}

// readMessages reads a list in the form of OpenAI's chat or Responses, Anthropic's Messages, ShareGPT or
// OpenTelemetry. It takes a bare text as the user's, and leaves out reasoning, and what is blank unless it is
// a reply or a tool's result. Every call and result gets an id. The path of an image is relative to dir.
// Nothing that is returned keeps the list in memory.
func readMessages(list gjson.Result, dir string) ([]request.Message, error) {
	r := messageReader{dir: dir}
	for i, item := range list.Array() {
		if err := r.item(item); err != nil {
			return nil, fmt.Errorf("cannot be sent: message %d %w", i+1, err)
		}
	}
	r.showImages()
	return r.messages, nil
}

type messageReader struct {
	dir      string
	messages []request.Message
	calls    int
	// unanswered are the last reply's calls that have no result yet.
	unanswered []request.Part
	// images came in the tools' results. Chat takes only text there, so they follow as the user's.
	images []request.Part
}

func (r *messageReader) item(item gjson.Result) error {
	switch {
	case item.Type == gjson.String:
		r.add("user", []request.Part{textPart(item.Str)})
		return nil
	case item.IsArray():
		return errors.New("is itself a list of messages; write one flat list")
	}
	name := jsonpath.First(item, "role", "from").Str
	if name == "" && item.Get("type").Str != "" {
		return r.responsesItem(item)
	}
	role, known := roles[strings.ToLower(strings.TrimSpace(name))]
	if !known {
		return fmt.Errorf("has the role %s; give it system, user, assistant or tool", tabular.Excerpt(name))
	}
	content := jsonpath.First(item, "content", "value", "parts")
	switch {
	case role == "tool" && !slices.ContainsFunc(content.Array(), isResult):
		return r.result(jsonpath.First(item, "tool_call_id", "id").String(), item.Get("name").Str, content)
	case !content.Exists() && role != "assistant" && !item.Get("content").Exists() && !item.Get("value").Exists():
		return errors.New("has no content; fill it in or remove it")
	}
	parts, err := r.parts(content)
	if err != nil {
		return err
	}
	for _, call := range append(item.Get("tool_calls").Array(), item.Get("function_call").Array()...) {
		part, err := r.call(call)
		if err != nil {
			return err
		}
		parts = append(parts, part)
	}
	if role != "assistant" && slices.ContainsFunc(parts, isCall) {
		return fmt.Errorf("calls a tool, and has the role %s; only the assistant can", role)
	}
	if role == "tool" {
		role = "user"
	}
	r.add(role, parts)
	return nil
}

// responsesItem reads what Responses lists beside its messages. The calls of one reply are items of their own there.
func (r *messageReader) responsesItem(item gjson.Result) error {
	switch kind := item.Get("type").Str; kind {
	case "reasoning":
		return nil
	case "function_call_output":
		return r.result(item.Get("call_id").String(), "", item.Get("output"))
	case "function_call":
		call, err := r.call(item)
		if last := len(r.messages) - 1; last >= 0 && r.messages[last].Role == "assistant" {
			r.messages[last].Parts = append(slices.DeleteFunc(r.messages[last].Parts, isBlank), call)
			r.unanswered = append(r.unanswered, call)
		} else {
			r.add("assistant", []request.Part{call})
		}
		return err
	default:
		return fmt.Errorf("is of the type %s; only messages, and the calls and results of functions, can be sent", tabular.Excerpt(kind))
	}
}

func isResult(part gjson.Result) bool {
	kind := part.Get("type").Str
	return kind == "tool_result" || kind == "tool_call_response"
}

func isCall(p request.Part) bool  { return p.Kind == request.ToolCall }
func isBlank(p request.Part) bool { return p.Kind == request.Text && strings.TrimSpace(p.Text) == "" }

// parts adds the tools' results among them as messages of their own, and returns the rest.
func (r *messageReader) parts(content gjson.Result) (parts []request.Part, err error) {
	for _, part := range content.Array() {
		var read request.Part
		kind, text := part.Get("type").Str, jsonpath.First(part, "text", "content", "refusal")
		switch {
		case part.Type == gjson.String:
			read = textPart(part.Str)
		case isResult(part):
			err = r.result(jsonpath.First(part, "tool_use_id", "id").String(), part.Get("name").Str, jsonpath.First(part, "content", "response", "result"))
		case kind == "tool_use" || kind == "tool_call":
			read, err = r.call(part)
		case isImage(part):
			read, err = readImage(part, r.dir)
		case kind == "reasoning" || kind == "thinking" || kind == "redacted_thinking":
		case text.Type == gjson.String && slices.Contains([]string{"", "text", "input_text", "output_text", "refusal"}, kind):
			read = textPart(text.Str)
		case kind == "" || kind == "text":
			err = errors.New("has content that is not text; remove it")
		default:
			err = fmt.Errorf("has a part of the type %s; only text, images and tools can be sent, so remove it",
				tabular.Excerpt(cmp.Or(part.Get("modality").Str, kind)))
		}
		if err != nil {
			return nil, err
		}
		if read.Kind != "" {
			parts = append(parts, read)
		}
	}
	return joinTexts(parts, "\n"), nil
}

func textPart(text string) request.Part {
	return request.Part{Kind: request.Text, Text: strings.Clone(text)}
}

// joinTexts makes one of texts that are next to each other, since many templates take only one.
func joinTexts(parts []request.Part, between string) (joined []request.Part) {
	for i := 0; i < len(parts); {
		var texts []string
		for ; i < len(parts) && parts[i].Kind == request.Text; i++ {
			texts = append(texts, parts[i].Text)
		}
		if texts != nil {
			joined = append(joined, request.Part{Kind: request.Text, Text: strings.Join(texts, between)})
		} else {
			joined, i = append(joined, parts[i]), i+1
		}
	}
	return joined
}

func (r *messageReader) call(call gjson.Result) (request.Part, error) {
	function := call
	if inner := call.Get("function"); inner.IsObject() {
		function = inner
	}
	r.calls++
	part := request.Part{
		Kind: request.ToolCall, Name: strings.Clone(function.Get("name").Str), Text: cmp.Or(textOf(jsonpath.First(function, "arguments", "input")), "{}"),
		// Mistral's templates take only ids of nine letters and digits.
		CallID: cmp.Or(strings.Clone(jsonpath.First(call, "call_id", "id").String()), fmt.Sprintf("call%05d", r.calls)),
	}
	switch {
	case part.Name == "":
		return part, errors.New("has a call that names no function; name it or remove it")
	case !gjson.Valid(part.Text) || !gjson.Parse(part.Text).IsObject():
		return part, fmt.Errorf("calls %s with arguments that are not a JSON object, which servers refuse; mend them", tabular.Excerpt(part.Name))
	}
	return part, nil
}

// textOf is a text as it is, and any other value as JSON.
func textOf(v gjson.Result) string {
	if v.Type == gjson.String || v.Type == gjson.Null {
		return strings.Clone(v.Str)
	}
	return string(compact(v))
}

// result takes one with no id for that of the first unanswered call, of that name if it has one.
func (r *messageReader) result(id, name string, content gjson.Result) error {
	at := slices.IndexFunc(r.unanswered, func(call request.Part) bool {
		return call.CallID == id || id == "" && (name == "" || name == call.Name)
	})
	if at >= 0 {
		id = r.unanswered[at].CallID
		r.unanswered = slices.Delete(r.unanswered, at, at+1)
	} else if id == "" {
		return errors.New("is a tool's result, and follows no call; add the call or remove it")
	}
	result := request.Part{Kind: request.ToolResult, CallID: strings.Clone(id)}
	isData := func(part gjson.Result) bool {
		return !slices.Contains([]string{"text", "input_text", "image", "image_url", "input_image", "document", "input_file"}, part.Get("type").Str)
	}
	if !content.IsArray() || slices.ContainsFunc(content.Array(), isData) {
		result.Text = textOf(content)
	} else {
		parts, err := r.parts(content)
		if err != nil {
			return err
		}
		for _, part := range parts {
			if part.Kind == request.Image {
				r.images = append(r.images, part)
			} else {
				result.Text = strings.TrimPrefix(result.Text+"\n", "\n") + part.Text
			}
		}
	}
	r.messages = append(r.messages, request.Message{Role: "tool", Parts: []request.Part{result}})
	return nil
}

func (r *messageReader) add(role string, parts []request.Part) {
	if role == "user" {
		parts, r.images = append(r.images, parts...), nil
	}
	if len(parts) > 1 || role != "assistant" {
		parts = slices.DeleteFunc(parts, isBlank)
	}
	if role == "assistant" {
		r.showImages()
		r.unanswered = slices.DeleteFunc(slices.Clone(parts), func(p request.Part) bool { return !isCall(p) })
		if len(parts) == 0 {
			parts = []request.Part{textPart("")}
		}
	}
	if len(parts) > 0 {
		r.messages = append(r.messages, request.Message{Role: role, Parts: parts})
	}
}

func (r *messageReader) showImages() { r.add("user", nil) }
