package protocol

import (
	"fmt"
	"strings"
	"testing"

	"assay/internal/request"
)

// FuzzFrame holds the short cut against the scanner: a chunk reads the same whatever came before it.
func FuzzFrame(f *testing.F) {
	for _, text := range []string{`"b"`, `""`, `null`, `"\u00e9\n"`, `"a","reasoning":"b"`, `"a"},"text":{"x":"y"`, `["a"]`, `"a`, `7`, ` "a" `} {
		f.Add(typicalChunk, strings.Replace(typicalChunk, `" token"`, text, 1))
	}
	f.Add(`{"choices":[{"delta":{"reasoning":"a"}}],"usage":{"prompt_tokens":1}}`, `{"choices":[{"delta":{"reasoning":"b"}}],"usage":{"prompt_tokens":1}}`)
	f.Add(`{"choices":[{"delta":{"content":"a"},"text":"b"}]}`, `{"choices":[{"delta":{"content":"a"},"text":"c"}]}`)
	f.Add(`{"choices":[{"text":"a","finish_reason":"stop"}]}`, `{"choices":[{"text":"a","finish_reason":"length"}]}`)
	f.Add(`{"choices":[{"delta":{"content":[{"text":"a","type":"reasoning"}]}}]}`, `{"choices":[{"delta":{"content":[{"text":"b","type":"reasoning"}]}}]}`)
	f.Add(typicalChunk, "[DONE]")
	f.Fuzz(func(t *testing.T, first, second string) {
		read := func(d Decoder, delta *request.Delta, text string) string {
			if err := d.Decode([]byte(text), delta); err != nil {
				return "refused: " + err.Error()
			}
			return fmt.Sprintf("%v", *delta)
		}
		used := newDecoder(t, chat)
		var delta request.Delta
		for _, text := range []string{first, second, first} {
			if got, want := read(used, &delta, text), read(newDecoder(t, chat), new(request.Delta), text); got != want {
				t.Fatalf("%s reads as %s, but alone as %s", text, got, want)
			}
		}
	})
}
