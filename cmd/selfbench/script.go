package main

import (
	"fmt"
	"slices"
	"time"
)

// Each is one token of the peers' tokenizer. Their lengths differ, as a real answer's do.
var vocabulary = []string{" the", " server", " has", " a", " measurement", " of", " time"}

// script is the bytes of one streamed response, in the shape that vLLM gives them.
type script struct {
	chat   bool
	common string
	tokens [][]byte
}

func newScript(chat bool, at time.Time) *script {
	object := "text_completion"
	if chat {
		object = "chat.completion.chunk"
	}
	return &script{chat: chat, common: fmt.Sprintf(`"id":"cmpl-%032x","object":%q,"created":%d,"model":%q`, at.UnixNano(), object, at.Unix(), model)}
}

// chunk is one event, in an HTTP chunk of its own.
func chunk(data string) []byte {
	return fmt.Appendf(nil, "%x\r\ndata: %s\n\n\r\n", len("data: \n\n")+len(data), data)
}

func (s *script) choice(member, finish string) []byte {
	return chunk(`{` + s.common + `,"choices":[{"index":0,` + member + `,"logprobs":null,"finish_reason":` + finish + `}]}`)
}

func (s *script) text(word string) string {
	if s.chat {
		return `"delta":{"content":"` + word + `"}`
	}
	return `"text":"` + word + `"`
}

// opening has, in a chat, the role-only chunk that a careless client takes for the first token.
func (s *script) opening() []byte {
	head := []byte("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
	if !s.chat {
		return head
	}
	return append(head, s.choice(`"delta":{"role":"assistant","content":""}`, "null")...)
}

// token takes i in rising order from 0.
func (s *script) token(i int) []byte {
	if i < len(vocabulary) {
		s.tokens = append(s.tokens, s.choice(s.text(vocabulary[i]), "null"))
	}
	return s.tokens[i%len(vocabulary)]
}

// lastToken carries the finish reason, and is followed by the usage and the body's end.
func (s *script) lastToken(input, output int) []byte {
	usage := fmt.Sprintf(`{%s,"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`, s.common, input, output, input+output)
	return slices.Concat(s.choice(s.text(" end"), `"length"`), chunk(usage), chunk("[DONE]"), []byte(lastChunk))
}
