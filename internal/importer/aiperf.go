package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
	"assay/internal/request"
	"assay/internal/row"
)

func readAIPerf(path string, _ Options) ([]*Benchmark, error) {
	r, err := tabular.Open(path, charset.Encoding{},
		tabular.Column{What: "metadata", Usual: []string{"metadata"}, Optional: true},
		tabular.Column{What: "metrics", Usual: []string{"metrics"}, Optional: true},
		tabular.Column{What: "error", Usual: []string{"error"}, Optional: true})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	b := &Benchmark{}
	phases := map[string]bool{}
	for r.Next() {
		var parts [3]gjson.Result
		for i := range parts {
			value, err := r.Value(i)
			if err != nil {
				return nil, err
			}
			parts[i] = gjson.Parse(value.Text)
		}
		if parts[0].Get("request_start_ns").Type != gjson.Number {
			return nil, fmt.Errorf("%s: record %d has no metadata.request_start_ns; give AIPerf's profile_export.jsonl", path, len(b.Requests)+1)
		}
		read, err := aiperfRequest(parts[0], parts[1], parts[2])
		if err != nil {
			return nil, fmt.Errorf("%s: record %d: %w", path, len(b.Requests)+1, err)
		}
		if read.Phase == measured {
			phases[parts[0].Get("phase_index").Raw] = true
		}
		b.Requests = append(b.Requests, read)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	if len(phases) > 1 {
		return nil, fmt.Errorf("%s has %d profiling phases, whose loads may differ; put the records of each phase_index in a file of their own", path, len(phases))
	}
	return []*Benchmark{b}, aiperfSettings(b, path)
}

func aiperfRequest(metadata, metrics, failure gjson.Result) (r row.Request, err error) {
	sent := min(metadata.Get("request_start_ns").Int(), tooLateNS)
	r = row.Request{Phase: measured, Outcome: valid, ScheduledNS: sent, SentNS: &sent}
	if cmp.Or(metadata.Get("phase_kind").Str, metadata.Get("benchmark_phase").Str) == warmup {
		r.Phase = warmup
	}
	metric := func(name string) (gjson.Result, time.Duration) {
		value, unit := metrics.Get(name+".value"), metrics.Get(name+".unit").Str
		known := units[strings.Replace(unit, "sec", "s", 1)]
		if value.Type == gjson.String {
			err = fmt.Errorf("%s is %s, not a number", name, tabular.Excerpt(value.Str))
		} else if value.Type != gjson.Null && known == 0 {
			err = fmt.Errorf("%s has the unit %s, which is none of ns, us, ms and s", name, tabular.Excerpt(unit))
		}
		return value, known
	}
	after := func(name string) *int64 {
		if value, unit := metric(name); value.Type == gjson.Number {
			return new(sent + nanoseconds(value.Num, unit))
		}
		return nil
	}
	count := func(name string) *int64 {
		if value := metrics.Get(name + ".value"); value.Type == gjson.Number {
			return new(value.Int())
		}
		return nil
	}
	r.FirstTokenNS, r.FirstAnswerNS, r.EndNS = after("time_to_first_token"), after("time_to_first_output_token"), after("request_latency")
	if r.FirstTokenNS != nil {
		// AIPerf's request latency ends at the last chunk with text.
		r.LastTokenNS = r.EndNS
	}
	value, unit := metric("inter_chunk_latency")
	var gaps []float64
	for _, gap := range value.Array() {
		gaps = append(gaps, gap.Num)
	}
	r.ChunkGapsUS = gapsUS(gaps, unit)
	r.InputTokens, r.CachedTokens = cmp.Or(count("usage_prompt_tokens"), count("input_sequence_length")), count("usage_prompt_cache_read_tokens")
	if r.OutputTokens = count("usage_completion_tokens"); r.OutputTokens != nil {
		r.TokenSource = request.FromUsage
	} else if r.OutputTokens = count("output_sequence_length"); r.OutputTokens != nil {
		r.TokenSource = fromTokenizer
	}
	switch {
	case metadata.Get("was_cancelled").Bool():
		r.Outcome = cancelled
	case failure.IsObject():
		fail(&r, int(failure.Get("code").Int()), strings.TrimPrefix(failure.Get("type").Str+": "+failure.Get("message").Str, ": "))
	}
	// A failure with no response has its start for its end.
	if end := metadata.Get("request_end_ns"); r.Outcome != valid && r.EndNS == nil && end.Int() > sent {
		r.EndNS = new(end.Int())
	}
	return r, err
}

// aiperfSettings takes the model and the load from the summary that AIPerf writes beside its records.
func aiperfSettings(b *Benchmark, path string) error {
	stem, ok := strings.CutSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl")
	if !ok {
		return nil
	}
	raw, err := summary[json.RawMessage](b, stem+"_aiperf.json", "AIPerf's summary")
	if raw == nil {
		return err
	}
	root := gjson.ParseBytes(*raw)
	config := root.Get("input_config")
	join := func(path string) string {
		var texts []string
		for _, each := range config.Get(path).Array() {
			texts = append(texts, each.String())
		}
		return strings.Join(texts, ", ")
	}
	b.Version, b.Model, b.Server = root.Get("aiperf_version").Str, join("models.items.#.name"), join("endpoint.urls")
	phases := slices.DeleteFunc(config.Get("phases").Array(), func(p gjson.Result) bool {
		return p.Get("exclude_from_results").Bool() || p.Get("kind").Str == warmup
	})
	if len(phases) != 1 {
		return nil
	}
	switch kind := phases[0].Get("type").Str; kind {
	case "concurrency":
		b.Scenario, b.Load = "concurrent", phases[0].Get("concurrency").Num
	case "poisson", "constant", "gamma":
		b.Scenario, b.Load, b.Arrivals = "server", phases[0].Get("rate").Num, kind
		if limit := phases[0].Get("concurrency").Num; limit > 0 {
			b.Note("client_queue", "requests waited in the client above a concurrency of %g, and that wait is in no latency", limit)
		}
	}
	return nil
}
