package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"assay/internal/lib/words"
	"assay/internal/request"
	"assay/internal/row"
)

const guideLLMFile = "the JSON report of GuideLLM 0.4 or later"

type guideLLMReport struct {
	Metadata struct {
		Version string `json:"guidellm_version"`
	}
	Benchmarks []guideLLMBenchmark
}

type guideLLMBenchmark struct {
	Config struct {
		Strategy struct {
			Type           string `json:"type_"`
			Rate, Streams  float64
			MaxConcurrency float64 `json:"max_concurrency"`
		}
		Backend struct{ Target, Model string }
	}
	Scheduler struct {
		From *float64                          `json:"measure_start_time"`
		To   *float64                          `json:"measure_end_time"`
		Made struct{ Successful, Errored int } `json:"requests_made"`
	} `json:"scheduler_metrics"`
	Warmup   float64 `json:"warmup_duration"`
	Cooldown float64 `json:"cooldown_duration"`
	Requests struct{ Successful, Errored, Incomplete []guideLLMRequest }
}

type guideLLMRequest struct {
	Args string `json:"request_args"`
	Info struct {
		Error   string
		Timings struct {
			Targeted     *float64 `json:"targeted_start"`
			ResolveStart *float64 `json:"resolve_start"`
			Start        *float64 `json:"request_start"`
			FirstToken   *float64 `json:"first_token_iteration"`
			FirstAnswer  *float64 `json:"first_output_token_iteration"`
			LastToken    *float64 `json:"last_token_iteration"`
			End          *float64 `json:"request_end"`
			ResolveEnd   *float64 `json:"resolve_end"`
		}
	}
	Input         *int64 `json:"prompt_tokens"`
	Output        *int64 `json:"output_tokens"`
	Cached        *int64 `json:"cached_tokens"`
	OutputMetrics *struct {
		Total *int64 `json:"total_tokens"`
	} `json:"output_metrics"`
}

func readGuideLLM(path string, _ Options) ([]*Benchmark, error) {
	reports, err := documents[guideLLMReport](path, guideLLMFile)
	if err != nil {
		return nil, err
	}
	var benchmarks []*Benchmark
	for _, report := range reports {
		if report.Benchmarks == nil {
			return nil, fmt.Errorf("%s has no benchmarks; give %s", path, guideLLMFile)
		}
		for i, each := range report.Benchmarks {
			b, err := each.benchmark()
			if err != nil {
				return nil, fmt.Errorf("%s, benchmark %d: %w", path, i+1, err)
			}
			b.Version = report.Metadata.Version
			benchmarks = append(benchmarks, b)
		}
	}
	return benchmarks, nil
}

func (g *guideLLMBenchmark) benchmark() (*Benchmark, error) {
	lists, made := g.Requests, g.Scheduler.Made
	if kept, all := len(lists.Successful)+len(lists.Errored), made.Successful+made.Errored; kept < all {
		return nil, fmt.Errorf("the report keeps a sample of %d of its %d requests, which gives no true percentile or throughput; run GuideLLM without sampling", kept, all)
	}
	b := &Benchmark{Model: g.Config.Backend.Model, Server: g.Config.Backend.Target}
	switch s := g.Config.Strategy; s.Type {
	case "synchronous":
		b.Scenario, b.Load = "single-stream", 1
	case "concurrent":
		b.Scenario, b.Load = "concurrent", s.Streams
	case "throughput":
		b.Scenario, b.Load = "offline", s.MaxConcurrency
	case "constant", "poisson":
		// A sweep computes its rates, to sixteen digits.
		rate, _ := strconv.ParseFloat(strconv.FormatFloat(s.Rate, 'g', 4, 64), 64)
		b.Scenario, b.Load, b.Arrivals = "server", rate, s.Type
	}
	unsent := 0
	for i, each := range slices.Concat(lists.Successful, lists.Errored, lists.Incomplete) {
		t, incomplete := each.Info.Timings, i >= len(lists.Successful)+len(lists.Errored)
		start := cmp.Or(t.Start, t.ResolveStart)
		if start == nil && incomplete {
			unsent++
			b.Note("never_sent", "the tool stopped with %s still in its queue, and no figure counts that wait", words.Plural(unsent, "request"))
			continue
		} else if start == nil {
			return nil, fmt.Errorf("request %d has no info.timings.request_start; give %s", i+1, guideLLMFile)
		}
		r := each.request(*seconds(start))
		// Only at a fixed rate is the targeted start an arrival: elsewhere it may be the start of the benchmark.
		if b.Scenario == "server" && t.Targeted != nil {
			r.ScheduledNS = min(r.ScheduledNS, *seconds(t.Targeted))
		}
		if s := g.Scheduler; g.Warmup > 0 && s.From != nil && r.ScheduledNS < *seconds(s.From) {
			r.Phase = warmup
		} else if g.Cooldown > 0 && s.To != nil && r.ScheduledNS > *seconds(s.To) {
			r.Phase = cooldown
		}
		if incomplete {
			r.Outcome, r.Error = cancelled, each.Info.Error
		} else if i >= len(lists.Successful) {
			fail(&r, 0, each.Info.Error)
		}
		if b.Model == "" {
			b.Model = each.argument(modelArgument)
		}
		b.Requests = append(b.Requests, r)
	}
	return b, nil
}

// A request's arguments are JSON in some versions, and a Python literal in others.
// Each pattern needs a quote that is not escaped, which keeps it out of a prompt in JSON.
var (
	modelArgument = regexp.MustCompile(`['"]body['"]: ?\{['"]model['"]: ?['"]([^'"]+)`)
	capArgument   = regexp.MustCompile(`[{, ]['"]max_(?:completion_)?tokens['"]: ?(\d{1,9})\b`)
)

func (g *guideLLMRequest) argument(pattern *regexp.Regexp) string {
	if match := pattern.FindStringSubmatch(g.Args); match != nil {
		return match[1]
	}
	return ""
}

func (g *guideLLMRequest) request(sent int64) row.Request {
	t := g.Info.Timings
	r := row.Request{
		Phase: measured, Outcome: valid, ScheduledNS: sent, SentNS: &sent,
		FirstTokenNS: seconds(t.FirstToken), FirstAnswerNS: seconds(t.FirstAnswer), LastTokenNS: seconds(t.LastToken),
		EndNS:       seconds(cmp.Or(t.End, t.ResolveEnd)),
		InputTokens: g.Input, OutputTokens: g.Output, CachedTokens: g.Cached,
	}
	r.RequestedTokens, _ = strconv.ParseInt(g.argument(capArgument), 10, 64)
	if g.Output != nil && g.OutputMetrics != nil && g.OutputMetrics.Total == nil {
		r.TokenSource = request.FromChunks
	}
	return r
}
