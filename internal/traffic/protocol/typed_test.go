package protocol

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"assay/internal/request"
)

var responseSeeds = []string{
	`{"type":"response.output_text.delta","sequence_number":9,"delta":"a","obfuscation":"xy"}`,
	`{"type":"response.output_text.delta","sequence_number":10,"delta":"\n","obfuscation":""}`,
	`{"type":"response.output_text.delta","sequence_number":010,"delta":null,"obfuscation":"\""}`,
	`{"delta":"{","type":"response.function_call_arguments.delta"  }`,
	`{"type":"response.reasoning_summary_text.delta","delta":"a"}`,
	`{"type":"response.output_item.done","item":{"name":"f","arguments":{},"summary":[{"type":"summary_text","text":"a"}]}}`,
	`{"type":"response.completed","response":{"model":"x","status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},` +
		`"output":[{"content":[{"refusal":"a"}]}],"usage":{"input_tokens":1,"output_tokens":2}}}`,
}

var messageSeeds = []string{
	`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a"}   }`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"\u00e9"}}`,
	`{"type":"content_block_delta","delta":{"partial_json":"a","input":{"a":1}}}`,
	`{"type":"content_block_start","content_block":{"name":"f","input":{}}}`,
	`{"type":"message_start","message":{"model":"lora","content":[{"text":"a"}],"usage":{"input_tokens":1,"cache_read_input_tokens":2}}}`,
	`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":3}}`,
}

func FuzzResponses(f *testing.F) {
	fuzzEvents(f, responses, responseSeeds, func(d Decoder) *frame { return &d.(*responseDecoder).frame })
}

func FuzzMessages(f *testing.F) {
	fuzzEvents(f, messages, messageSeeds, func(d Decoder) *frame { return &d.(*messageDecoder).frame })
}

// fuzzEvents takes an event to a line. Bad JSON must be refused, and the frame must change nothing.
func fuzzEvents(f *testing.F, api API, seeds []string, frameOf func(Decoder) *frame) {
	for _, seed := range append(seeds, `{"type":"error","error":{"type":"overloaded_error"}}`, "[DONE]") {
		f.Add(seeds[0] + "\n" + seed + "\n" + seed)
	}
	f.Fuzz(func(t *testing.T, events string) {
		framed, scanning := newDecoder(t, api), newDecoder(t, api)
		var got, want request.Delta
		for event := range strings.SplitSeq(events, "\n") {
			frameOf(scanning).forget()
			err, wantErr := framed.Decode([]byte(event), &got), scanning.Decode([]byte(event), &want)
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%s reads as %v (%v), but with no frame as %v (%v)", event, got, err, want, wantErr)
			}
			if err == nil && event != "[DONE]" && !json.Valid([]byte(event)) {
				t.Fatalf("bad JSON was accepted: %s", event)
			}
		}
	})
}

func TestNoEventAllocates(t *testing.T) {
	for name, events := range map[string][]string{"responses": append(responseSeeds[:2:2], responseSeeds[3:]...), "messages": messageSeeds} {
		d := newDecoder(t, apis[name])
		var delta request.Delta
		for _, event := range events {
			data := []byte(event)
			if n := testing.AllocsPerRun(10, func() { _ = d.Decode(data, &delta) }); n != 0 {
				t.Errorf("%v allocations for %s", n, event)
			}
		}
	}
}

// FuzzEmbeddings holds the verdict on a reply with any two vectors against encoding/json.
func FuzzEmbeddings(f *testing.F) {
	for _, vector := range []string{`[1, -2e3]`, `[]`, `[null,1]`, `"AAAA"`, `[[1],2]`, `["]"]`, `[1`, `[true,{}]`} {
		f.Add(`[0.5,1]`, vector)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var delta request.Delta
		_ = newDecoder(t, embeddings).Decode([]byte(first), &delta)
		err := newDecoder(t, embeddings).Decode([]byte(`{"data":[{"embedding":`+first+`},{"embedding":`+second+`}]}`), &delta)
		var a, b []float64
		if json.Unmarshal([]byte(first), &a) != nil || json.Unmarshal([]byte(second), &b) != nil {
			return
		}
		if sound := len(a) > 0 && len(a) == len(b) && !strings.Contains(first+second, "null"); sound != (err == nil) {
			t.Fatalf("%s and %s: %v", first, second, err)
		}
	})
}
