package workload

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
	"assay/internal/traffic/wire"
)

// roles maps the names in OpenAI's and ShareGPT's formats to those that every server takes.
var roles = map[string]string{
	"system": "system", "developer": "system",
	"user": "user", "human": "user",
	"assistant": "assistant", "gpt": "assistant", "chatgpt": "assistant", "bing": "assistant", "bard": "assistant", "model": "assistant",
}

var errNotJSON = errors.New(`is not JSON; write messages as [{"role": "user", "content": "..."}]`)

// looksLikeMessages finds a list that was written into a cell of text.
var looksLikeMessages = regexp.MustCompile(`^\[\s*\{\s*["'](role|content|from|value)["']\s*:`).MatchString

// readConversation takes a list that ends with the user's message, in OpenAI's form, as one request.
// Any other is a conversation, whose recorded replies give way to the server's own.
func readConversation(text string) (Script, error) {
	list := gjson.Parse(text)
	if !list.IsArray() || !gjson.Valid(text) {
		return nil, errNotJSON
	}
	messages, err := readMessages(list)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	first := list.Get("0")
	if first.Get("role").Exists() && messages[len(messages)-1].Role == "user" {
		return Script{{Messages: messages}}, nil
	}
	var script Script
	var turn Turn
	for i, m := range messages {
		if m.Role == "assistant" {
			continue
		}
		// Many templates refuse two messages in a row from one side.
		if last := len(turn.Messages) - 1; last >= 0 && turn.Messages[last].Role == m.Role {
			turn.Messages[last].Content += "\n\n" + m.Content
		} else {
			turn.Messages = append(turn.Messages, m)
		}
		if m.Role == "user" && (!first.IsObject() || i+1 == len(messages) || messages[i+1].Role != "user") {
			script, turn = append(script, turn), Turn{}
		}
	}
	return script, nil
}

// readMessages takes a bare text as the user's, and leaves out what is blank unless it is a reply.
func readMessages(list gjson.Result) ([]wire.Message, error) {
	var messages []wire.Message
	for i, item := range list.Array() {
		m, err := readMessage(item)
		if err != nil {
			return nil, fmt.Errorf("cannot be sent: message %d %w", i+1, err)
		}
		if strings.TrimSpace(m.Content) != "" || m.Role == "assistant" {
			// A copy lets go of the record, whose replies are most of it.
			messages = append(messages, wire.Message{Role: m.Role, Content: strings.Clone(m.Content)})
		}
	}
	return messages, nil
}

func readMessage(item gjson.Result) (wire.Message, error) {
	if item.Type == gjson.String {
		return said(item.Str)[0], nil
	}
	name := cmp.Or(item.Get("role").Str, item.Get("from").Str)
	role, known := roles[strings.ToLower(strings.TrimSpace(name))]
	if !known {
		return wire.Message{}, fmt.Errorf("has the role %s; give it system, user or assistant", tabular.Excerpt(name))
	}
	content := item.Get("content")
	if !content.Exists() {
		content = item.Get("value")
	}
	if !content.Exists() && role != "assistant" {
		return wire.Message{}, errors.New("has no content; fill it in or remove it")
	}
	var parts []string
	for _, part := range content.Array() {
		if part.IsObject() {
			part = part.Get("text")
		}
		if part.Type != gjson.String {
			return wire.Message{}, errors.New("has content that is not text; remove it")
		}
		parts = append(parts, part.Str)
	}
	return wire.Message{Role: role, Content: strings.Join(parts, "\n")}, nil
}
