package sim

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// readMetrics gives waiting, running, KV use and preemptions, as Prometheus parses them.
func readMetrics(t *testing.T, r io.Reader) string {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(r)
	if err != nil {
		t.Fatal(err)
	}
	gauge := func(name string) float64 { return families[name].Metric[0].Gauge.GetValue() }
	return fmt.Sprint(gauge("sim_requests_waiting"), gauge("sim_requests_running"), gauge("sim_kv_usage"),
		families["sim_preemptions_total"].Metric[0].Counter.GetValue())
}

func TestDescribesItselfOnceStarted(t *testing.T) {
	onBench(t, "--startup=3s --model=m --revision=r2 --precision=fp8 --context=500", func(t *testing.T, b bench) {
		get := func(path string) *response { return b.call(t.Context(), "GET "+path, "") }
		time.Sleep(3*time.Second - 1)
		equal(t, "health", get("/health").Code, 503)
		equal(t, "completion", b.call(t.Context(), textRoute, `{"prompt":"hi"}`).Code, 503)
		time.Sleep(time.Nanosecond)
		equal(t, "health", get("/health").Code, 200)
		equal(t, "info", get("/info").get("[simulated,version,model,revision,precision,context_length]"), `[true,"devel","m","r2","fp8",500]`)
		equal(t, "models", get("/v1/models").get("data.#.[id,owned_by]"), `[["m","assay-sim"]]`)
		equal(t, "words", b.call(t.Context(), "POST /tokenize", `{"prompt":" a  b\nc"}`).get("count"), "3")
		equal(t, "chat", b.call(t.Context(), "POST /tokenize", `{"messages":[{"role":"user","content":"a b c"}]}`).get("count"), "6")
	})
}

func TestQueueLimitPreemptionAndCancellation(t *testing.T) {
	onBench(t, "--max-batch=2 --max-queue=1 --kv-tokens=64", func(t *testing.T, b bench) {
		const body = `{"prompt":"hi","max_tokens":60}`
		metrics := func() string {
			synctest.Wait()
			return readMetrics(t, b.call(t.Context(), "GET /metrics", "").Body)
		}
		ctx, cancel := context.WithCancel(t.Context())
		for range 3 {
			go func() { equal(t, "aborted", b.call(ctx, textRoute, body).aborted, true) }()
		}
		time.Sleep(50 * ms)
		equal(t, "a page each", metrics(), "1 2 0.5 0")
		equal(t, "a fourth request", b.call(ctx, textRoute, body).Code, 429)
		time.Sleep(400 * ms) // about 37 tokens each would need six pages of the four
		equal(t, "preempted", metrics(), "2 1 0.75 1")
		cancel()
		equal(t, "cancelled", metrics(), "0 0 0 1")
	})
}

func TestLateTimersDoNotAccumulate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEngine(configure(round))
		q := job("a", 0, 100, 11)
		e.submit(q)
		time.Sleep(75 * ms)
		go e.run(t.Context())
		for p := (progress{}); p.emitted < q.output; {
			p, _ = e.await(t.Context(), q)
		}
		equal(t, "end", time.Since(e.epoch), 20*ms+10*11*ms)
	})
}

func TestServe(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stdout := io.Pipe()
	served := make(chan error, 1)
	cfg := configure("--startup=0 --cold-penalty=1h")
	go func() {
		served <- Serve(ctx, cfg, stdout)
		stdout.Close()
	}()
	line, _ := bufio.NewReader(printed).ReadString('\n')
	if _, err := fmt.Sscanf(line, "http://127.0.0.1:%d\n", &cfg.Port); err != nil {
		t.Fatalf("printed %q: %v", line, err)
	}
	url := strings.TrimSpace(line)
	if err := Serve(ctx, cfg, io.Discard); err == nil || !strings.Contains(err.Error(), "--port") {
		t.Errorf("a port in use gave %v", err)
	}
	open := func() io.ReadCloser {
		r, err := http.Post(url+"/v1/completions", "", strings.NewReader(`{"prompt":"hi","stream":true}`))
		if err != nil {
			t.Fatal(err)
		}
		return r.Body
	}
	idle := func() bool {
		r, err := http.Get(url + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer r.Body.Close()
		return readMetrics(t, r.Body) == "0 0 0 0"
	}

	// No token is due for an hour, so only the closed connection can tell the server.
	open().Close()
	for deadline := time.Now().Add(time.Minute); !idle(); time.Sleep(ms) {
		if time.Now().After(deadline) {
			t.Fatal("a client hung up and its request stayed")
		}
	}

	body := open()
	defer body.Close()
	stop()
	if _, err := io.ReadAll(body); err == nil {
		t.Error("a stream cut by shutdown ended cleanly")
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}
