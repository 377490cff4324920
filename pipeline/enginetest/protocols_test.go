package enginetest

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
)

const (
	miniLMRepo     = "sentence-transformers/all-MiniLM-L6-v2"
	miniLMRevision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)

// toolWorkload is one row with a tool, its call and its result. The result's 30 digits are a token each.
func toolWorkload(t *testing.T, choice string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "tools.jsonl")
	row := `{"max_tokens": 6, "tool_choice": ` + choice + `, "tools": [{"type": "function", "function": {"name": "look_up", "parameters": ` +
		`{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}}}], "messages": [` +
		`{"role": "system", "content": "Be brief."}, {"role": "user", "content": "How many people live in Oslo?"}, ` +
		`{"role": "assistant", "content": "Let me see.", "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}]}, ` +
		fmt.Sprintf(`{"role": "tool", "tool_call_id": "c1", "content": "%030d"}]}`, 7)
	if err := os.WriteFile(file, []byte(row+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("matrix: workload: w: {prompts: %q, load: 1}\n", file)
}

func (s runningServer) speaksEachAPI(t *testing.T) {
	// Its Messages route reports no cached tokens, and cannot be forced, so those are checked over Responses alone.
	for api, forced := range map[string]bool{"responses": true, "messages": false} {
		t.Run(api, func(t *testing.T) {
			e := loadSmol(t, s.attached()+fmt.Sprintf(`matrix: serving: s: {api: %q, body: temperature: 0}
matrix: workload: w: {synthetic: {system: tokens: 150, input: 20, output: 6}, load: 1}`, api))
			r, rise := s.counted(t, e)
			r.want("select distinct outcome, token_source, abs(input_tokens - 170) <= 4 from requests", "ok usage true")
			r.want("select count(*), sum(input_tokens), sum(output_tokens) from requests",
				fmt.Sprint(rise("vllm:time_to_first_token_seconds_count"), rise("vllm:prompt_tokens_total"), rise("vllm:generation_tokens_total")))
			r.want("select forced_length from declared_cells", fmt.Sprint(forced))
			if forced {
				r.want("select min(output_tokens), sum(cached_tokens), sum(cached_tokens) >= 128 from requests", fmt.Sprint(6, rise(s.cachedTokens), true))
			}
			// The span from the first token to the last must hold all of the server's steps. One fewer would be a fifth less.
			got, want := r.number("select sum(last_token_ns - first_token_ns) / 1e9 from requests"), rise("vllm:inter_token_latency_seconds_sum")
			if t.Logf("decoding took %.4g s, and by the server's count %.4g s", got, want); !(math.Abs(got/want-1) <= 0.15) {
				t.Error("that is off by more than 0.15")
			}
		})
	}
}

func (s runningServer) takesTools(t *testing.T) {
	const named = `{"type": "function", "function": {"name": "look_up"}}`
	var inputs []float64
	// In 0.16 a Responses stream breaks off if a tool is required.
	for _, c := range [][2]string{{"chat", named}, {"messages", named}, {"responses", `"auto"`}} {
		r := measureSmol(t, s.attached()+toolWorkload(t, c[1])+fmt.Sprintf("matrix: serving: s: {api: %q, body: temperature: 0}\ntrial: requests: 1", c[0]), "warm")
		// A call is a first token, and no answer.
		r.want("select distinct outcome, first_token_ns is not null, first_answer_ns is null from requests", fmt.Sprint("ok true ", c[1] == named))
		inputs = append(inputs, r.number("select avg(input_tokens) from requests"))
	}
	// With no salt a mark of up to 13 tokens opens the prompt, and in Responses the call is a turn of its own.
	for _, tokens := range inputs {
		if tokens < 60 || math.Abs(tokens-inputs[0]) > 15 {
			t.Errorf("the same row has %v input tokens over the three APIs", inputs)
		}
	}
}

func TestRealVLLMEmbeddings(t *testing.T) {
	server := pythonServer{engine: "vllm", variable: "ASSAY_VLLM", settings: `
flags: {"--dtype": "float32", "--runner": "pooling", "--enforce-eager": true}
env: {VLLM_CPU_KVCACHE_SPACE: "1", VLLM_CPU_OMP_THREADS_BIND: "nobind"}`}
	server.need(t)
	s := server.startModel(t, miniLMRepo, miniLMRevision)
	e := loadModel(t, miniLMRepo, miniLMRevision, s.attached()+`
matrix: serving: s: api: "embeddings"
matrix: workload: w: {synthetic: input: 40, batch: 3, load: 2, sweep: [2]}
trial: requests: 6
stages: {cold: {starts: 1, idle: "100ms"}, noise: {repeats: 2, prompts: 0}, sweep: search: false}`)
	r, rise := s.counted(t, e)
	r.want("select distinct outcome, abs(input_tokens - 120) <= 9, output_tokens, first_token_ns from requests where outcome != 'cancelled'", "ok true <nil> <nil>")
	// A request that was given up at the trial's end may have been counted by the server.
	r.want(fmt.Sprintf("select %g - sum(input_tokens) between 0 and 129 * count(*) filter (outcome = 'cancelled') from requests", rise("vllm:prompt_tokens_total")), "true")

	r, err := tryExperiment(t, e)
	if err != nil {
		t.Fatal(err)
	}
	r.want("select status, error from cells", "ok <nil>")
	r.want("select cost_per_request > 0 from decision", "true")
}

func TestLlamaServerOverEachAPI(t *testing.T) {
	checkpoint := useReal(t, "ASSAY_LLAMACPP", "llama-server")
	const server = `engine: "llamacpp", flags: {"--ctx-size": 256, "--parallel": 1, "--threads": 1}`
	each := checkpoint + `matrix: serving: {for name in ["chat", "messages", "responses"] {(name): {api: name, body: temperature: 0, ` + server + "}}}\n"
	r := measure(t, each+"matrix: precision: q8_0: {}", "warm")
	r.want("select serving, forced_length from declared_cells order by 1", "chat true", "messages false", "responses true")
	// Over Messages its cache cannot be turned off, so the chat template is read from it, and counted apart from the input.
	r.want(`select cell, bool_and(outcome = 'ok' and abs(input_tokens - 40) <= 2), max(output_tokens), max(cached_tokens) > 0
		from requests where outcome != 'cancelled' group by 1 order by 1`,
		"m/q8_0/chat/h/w true 4 false", "m/q8_0/messages/h/w true 4 true", "m/q8_0/responses/h/w true 4 false")

	q8 := "matrix: precision: f32: format: \"q8_0\"\n"
	r = measureSmol(t, each+q8+toolWorkload(t, `"auto"`), "warm")
	r.want("select count(distinct cell), bool_and(outcome = 'ok' and input_tokens >= 60) from requests where outcome != 'cancelled'", "3 true")

	formatted := filepath.Join(t.TempDir(), "json.jsonl")
	row := `{"prompt": "Hello", "max_tokens": 2, "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": {"type": "object"}}}}`
	if err := os.WriteFile(formatted, []byte(row), 0o644); err != nil {
		t.Fatal(err)
	}
	r = measureSmol(t, each+q8+fmt.Sprintf("matrix: workload: w: prompts: %q\n", formatted), "provision")
	r.want("select cell from facts where fact = 'caveat_format' order by 1", "m/f32/messages/h/w", "m/f32/responses/h/w")

	r = measureSmol(t, checkpoint+q8+`matrix: serving: s: {api: "embeddings", flags: {"--embeddings": true, "--pooling": "mean"}, `+server+`}
matrix: workload: w: {synthetic: input: 20, batch: 3, load: 1}`, "warm")
	r.want("select distinct outcome, abs(input_tokens - 60) <= 3, output_tokens from requests where outcome != 'cancelled'", "ok true <nil>")
}
