package importer

import (
	"fmt"
	"time"

	"assay/internal/row"
)

const vllmFile = "the file of `vllm bench serve --save-result --save-detailed`"

type vllmResult struct {
	Model string `json:"model_id"`
	// Rate is a number, or "inf".
	Rate           any `json:"request_rate"`
	Burstiness     *float64
	MaxConcurrency float64 `json:"max_concurrency"`
	RampUp         string  `json:"ramp_up_strategy"`
	Completed      *int

	TTFTs     []float64
	ITLs      [][]float64
	Latencies []float64
	Starts    []float64 `json:"start_times"`
	Queued    []float64 `json:"queue_times"`
	Inputs    []int64   `json:"input_lens"`
	Outputs   []int64   `json:"output_lens"`
	Errors    []string
}

// readVLLM takes several results from one file, as --append-result writes them.
func readVLLM(path string, _ Options) ([]*Benchmark, error) {
	results, err := documents[vllmResult](path, vllmFile)
	if err != nil {
		return nil, err
	}
	var benchmarks []*Benchmark
	for _, result := range results {
		b, err := result.benchmark()
		if err != nil {
			return nil, fmt.Errorf("%s %w", path, err)
		}
		benchmarks = append(benchmarks, b)
	}
	return benchmarks, nil
}

func (v *vllmResult) benchmark() (*Benchmark, error) {
	n := len(v.TTFTs)
	if n == 0 {
		return nil, fmt.Errorf("has no per-request times; give %s", vllmFile)
	}
	for _, list := range []struct {
		name     string
		length   int
		optional bool
	}{
		{"itls", len(v.ITLs), false}, {"input_lens", len(v.Inputs), false}, {"output_lens", len(v.Outputs), false}, {"errors", len(v.Errors), false},
		{"start_times", len(v.Starts), true}, {"latencies", len(v.Latencies), true}, {"queue_times", len(v.Queued), true},
	} {
		if list.length != n && (list.length > 0 || !list.optional) {
			return nil, fmt.Errorf("has %d ttfts but %d %s; give %s as it was written", n, list.length, list.name, vllmFile)
		}
	}
	b := &Benchmark{Model: v.Model, Untimed: len(v.Starts) == 0}
	v.describe(b)
	succeeded := 0
	for i := range n {
		r := v.request(i, b.Scenario == "server")
		// A failure need not have a message, but vLLM always gives it no output tokens.
		if v.Errors[i] != "" || v.Outputs[i] == 0 && v.TTFTs[i] == 0 {
			r.OutputTokens, r.EndNS = nil, nil
			fail(&r, 0, v.Errors[i])
		} else {
			succeeded++
		}
		b.Requests = append(b.Requests, r)
	}
	if v.Completed != nil && *v.Completed > succeeded {
		return nil, fmt.Errorf("says that %d requests completed, but lists %d; give %s as it was written", *v.Completed, succeeded, vllmFile)
	}
	if len(v.Latencies) == 0 {
		b.Note("first_chunk", "this version of vLLM may take a chat reply's role-only chunk for its first token, which understates TTFT")
	}
	return b, nil
}

func (v *vllmResult) describe(b *Benchmark) {
	rate, _ := v.Rate.(float64)
	switch {
	case v.RampUp != "":
		b.Scenario = "server"
	case rate > 0:
		b.Scenario, b.Load, b.Arrivals = "server", rate, "gamma"
		if v.Burstiness == nil {
			b.Arrivals = ""
		} else if *v.Burstiness == 1 {
			b.Arrivals = "poisson"
		}
		if v.MaxConcurrency > 0 && len(v.Queued) == 0 {
			b.Note("client_queue", "requests waited in the client above a concurrency of %g, and that wait is in no latency", v.MaxConcurrency)
		}
	case v.MaxConcurrency > 0:
		b.Scenario, b.Load = "concurrent", v.MaxConcurrency
	case v.Rate == "inf":
		b.Scenario, b.Load = "offline", float64(len(v.TTFTs))
	}
}

func (v *vllmResult) request(i int, openLoop bool) row.Request {
	var sent int64
	if len(v.Starts) > 0 {
		sent = nanoseconds(v.Starts[i], time.Second)
	}
	r := row.Request{
		Phase: measured, Outcome: valid, ScheduledNS: sent, SentNS: &sent,
		InputTokens: &v.Inputs[i], OutputTokens: &v.Outputs[i], ChunkGapsUS: gapsUS(v.ITLs[i], time.Second),
	}
	// In a closed loop every request joins the client's queue at the start, and its wait there is no latency.
	if openLoop && len(v.Queued) > 0 && len(v.Starts) > 0 {
		r.ScheduledNS -= nanoseconds(v.Queued[i], time.Second)
	}
	last := v.TTFTs[i]
	for _, gap := range v.ITLs[i] {
		last += gap
	}
	end := last
	if len(v.Latencies) > 0 {
		end = v.Latencies[i]
	}
	r.EndNS = new(sent + nanoseconds(end, time.Second))
	if v.TTFTs[i] != 0 {
		r.FirstTokenNS = new(sent + nanoseconds(v.TTFTs[i], time.Second))
		r.LastTokenNS = new(sent + nanoseconds(last, time.Second))
		// The sum of the gaps carries their rounding.
		if over := *r.LastTokenNS - *r.EndNS; over > 0 && over < int64(time.Millisecond) {
			r.EndNS = r.LastTokenNS
		}
	}
	return r
}
