package pipeline

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"assay/artifacts"
	"assay/internal/lib/testenv"
)

const toolFiles = "../internal/importer/testdata/"

func importFiles(t *testing.T, format string, o ImportOptions, files ...string) (*artifacts.Run, error) {
	run, err := Import(t.Context(), must(artifacts.NewStore(t.TempDir())), format, files, o)
	if err == nil {
		t.Cleanup(run.Close)
	}
	return run, err
}

// sameFigure holds one of our figures against a tool's, both in ms. A float's Unix time is good to 0.3 µs.
func sameFigure(t *testing.T, what string, ours float64, theirs gjson.Result, scale float64) {
	t.Helper()
	if theirs.Num == 0 || math.Abs(ours-theirs.Num*scale) > 0.001 {
		t.Errorf("%s is %v ms, and the tool's own is %v", what, ours, theirs.Num*scale)
	}
}

// These two interpolate, which for 21 requests falls on the nearest rank at p50, p90 and p95.
func TestImportedPercentilesEqualThoseOfVLLMAndAIPerf(t *testing.T) {
	for _, c := range []struct {
		format, file, summary string
		metrics               [3]string
		path                  func(metric, figure string) string
		rate                  string
	}{
		{"vllm", "vllm_streams.json", "vllm_streams.json", [3]string{"ttft", "tpot", "e2el"},
			func(metric, figure string) string { return figure + "_" + metric + "_ms" }, "request_throughput"},
		{"aiperf", "aiperf_streams.jsonl", "aiperf_streams_aiperf.json", [3]string{"time_to_first_token", "inter_token_latency", "request_latency"},
			func(metric, figure string) string { return metric + "." + strings.Replace(figure, "mean", "avg", 1) }, "request_throughput.avg"},
	} {
		// Without the server's counts ours are AIPerf's own, which it divides by.
		text := strings.ReplaceAll(string(must(os.ReadFile(toolFiles+c.file))), "usage_completion_tokens", "unused")
		run := must(importFiles(t, c.format, ImportOptions{}, newLab(t).write(c.file, text)))
		ours, theirs := must(run.Query(t.Context(), "from points")).Records()[0], gjson.ParseBytes(must(os.ReadFile(toolFiles+c.summary)))
		for i, metric := range []string{"ttft", "tpot", "e2e"} {
			for _, figure := range []string{"mean", "p50", "p90", "p95"} {
				sameFigure(t, c.format+" "+metric+" "+figure, ours.Number(metric+"_"+figure+"_ms"), theirs.Get(c.path(c.metrics[i], figure)), 1)
			}
		}
		if got, want := ours.Number("requests_per_s"), theirs.Get(c.rate).Num; math.Abs(got/want-1) > 0.02 {
			t.Errorf("%s: %g requests a second, and the tool's own is %g", c.format, got, want)
		}
	}
}

func sameAsGuideLLM(t *testing.T, run *artifacts.Run, path string, percentiles ...int) {
	points := must(run.Query(t.Context(), "select p.* from points p join trials t using (cell, load) order by t.started_at")).Records()
	benchmarks := gjson.GetBytes(must(os.ReadFile(path)), "benchmarks").Array()
	if len(points) != len(benchmarks) {
		t.Fatalf("%d points from %d benchmarks", len(points), len(benchmarks))
	}
	for i, ours := range points {
		theirs := benchmarks[i].Get("metrics")
		for _, p := range percentiles {
			ttft, e2e := ours.Number(fmt.Sprintf("ttft_p%d_ms", p)), ours.Number(fmt.Sprintf("e2e_p%d_ms", p))
			// At a rate our clock starts at the planned arrival, and GuideLLM's at the send.
			if ours.Text("scenario") == "server" {
				fromSent := must(run.Query(t.Context(), fmt.Sprintf(`select quantile_disc(first_token_ns - sent_ns, 0.%d) / 1e6 as ttft,
					quantile_disc(end_ns - sent_ns, 0.%[1]d) / 1e6 as e2e from requests where outcome = 'ok' and load = %g`, p, ours.Number("load")))).Records()[0]
				if ttft < fromSent.Number("ttft") {
					t.Errorf("TTFT from the arrival, %g, is less than from the send", ttft)
				}
				ttft, e2e = fromSent.Number("ttft"), fromSent.Number("e2e")
			}
			figure := fmt.Sprintf(".successful.percentiles.p%d", p)
			sameFigure(t, fmt.Sprint("benchmark ", i, " ttft", figure), ttft, theirs.Get("time_to_first_token_ms"+figure), 1)
			sameFigure(t, fmt.Sprint("benchmark ", i, " e2e", figure), e2e, theirs.Get("request_latency"+figure), 1000)
		}
	}
}

func TestImportedPercentilesEqualThoseOfGuideLLM(t *testing.T) {
	path := toolFiles + "guidellm_rate.json"
	run := must(importFiles(t, "guidellm", ImportOptions{}, path))
	// GuideLLM sums shares in floating point, where 37 of 74 fall short of a half, so its median is the 38th.
	sameAsGuideLLM(t, run, path, 90, 95, 99)
	// GuideLLM weighs each request by its tokens, and these all have twelve.
	ours := must(run.Query(t.Context(), "from points")).Records()[0]
	theirs := gjson.GetBytes(must(os.ReadFile(path)), "benchmarks.0.metrics.inter_token_latency_ms.successful")
	sameFigure(t, "mean TPOT", ours.Number("tpot_mean_ms"), theirs.Get("mean"), 1)
	sameFigure(t, "p95 TPOT", ours.Number("tpot_p95_ms"), theirs.Get("percentiles.p95"), 1)
}

func TestImportOfPublishedResults(t *testing.T) {
	dir := filepath.Join(testenv.Need(t, "ASSAY_TESTDATA", "the folder of public data"), "results")
	rows := func(run *artifacts.Run, sql, want string) {
		t.Helper()
		if got := fmt.Sprint(must(run.Query(t.Context(), sql)).Rows); got != want {
			t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
		}
	}
	run := must(importFiles(t, "guidellm", ImportOptions{}, dir+"/guidellm/sweep.json"))
	sameAsGuideLLM(t, run, dir+"/guidellm/sweep.json", 50, 90, 95, 99)
	rows(run, "select scenario, model ilike 'codellama-34b%' from cells order by 1", "[[offline true] [server true] [single-stream true]]")
	rows(run, "select load::int from points where scenario = 'offline'", "[[40]]")

	run = must(importFiles(t, "llmperf", ImportOptions{}, dir+"/llmperf/anyscale_70b.json", dir+"/llmperf/lepton_70b.json"))
	rows(run, "select load, requests, rejected_requests, verdict, requests_per_s from points order by cell", "[[<nil> 150 0 <nil> <nil>] [<nil> 150 130 failed <nil>]]")

	// The limit is so loose that only the backlog can fail a load.
	o := ImportOptions{Scenario: "server", Loads: []float64{4, 8, 12, 20}, Limits: map[string]time.Duration{"e2e": time.Hour}}
	var files []string
	for _, load := range o.Loads {
		files = append(files, fmt.Sprintf("%s/lmbench/LMBench_sharegpt_output_%g.csv", dir, load))
	}
	rows(must(importFiles(t, "csv", o, files...)), "select verdict, requests_per_s <= load from points order by load", "[[pass true] [slow true] [slow true] [slow true]]")

	o.Loads, files[1] = []float64{4, 8}, dir+"/lmbench/LMBench_short_input_qps8.csv"
	if _, err := importFiles(t, "csv", o, files[:2]...); err == nil || !strings.Contains(err.Error(), "two workloads") {
		t.Errorf("two workloads in one curve: %v", err)
	}
}
