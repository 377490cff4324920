package protocol

import (
	"testing"

	"assay/internal/request"
)

func newDecoder(t testing.TB, api API) Decoder {
	t.Helper()
	p, err := api.New(Options{Model: "m", Adapters: []string{"lora"}})
	if err != nil {
		t.Fatal(err)
	}
	return p.NewDecoder()
}

func decode(t *testing.T, o Options, chunk string) (d request.Delta) {
	t.Helper()
	p, err := chat.New(o)
	if err == nil {
		err = p.NewDecoder().Decode([]byte(chunk), &d)
	}
	if err != nil {
		t.Fatalf("%s: %v", chunk, err)
	}
	return d
}

func TestReasoningInAnyField(t *testing.T) {
	for _, members := range []string{
		`"thinking":"so"`,
		`"reasoning":{"content":"so"}`,
		`"reasoning_details":[{"type":"reasoning.summary","summary":"so"},{"type":"reasoning.encrypted","data":"x"}]`,
		`"reasoning_details":[{"text":"so","signature":"x"}],"reasoning":"so"`,
		`"reasoning_content":"so","thinking_blocks":[{"type":"thinking","thinking":"so"}]`,
		`"content":[{"text":"so","type":"reasoning"}]`,
		`"content":[{"thought":true,"text":"so"}]`,
	} {
		if d := decode(t, Options{}, `{"choices":[{"delta":{`+members+`}}]}`); string(d.Reasoning) != "so" || len(d.Answer) > 0 {
			t.Errorf("%s: reasoning %q, answer %q", members, d.Reasoning, d.Answer)
		}
	}
}

// Each chunk tells of 100 tokens in, 60 of them cached, and 30 out.
func TestUsageWhereverItIs(t *testing.T) {
	const plain = `"prompt_tokens":100,"completion_tokens":30`
	for chunk, reasoning := range map[string]int{
		`{"choices":[{"usage":{` + plain + `,"cached_tokens":60}}]}`:                                                                                     0,
		`{"x_groq":{"id":"r","usage":{` + plain + `,"prompt_tokens_details":{"cached_tokens":60}}}}`:                                                     0,
		`{"usage":{` + plain + `,"prompt_cache_hit_tokens":60,"prompt_tokens_details":{"cached_tokens":0}}}`:                                             0,
		`{"usage":{` + plain + `},"timings":{"cache_n":60}}`:                                                                                             0,
		`{"usage":{` + plain + `,"total_tokens":130,"cache_read_input_tokens":60}}`:                                                                      0,
		`{"usage":{"input_tokens":100,"output_tokens":30,"input_tokens_details":{"cached_tokens":60}}}`:                                                  0,
		`{"usage":{"input_tokens":15,"output_tokens":30,"cache_read_input_tokens":60,"cache_creation_input_tokens":25}}`:                                 0,
		`{"usage":{"prompt_tokens":40,"completion_tokens":30,"total_tokens":130,"cache_read_input_tokens":60}}`:                                          0,
		`{"usage":{` + plain + `,"total_tokens":130,"cached_tokens":60,"reasoning_tokens":20}}`:                                                          20,
		`{"usage":{"prompt_tokens":100,"completion_tokens":10,"cached_tokens":60,"reasoning_tokens":20}}`:                                                20,
		`{"usage":{"prompt_tokens":100,"completion_tokens":25,"total_tokens":130,"cached_tokens":60}}`:                                                   5,
		`{"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":22,"thoughtsTokenCount":8,"totalTokenCount":130,"cachedContentTokenCount":60}}`: 8,
	} {
		if u := decode(t, Options{}, chunk).Usage; u.Input.N != 100 || u.Cached.N != 60 || u.Output.N != 30 || u.Reasoning.N != reasoning {
			t.Errorf("%s: %+v", chunk, u)
		}
	}
}

func TestFinishReasons(t *testing.T) {
	for reason, want := range map[string]request.Finish{
		"STOP": request.Complete, "eos": request.Complete, "MAX_TOKENS": request.AtCap, "content_filter": request.Cut,
		"server_interrupted": request.Aborted, "tired": request.Unknown, "All_Said": request.Complete,
	} {
		if d := decode(t, Options{NormalFinish: []string{"all_said"}}, `{"choices":[{"finish_reason":"`+reason+`"}]}`); d.Finish != want {
			t.Errorf("%s means %d, want %d", reason, d.Finish, want)
		}
	}
}

func TestOnlyAnotherNameIsReported(t *testing.T) {
	for value, want := range map[string]string{`"a/b"`: "", `"a\/b"`: "", `null`: "", `"a/c"`: "a/c"} {
		if d := decode(t, Options{Model: "a/b"}, `{"model":`+value+`}`); string(d.Model) != want {
			t.Errorf("%s reads as %q", value, d.Model)
		}
	}
}

func TestCachedTokensAndReasoningAreNotTakenForEachOther(t *testing.T) {
	for _, members := range []string{
		`"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":20}`,
		`"prompt_tokens":80,"cache_read_input_tokens":20,"reasoning_tokens":20`,
	} {
		u := decode(t, Options{}, `{"usage":{"completion_tokens":10,"total_tokens":130,`+members+`}}`).Usage
		if u.Input.N != 100 || u.Cached.N != 20 || u.Output.N != 30 || u.Reasoning.N != 20 {
			t.Errorf("%s: %+v", members, u)
		}
	}
}

func TestAFailureBehindAGateway(t *testing.T) {
	for native, want := range map[string]request.Finish{
		`"network_error"`: request.Aborted, `"SAFETY"`: request.Cut, `"end_turn"`: request.Complete, `"all_said"`: request.Complete, `null`: request.Complete,
	} {
		if d := decode(t, Options{}, `{"choices":[{"finish_reason":"stop","native_finish_reason":`+native+`}]}`); d.Finish != want {
			t.Errorf("a stop that was %s means %d, want %d", native, d.Finish, want)
		}
	}
}
