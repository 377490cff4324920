// Package request is a request and what became of it, in no protocol's terms.
package request

import (
	"encoding/json"
	"strings"
)

// Request is the part of a request that varies from one to the next.
type Request struct {
	Prompt    string
	Messages  []Message // wins over Prompt
	MaxTokens int       // 0 sends no cap
	// Salt keeps the request out of the prefix cache of those with another, on a server that takes one.
	Salt string

	// Encoded is all that a client will write, if it has made that ahead of time.
	Encoded []byte
	// Fresh asks for a new connection, as the resend after a stale attempt must.
	Fresh bool
}

// Message is what one side says in a conversation.
type Message struct {
	Role  string
	Parts []Part
}

// Part is one piece of a message.
type Part struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

// Kind is what a part holds. A protocol refuses a kind that it cannot send.
type Kind string

// Text is words for the model to read.
const Text Kind = "text"

// TextMessage is a message with one part.
func TextMessage(role, text string) Message {
	return Message{Role: role, Parts: []Part{{Kind: Text, Text: text}}}
}

// Text is the text of all the message's parts, each on a new line.
func (m Message) Text() string {
	if len(m.Parts) == 1 {
		return m.Parts[0].Text
	}
	texts := make([]string, len(m.Parts))
	for i, part := range m.Parts {
		texts[i] = part.Text
	}
	return strings.Join(texts, "\n")
}

// storedMessage is a message as runs keep it. One that is a single text has Content and no Parts,
// and that form must never change: resuming and deriving read it back.
type storedMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Parts   []Part `json:"parts,omitempty"`
}

// MarshalJSON gives the stored form.
func (m Message) MarshalJSON() ([]byte, error) {
	if len(m.Parts) == 1 && m.Parts[0].Kind == Text {
		return json.Marshal(storedMessage{Role: m.Role, Content: m.Parts[0].Text})
	}
	return json.Marshal(storedMessage{Role: m.Role, Parts: m.Parts})
}

// UnmarshalJSON takes the stored form.
func (m *Message) UnmarshalJSON(data []byte) error {
	var stored storedMessage
	err := json.Unmarshal(data, &stored)
	if *m = TextMessage(stored.Role, stored.Content); stored.Parts != nil {
		m.Parts = stored.Parts
	}
	return err
}
