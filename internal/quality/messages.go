package quality

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// roles maps the names in OpenAI's and ShareGPT's formats to those that a server takes.
var roles = map[string]string{
	"system": "system", "developer": "developer",
	"user": "user", "human": "user",
	"assistant": "assistant", "gpt": "assistant",
}

// isConversation also recognises messages that were written into a CSV cell.
func isConversation(v tabular.Value) bool {
	text := strings.TrimSpace(v.Text)
	return v.Kind == tabular.Nested || strings.HasPrefix(text, "[{'role':") ||
		strings.HasPrefix(text, "[") && gjson.Valid(text) && gjson.Get(text, "0.role").Exists()
}

// setConversation takes a closing assistant turn off the prompt, where it would give the answer
// away, and makes it the expected answer if the item has no other.
func (item *Item) setConversation(text string) error {
	list := gjson.Parse(text)
	if !list.IsArray() || !gjson.Valid(text) {
		return errors.New(`is neither text nor a JSON list of messages; write it as [{"role": "user", "content": "..."}]`)
	}
	for i, turn := range list.Array() {
		m, err := readMessage(turn)
		if err != nil {
			return fmt.Errorf("cannot be sent: message %d %w", i+1, err)
		}
		item.Messages = append(item.Messages, m)
	}
	if last := len(item.Messages) - 1; last >= 0 && item.Messages[last].Role == "assistant" {
		if answer := item.Messages[last].Content; item.Expected == nil && strings.TrimSpace(answer) != "" {
			item.Expected = []string{answer}
		}
		item.Messages = item.Messages[:last]
	}
	texts := make([]string, len(item.Messages))
	for i, m := range item.Messages {
		texts[i] = m.Content
	}
	item.Prompt = strings.Join(texts, "\n\n")
	return nil
}

func readMessage(turn gjson.Result) (Message, error) {
	name := cmp.Or(turn.Get("role").Str, turn.Get("from").Str)
	role, known := roles[strings.ToLower(name)]
	if !known {
		return Message{}, fmt.Errorf("has the role %q; give it system, user or assistant", name)
	}
	content := turn.Get("content")
	if !content.Exists() {
		content = turn.Get("value")
	}
	var parts []string
	for _, part := range content.Array() {
		if part.IsObject() {
			part = part.Get("text")
		}
		if part.Type != gjson.String {
			return Message{}, errors.New("has content that is not text; remove it")
		}
		parts = append(parts, part.Str)
	}
	if parts == nil {
		return Message{}, errors.New("has no content; fill it in or remove it")
	}
	return Message{role, strings.Join(parts, "\n")}, nil
}
