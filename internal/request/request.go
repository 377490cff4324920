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
	// Inputs are the texts of a request for several embeddings. They win over Prompt and Messages.
	Inputs []string
	// TokenIDs are a prompt that is already tokenized, and Force the tokens that a reply must have. Only the scored APIs send them.
	TokenIDs, Force []int32
	// Settings, if not nil, are the request's own, and win over the serving entry's body.
	Settings *Settings
	// Adapter is the LoRA adapter that the request names in place of the model, or "".
	Adapter string
	// Session is the same for all requests of one play of a session, and "" for a request that stands alone.
	Session string
	// Salt keeps the request out of the prefix cache of those with another, on a server that takes one.
	Salt string

	// Replica is the place, from 0, of the replica that the request goes to, where there is a choice.
	Replica int
	// Encoded is all that a client will write, if it has made that ahead of time.
	Encoded []byte
	// EncodedInputs is how many Inputs that holds.
	EncodedInputs int
	// Fresh asks for a new connection, as the resend after a stale attempt must.
	Fresh bool
	// Progress, if not nil, is told how far the reply has come.
	Progress *Progress
}

// Settings are what a request asks of the reply. Runs keep them in this form, which must never change.
type Settings struct {
	Tools []Tool `json:"tools,omitempty"`
	// ToolChoice is "auto", "none", "required" or "" for the server's default. With "required", OnlyTool may name the one to call.
	ToolChoice string `json:"tool_choice,omitempty"`
	OnlyTool   string `json:"only_tool,omitempty"`
	// ParallelCalls, if not nil, says whether a reply may call several tools.
	ParallelCalls *bool   `json:"parallel_tool_calls,omitempty"`
	Format        *Format `json:"response_format,omitempty"`
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"` // a JSON Schema
	Strict      *bool           `json:"strict,omitempty"`
}

// Format asks for a reply in JSON: any object, unless there is a Schema.
type Format struct {
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Strict      *bool           `json:"strict,omitempty"`
}

// Message is what one side says in a conversation. Its role is "system", "user", "assistant" or "tool".
type Message struct {
	Role  string
	Parts []Part
}

// Part is one piece of a message.
type Part struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
	// URL is an image's address, or the image itself as a data URL in base64. Detail is OpenAI's "low" or "high", or "".
	URL    string `json:"url,omitempty"`
	Detail string `json:"detail,omitempty"`
	// CallID ties a tool's result to its call. Name is the tool that is called.
	CallID string `json:"call_id,omitempty"`
	Name   string `json:"name,omitempty"`
}

// Kind is what a part holds. A protocol refuses a kind that it cannot send.
type Kind string

// The kinds of part.
const (
	Text       Kind = "text"        // words for the model to read
	Image      Kind = "image"       // has a URL, and no Text
	ToolCall   Kind = "tool_call"   // in the assistant's message; its Text is the arguments, as JSON
	ToolResult Kind = "tool_result" // the one part of a message whose role is "tool"
)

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
