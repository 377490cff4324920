package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/internal/request"
)

// OpenAI's chat completions and plain completions differ only in how a request carries its input.
var (
	chat        = completionsAPI("messages", asMessages, conversationsCarry)
	completions = completionsAPI("prompt", asPrompt, completionsCarry)
)

var completionCaps = []string{"max_tokens", "max_completion_tokens"}

func completionsAPI(field string, input func(*request.Request) any, carries func(*request.Request) error) API {
	return API{
		Fields: []string{"messages", "prompt", "stream", "model", "n"}, CapFields: completionCaps, carries: carries,
		New: func(o Options) (Protocol, error) {
			shared, err := completionEnvelope(o)
			return &completionProtocol{shared, field, input, o.Model, o.NormalFinish}, err
		},
	}
}

func completionEnvelope(o Options) (envelope, error) {
	capField := cmp.Or(o.CapField, completionCaps[0])
	for _, name := range slices.Concat([]string{"prompt", "messages", capField}, completionCaps) {
		if _, set := o.Body[name]; set {
			return envelope{}, fmt.Errorf("body field %q comes from the workload; remove it", name)
		}
	}
	if n := o.Body["n"]; n != nil && fmt.Sprint(n) != "1" {
		return envelope{}, errors.New(`body field "n" must be 1: several answers in one stream have no time per token`)
	}
	fields := map[string]any{"stream": true, "stream_options": map[string]any{"include_usage": true}}
	if o.NoUsageOption {
		delete(fields, "stream_options")
	}
	if o.Model != "" {
		fields["model"] = o.Model
	}
	merge(fields, o.Body)
	if _, set := fields["temperature"]; o.Greedy && !set {
		fields["temperature"] = 0
	}
	if on, _ := fields["stream"].(bool); !on {
		return envelope{}, errors.New(`body field "stream" must be true: only a stream shows when tokens come`)
	}
	return newEnvelope(fields, capField, o.SaltField)
}

type completionProtocol struct {
	envelope     envelope
	field        string
	input        func(*request.Request) any
	model        string
	normalFinish []string
}

func (*completionProtocol) Streams() bool { return true }

func (p *completionProtocol) NewDecoder() Decoder {
	return &chunkDecoder{model: p.model, normalFinish: p.normalFinish}
}

func (p *completionProtocol) Encode(dst []byte, r *request.Request) ([]byte, error) {
	for _, m := range r.Messages {
		for _, part := range m.Parts {
			if part.Kind != request.Text {
				return nil, fmt.Errorf("a message has a part of kind %q, and only text can be sent", part.Kind)
			}
		}
	}
	return p.envelope.fill(dst, r, p.field, p.input(r)), nil
}

func asMessages(r *request.Request) any {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	if len(r.Messages) == 0 {
		return []message{{"user", r.Prompt}}
	}
	messages := make([]message, len(r.Messages))
	for i, m := range r.Messages {
		messages[i] = message{m.Role, m.Text()}
	}
	return messages
}

func asPrompt(r *request.Request) any {
	if len(r.Messages) == 0 {
		return r.Prompt
	}
	texts := make([]string, len(r.Messages))
	for i, m := range r.Messages {
		texts[i] = m.Text()
	}
	return strings.Join(texts, "\n\n")
}
