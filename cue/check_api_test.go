package cue

import (
	"strings"
	"testing"
)

func TestWhatAnAPIRefuses(t *testing.T) {
	const embeds = `matrix: serving: s: api: "embeddings"` + "\n"
	for _, c := range []struct{ engine, added, want string }{
		{"tgi", `matrix: serving: s: api: "messages"`, `engine "tgi" has no route for "messages"`},
		{"tgi", `matrix: serving: s: api: "messages", engines: tgi: routes: messages: "/v1/messages"`, ""},
		{"vllm", `matrix: serving: s: {api: "messages", forceLength: true}`, `cannot force the output length over api "messages"`},
		{"vllm", `matrix: serving: s: {api: "responses", forceLength: true}`, ""},
		{"vllm", `matrix: serving: s: {api: "responses", body: max_output_tokens: 5}`, "max_output_tokens: would change what is measured"},
		{"vllm", `matrix: serving: s: {api: "messages", body: system: "a"}`, "system: would change what is measured"},
		{"sim", embeds + `slo: ttft: "1s"`, `slo.ttft: does not apply to api "embeddings"`},
		{"sim", embeds + `slo: ttft: "1s", matrix: workload: w: slo: e2e: "1s"`, ""},
		{"sim", embeds + `matrix: workload: w: slo: stall: "1s"`, "slo.stall: does not apply"},
		{"sim", embeds + `matrix: serving: s: forceLength: true`, "forceLength: does not apply"},
		{"sim", embeds + `matrix: serving: s: capField: "cap"`, "capField: does not apply"},
		{"sim", embeds + `stages: quality: q: dataset: "q.csv"`, "quality.q: does not apply"},
		{"sim", embeds + `matrix: serving: other: engine: "sim"`, "would rank embeddings against the text of cell m/bf16/other/h/w"},
		{"sim", `matrix: workload: w: batch: 2`, `only goes with api: "embeddings"`},
	} {
		inFolder(t, "e.cue", strings.Replace(small, `"sim"`, `"`+c.engine+`"`, 1)+c.added)
		if _, err := Load("e.cue"); (err == nil) != (c.want == "") || err != nil && !strings.Contains(strings.Join(strings.Fields(err.Error()), " "), c.want) {
			t.Errorf("%s: %v, want %q", c.added, err, c.want)
		}
	}
}
