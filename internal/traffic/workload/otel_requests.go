package workload

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"assay/internal/lib/jsonpath"
	"assay/internal/request"
)

// spanRequest is what a span says of one request to a model, by OpenTelemetry's conventions for GenAI.
type spanRequest struct {
	*otelSpan
	start, end    time.Time
	input, output int32
	estimated     bool // a length is taken from the text
	// turn has no messages if the span does not hold them.
	turn Turn
}

// generates tells a request to a model from the spans of agents, tools and all else.
func (s *otelSpan) generates() bool {
	if operation := s.attribute("operation.name"); operation.Exists() {
		return slices.Contains([]string{"chat", "text_completion", "generate_content"}, operation.Str)
	}
	return s.attribute("usage.output_tokens", "usage.completion_tokens", "input.messages", "prompt.0.content").Exists()
}

// request needs the span's text only if that is to be sent, or there is no count.
func (s *otelSpan) request(sendsText bool) (r spanRequest, err error) {
	r.otelSpan = s
	var errs [6]error
	var cached, limit int32
	r.start, errs[0] = s.instant("start")
	r.end, errs[1] = s.instant("end")
	r.input, errs[2] = s.count("usage.input_tokens", "usage.prompt_tokens")
	r.output, errs[3] = s.count("usage.output_tokens", "usage.completion_tokens")
	cached, errs[4] = s.count("usage.cache_read.input_tokens", "usage.cache_read_input_tokens")
	limit, errs[5] = s.count("request.max_tokens")
	if err := cmp.Or(errs[:]...); err != nil {
		return r, err
	}
	if r.end.Before(r.start) {
		return r, s.errorf("ends before it starts; correct its times")
	}
	// Some exporters pass on Anthropic's count, which leaves out what was cached.
	if cached > r.input {
		r.input = max(cached, r.input+cached)
	}
	if r.turn, err = s.turn(); err != nil && (sendsText || r.input == 0) {
		return r, err
	}
	if r.input == 0 && r.turn.Messages != nil {
		r.input, r.estimated = max(1, Script{r.turn}.row(false).Input), !sendsText
	}
	if r.output == 0 && !s.failed() {
		r.output, r.estimated = cmp.Or(s.replyEstimate(), limit), true
	}
	return r, nil
}

func (s *otelSpan) failed() bool {
	code := jsonpath.First(s.source, "status.code", "status.status_code").String()
	return code == "2" || strings.HasSuffix(code, "ERROR")
}

func (s *otelSpan) replyEstimate() int32 {
	size := len(s.attribute("output.text", "completion.0.content").String())
	if list, err := s.structure("output.messages"); err == nil && size == 0 {
		messages, _ := readMessages(list, "")
		size = Turn{Messages: messages}.bytes()
	}
	return int32((size + bytesPerToken - 1) / bytesPerToken)
}

func (s *otelSpan) turn() (t Turn, err error) {
	list, err := s.structure("input.messages")
	if err != nil {
		return t, err
	}
	if !list.Exists() {
		list = s.numberedMessages()
	}
	if t.Messages, err = readMessages(list, filepath.Dir(s.file)); err != nil || len(t.Messages) == 0 {
		return Turn{}, s.wrap(err)
	}
	if system := s.instructions(); system != "" && t.Messages[0].Role != "system" {
		t.Messages = slices.Insert(t.Messages, 0, request.TextMessage("system", system))
	}
	if list, err = s.structure("tool.definitions"); err != nil {
		return Turn{}, err
	}
	tools, err := readTools(list)
	if len(tools) > 0 {
		t.Settings = &request.Settings{Tools: tools}
	}
	if t.place = s.place(); err == nil {
		_, err = Script{t}.pairCalls()
	}
	return t, s.wrap(err)
}

func (s *otelSpan) wrap(err error) error {
	if err == nil {
		return nil
	}
	return s.errorf("%w", err)
}

// numberedMessages are those of the older convention, which has an attribute for each role and content.
func (s *otelSpan) numberedMessages() gjson.Result {
	var messages []string
	for i := 0; ; i++ {
		role, content := s.attribute(fmt.Sprintf("prompt.%d.role", i)), s.attribute(fmt.Sprintf("prompt.%d.content", i))
		if !role.Exists() && !content.Exists() {
			return gjson.Parse("[" + strings.Join(messages, ",") + "]")
		}
		messages = append(messages, fmt.Sprintf(`{"role":%s,"content":%s}`, cmp.Or(role.Raw, `"user"`), cmp.Or(content.Raw, `""`)))
	}
}

// instructions are a list of parts, or else a plain text.
func (s *otelSpan) instructions() string {
	v, err := s.structure("system_instructions")
	if err != nil || !v.IsArray() {
		return strings.Clone(v.String())
	}
	var texts []string
	for _, part := range v.ForEach {
		texts = append(texts, cmp.Or(part.Str, jsonpath.First(part, "content", "text").Str))
	}
	return strings.Clone(strings.Join(texts, "\n"))
}
