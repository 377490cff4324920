package enginetest

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"assay/cue"
	"assay/internal/deploy/endpoint"
	"assay/internal/deploy/process"
	"assay/internal/spec"
)

const (
	smolRepo     = "HuggingFaceTB/SmolLM2-135M-Instruct"
	smolRevision = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
)

// pythonServer is vLLM or SGLang on one core. A launch takes a minute, so each is launched three times and no two at once.
type pythonServer struct {
	engine string
	// variable names the folder of its programs.
	variable string
	// settings are the flags and variables of its serving entry.
	settings string
	// facts are those that it states in any case, and loggedFacts those that need its log.
	facts, loggedFacts []string
	// cachedTokens is its counter of prompt tokens that came from the cache.
	cachedTokens string
}

var vllmOnCPU = pythonServer{
	engine: "vllm", variable: "ASSAY_VLLM",
	settings: `
flags: {"--dtype": "float32", "--max-model-len": 384, "--enforce-eager": true, "--override-generation-config": #"{"temperature": 0.7}"#}
flags: {"--enable-auto-tool-choice": true, "--tool-call-parser": "hermes"}
env: {VLLM_CPU_KVCACHE_SPACE: "1", VLLM_CPU_OMP_THREADS_BIND: "nobind"}`,
	facts:        []string{"context_length 384 verified", "model " + smolRepo + " verified", "version 0.16.0+cpu verified"},
	loggedFacts:  []string{"kv_cache_dtype auto verified", "precision float32 verified", "revision " + smolRevision + " verified", "sampling_defaults temperature=0.7 verified"},
	cachedTokens: "vllm:prompt_tokens_cached_total",
}

func TestRealVLLM(t *testing.T) { vllmOnCPU.test(t) }

func TestRealSGLang(t *testing.T) {
	pythonServer{
		engine: "sglang", variable: "ASSAY_SGLANG",
		settings: `
flags: {"--dtype": "float32", "--context-length": 1024, "--max-total-tokens": 384, "--device": "cpu", "--disable-overlap-schedule": true}
flags: {"--attention-backend": "torch_native", "--sampling-backend": "pytorch"}
env: {SGLANG_USE_CPU_ENGINE: "1", SGLANG_HOST_IP: "127.0.0.1", HOST_IP: "127.0.0.1"}`,
		// It takes prompts of six tokens fewer than its KV cache holds.
		facts: []string{
			"context_length 378 verified", "kv_cache_dtype auto verified", "model " + smolRepo + " verified", "nominal_context_length 1024 verified",
			"precision - declared", "revision " + smolRevision + " verified", "version 0.5.9 verified",
		},
		// The checkpoint sets no top_k, so this is the default of the library that reads it.
		loggedFacts:  []string{"sampling_defaults top_k=50 verified"},
		cachedTokens: "sglang:cached_tokens_total",
	}.test(t)
}

// need puts its programs on PATH.
func (s pythonServer) need(t *testing.T) {
	t.Helper()
	folder := os.Getenv(s.variable)
	if folder == "" {
		t.Skipf("takes minutes, and needs the folder of its programs in %s; make test-%s sets that up", s.variable, s.engine)
	}
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
}

func (s pythonServer) test(t *testing.T) {
	s.need(t)
	t.Run("launched", s.launchedThroughEveryStage)
	t.Run("attached", func(t *testing.T) {
		a := s.start(t)
		t.Run("every stage", a.throughEveryStage)
		t.Run("counters", a.agreesWithCounters)
		t.Run("gauges", a.gaugesShowTheLoad)
		t.Run("overflow", a.overflows)
		if s.engine == "vllm" {
			t.Run("protocols", a.speaksEachAPI)
			t.Run("tools", a.takesTools)
			t.Run("sessions", a.cachesSessions)
		}
	})
}

func (s pythonServer) launched() string {
	return fmt.Sprintf(`matrix: serving: s: {
engine: %q
env: {OMP_NUM_THREADS: "1", VLLM_NO_USAGE_STATS: "1", VLLM_HOST_IP: "127.0.0.1", GLOO_SOCKET_IFNAME: "lo"}%s
}
`, s.engine, s.settings)
}

func loadSmol(t *testing.T, source string) *cue.Experiment {
	t.Helper()
	return loadModel(t, smolRepo, smolRevision, source)
}

func loadModel(t *testing.T, repo, revision, source string) *cue.Experiment {
	t.Helper()
	e, err := loadWhole(t, source+fmt.Sprintf(`
name: "real"
slo: {e2e: "10m", percentile: 50}
matrix: {model: m: {repo: %q, revision: %q}, precision: f32: {}, hardware: h: price: perHour: 1}
trial: {requests: *2 | int, warmup: "0s", timeout: "10m"}
`, repo, revision))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func measureSmol(t *testing.T, source string, only ...string) *result {
	t.Helper()
	r, err := tryExperiment(t, loadSmol(t, source), only...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// qualitySet returns the line that makes a quality set of these rows.
func qualitySet(t *testing.T, rows string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "questions.csv")
	if err := os.WriteFile(file, []byte("question,answer\n"+rows), 0o644); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("stages: quality: q: {dataset: %q, scorer: \"contains\", maxOutput: 12}\n", file)
}

func (s pythonServer) everyStage(t *testing.T, serving string) *result {
	t.Helper()
	r := measureSmol(t, serving+qualitySet(t, "What is the capital of France?,Paris\nWhat is the capital of Italy?,Oslo\n")+`
matrix: workload: w: {synthetic: {input: 40, output: 4}, load: 2, sweep: [2]}
stages: {cold: {starts: 1, idle: "100ms"}, noise: {repeats: 2, prompts: 1}, sweep: search: false}`)
	r.want("select status, error from cells", "ok <nil>")
	r.wantFacts("f32/s", s.facts...)
	r.want("select distinct stage from trials where stage != 'confirm' order by 1", "cold", "disagreement", "noise", "quality", "speed", "sweep", "warm")
	r.want(`select distinct outcome, output_tokens, token_source, abs(input_tokens - 40) <= 2 from requests
		where asked_input_tokens is not null and outcome != 'cancelled'`, "ok 4 usage true")
	r.want("select score from quality", "0.5")
	r.want("select cost_per_request > 0 from decision", "true")
	return r
}

func (s pythonServer) launchedThroughEveryStage(t *testing.T) {
	r := s.everyStage(t, s.launched())
	r.wantFacts("f32/s", s.loggedFacts...)
	r.want("select count(*) from trials where variant = 'start' and ready_ns > 0", "1")
	// The weights alone are 135 million numbers of four bytes, and a child process holds them.
	r.want("select min(server_memory_max_bytes) > 4 * 135e6 from points where stage = 'warm'", "true")
}

// runningServer is one that the test launched, and that assay attaches to.
type runningServer struct {
	pythonServer
	*endpoint.Endpoint
}

func (s pythonServer) start(t *testing.T) runningServer {
	t.Helper()
	return s.startModel(t, smolRepo, smolRevision)
}

func (s pythonServer) startModel(t *testing.T, repo, revision string) runningServer {
	t.Helper()
	ports, err := process.ReservePorts("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ports.Release)
	port := ports.Main
	e := loadSmol(t, s.launched()+"matrix: workload: w: synthetic: {input: 40, output: 4}")
	command, env := spec.Open(e).Cells[0].Launch()
	fill := strings.NewReplacer("{port}", strconv.Itoa(port), "{repo}", repo, "{revision}", revision)
	for i := range command {
		command[i] = fill.Replace(command[i])
	}
	at, err := endpoint.New("http://127.0.0.1:"+strconv.Itoa(port), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	p, err := process.Start(process.Spec{Args: command, Env: env, Log: &log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	if _, err := process.WaitReady(ctx, p, func(ctx context.Context) error { _, err := at.Get(ctx, "/health"); return err }); err != nil {
		p.Stop()
		t.Fatalf("%v\n%s", err, &log)
	}
	return runningServer{s, at}
}

func (s runningServer) attached() string {
	return fmt.Sprintf("matrix: serving: s: {engine: %q, url: %q}\nstages: sweep: maxLoad: 2\n", s.engine, s.URL(""))
}

func (s runningServer) throughEveryStage(t *testing.T) {
	r := s.everyStage(t, s.attached())
	r.wantFacts("f32/s", "precision - declared")
	r.want("select count(*) from facts where fact = 'sampling_defaults'", "0")
}

// counters reads the server's page with no code of ours, and adds up each name's series.
func (s runningServer) counters(t *testing.T) map[string]float64 {
	t.Helper()
	page, err := s.Get(t.Context(), "/metrics")
	if err != nil {
		t.Error(err)
	}
	totals := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		name, _, _ := strings.Cut(line, "{")
		value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]), 64)
		totals[name] += value
	}
	return totals
}

// afterProvision is a progress writer that calls itself between the last probe and the first trial.
type afterProvision func()

func (f afterProvision) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("attached")) {
		f()
	}
	return len(line), nil
}

// counted runs the warm stage, and returns how far each of the server's counters rose over its trials.
func (s runningServer) counted(t *testing.T, e *cue.Experiment) (r *result, rise func(name string) float64) {
	t.Helper()
	var before map[string]float64
	r, err := tryWatched(t, e, afterProvision(func() { before = s.counters(t) }), "warm")
	if err != nil {
		t.Fatal(err)
	}
	after := s.counters(t)
	return r, func(name string) float64 { return after[name] - before[name] }
}

func (s runningServer) agreesWithCounters(t *testing.T) {
	// The shared text fills one of vLLM's cache blocks, so the first request misses and the others hit.
	e := loadSmol(t, s.attached()+`
matrix: workload: w: {synthetic: {system: tokens: 150, input: 60, output: 8}, load: 1}
trial: requests: 4`)
	r, counterRise := s.counted(t, e)
	rise := func(name string) float64 { return counterRise(s.engine + ":" + name) }
	meanMillis := func(histogram string) float64 { return 1000 * rise(histogram+"_sum") / rise(histogram+"_count") }
	prompt, cached := rise("prompt_tokens_total"), counterRise(s.cachedTokens)
	if cached < 3*128 {
		t.Errorf("the server had %g tokens cached, so the requests did not share their opening", cached)
	}
	r.want("select count(*), sum(input_tokens), sum(output_tokens), sum(cached_tokens) from requests",
		fmt.Sprint(rise("time_to_first_token_seconds_count"), prompt, rise("generation_tokens_total"), cached))

	// Each request waits for the last, so little but a turn on the CPU parts our clock from the server's.
	for _, c := range []struct {
		column          string
		want, tolerance float64
	}{
		{"cached_share", cached / prompt, 1e-9},
		{"ttft_mean_ms", meanMillis("time_to_first_token_seconds"), 0.2},
		{"tpot_mean_ms", meanMillis("inter_token_latency_seconds"), 0.2},
	} {
		got := r.number("select " + c.column + " from points")
		if t.Logf("%s is %.4g, and by the server's count %.4g", c.column, got, c.want); !(math.Abs(got/c.want-1) <= c.tolerance) {
			t.Errorf("%s is off by more than %g", c.column, c.tolerance)
		}
	}
	// One request was in flight throughout, mostly with its prompt being read.
	r.want("select batch_mean + queue_mean >= 0.7 or 'batch_understated' in (select kind from caveats) from points", "true")
}

func (s runningServer) gaugesShowTheLoad(t *testing.T) {
	// The trial has fewer decode steps than SGLang takes between two updates of /metrics.
	r := measureSmol(t, s.attached()+"matrix: workload: w: {synthetic: {input: 40, output: 24}, load: 2}", "warm")
	t.Logf("batch_mean is %.3g with two requests in flight", r.number("select batch_mean from points where stage = 'warm'"))
	r.want("select stage, batch_max, kv_usage_max > 0 and kv_usage_max < 1, coalesce(preemptions, 0) from points order by 1", "speed 1 true 0", "warm 2 true 0")
	r.want("select count(*) from caveats where kind = 'gauges_lag'", "0")
}

func (s runningServer) overflows(t *testing.T) {
	// Each digit is a token. The first prompt fits SGLang's context but not its KV cache, and may be aborted with no reason given.
	r := measureSmol(t, s.attached()+qualitySet(t, fmt.Sprintf("%0500d,0\n%01100d,0\n", 1, 2))+`
matrix: workload: {w: {synthetic: {input: 40, output: 4}, load: 1}, long: {synthetic: {input: 380, output: 8}, load: 1}}`, "quality")
	r.want("select outcome = 'context_overflow' or request = min(request) over () and outcome = 'server_error' from requests", "true", "true")
	r.want("select workload from cells where contains(error, 'cannot fit')", "long")
}
