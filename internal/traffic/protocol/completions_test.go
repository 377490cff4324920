package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"assay/internal/request"
)

const typicalChunk = `{"id":"chatcmpl-8f14e45fceea167a5a36dedd4bea2543","object":"chat.completion.chunk","created":1760000000,` +
	`"model":"org/model-8b","choices":[{"index":0,"delta":{"content":" token"},"logprobs":null,"finish_reason":null}]}`

func TestRequestBody(t *testing.T) {
	const streaming = `"stream":true,"stream_options":{"include_usage":true}`
	turns := []request.Message{request.TextMessage("system", "a"), request.TextMessage("user", "b")}
	for _, c := range []struct {
		api     API
		options Options
		req     request.Request
		want    string
	}{
		{completions, Options{Model: "m"}, request.Request{Prompt: "é\"\n", MaxTokens: 5}, `{"model":"m","prompt":"é\"\n","max_tokens":5,` + streaming + `}`},
		{completions, Options{}, request.Request{Prompt: "x", Messages: turns}, `{"prompt":"a\n\nb",` + streaming + `}`},
		{
			chat, Options{CapField: "max_completion_tokens"}, request.Request{Prompt: "x", MaxTokens: 5},
			`{"messages":[{"role":"user","content":"x"}],"max_completion_tokens":5,` + streaming + `}`,
		},
		{
			chat, Options{Body: map[string]any{"stream_options": nil, "seed": nil}}, request.Request{Prompt: "x", Messages: turns},
			`{"messages":[{"role":"system","content":"a"},{"role":"user","content":"b"}],"stream":true,"seed":null}`,
		},
		{
			completions, Options{Body: map[string]any{"n": 1.0, "stream_options": map[string]any{"more": 2}}}, request.Request{},
			`{"prompt":"","n":1,"stream":true,"stream_options":{"include_usage":true,"more":2}}`,
		},
		{
			completions, Options{SaltField: "salt", Body: map[string]any{"salt": "trial"}}, request.Request{Salt: "own-"},
			`{"prompt":"","salt":"own-trial",` + streaming + `}`,
		},
		{completions, Options{Greedy: true}, request.Request{}, `{"prompt":"","temperature":0,` + streaming + `}`},
		{completions, Options{Greedy: true, Body: map[string]any{"temperature": 1}}, request.Request{}, `{"prompt":"","temperature":1,` + streaming + `}`},
	} {
		p, err := c.api.New(c.options)
		if err != nil {
			t.Fatal(err)
		}
		body, err := p.Encode(nil, &c.req)
		var got, want any
		if err != nil || json.Unmarshal(body, &got) != nil || json.Unmarshal([]byte(c.want), &want) != nil || !cmp.Equal(got, want) {
			t.Errorf("sent %s (%v), want %s", body, err, c.want)
		}
	}
}

func TestBodyCannotChangeWhatIsMeasured(t *testing.T) {
	for field, value := range map[string]any{"stream": false, "n": 2, "max_tokens": 2} {
		if _, err := chat.New(Options{Body: map[string]any{field: value}}); err == nil || !strings.Contains(err.Error(), strconv.Quote(field)) {
			t.Errorf("%v, want an error about %s", err, field)
		}
	}
}

// The chunks differ in more than their text, so that each is scanned in full.
func TestDecodingAllocatesNothing(t *testing.T) {
	chunks := [][]byte{
		[]byte(typicalChunk),
		[]byte(`{"choices":[{"delta":{"reasoning":"\u00e9\n","tool_calls":[{"function":{"arguments":"{"}}]}}]}`),
		[]byte(`{"choices":[{"text":"a","finish_reason":"length"}],"usage":{"prompt_tokens":100,"completion_tokens":20}}`),
	}
	d := newDecoder(t, chat)
	var delta request.Delta
	allocations := testing.AllocsPerRun(100, func() {
		for _, chunk := range chunks {
			if err := d.Decode(chunk, &delta); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations != 0 || delta.Finish != request.AtCap || delta.Usage.Output.N != 20 {
		t.Errorf("%v allocations, and the last chunk reads as %+v", allocations, delta)
	}
}

func FuzzChunk(f *testing.F) {
	f.Add([]byte(typicalChunk))
	f.Add([]byte(`{"choices":[{"delta":{"content":[{"thinking":"a"}],"tool_calls":[{"function":{"arguments":{}}}]}}]}`))
	f.Add([]byte(`{"usage":{"prompt_tokens_details":{"cached_tokens":1}},"timings":{"prompt_ms":1},"error":{"code":429}}`))
	f.Add([]byte(`{"model":"a\/b","x_groq":{"usage":{"total_tokens":9}},"choices":[{"usage":7,"delta":{"reasoning_details":[{"summary":[1]}]}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		d := newDecoder(t, chat)
		var delta request.Delta
		if err := d.Decode(text, &delta); !errors.Is(err, errNotChunk) && !delta.Last && !json.Valid(text) {
			t.Fatal("bad JSON was accepted")
		}
		_ = request.StreamFailure(text)
		if !utf8.Valid(text) {
			return
		}
		wrapped := `{"choices":[{"delta":{"content":` + string(mustMarshal(string(text))) + `}}]}`
		if d.Decode([]byte(wrapped), &delta) != nil || !bytes.Equal(delta.Answer, text) {
			t.Fatalf("content came back as %q", delta.Answer)
		}
	})
}
