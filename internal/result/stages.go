package result

import (
	"cmp"
	"context"

	"assay/internal/row"
)

// These are what a stage asks about the trials of one cell, to choose its next trial and to say how it is going.

// Verdict is how the trials at one load went, pooled.
type Verdict struct {
	Load             float64  `col:"load"`
	Scenario         string   `col:"scenario"`
	Verdict          string   `col:"verdict"`
	Requests         int64    `col:"requests"`
	ValidRequests    int64    `col:"valid_requests"`
	RequestsPerS     *float64 `col:"requests_per_s"`
	InputTokensPerS  *float64 `col:"input_tokens_per_s"`
	OutputTokensPerS *float64 `col:"output_tokens_per_s"`
	MeanE2E          *float64 `col:"e2e_mean_ms"`
	TTFTAtSLO        *float64 `col:"ttft_at_slo_ms"`
	TPOTAtSLO        *float64 `col:"tpot_at_slo_ms"`
	E2EAtSLO         *float64 `col:"e2e_at_slo_ms"`
	StallAtSLO       *float64 `col:"stall_at_slo_ms"`
	// EndedEarly is the verdict for which the window was closed after WindowS. Overdue requests were then abandoned.
	EndedEarly Added[string] `col:"ended_early"`
	WindowS    float64       `col:"window_s"`
	Overdue    Added[int64]  `col:"overdue_requests"`
	Kind
}

// Kind is the kind of traffic that a cell is given.
type Kind struct {
	// Embeds means that requests have no output, and Sessions that the load counts recorded sessions.
	Embeds             bool    `col:"embeds"`
	Sessions           bool    `col:"of_sessions"`
	RequestsPerSession float64 `col:"requests_per_session"`
}

// ReadKind reads that of a cell.
func ReadKind(ctx context.Context, q row.Query, cell string) (Kind, error) {
	return readOne[Kind](ctx, q, "from kinds where cell = "+sqlText(cell))
}

// RequestRate is the requests a second that an open loop's load comes to in the long run.
func (k Kind) RequestRate(load float64) float64 {
	if k.Sessions {
		return load * max(1, k.RequestsPerSession)
	}
	return load
}

// Throughput is what a sweep follows: output tokens a second, or for embeddings requests. It is 0 if the point failed.
func (v Verdict) Throughput() float64 {
	if v.Embeds {
		return *cmp.Or(v.RequestsPerS, new(0.0))
	}
	return *cmp.Or(v.OutputTokensPerS, new(0.0))
}

// AtSLO is a metric's latency at the SLO's percentile, in milliseconds.
func (v Verdict) AtSLO(metric string) *float64 {
	return map[string]*float64{"ttft": v.TTFTAtSLO, "tpot": v.TPOTAtSLO, "e2e": v.E2EAtSLO, "stall": v.StallAtSLO}[metric]
}

// ReadVerdict reads the only point. It spares the point's telemetry, which no verdict needs.
func ReadVerdict(ctx context.Context, q row.Query) (Verdict, error) {
	return readOne[Verdict](ctx, q, "from samples join kinds using (cell) where trial is null")
}

// NoiseVerdict is the noise stage's point, with the noise floor of one of the SLO's metrics.
type NoiseVerdict struct {
	Verdict
	Floor *float64 `col:"floor"`
}

// ReadNoiseVerdict takes a metric of the SLO.
func ReadNoiseVerdict(ctx context.Context, q row.Query, metric string) (NoiseVerdict, error) {
	return readOne[NoiseVerdict](ctx, q, "select p.*, k.* exclude (cell), n.floor from points p join kinds k using (cell) left join noise n on n.metric = '"+metric+"_at_slo_ms'")
}

// ReadTimed reads the first point, by the name of its stage, in which a request was valid. It is zero if there is none.
func ReadTimed(ctx context.Context, q row.Query) (Verdict, error) {
	return readOne[Verdict](ctx, q, "from samples join kinds using (cell) where trial is null and e2e_mean_ms is not null order by stage")
}

// Search is how far the search for a cell's capacity has come.
type Search struct {
	BestSweptLoad float64  `col:"best_swept_load"`
	Capacity      *float64 `col:"load"`
	// Skipped means that the cell was left unconfirmed.
	Skipped bool `col:"skipped"`
}

// ReadSearch reads it from the table capacity.
func ReadSearch(ctx context.Context, q row.Query) (Search, error) {
	return readOne[Search](ctx, q, "from capacity")
}

// ReadHeld reports whether the confirmation at the lowest load held.
func ReadHeld(ctx context.Context, q row.Query) (bool, error) {
	confirmation, err := readOne[struct {
		Held bool `col:"held"`
	}](ctx, q, "from confirmations order by load")
	return confirmation.Held, err
}

// Rung is a load that is repeated around the edge of the SLO, with its trials so far pooled.
type Rung struct {
	Cell    string  `col:"cell"`
	Stage   string  `col:"stage"`
	Load    float64 `col:"load"`
	Trials  int64   `col:"trials"`
	Verdict string  `col:"verdict"`
	// Holds means that each limit's whole interval is inside it, or will be if the trials to come are like these.
	Holds bool `col:"holds"`
	// Best marks the sweep's best load.
	Best bool `col:"best"`
	Kind
}

// ReadRungs lists the sweep's points, which hold nothing, with the rungs.
func ReadRungs(ctx context.Context, q row.Query) ([]Rung, error) {
	return read[Rung](ctx, q, `
		select l.*, holds, k.* exclude (cell) from loads l left join rungs using (cell, stage, load) join kinds k using (cell) order by cell, stage, load`)
}

// Recall is a finished cell that is due more trials.
type Recall struct {
	Cell string `col:"cell"`
	// Stage is "confirm" or "quote".
	Stage string `col:"stage"`
}

// ReadRecalls lists the skipped cells that nothing beats, or where a workload has none, its winner if that is due a quote.
func ReadRecalls(ctx context.Context, q row.Query) ([]Recall, error) {
	return read[Recall](ctx, q, `
		with finished as (select cell, coalesce(measured_as, cell) as measurement from cells where status = 'ok'),
		due as (
			select measurement, if(quote_due, 'quote', 'confirm') as stage from decision join finished using (cell)
			where skipped and not beaten or quote_due qualify stage = min(stage) over (partition by workload))
		select distinct cell, stage from due join finished using (measurement)`)
}

// ReadOutclassed lists the cells that are not worth confirming, on what has been measured so far.
func ReadOutclassed(ctx context.Context, q row.Query) ([]Beaten, error) {
	return read[Beaten](ctx, q, "select cell, best_possible_cost from entrants where outclassed")
}

// Beaten is a cell that another beats even at its best.
type Beaten struct {
	Cell             string  `col:"cell"`
	BestPossibleCost float64 `col:"best_possible_cost"`
}

// ReadBeaten lists them.
func ReadBeaten(ctx context.Context, q row.Query) ([]Beaten, error) {
	return read[Beaten](ctx, q, "select cell, best_possible_cost from entrants where beaten")
}

// FirstRequests are a cell's cold requests of one kind, as medians in milliseconds.
type FirstRequests struct {
	Kind  string   `col:"kind"`
	Ready *float64 `col:"ready_p50_ms"`
	TTFT  *float64 `col:"ttft_p50_ms"`
	E2E   *float64 `col:"e2e_p50_ms"`
}

// ReadFirstRequests reads them from the table cold.
func ReadFirstRequests(ctx context.Context, q row.Query) ([]FirstRequests, error) {
	return read[FirstRequests](ctx, q, "from cold")
}

// ChangedOutputs are the shares of prompts whose outputs differ from one pass to another.
type ChangedOutputs struct {
	Prompts   int64   `col:"prompts"`
	SameLoad  float64 `col:"same_load_rate"`
	OtherLoad float64 `col:"other_load_rate"`
}

// ReadChangedOutputs reads them from the table disagreement.
func ReadChangedOutputs(ctx context.Context, q row.Query) (ChangedOutputs, error) {
	return readOne[ChangedOutputs](ctx, q, "from disagreement")
}

// SetScore is a cell's score on one quality set. It is nil while outputs wait to be scored.
type SetScore struct {
	Set   string   `col:"eval"`
	Items int64    `col:"items"`
	Score *float64 `col:"score"`
}

// ReadSetScores reads them from the table quality.
func ReadSetScores(ctx context.Context, q row.Query) ([]SetScore, error) {
	return read[SetScore](ctx, q, "from quality")
}
