package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/row"
)

const llmperfFile = "llmperf's file that ends in _individual_responses.json"

type llmperfResponse struct {
	// Code is an HTTP status, the code of an error in the stream, or -1 for any other failure.
	Code    any      `json:"error_code"`
	Message string   `json:"error_msg"`
	TTFT    *float64 `json:"ttft_s"`
	Latency *float64 `json:"end_to_end_latency_s"`
	// PerToken is the time to the last token over the number of tokens, so it holds the TTFT.
	PerToken float64 `json:"inter_token_latency_s"`
	Input    *int64  `json:"number_input_tokens"`
	Output   *int64  `json:"number_output_tokens"`
}

func readLLMPerf(path string, _ Options) ([]*Benchmark, error) {
	lists, err := documents[[]llmperfResponse](path, llmperfFile)
	if err != nil {
		return nil, err
	}
	if len(lists) != 1 {
		return nil, fmt.Errorf("%s holds %d lists; give %s", path, len(lists), llmperfFile)
	}
	b := &Benchmark{Scenario: "concurrent", Untimed: true}
	for i, each := range lists[0] {
		r := row.Request{Phase: measured, Outcome: valid, SentNS: new(int64(0)), InputTokens: each.Input}
		switch {
		case each.Code != nil || each.Message != "":
			// The times and the output length of a failure are placeholders.
			status, _ := strconv.Atoi(fmt.Sprint(each.Code))
			fail(&r, status, each.Message)
		case each.TTFT == nil || each.Latency == nil:
			return nil, fmt.Errorf("%s: request %d lacks ttft_s or end_to_end_latency_s; give %s", path, i+1, llmperfFile)
		default:
			r.EndNS, r.OutputTokens, r.TokenSource = seconds(each.Latency), each.Output, fromTokenizer
			if *each.TTFT != 0 {
				r.FirstTokenNS = seconds(each.TTFT)
			}
			if *each.TTFT != 0 && each.Output != nil {
				r.LastTokenNS = new(nanoseconds(each.PerToken*float64(*each.Output), time.Second))
			}
		}
		b.Requests = append(b.Requests, r)
	}
	// Not every one of llmperf's clients computes that figure in the same way.
	if slices.ContainsFunc(b.Requests, func(r row.Request) bool {
		return r.LastTokenNS != nil && (*r.LastTokenNS < *r.FirstTokenNS || *r.LastTokenNS > *r.EndNS)
	}) {
		b.endAsLastToken()
	}
	if stem, ok := strings.CutSuffix(strings.TrimSuffix(path, ".gz"), "_individual_responses.json"); ok {
		settings, err := summary[struct {
			Model   string
			Streams float64 `json:"num_concurrent_requests"`
		}](b, stem+"_summary.json", "llmperf's summary")
		if err != nil {
			return nil, err
		} else if settings != nil {
			b.Model, b.Load = settings.Model, settings.Streams
		}
	}
	return []*Benchmark{b}, nil
}
