package view

import (
	"cmp"

	"assay/internal/lib/words"
	"assay/internal/result"
)

var metrics = []result.Metric{result.E2E, result.TTFT, result.TPOT, result.Stall}

var metricWords = map[result.Metric]struct{ key, name, title string }{
	result.E2E:   {"e2e", "e2e", "End-to-end latency"},
	result.TTFT:  {"ttft", "TTFT", "Time to first token"},
	result.TPOT:  {"tpot", "TPOT", "Time per output token"},
	result.Stall: {"stall", "stall", "Longest stall"},
}

// loadWords are a scenario's unit of load, and its names for an axis and for a narrow column.
type loadWords struct {
	unit        Unit
	long, short string
}

// terms words a workload's scenario and SLO.
type terms struct{ result.Terms }

func (t terms) load() loadWords {
	switch {
	case t.Sessions && t.Scenario == "server":
		return loadWords{SessionRate, "sessions/s started", "sessions/s"}
	case t.Sessions:
		return loadWords{Sessions, "sessions at once", "sessions"}
	}
	return t.requestLoad()
}

// requestLoad is for requests that stand alone, as a quality set's do in any workload.
func (t terms) requestLoad() loadWords {
	switch t.Scenario {
	case "server":
		return loadWords{ArrivalRate, "requests/s offered", "req/s"}
	case "offline":
		return loadWords{InFlight, "requests in flight", "in flight"}
	case "multi-stream":
		return loadWords{PerQuery, "samples per query", "samples"}
	}
	return loadWords{Streams, "streams", "streams"}
}

func (t terms) sayLoad(load *float64) string {
	return cmp.Or(t.load().unit.say(load), "an unknown load")
}

// tokens says which tokens a throughput counts, as a prefix: embeddings have only their input.
func (t terms) tokens() string { return when(t.Embeds, "input ") }

// throughput is in those tokens a second.
func (t terms) throughput(p *result.Point) *float64 { return pick(t.Embeds, p.InputPerS, p.TokensPerS) }

// play is what the requests of the workload come in, where they do not stand alone.
func (t terms) play() string { return pick(t.Sessions, "session", "conversation") }

func (t terms) sharesPrefixes() bool { return t.BestCachedShare != nil && *t.BestCachedShare > 0 }

// limited lists the metrics that the SLO limits, or else end-to-end latency. Where there is room for one, the first is shown.
func (t terms) limited() []result.Metric {
	if limited := where(metrics, func(m result.Metric) bool { return t.LimitMS(m) != nil }); limited != nil {
		return limited
	}
	return metrics[:1]
}

func (t terms) percentile() string { return "p" + words.Exact(t.Percentile) }

// atSLO names a metric at the SLO's percentile.
func (t terms) atSLO(m result.Metric) string { return metricWords[m].name + " " + t.percentile() }

// markedAtSLO is for where it stands beside another percentile, which may have the same number.
func (t terms) markedAtSLO(m result.Metric) string { return t.atSLO(m) + " (SLO)" }

func (t terms) limitRule(m result.Metric) Rule {
	limit := t.LimitMS(m)
	return Rule{At: orNaN(limit), Label: "SLO " + Milliseconds.say(limit), Good: -1}
}
