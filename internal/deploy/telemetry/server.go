package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"assay/internal/deploy/endpoint"
)

// ServerMetrics are an engine's Prometheus route and names. A name is empty if the engine has no such metric.
type ServerMetrics struct {
	Route, Queue, Batch, KV string
	// These are counters. The last two count the tokens of speculative decoding.
	Preemptions, Drafted, Accepted string
	// These count what the server has done. No rank repeats them, so all their series add up.
	Requests, InputTokens, CachedTokens, OutputTokens string
	// ReplicaLabel tells replicas apart, where the ranks of one repeat its figures.
	ReplicaLabel string
}

// Server polls the server's own metrics. The counts of replicas
// add up, while the fullest KV cache is the one that will preempt.
func Server(e *endpoint.Endpoint, m ServerMetrics) Source {
	metrics := []struct {
		metric, name string
		combine      func([]float64) float64
		counter      bool
	}{
		{"queue", m.Queue, sum, false}, {"batch", m.Batch, sum, false}, {"kv_usage", m.KV, slices.Max[[]float64], false},
		{"preemptions", m.Preemptions, sum, true}, {"drafted_tokens", m.Drafted, sum, true}, {"accepted_tokens", m.Accepted, sum, true},
		{"served_requests", m.Requests, sum, true}, {"input_tokens", m.InputTokens, sum, true},
		{"cached_tokens", m.CachedTokens, sum, true}, {"output_tokens", m.OutputTokens, sum, true},
	}

	return Source{Name: "the server's metrics", Read: func(ctx context.Context) (readings []Reading, err error) {
		page, err := m.read(ctx, e)
		if err != nil {
			return nil, err
		}
		for _, each := range metrics {
			values := page[each.name]
			switch {
			// Some servers list a counter only once it has counted something.
			case each.name == "" || values == nil && each.counter:
			case values == nil:
				err = fmt.Errorf("%s has no %s", m.Route, each.name)
			case each.metric == "kv_usage" && (slices.Min(values) < 0 || slices.Max(values) > 1):
				err = fmt.Errorf("%s is not a share from 0 to 1", each.name)
			default:
				readings = append(readings, Reading{Metric: each.metric, Value: each.combine(values)})
			}
		}
		return readings, err
	}}
}

func (m ServerMetrics) read(ctx context.Context, e *endpoint.Endpoint) (map[string][]float64, error) {
	page, err := e.Get(ctx, m.Route)
	if err != nil {
		return nil, err
	}
	values, err := endpoint.ParseMetrics(page, m.ReplicaLabel, m.Queue, m.Batch, m.KV, m.Preemptions, m.Drafted, m.Accepted)
	done, doneErr := endpoint.ParseMetrics(page, "", m.Requests, m.InputTokens, m.CachedTokens, m.OutputTokens)
	if err := cmp.Or(err, doneErr); err != nil {
		return nil, fmt.Errorf("%s: %w", m.Route, err)
	}
	maps.Copy(values, done)
	return values, nil
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
