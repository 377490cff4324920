package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/row"
)

func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// spell gives each request's outcome; its scheduled, sent, first-token, last-token and end times in ms; and its lengths.
func spell(b *Benchmark) string {
	var lines []string
	for _, r := range b.Requests {
		line := r.Outcome
		for i, value := range []*int64{&r.ScheduledNS, r.SentNS, r.FirstTokenNS, r.LastTokenNS, r.EndNS, r.InputTokens, r.OutputTokens} {
			switch {
			case value == nil:
				line += " -"
			case i < 5:
				line += fmt.Sprintf(" %.0f", float64(*value)/1e6)
			default:
				line += fmt.Sprint(" ", *value)
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

var samples = []struct {
	name, format, text string
	o                  Options
	want               string
}{
	{name: "a failure's placeholders are dropped", format: "llmperf", text: `[
		{"error_code": null, "ttft_s": 0.5, "end_to_end_latency_s": 2.1, "inter_token_latency_s": 0.2, "number_input_tokens": 7, "number_output_tokens": 10},
		{"error_code": 429, "ttft_s": 0, "end_to_end_latency_s": 0, "number_input_tokens": 7, "number_output_tokens": 1},
		{"error_code": -1}]`,
		want: "ok 0 0 500 2000 2100 7 10; rejected 0 0 - - - 7 -; server_error 0 0 - - - - -"},
	{name: "the wait in the client counts at a rate", format: "vllm", text: `{"request_rate": 2, "burstiness": Infinity,
		"ttfts": [0.1, 0], "itls": [[0.02, 0.03], []], "start_times": [50.25, 51], "queue_times": [0.25, 0],
		"input_lens": [5, 6], "output_lens": [3, 0], "errors": ["", "Service Unavailable"]}`,
		want: "ok 0 250 350 400 400 5 3; rejected 1000 1000 - - - 6 -"},
	{name: "but not among streams", format: "vllm", text: `{"request_rate": "inf", "max_concurrency": 1,
		"ttfts": [0.1], "itls": [[]], "start_times": [50], "queue_times": [9], "input_lens": [5], "output_lens": [1], "errors": [""]}`,
		want: "ok 0 0 100 100 100 5 1"},
	{name: "units are the file's, and usage beats the tokenizer", format: "aiperf",
		text: `{"metadata": {"request_start_ns": 1798200984911929420}, "metrics": {"time_to_first_token": {"value": 4000, "unit": "us"},` +
			`"request_latency": {"value": 1.5, "unit": "sec"}, "output_sequence_length": {"value": 9}, "usage_completion_tokens": {"value": 8}}}`,
		want: "ok 0 0 4 1500 1500 - 8"},
	{name: "a planned arrival is kept", format: "guidellm", text: `{"benchmarks": [{"config": {"strategy": {"type_": "poisson", "rate": 1}},
		"requests": {"successful": [{"prompt_tokens": 4, "output_tokens": 2, "info": {"timings": {"targeted_start": 10, "request_start": 10.5,
		"first_token_iteration": 11, "last_token_iteration": 12, "request_end": 12.25}}}]}}]}`,
		want: "ok 0 500 1000 2000 2250 4 2"},
	{name: "units follow from the timestamps, and rows are sorted", format: "csv",
		text: "prompt_tokens,generation_tokens,ttft,generation_time,launch_time,finish_time\n75.0,20.0,100,400,1746748561,1746748561.5\n3,4,250,750,1746748560,1746748561\n",
		want: "ok 0 0 250 1000 1000 3 4; ok 1000 1000 1100 1500 1500 75 20"},
	{name: "units follow from the names", format: "csv", text: "TTFT (ms);Latency (s);Status\n250;1,5;200\n;;503\n",
		want: "ok 0 0 250 1500 1500 - -; rejected 0 0 - - - - -"},
	{name: "a TTFT does not take the unit of the latency", format: "csv", text: "start,end,ttft,latency_ms\n1746748440,1746748441,0.4,1000\n",
		want: "ok 0 0 400 1000 1000 - -"},
	{name: "nor that of the other part of a sum", format: "csv", text: "start,end,ttft,decode_time\n1746748440,1746748441,0.4,600\n",
		want: "ok 0 0 400 1000 1000 - -"},
	{name: "a named part helps to read the other", format: "csv", text: "start,end,ttft_ms,decode_time\n1746748440,1746748441,400,0.6\n",
		want: "ok 0 0 400 1000 1000 - -"},
	{name: "a flag is for the columns with no unit", format: "csv", text: "ttft,latency_ms\n2,30000\n", o: Options{LatencyUnit: "s"},
		want: "ok 0 0 2000 30000 30000 - -"},
	{name: "a blank among statuses failed", format: "csv", text: "e2e_ms,status\n1,\n5,200\n",
		want: "server_error 0 0 - - - - -; ok 0 0 - - 5 - -"},
	{name: "a blank among error codes did not", format: "csv", text: "e2e_ms,error_code\n5,\n1,429\n6,0\n",
		want: "ok 0 0 - - 5 - -; rejected 0 0 - - - - -; ok 0 0 - - 6 - -"},
	{name: "unless successes have a code too", format: "csv", text: "e2e_ms,error_code\n1,\n5,200\n",
		want: "server_error 0 0 - - - - -; ok 0 0 - - 5 - -"},
	{name: "true under failed is a failure", format: "csv", text: "e2e_ms,failed\n1,true\n5,false\n", o: Options{Columns: map[string]string{"status": "failed"}},
		want: "server_error 0 0 - - - - -; ok 0 0 - - 5 - -"},
	{name: "dates", format: "csv", text: "start,end,success\n2026-01-31 12:00:01,2026-01-31 12:00:03.5,1\n2026-01-31 12:00:00,,0\n",
		want: "server_error 0 0 - - - - -; ok 1000 1000 - - 3500 - -"},
	{name: "named columns", format: "csv", text: "at,took,n\n5,20,2\n7,30,0\n",
		o:    Options{Columns: map[string]string{"sent": "at", "e2e": "took", "output": "n"}, TimeUnit: "s", LatencyUnit: "ms"},
		want: "ok 0 0 - - 20 - 2; malformed 2000 2000 - - 2030 - 0"},
}

func TestReadersMapByFormula(t *testing.T) {
	for _, s := range samples {
		benchmarks, err := Read(s.format, write(t, "results", s.text), s.o)
		if err != nil {
			t.Errorf("%s, %s: %v", s.format, s.name, err)
		} else if got := spell(benchmarks[0]); got != s.want {
			t.Errorf("%s, %s:\n got %s\nwant %s", s.format, s.name, got, s.want)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"csv", "ttft,latency\n1,2\n", `unit of "ttft"; give it with --latency-unit`},
		{"csv", "start,e2e_ms\n1,2\n", `unit of "start"; give it with --time-unit`},
		{"csv", "ttft_s,e2e_ms\n1,2\n", "has its last token before its first token"},
		{"csv", "e2e_ms,status\n1,maybe\n", `:2: status "maybe" is not an HTTP status`},
		{"csv", "e2e_ms,input_tokens\n1,1\n,1\n", ":3: e2e_ms"},
		{"csv", "start_s,e2e_ms\n1,2\n2026-01-31 12:00:00,2\n", ":3: start_s"},
		{"csv", "start,end,ttft,latency\n1746748440,1746748470,2,30\n", `unit of "ttft"`},
		{"csv", "start,end,ttft,decode_time\n1746748440,1746748471,0.1,30\n", `unit of "ttft"`},
		{"csv", "e2e_ms,status\n1,\n1,429\n", "a blank could mean either"},
		{"csv", "a,b\n1,2\n", "--column"},
		{"vllm", `{"mean_ttft_ms": 3}`, "--save-detailed"},
		{"vllm", `{"ttfts": [1, 2], "itls": [[]]}`, "2 ttfts but 1 itls"},
		{"vllm", `{"ttfts": [1, 2`, "cut short"},
		{"llmperf", `{"version": "2023-08-31"}`, "_individual_responses.json"},
		{"llmperf", `[]`, "no measured request"},
		{"aiperf", `{"metadata": {}}`, "profile_export.jsonl"},
		{"guidellm", "a,b\n", "not JSON"},
		{"guidellm", `{"benchmarks": [{"scheduler_metrics": {"requests_made": {"successful": 9}}}]}`, "a sample of 0 of its 9"},
	} {
		if _, err := Read(c[0], write(t, "results", c[1]), Options{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %q: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestOnlyARegularFileIsRead(t *testing.T) {
	for _, format := range Formats() {
		if _, err := Read(format, os.DevNull, Options{}); err == nil || !strings.Contains(err.Error(), "not a regular file") {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestAFlagMayNotContradictEveryName(t *testing.T) {
	if _, err := Read("csv", write(t, "r.csv", "e2e_ms\n1\n"), Options{LatencyUnit: "s"}); err == nil || !strings.Contains(err.Error(), "correct one") {
		t.Error(err)
	}
}

func TestFailuresKeepTheirOutcome(t *testing.T) {
	for message, want := range map[string]string{
		`HTTPStatusError("Client error '429 Too Many Requests' for url 'http://h/'")`: "rejected",
		`Server error '504 Gateway Timeout' for url`:                                  "server_error",
		"HTTP\u00a0429": "rejected",
		"Bad Request":   "bad_request",
		"HTTP 400: This model's maximum context length is 4096 tokens": "context_overflow",
		`ReadTimeout('')`: "timeout",
		"Traceback (most recent call last):\n  in post(timeout)\naiohttp.client_exceptions.ClientConnectorError: Cannot connect to host h:443": "connection",
		"ClientPayloadError: Response payload is not completed":                                                                                "truncated",
		"OSError: [Errno 24] Too many open files":                                                                                              "client",
		"Never received a valid chunk to calculate TTFT.":                                                                                      "malformed",
		`{"message": "the engine's timeout passed"}`:                                                                                           "server_error",
	} {
		var r row.Request
		if fail(&r, 0, message); r.Outcome != want {
			t.Errorf("%q is %s, want %s", message, r.Outcome, want)
		}
	}
}

func TestToolsOwnFilesGiveTheirSettingsAndOutcomes(t *testing.T) {
	for file, want := range map[string]string{
		"guidellm_streams.json": "sim concurrent 3 map[cooldown ok:3 measured ok:26 warmup ok:11]",
		"guidellm_rate.json":    "sim server 90 map[measured cancelled:8 measured ok:74 measured rejected:9]",
		"aiperf_streams.jsonl":  "sim concurrent 3 map[measured ok:21 warmup ok:3]",
		"aiperf_rate.jsonl":     "sim server 200 map[measured ok:12 measured rejected:9]",
		"vllm_streams.json":     "sim concurrent 3 map[measured ok:21]",
		"vllm_rate.json":        "sim server 200 map[measured ok:12 measured rejected:9]",
	} {
		format, _, _ := strings.Cut(file, "_")
		benchmarks, err := Read(format, filepath.Join("testdata", file), Options{})
		if err != nil {
			t.Fatal(err)
		}
		b, counts := benchmarks[0], map[string]int{}
		for _, r := range b.Requests {
			counts[r.Phase+" "+r.Outcome]++
		}
		if diff := cmp.Diff(want, fmt.Sprintf("%s %s %g %v", b.Model, b.Scenario, b.Load, counts)); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
		if how := b.Contradiction() + b.Idle(); how != "" || b.Unreached() != 0 {
			t.Errorf("%s: %q, with a peak of %d", file, how, b.peak())
		}
	}
}

func TestATableSplitsByModelAndLoad(t *testing.T) {
	benchmarks, err := Read("csv", write(t, "r.csv", "model,qps,e2e_ms\na,1,5\na,2,6\nb,1,7\na,1,8\n"), Options{})
	var got []string
	for _, b := range benchmarks {
		got = append(got, fmt.Sprintf("%s %g %d", b.Model, b.Load, len(b.Requests)))
	}
	if diff := cmp.Diff([]string{"a 1 2", "a 2 1", "b 1 1"}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := write(t, "results", text)
		for _, format := range Formats() {
			benchmarks, _ := Read(format, path, Options{})
			for _, b := range benchmarks {
				for _, r := range b.Requests {
					if err := checkRequest(&r); err != nil {
						t.Errorf("%s: an accepted request %v", format, err)
					}
				}
				if peak := b.peak(); peak < 1 || peak > len(b.Requests) {
					t.Errorf("%s: %d of %d requests in flight", format, peak, len(b.Requests))
				}
				b.Scenario = "server"
				if start, end, length := b.Window(); start < 0 || end < start || length < end {
					t.Errorf("%s: window %d..%d of %d", format, start, end, length)
				}
			}
		}
	})
}
