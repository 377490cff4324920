package enginetest

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"assay/artifacts"
	"assay/internal/sim"
	"assay/pipeline"
)

// believer is a server whose next token is " a", " b" or " c", in fixed shares.
type believer struct {
	shares []float64
	// mostTop is as many as it lets a request ask for. With no shares it ignores the asking.
	mostTop int
	// lettersPerToken is its tokenizer.
	lettersPerToken int
	down            atomic.Bool
}

func (b *believer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	body := gjson.ParseBytes(text)
	switch {
	case b.down.Load():
		http.Error(w, "no key", http.StatusUnauthorized)
		return
	case r.Method == http.MethodGet:
		fmt.Fprintf(w, `{"data": [{"id": %q}]}`, repo)
		return
	case body.Get("top_logprobs").Int() > int64(b.mostTop):
		http.Error(w, `{"error": {"message": "too many top_logprobs"}}`, map[bool]int{true: http.StatusInternalServerError, false: http.StatusBadRequest}[b.mostTop == 0])
		return
	}
	n := int(min(4, body.Get("max_tokens").Int()))
	choice := map[string]any{"finish_reason": "stop", "delta": map[string]any{"content": strings.Repeat(" a", n)}}
	if body.Get("logprobs").Bool() && b.shares != nil {
		var top, positions []any
		for i, share := range b.shares[:min(len(b.shares), int(body.Get("top_logprobs").Int()))] {
			top = append(top, map[string]any{"token": " " + string(rune('a'+i)), "logprob": math.Log(share)})
		}
		for range n {
			positions = append(positions, map[string]any{"token": " a", "logprob": math.Log(b.shares[0]), "top_logprobs": top})
		}
		choice["logprobs"] = map[string]any{"content": positions}
	}
	reply, _ := json.Marshal(map[string]any{
		"choices": []any{choice},
		"usage":   map[string]int{"prompt_tokens": 3 + len(body.Get("messages.0.content").Str)/b.lettersPerToken, "completion_tokens": n},
	})
	if body.Get("stream").Bool() {
		reply = fmt.Appendf(nil, "data: %s\n\ndata: [DONE]\n\n", reply)
	}
	_, _ = w.Write(reply)
}

// ownPrompts is a file of so many short questions.
func ownPrompts(t *testing.T, n int) string {
	t.Helper()
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "Name %d %s.\n", 2+i/8, strings.Fields("rivers colours birds metals trees cities fruits sports")[i%8])
	}
	file := filepath.Join(t.TempDir(), "own.txt")
	if err := os.WriteFile(file, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func believers(t *testing.T, prompts string, servers map[string]*believer) (source string) {
	t.Helper()
	for name, b := range servers {
		server := httptest.NewServer(b)
		t.Cleanup(server.Close)
		source += fmt.Sprintf("matrix: serving: %s: {engine: \"openai\", url: %q}\n", name, server.URL)
	}
	return source + fmt.Sprintf(`matrix: precision: p: {}
baseline: serving: "zbase"
stages: sweep: maxLoad: 2
stages: fidelity: own: {prompts: %q, tokens: 1000, maxOutput: 8}
`, prompts)
}

func (r *result) audits() {
	r.Helper()
	audit, err := pipeline.Audit(r.Context(), r.store, r.run.Info.RunID, artifacts.AuditOptions{})
	if err != nil || !audit.Passed() {
		r.Errorf("the audit: %v %+v", err, audit)
	}
}

const verdicts = "select serving, method, round(kl, 4), verdict from fidelity join cells using (cell) order by 1"

func TestFidelityOfServersThatSayMoreOrLess(t *testing.T) {
	usual, prompts := []float64{0.7, 0.2, 0.05}, ownPrompts(t, 100)
	source := believers(t, prompts, map[string]*believer{
		"zbase": {shares: usual, mostTop: 20, lettersPerToken: 5}, "same": {shares: usual, mostTop: 20, lettersPerToken: 5},
		"moved": {shares: []float64{0.5, 0.3, 0.1}, mostTop: 20, lettersPerToken: 5}, "top1": {shares: []float64{0.5, 0.3, 0.1}, mostTop: 1, lettersPerToken: 5},
		"silent": {mostTop: 20, lettersPerToken: 5}, "refusing": {lettersPerToken: 5}, "vocabulary": {shares: usual, mostTop: 20, lettersPerToken: 4},
	})
	r := measure(t, source+"stages: fidelity: own: maxKL: 0.02\n", "fidelity")
	// 0.7 ln(0.7/0.5) + 0.2 ln(0.2/0.3) + 0.1 ln(1/2), and with one token 0.7 ln(0.7/0.5) + 0.3 ln(0.3/0.5).
	r.want(verdicts, "moved greedy 0.0851 fail", "refusing text <nil> undecided", "same greedy 0 pass", "silent text <nil> undecided",
		"top1 greedy 0.0823 fail", "vocabulary <nil> <nil> not_compared", "zbase greedy 0 baseline")
	// The baseline answers all 100 prompts twice. A pass takes 40, any other verdict 20, and another tokenizer none.
	r.want("select serving, count(*) from outputs join trials using (cell, trial) join cells using (cell) where variant like 'own/%' group by 1 order by 1",
		"moved 20", "refusing 20", "same 40", "silent 20", "top1 20", "zbase 200")
	r.audits()

	// A looser limit needs neither the file nor a server.
	e, err := load(t, source+"stages: fidelity: own: maxKL: 0.1\n")
	if err != nil || os.Remove(prompts) != nil {
		t.Fatal(err)
	}
	if r.run, err = pipeline.Derive(t.Context(), r.store, r.run, e, pipeline.Options{Progress: io.Discard}); err != nil {
		t.Fatal(err)
	}
	defer r.run.Close()
	r.want("select verdict from fidelity where cell like '%/moved/%'", "pass")
	r.audits()
}

func TestACellThatFinishedWithoutItsBaselineIsComparedOnResume(t *testing.T) {
	base := &believer{shares: []float64{0.7, 0.2}, mostTop: 20, lettersPerToken: 5}
	base.down.Store(true)
	e, err := load(t, believers(t, ownPrompts(t, 50), map[string]*believer{"zbase": base, "same": {shares: base.shares, mostTop: 20, lettersPerToken: 5}}))
	if err != nil {
		t.Fatal(err)
	}
	r, _ := tryExperiment(t, e, "fidelity")
	r.want("select verdict, reason from fidelity where cell like '%/same/%'", "not_compared the run has no answers of the baseline")
	r.audits()

	base.down.Store(false)
	if r.run, err = pipeline.Run(t.Context(), r.store, e, pipeline.Options{Only: []string{"fidelity"}, Resume: true, ResumeRun: r.run.Info.RunID, Progress: &r.progress}); err != nil {
		t.Fatal(err)
	}
	defer r.run.Close()
	// With no limit and no gap, nothing is settled before the last prompt.
	r.want("select verdict, prompts from fidelity where cell like '%/same/%'", "within_noise 50")
	r.audits()
}

// echoer answers " a a" as SGLang 1.0.1's source has it, and believes that with this share. Only the last two tokens of a prompt are such.
type echoer float64

func (e echoer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	body, own, other := gjson.ParseBytes(text), math.Log(float64(e)), math.Log(1-float64(e))
	var choice string
	switch position := fmt.Sprintf(`{"token": " a", "logprob": %g, "top_logprobs": [{"token": " a", "logprob": %[1]g}, {"token": " b", "logprob": %g}]}`, own, other); {
	case r.URL.Path == "/v1/models":
		fmt.Fprintf(w, `{"data": [{"id": %q}]}`, repo)
		return
	case body.Get("echo").Bool() && body.Get("prompt").Raw == "[1,2,7,7]":
		choice = fmt.Sprintf(`"text": "x y a az", "logprobs": {"tokens": ["x", " y", " a", " a", "z"], "token_logprobs": [null, -9, %g, %[1]g, -1],
			"top_logprobs": [null, {"w": -1}, {" a": %[1]g, " b": %[2]g}, {" a": %[1]g, " b": %[2]g}, {"z": -1}]}`, own, other)
	case body.Get("return_token_ids").Bool():
		choice = fmt.Sprintf(`"message": {"content": " a a"}, "prompt_token_ids": [1, 2], "response_token_ids": [7, 7], "logprobs": {"content": [%s, %[1]s]}`, position)
	case body.Get("stream").Bool():
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": " a a"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 2, "completion_tokens": 2}}`+"\n\ndata: [DONE]\n\n")
		return
	default:
		http.NotFound(w, r)
		return
	}
	fmt.Fprintf(w, `{"choices": [{"finish_reason": "length", %s}], "usage": {"prompt_tokens": 2, "completion_tokens": 2}}`, choice)
}

func TestAnAnswerIsForcedByAnEcho(t *testing.T) {
	source := `engines: echoes: forces: "echo"` + "\n"
	for name, e := range map[string]echoer{"base": 0.8, "moved": 0.6} {
		server := httptest.NewServer(e)
		defer server.Close()
		source += fmt.Sprintf("matrix: serving: %s: {engine: \"echoes\", url: %q}\n", name, server.URL)
	}
	r := measure(t, source+fmt.Sprintf(`matrix: precision: p: {}
baseline: serving: "base"
stages: sweep: maxLoad: 2
stages: fidelity: own: prompts: %q
`, ownPrompts(t, 10)), "fidelity")
	// 0.8 ln(0.8/0.6) + 0.2 ln(0.2/0.4)
	r.want(verdicts, "base forced 0 baseline", "moved forced 0.0915 different")
	r.want("select distinct tokens from fidelity", "20")
}

// simulators are attached to as that engine, each with its flags.
func simulators(t *testing.T, engine string, flags map[string]string) (source string) {
	t.Helper()
	for name, own := range flags {
		var cfg sim.Config
		set := pflag.NewFlagSet("sim", pflag.ContinueOnError)
		cfg.Flags(set)
		if err := set.Parse(strings.Fields("--startup=0 --cold-penalty=0 --speed=100 --model=" + repo + " --revision=" + revision + " " + own)); err != nil {
			t.Fatal(err)
		}
		handler, err := sim.Handler(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		source += fmt.Sprintf("matrix: serving: %s: {engine: %q, url: %q}\n", name, engine, server.URL)
	}
	return source + "matrix: precision: bf16: {}\nstages: sweep: maxLoad: 2\n"
}

func TestTheSimulatorsKLIsFound(t *testing.T) {
	for engine, method := range map[string]string{"sim": "forced", "openai": "greedy"} {
		r := measure(t, simulators(t, engine, map[string]string{"base": "", "near": "--kl=0.002", "far": "--kl=0.16"})+fmt.Sprintf(`baseline: serving: "base"
stages: fidelity: own: {prompts: %q, tokens: 1600, maxOutput: 16, maxKL: 0.05}
`, ownPrompts(t, 100)), "fidelity")
		// Greedy answers part, and so have fewer positions to compare.
		r.want("select serving, method, round(kl, 9), verdict, prompts, tokens = 16 * prompts from fidelity join cells using (cell) order by 1",
			"base "+method+" 0 baseline 100 true", fmt.Sprint("far ", method, " 0.16 fail 20 ", method == "forced"), fmt.Sprint("near ", method, " 0.002 pass 40 ", method == "forced"))
		r.want("select count(*) from moved_prompts where cell like '%/far/%' and split_part(trim(rest), ' ', 1) != split_part(trim(baseline_rest), ' ', 1)", "5")
		r.audits()
	}
}

func TestLlamaServerIsForcedByAGrammar(t *testing.T) {
	useReal(t, "ASSAY_LLAMACPP", "llama-server")
	r := measure(t, fmt.Sprintf(`matrix: precision: {f16: {}, q8_0: {}}
cells: [_]: C={checkpoint: path: %q + "/smol-\(C.precision.name).gguf"}
matrix: serving: s: {engine: "llamacpp", flags: {"--ctx-size": 512, "--parallel": 1, "--threads": 1}}
baseline: precision: "f16"
trial: timeout: "10m"
stages: fidelity: own: {prompts: %q, maxOutput: 8}
`, os.Getenv("ASSAY_MODELS"), ownPrompts(t, 6)), "fidelity")
	// Every position of the baseline's answers is compared, and eight bits lose under a hundredth of a nat.
	r.want(`select precision, method, tokens = max(tokens) over (), kl > 1e-5, kl < 0.01 from fidelity join cells using (cell) order by 1`,
		"f16 forced true false true", "q8_0 forced true true true")
}

func TestRealVLLMFidelity(t *testing.T) {
	pythonServer{engine: "vllm", variable: "ASSAY_VLLM"}.need(t)
	r := measureSmol(t, fmt.Sprintf(`matrix: serving: {for name, dtype in {base: "float32", twin: "float32", half: "bfloat16"} {(name): {
	engine: "vllm"
	flags: {"--dtype": dtype, "--max-model-len": 384, "--enforce-eager": true}
	env: {VLLM_CPU_KVCACHE_SPACE: "1", VLLM_CPU_OMP_THREADS_BIND: "nobind", OMP_NUM_THREADS: "1", VLLM_NO_USAGE_STATS: "1", VLLM_HOST_IP: "127.0.0.1", GLOO_SOCKET_IFNAME: "lo"}
}}}
cells: [_]: C={precision: format: {half: "bf16", base: "f32", twin: "f32"}[C.serving.name]}
matrix: workload: w: {synthetic: {input: 40, output: 4}, load: 8}
baseline: serving: "base"
stages: fidelity: own: {prompts: %q, tokens: 240}
`, ownPrompts(t, 30)), "fidelity")
	r.want("select serving, method, verdict, tokens > 100 from fidelity join cells using (cell) order by 1",
		"base forced baseline true", "half forced different true", "twin forced within_noise true")
	t.Logf("KL of the twin %.3g, of bfloat16 %.3g, and noise %.3g", r.number("select kl from fidelity where cell like '%twin%'"),
		r.number("select kl from fidelity where cell like '%half%'"), r.number("select max(noise_kl) from fidelity"))
	r.audits()
}

// This release of SGLang names no token ids, so vLLM gives the answers.
func TestRealSGLangFidelity(t *testing.T) {
	pythonServer{engine: "vllm", variable: "ASSAY_VLLM"}.need(t)
	// Its python3 must come first.
	pythonServer{engine: "sglang", variable: "ASSAY_SGLANG"}.need(t)
	prompts := writeFile(t, "own.txt", "Name 2 rivers.\nName 3 birds.\nWhat is 2 plus 2?\nSay hello.\n用中文写一句话。\nПереведи: добрый день\n")
	r := measureSmol(t, fmt.Sprintf(`matrix: serving: [_]: env: {OMP_NUM_THREADS: "1", VLLM_NO_USAGE_STATS: "1", VLLM_HOST_IP: "127.0.0.1", GLOO_SOCKET_IFNAME: "lo"}
matrix: serving: base: {
	engine: "vllm"
	flags: {"--dtype": "float32", "--max-model-len": 384, "--enforce-eager": true}
	env: {VLLM_CPU_KVCACHE_SPACE: "1", VLLM_CPU_OMP_THREADS_BIND: "nobind"}
}
matrix: serving: other: {
	engine: "sglang"
	flags: {"--dtype": "float32", "--context-length": 1024, "--max-total-tokens": 1024, "--device": "cpu", "--disable-overlap-schedule": true}
	flags: {"--attention-backend": "torch_native", "--sampling-backend": "pytorch"}
	env: {SGLANG_USE_CPU_ENGINE: "1", SGLANG_HOST_IP: "127.0.0.1", HOST_IP: "127.0.0.1"}
}
matrix: workload: w: {synthetic: {input: 40, output: 4}, load: 2}
baseline: serving: "base"
stages: fidelity: own: {prompts: %q, maxOutput: 12}
`, prompts), "fidelity")
	// Both compute the same function in float32, at every position of the answers.
	r.want("select serving, method, verdict, prompts, tokens = max(tokens) over (), kl < 1e-6, agreement from fidelity join cells using (cell) order by 1",
		"base forced baseline 6 true true 1", "other forced within_noise 6 true true 1")
	t.Logf("KL %.3g on %g tokens", r.number("select max(kl) from fidelity"), r.number("select max(tokens)::double from fidelity"))
	r.audits()
}
