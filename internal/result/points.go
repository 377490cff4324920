package result

import (
	"context"

	"assay/internal/row"
)

// StageLoad tells one of a cell's points from the others. An import may not know its load.
type StageLoad struct {
	Stage string   `col:"stage"`
	Load  *float64 `col:"load"`
}

// Point is the trials of one cell, stage and load, pooled.
type Point struct {
	OfCell
	StageLoad
	Verdict       string          `col:"verdict"`
	Requests      int64           `col:"requests"`
	ValidRequests int64           `col:"valid_requests"`
	RequestsPerS  *float64        `col:"requests_per_s"`
	GoodputPerS   *float64        `col:"goodput_per_s"`
	TokensPerS    *float64        `col:"output_tokens_per_s"`
	InputPerS     *float64        `col:"input_tokens_per_s"`
	CachedShare   *float64        `col:"cached_share"`
	Acceptance    Added[*float64] `col:"acceptance_rate"`
	E2E           Spread          `col:"e2e_"`
	TTFT          Spread          `col:"ttft_"`
	TPOT          Spread          `col:"tpot_"`
	Stall         Spread          `col:"stall_"`
	EndedEarly    Added[string]   `col:"ended_early"`
	Overdue       Added[int64]    `col:"overdue_requests"`
	Failures
}

// Failed counts the requests that are neither valid nor merely overdue.
func (p *Point) Failed() int64 { return p.Requests - p.ValidRequests - p.Overdue.Value }

const pointsSQL = "from points order by list_position(['speed', 'warm', 'noise', 'sweep', 'confirm', 'quote'], stage), stage, load"

// Latency is the spread of one metric.
func (p *Point) Latency(m Metric) Spread { return [...]Spread{p.E2E, p.TTFT, p.TPOT, p.Stall}[m] }

// Percentiles are in milliseconds.
type Percentiles struct {
	P50 *float64 `col:"p50_ms"`
	P90 *float64 `col:"p90_ms"`
	P95 *float64 `col:"p95_ms"`
	P99 *float64 `col:"p99_ms"`
}

// Spread is a latency's percentiles among valid requests, and the one that the SLO judges, in which failures count.
type Spread struct {
	Percentiles
	AtSLO *float64 `col:"at_slo_ms"`
}

// Failures counts the requests of each outcome that is not valid.
type Failures struct {
	Timeout         int64 `col:"timeout_requests"`
	Rejected        int64 `col:"rejected_requests"`
	ContextOverflow int64 `col:"context_overflow_requests"`
	BadRequest      int64 `col:"bad_request_requests"`
	ServerError     int64 `col:"server_error_requests"`
	Truncated       int64 `col:"truncated_requests"`
	Malformed       int64 `col:"malformed_requests"`
	Short           int64 `col:"short_requests"`
	Connection      int64 `col:"connection_requests"`
	Client          int64 `col:"client_requests"`
}

// The everyday point is the one that most cells have, and if possible one at the everyday load.
const everydaySQL = `
	select workload, stage, load from points join cells using (cell)
	group by workload, stage, load
	qualify 1 = row_number() over (partition by workload
		order by stage in ('noise', 'warm') desc, count(*) desc, bool_or(valid_requests > 0) desc, stage = 'speed', stage, load)`

// atEveryday follows a table that is named t, and keeps its rows at their workload's everyday point.
const atEveryday = ` t join cells c using (cell)
	join (` + everydaySQL + `) e on (e.workload, e.stage) = (c.workload, t.stage) and e.load is not distinct from t.load `

func (r *Run) readEveryday(ctx context.Context, q row.Query) error {
	points, err := read[struct {
		Workload string `col:"workload"`
		StageLoad
	}](ctx, q, everydaySQL)
	for _, p := range points {
		r.workload(p.Workload).Everyday = p.StageLoad
	}
	return err
}

// Cold is a cell's first requests of one kind: after a "start", or after being "idle".
type Cold struct {
	OfCell
	Kind    string       `col:"kind"`
	Samples int64        `col:"samples"`
	Ready   MedianAndMax `col:"ready_"`
	TTFT    MedianAndMax `col:"ttft_"`
	E2E     MedianAndMax `col:"e2e_"`
}

// MedianAndMax are in milliseconds.
type MedianAndMax struct {
	P50 *float64 `col:"p50_ms"`
	Max *float64 `col:"max_ms"`
}

// Noise is a cell's noise floors at the everyday load, as shares, and how often the same prompt got another text.
type Noise struct {
	OfCell
	Load              *float64 `col:"noise_load"`
	Repeats           *int64   `col:"repeats"`
	MedianE2E         *float64 `col:"median"`
	E2EAtSLO          *float64 `col:"at_slo"`
	TokensPerS        *float64 `col:"throughput"`
	Prompts           *int64   `col:"prompts"`
	ChangedSameLoad   *float64 `col:"same_load_rate"`
	ChangedHigherLoad *float64 `col:"other_load_rate"`
}

const noiseSQL = `
	from (select cell, max(load) as noise_load, max(repeats) as repeats, max(floor) filter (metric = 'e2e_p50_ms') as median,
			max(floor) filter (metric = 'e2e_at_slo_ms') as at_slo, max(floor) filter (metric like '%put_tokens_per_s') as throughput
		from noise where stage = 'noise' group by cell)
	full join disagreement using (cell)`

// Score is a cell's on one quality set, with its 95 % interval.
type Score struct {
	OfCell
	Set   string   `col:"eval"`
	Items int64    `col:"items"`
	Score *float64 `col:"score"`
	Low   *float64 `col:"low"`
	High  *float64 `col:"high"`
	// Floor and Passed are nil if the set has no floor.
	Floor  *float64 `col:"floor"`
	Passed *bool    `col:"passed"`
	// Verdict is against the floor, and empty in method 1. The gap is the score less the floor.
	Verdict   Added[string]   `col:"verdict"`
	GapLow    Added[*float64] `col:"gap_low"`
	GapHigh   Added[*float64] `col:"gap_high"`
	MoreItems Added[*int64]   `col:"more_items"`

	AgainstBaseline string   `col:"against_baseline"`
	Load            *float64 `col:"load"`
	E2EP95MS        *float64 `col:"e2e_p95_ms"`
}

const scoresSQL = "select q.*, c.verdict as against_baseline from quality q left join quality_comparisons c using (cell, eval) order by eval"
