package result

import (
	"cmp"
	"math"
)

// Decision is a cell in the contest for its workload.
type Decision struct {
	Name      string `col:"cell"`
	Workload  string `col:"workload"`
	Position  int64  `col:"position"`
	Status    string `col:"status"`
	Simulated bool   `col:"simulated"`
	Engine    string `col:"engine"`
	Terms
	Standing
	Capacity
	Reached Reached `col:"reached_"`
	Curve
	Cost
	CostDetail
	QualityScore *float64 `col:"quality_score"`
	// The change in cost is against the baseline: -0.25 is a quarter less.
	CostChange     *float64 `col:"cost_change"`
	CostChangeLow  *float64 `col:"cost_change_low"`
	CostChangeHigh *float64 `col:"cost_change_high"`
	// With a demand, these are the same for the monthly bill.
	MonthlyChange     Added[*float64] `col:"monthly_change"`
	MonthlyChangeLow  Added[*float64] `col:"monthly_change_low"`
	MonthlyChangeHigh Added[*float64] `col:"monthly_change_high"`
}

// reachedSQL has one point for each cell. It reads `points`, since a run may be older than the decision's latencies at capacity.
// With no capacity it takes the fastest swept point that passed or was not judged, or else the one that came nearest to the limits.
const reachedSQL = `
	select p.cell, p.load as reached_load, p.requests_per_s as reached_requests_per_s,
		p.requests as reached_requests, p.valid_requests as reached_valid_requests, p.verdict as reached_verdict,
		p.e2e_at_slo_ms as reached_e2e_ms, p.ttft_at_slo_ms as reached_ttft_ms, p.tpot_at_slo_ms as reached_tpot_ms, p.stall_at_slo_ms as reached_stall_ms
	from points p join declared_cells x using (cell) left join capacity k using (cell)
	where p.stage in ('speed', 'warm', 'noise', 'sweep', 'import', 'confirm', 'quote')
	qualify 1 = row_number() over (partition by p.cell order by
		(p.stage = k.stage and p.load = k.load) is true desc, p.stage in ('sweep', 'import') desc, p.stage = 'speed', p.verdict is not distinct from 'failed',
		if(coalesce(p.verdict, 'pass') = 'pass', p.requests_per_s, null) desc nulls last,
		greatest(p.e2e_at_slo_ms / x.e2e_limit_ns, p.ttft_at_slo_ms / x.ttft_limit_ns, p.tpot_at_slo_ms / x.tpot_limit_ns, p.stall_at_slo_ms / x.stall_limit_ns) nulls last,
		p.load, p.stage)`

// cellsOfAnyMethod has a column that runs of method 1 were stored without.
const cellsOfAnyMethod = `(from cells union all by name select null::varchar as measured_as where false)`

const decisionSQL = `
	select d.*, r.* exclude (cell), c.position, c.status, c.slo, x.slo = 'no SLO' as no_slo, x.engine,
		x.scenario, x.percentile, x.max_failure_rate, x.e2e_limit_ns, x.ttft_limit_ns, x.tpot_limit_ns, x.stall_limit_ns,
		x.api = 'embeddings' as embeds, w.recorded_sessions, w.best_cached_share,
		k.cell is not null as swept, k.stage as capacity_stage, coalesce(c.measured_as, cell) as measurement,
		k.load is not null and k.missed_load is null and x.scenario not in ('offline', 'single-stream') as open_ended,
		k.best_swept_load is null and d.cell in (select cell from points where stage = 'import' and verdict = 'pass') as unquantified,
		v.peak_load, v.plateau_load, v.collapse_load, v.last_load, v.shape,
		m.price_basis, m.price_per_hour, m.utilization, m.output_tokens_per_unit_money, m.billed_per_million_without_startup,
		m.billed_per_million_with_startup, m.demand_per_hour, m.replicas, m.monthly_spend
	from decision d join ` + cellsOfAnyMethod + ` c using (cell) join declared_cells x using (cell) left join workloads w on w.workload = d.workload
	left join capacity k using (cell) left join curves v using (cell) left join costs m using (cell) left join (` + reachedSQL + `) r using (cell)
	order by d.workload, d.chosen desc, d.eligible desc, d.cost_per_request nulls last, d.peak_output_tokens_per_s desc nulls last, c.position`

// Metric is a latency that an SLO can limit.
type Metric int

// The metrics, with the one that says most about a request first.
const (
	E2E Metric = iota
	TTFT
	TPOT
	Stall
)

// Terms are the scenario, the SLO and the kind of traffic, which the cells of a workload share.
type Terms struct {
	Scenario string `col:"scenario"`
	// SLO is in words.
	SLO            string   `col:"slo"`
	NoSLO          bool     `col:"no_slo"`
	Percentile     float64  `col:"percentile"`
	MaxFailureRate float64  `col:"max_failure_rate"`
	E2ELimitNS     *float64 `col:"e2e_limit_ns"`
	TTFTLimitNS    *float64 `col:"ttft_limit_ns"`
	TPOTLimitNS    *float64 `col:"tpot_limit_ns"`
	StallLimitNS   *float64 `col:"stall_limit_ns"`
	// Embeds means that requests have no output, and Sessions that the load counts recorded sessions.
	Embeds          bool     `col:"embeds"`
	Sessions        bool     `col:"recorded_sessions"`
	BestCachedShare *float64 `col:"best_cached_share"`
}

// LimitMS is nil for a metric that the SLO does not limit.
func (t Terms) LimitMS(m Metric) *float64 {
	if ns := [...]*float64{t.E2ELimitNS, t.TTFTLimitNS, t.TPOTLimitNS, t.StallLimitNS}[m]; ns != nil {
		return new(*ns / 1e6)
	}
	return nil
}

// Standing is how a cell fared.
type Standing struct {
	Chosen         bool   `col:"chosen"`
	Eligible       bool   `col:"eligible"`
	Reason         string `col:"reason"`
	Baseline       bool   `col:"baseline"`
	Division       string `col:"division"`
	Tied           bool   `col:"tied"`
	OverlapsChosen bool   `col:"overlaps_chosen"`
	HighestPeak    bool   `col:"highest_peak"`
	Confirmed      bool   `col:"confirmed"`
	// Skipped means that its confirmation was left out, and Beaten that it still cannot win.
	Skipped bool `col:"skipped"`
	Beaten  bool `col:"beaten"`
	// Quoted means that its figures come from launches that did not choose it.
	Quoted Added[bool] `col:"quoted"`
	// Dropped means that a race has shown that it cannot win, and Reopened that a race set it aside and nothing shows that now.
	Dropped  Added[bool] `col:"dropped"`
	Reopened Added[bool] `col:"reopened"`
	// DropsAbove is set on the cells of a race that are eligible so far.
	DropsAbove Added[*float64] `col:"drops_above"`
}

// Capacity is the point at which a cell's cost is taken.
type Capacity struct {
	Swept           bool            `col:"swept"`
	CapacityStage   string          `col:"capacity_stage"`
	CapacityLoad    *float64        `col:"feasible_load"`
	MeanBatch       *float64        `col:"feasible_batch"`
	RequestsPerHour *float64        `col:"requests_per_hour"`
	CachedShare     Added[*float64] `col:"cached_share"`
	// EstimatedLoad is where the SLO gives way, and the cost is taken. CapacityLoad is the one to run at.
	EstimatedLoad Added[*float64] `col:"estimated_load"`
	// OpenEnded means that no higher load was seen to miss the SLO.
	OpenEnded bool `col:"open_ended"`
	// Measurement is the same for cells that share their trials.
	Measurement string `col:"measurement"`
	// Unquantified means that an imported benchmark met the SLO, at a load or a throughput that is unknown.
	Unquantified bool `col:"unquantified"`
}

// CostedLoad is the load that the cost and the throughput are those of.
func (c Capacity) CostedLoad() *float64 { return cmp.Or(c.EstimatedLoad.Value, c.CapacityLoad) }

// LeavesRoom reports whether the load to run at is below that.
func (c Capacity) LeavesRoom() bool {
	return c.CapacityLoad != nil && *c.CostedLoad() > *c.CapacityLoad
}

// Reached is what was measured at one load: the one to run the cell at or, if it has no capacity, the one at which it did best.
type Reached struct {
	Load          *float64 `col:"load"`
	Verdict       string   `col:"verdict"`
	Requests      int64    `col:"requests"`
	ValidRequests int64    `col:"valid_requests"`
	RequestsPerS  *float64 `col:"requests_per_s"`
	E2EMS         *float64 `col:"e2e_ms"`
	TTFTMS        *float64 `col:"ttft_ms"`
	TPOTMS        *float64 `col:"tpot_ms"`
	StallMS       *float64 `col:"stall_ms"`
}

// LatencyMS is at the SLO's percentile. It is nil where that falls on a request that failed.
func (r Reached) LatencyMS(m Metric) *float64 {
	if ms := [...]*float64{r.E2EMS, r.TTFTMS, r.TPOTMS, r.StallMS}[m]; ms != nil && !math.IsInf(*ms, 0) {
		return ms
	}
	return nil
}

// Curve is the landmarks of a cell's throughput over its loads.
type Curve struct {
	PeakLoad       *float64        `col:"peak_load"`
	PlateauLoad    *float64        `col:"plateau_load"`
	CollapseLoad   *float64        `col:"collapse_load"`
	LastLoad       *float64        `col:"last_load"`
	PastThePeak    string          `col:"shape"`
	PeakTokensPerS *float64        `col:"peak_output_tokens_per_s"`
	PeakInputPerS  Added[*float64] `col:"peak_input_tokens_per_s"`
	E2EAtPeakMS    *float64        `col:"e2e_at_peak_ms"`
	TTFTAtPeakMS   *float64        `col:"ttft_at_peak_ms"`
	TPOTAtPeakMS   *float64        `col:"tpot_at_peak_ms"`
	StallAtPeakMS  Added[*float64] `col:"stall_at_peak_ms"`
}

// Peak is the highest throughput in tokens a second: of output, or for embeddings of input.
func (c Curve) Peak() *float64 { return cmp.Or(c.PeakTokensPerS, c.PeakInputPerS.Value) }

// AtPeakMS is a latency at the SLO's percentile, under the load of the highest throughput.
func (c Curve) AtPeakMS(m Metric) Added[*float64] {
	return [...]Added[*float64]{{c.E2EAtPeakMS, true}, {c.TTFTAtPeakMS, true}, {c.TPOTAtPeakMS, true}, c.StallAtPeakMS}[m]
}

// Cost is that of one request at a cell's capacity, with its range.
type Cost struct {
	Currency       string          `col:"currency"`
	PerRequest     *float64        `col:"cost_per_request"`
	PerRequestLow  *float64        `col:"cost_per_request_low"`
	PerRequestHigh *float64        `col:"cost_per_request_high"`
	AtLoad         Added[*float64] `col:"cost_per_request_at_load"`
	AtChoice       Added[*float64] `col:"cost_at_choice"`
	// These are nil unless the workload is of sessions or conversations.
	PerSession       Added[*float64] `col:"cost_per_session"`
	PerSessionAtLoad Added[*float64] `col:"cost_per_session_at_load"`
}

// CostDetail is what a cost comes from, and the same cost in other units.
type CostDetail struct {
	PriceBasis           string          `col:"price_basis"`
	PricePerHour         *float64        `col:"price_per_hour"`
	Utilization          *float64        `col:"utilization"`
	PerMillionTokens     *float64        `col:"cost_per_million_output_tokens"`
	PerMillionInput      Added[*float64] `col:"cost_per_million_input_tokens"`
	TokensPerUnitOfMoney *float64        `col:"output_tokens_per_unit_money"`
	Billed               *float64        `col:"billed_per_million_without_startup"`
	BilledWithStartup    *float64        `col:"billed_per_million_with_startup"`
	DemandPerHour        *float64        `col:"demand_per_hour"`
	Replicas             *int64          `col:"replicas"`
	MonthlySpend         *float64        `col:"monthly_spend"`
}

// Headline is the one figure that a cell's scenario is read by, and the energy at that point.
type Headline struct {
	OfCell
	Load             *float64        `col:"load"`
	Figure           Figure          `col:"metric"`
	Value            *float64        `col:"value"`
	Noise            Added[*float64] `col:"noise_floor"`
	PerMillionTokens *float64        `col:"cost_per_million_output_tokens"`
	PerMillionInput  Added[*float64] `col:"cost_per_million_input_tokens"`
	Wall             Economy         `col:"wall_"`
	Cards            Economy         `col:"device_"`
}

// Economy is the work done for the energy.
type Economy struct {
	TokensPerJoule  *float64 `col:"tokens_per_joule"`
	JoulesPerStream *float64 `col:"joules_per_stream"`
}
