package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/jsonpath"
	"assay/internal/lib/tabular"
	"assay/internal/request"
)

// bodyFields are those of a request's body that are sent.
func bodyFields(body gjson.Result) []string {
	fields := slices.Clone(capNames)
	choices := [][]string{{"messages", "prompt", "input"}, {"system", "instructions"}}
	for _, setting := range settingFields {
		choices = append(choices, setting.inBody)
	}
	for _, paths := range choices {
		if at := slices.IndexFunc(paths, func(path string) bool { return jsonpath.First(body, path).Exists() }); at >= 0 {
			fields = append(fields, paths[at])
		}
	}
	return fields
}

// readBody reads one request of a batch file, for chat, completions, Responses, Messages or embeddings.
func readBody(body gjson.Result, dir string) (Script, error) {
	if !gjson.Valid(body.Raw) {
		return nil, errNotJSON
	}
	var turn Turn
	for _, name := range capNames {
		if limit := body.Get(name); turn.Cap == 0 && limit.Type != gjson.Null {
			if turn.Cap = int32(limit.Float()); turn.Cap < 1 || float64(turn.Cap) != limit.Float() {
				return nil, fmt.Errorf("has a %s of %s; make it a whole number above 0", name, tabular.Excerpt(limit.Raw))
			}
		}
	}
	var err error
	switch content := jsonpath.First(body, "messages", "prompt", "input"); {
	case content.Type == gjson.String:
		turn.Messages = userMessage(strings.Clone(content.Str))
	case content.IsArray() && (jsonpath.First(body, "messages").Exists() || content.Get("0").IsObject()):
		turn.Messages, err = readMessages(content, dir)
	case content.IsArray() && !jsonpath.First(body, "prompt").Exists():
		turn.Messages, err = readInputs(content)
	default:
		err = errors.New("has neither messages nor a prompt or an input as text; give it one")
	}
	if err != nil || turn.empty() {
		return nil, err
	}
	system, err := readSystem(jsonpath.First(body, "system", "instructions"))
	turn.Messages = append(system, turn.Messages...)
	return Script{turn}, err
}

// readInputs keeps the texts to embed as the parts of one message.
func readInputs(list gjson.Result) ([]request.Message, error) {
	m := request.Message{Role: "user"}
	for i, input := range list.Array() {
		if strings.TrimSpace(input.Str) == "" {
			return nil, fmt.Errorf("cannot be sent: input %d is blank or is not text; give its text, not its tokens", i+1)
		}
		m.Parts = append(m.Parts, request.Part{Kind: request.Text, Text: strings.Clone(input.Str)})
	}
	return []request.Message{m}, nil
}

// readSystem takes a text or Anthropic's list of them, and gives no message for a blank one.
func readSystem(system gjson.Result) ([]request.Message, error) {
	var r messageReader
	parts, err := r.parts(system)
	if err != nil || len(parts) > 1 || r.messages != nil || len(parts) == 1 && parts[0].Kind != request.Text {
		return nil, errors.New("has a system prompt that is not text; make it text")
	}
	r.add("system", parts)
	return r.messages, nil
}
