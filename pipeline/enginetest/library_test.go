package enginetest

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"assay/internal/spec"
	"assay/pipeline"
)

func useMocks(t *testing.T) { t.Setenv("PATH", mockPath+os.Getenv("PATH")) }

const outcomes = "select distinct outcome, output_tokens from requests"

func TestVLLM(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: {bf16: {}, fp8: flags: "--quantization": "fp8", awq: {}}
matrix: serving: {
	plain: {engine: "vllm", flags: "--served-model-name": "alias"}
	packed: {engine: "vllm", env: CHECKPOINT_METHOD: "awq"}
}
cells: "m/fp8/packed/h/w": skip: true`, "warm")
	r.wantFacts("bf16/plain", "context_length 2048 verified", "model "+repo+" verified", "precision bfloat16 verified",
		"revision "+revision+" verified", "version 0.18.1 verified")
	r.want("select cell, observed, status from facts where fact = 'precision' and cell != 'm/bf16/plain/h/w' order by cell",
		"m/awq/packed/h/w awq verified", "m/awq/plain/h/w bfloat16 mismatch", "m/bf16/packed/h/w awq mismatch", "m/fp8/plain/h/w fp8 verified")
	r.want(outcomes, "ok 4")
	r.hides(serverKey)
}

func TestMismatchQuotesWhatShowedIt(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: f16: flags: "--dtype": "bfloat16"
matrix: serving: {logged: engine: "vllm", served: engine: "sglang"}`, "provision")
	r.want(`select serving, regexp_extract(error, '\n.*(log has: Init.*, dtype=torch\.bfloat16|/server_info gives the dtype as bfloat16)', 1) != '',
		contains(error, 'log ends') from cells order by 1`, "logged true false", "served true false")
}

func TestVLLMCacheTypeAndSamplingDefaults(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: bf16: {}
matrix: serving: {
	plain: engine: "vllm"
	other: {engine: "vllm", flags: {"--kv-cache-dtype": "fp8", "--override-generation-config": "{'top_k': 20, 'temperature': 0.6}"}}
}`, "provision")
	r.wantFacts("bf16/plain", "kv_cache_dtype auto verified", "sampling_defaults none verified")
	r.wantFacts("bf16/other", "kv_cache_dtype fp8 verified", "sampling_defaults temperature=0.6 top_k=20 verified")
	r.want("select kind, count(*) from caveats where kind in ('kv_cache', 'sampling_differs') group by 1 order by 1", "kv_cache 1", "sampling_differs 2")
}

func TestSGLangSettings(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: bf16: {}
matrix: serving: [_]: engine: "sglang"
matrix: serving: {
	old: env: SERVER_INFO: #"{"max_req_input_len": 506}"#
	new: env: {SERVER_INFO: #"{"max_req_len": 511, "max_req_input_len": 505}"#, CHECKPOINT_KV: "fp8"}
	tiny: env: SERVER_INFO: #"{"max_req_len": 32}"#
	cuts: env: SERVER_INFO: #"{"allow_auto_truncate": true}"#
}`, "warm")
	r.wantFacts("bf16/old", "context_length 506 verified", "kv_cache_dtype auto verified", "nominal_context_length 2048 verified")
	r.wantFacts("bf16/new", "context_length 511 verified", "kv_cache_dtype fp8 verified")
	r.want("select serving, contains(error, 'context of 32 tokens') from cells where status = 'error'", "tiny true")
	r.want("select cell from caveats where kind = 'cuts_prompts'", "m/bf16/cuts/h/w")
	r.want("select kind from caveats where kind = 'gauges_lag' and cell = 'm/bf16/old/h/w'", "gauges_lag")
	r.want("select distinct value from telemetry where metric = 'preemptions'", "7")
}

func TestSGLangCutEndsTheCell(t *testing.T) {
	useMocks(t)
	t.Setenv("LOG_EACH_REQUEST", "The input (3000 tokens) is longer than the model's context length (2048 tokens). Truncating the input.")
	r := measure(t, `
matrix: precision: bf16: {}
matrix: serving: s: engine: "sglang"`, "warm")
	r.want("select contains(error, 'cut a prompt') from cells", "true")
}

func TestTensorRTLLM(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: bf16: {}
matrix: serving: s: engine: "trtllm"`, "warm")
	r.wantFacts("bf16/s", "model "+repo+" verified", "precision - declared", "revision - declared", "version 1.2.0 verified")
	r.want(outcomes, "ok 4")
	r.want("select distinct metric, value from telemetry where metric in ('queue', 'batch', 'kv_usage') order by 1", "batch 0", "kv_usage 0.25", "queue 0")
	r.want("select kind from caveats where kind = 'gauges_lag'", "gauges_lag")
}

func TestOllamaUsesVulkanOnlyIfAsked(t *testing.T) {
	e, err := load(t, `
matrix: precision: bf16: {}
matrix: serving: {plain: engine: "ollama", asked: {engine: "ollama", env: OLLAMA_VULKAN: "1"}}`)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range spec.Open(e).Cells {
		want := map[string]string{"plain": "OLLAMA_VULKAN=0", "asked": "OLLAMA_VULKAN=1"}[c.Serving.Name]
		if _, env := c.Launch(); !slices.Contains(env, want) {
			t.Errorf("%s is launched with %q", c.Name, env)
		}
	}
}

func TestSGLang(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: {bf16: {}, f16: flags: "--dtype": "bfloat16", fp8: flags: "--quantization": "fp8", awq: {}}
matrix: serving: s: engine: "sglang"
matrix: serving: packed: {engine: "sglang", env: CHECKPOINT_METHOD: "awq"}
cells: [_]: C={skip: (C.precision.name == "awq") != (C.serving.name == "packed")}`, "warm")
	r.wantFacts("bf16/s", "context_length 2048 verified", "model "+repo+" verified", "precision - declared",
		"revision "+revision+" verified", "version 0.5.9 verified")
	r.wantFacts("f16/s", "precision bfloat16 mismatch")
	r.wantFacts("fp8/s", "precision fp8 verified")
	r.wantFacts("awq/packed", "precision awq verified")
	r.want(outcomes, "ok 4")
	r.hides(serverKey)
}

func TestTGI(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: bf16: {}
matrix: serving: {same: engine: "tgi", tag: engine: "tgi", other: engine: "tgi"}
cells: "m/bf16/tag/h/w": checkpoint: {repo: "example/small", revision: "v1.0"}
cells: "m/bf16/other/h/w": checkpoint: {repo: "example/small", revision: "abcdef0"}`, "warm")
	r.wantFacts("bf16/same", "context_length 2048 verified", "model "+repo+" verified", "precision - declared",
		"revision "+revision+" verified", "version 3.3.6 verified")
	r.wantFacts("bf16/tag", "revision "+revision+" declared")
	r.wantFacts("bf16/other", "revision "+revision+" mismatch")
	r.want(outcomes, "ok 4")
	r.hides(serverKey)
}

func TestFolderProvesNoModelOrRevision(t *testing.T) {
	useMocks(t)
	r := measure(t, `
matrix: precision: bf16: {}
matrix: serving: s: {engine: "vllm", command: ["vllm", "serve", "/models/small", "--revision", "{revision}", "--host", "127.0.0.1", "--port", "{port}"]}`, "provision")
	r.wantFacts("bf16/s", "model /models/small declared", "revision - declared")
}

func TestWrappedServer(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("no setsid program")
	}
	useMocks(t)
	containers := t.TempDir()
	t.Setenv("CONTAINERS", containers)
	r := measure(t, `
matrix: precision: awq: {}
matrix: serving: s: {engine: "sglang", wrap: ["docker", "run", "image"], env: CHECKPOINT_METHOD: "awq"}`, "warm")
	r.wantFacts("awq/s", "precision awq verified")
	r.want(outcomes, "ok 4")
	if left, _ := os.ReadDir(containers); len(left) != 0 {
		t.Errorf("containers were left: %v", left)
	}
}

func TestRefusals(t *testing.T) {
	t.Setenv("TWO_LINES", "a\nb")
	const hosted = `engine: "openai", url: "https://127.0.0.1:1", `
	for serving, want := range map[string]string{
		`{engine: "ollama", forceLength: true}`:                                         "cannot force",
		`{engine: "vllm", wrap: ["docker", "run", "-d", "image"]}`:                      "leave out -d",
		`{engine: "vllm", wrap: ["no-such-wrapper"]}`:                                   "cannot find the program no-such-wrapper",
		`{engine: "vllm", tls: skipVerify: true}`:                                       "applies only to a url",
		`{engine: "vllm"}, cells: [_]: checkpoint: path: "m.gguf"`:                      "would ignore the checkpoint's path",
		`{engine: "own"}, engines: own: command: ["own"]`:                               `needs "{port}"`,
		`{engine: "own"}, engines: own: {command: ["{port}"], facts: model: log: "a"}`:  "needs one group",
		`{engine: "own"}, engines: own: {command: ["{port}"], facts: model: path: "a"}`: "needs route and path",
		`{` + hosted + `headersEnv: "X-Key": "hunter two"}`:                             "not the header's value",
		`{` + hosted + `headersEnv: "X-Key": "NOT_SET_ANYWHERE"}`:                       "NOT_SET_ANYWHERE is not set",
		`{` + hosted + `headersEnv: "X-Key": "TWO_LINES"}`:                              "holds a line break",
		`{` + hosted + `apiKeyEnv: "A", headersEnv: Authorization: "B"}`:                "also set by apiKeyEnv",
		`{` + hosted + `tls: caFile: "test.cue"}`:                                       "holds no PEM certificate",
		`{` + hosted + `tls: keyFile: "key.pem"}`:                                       "needs certFile",
		`{` + hosted + `capField: "limit", body: limit: 1}`:                             "would change what is measured",
	} {
		_, err := try(t, "matrix: precision: bf16: {}\nmatrix: serving: s: "+serving, "warm")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %q", serving, err, want)
		}
	}
}

func TestRerunListsVariablesAndMeters(t *testing.T) {
	r := measure(t, `
matrix: precision: bf16: {}
matrix: serving: s: engine: "own"
matrix: hardware: h: power: command: ["echo", "100"]
engines: own: {command: ["false"], env: ADDRESS: "127.0.0.1:{port}"}`, "provision")
	_, err := pipeline.Rerun(t.Context(), r.store, r.run, pipeline.Options{})
	if err == nil || !strings.Contains(err.Error(), `run ["ADDRESS=127.0.0.1:{port}" "false"]`) || !strings.Contains(err.Error(), `run ["echo" "100"]`) {
		t.Errorf("got %v", err)
	}
}
