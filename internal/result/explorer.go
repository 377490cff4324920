package result

import (
	"context"

	"assay/internal/row"
)

// Explorable is what it takes to decide a run again under other limits and prices, with no statistic left to compute.
// The JSON names are those that a report's script reads.
type Explorable struct {
	Rules Rules
	Cells map[string]*ExplorableCell
	// Recounts has the SLOs under which other trials count than under the run's own, each with the cells that have such trials.
	Recounts map[string][]string
}

// Rules are the experiment's settings that a decision rests on.
type Rules struct {
	Method         int64    `col:"method" json:"method"`
	Margin         float64  `col:"margin" json:"margin"`
	Search         bool     `col:"search" json:"search"`
	Utilization    float64  `col:"utilization" json:"utilization"`
	DemandPerHour  *float64 `col:"demand_per_hour" json:"demandPerHour"`
	RequiredMemory *float64 `col:"required_memory_headroom" json:"requiredMemory"`
}

// ExplorableCell is a cell, with what was measured of it.
type ExplorableCell struct {
	Entry
	Evidence Evidence `json:"evidence"`
	// EvidenceUnder has the SLOs under which the evidence is other than under the run's own.
	EvidenceUnder map[string]Evidence `json:"evidenceUnder,omitempty"`
}

// Entry is what holds of a cell whichever trials count.
type Entry struct {
	OfCell `json:"-"`
	// SLO is as trials record it, even where no limit applies.
	SLO      string `col:"slo" json:"-"`
	Hardware string `col:"hardware" json:"hardware"`
	// Measurement is the same for twins.
	Measurement string   `col:"measurement" json:"measurement"`
	PerHour     *float64 `col:"per_hour" json:"perHour,omitempty"`
	Pricing     string   `col:"pricing" json:"pricing,omitempty"`
	// MaxLoad and Sweep are the loads that a race may try.
	MaxLoad            *float64  `col:"max_load" json:"maxLoad,omitempty"`
	Sweep              []float64 `col:"sweep" json:"sweep,omitempty"`
	RequestsPerSession *float64  `col:"requests_per_session" json:"requestsPerSession,omitempty"`
	SearchedUnder      []string  `col:"searched_under" json:"searchedUnder,omitempty"`
	Vetted             bool      `col:"vetted" json:"vetted,omitempty"`
}

// Evidence is what the trials that count say of a cell. One that ended early on a miss counts only under the SLO that it missed.
type Evidence struct {
	Searched
	Points []ExplorablePoint `json:"points,omitempty"`
	// Capacity is given only in method 1.
	Capacity *GivenCapacity `json:"capacity,omitempty"`
}

// Searched is how a cell was measured, and what it missed.
type Searched struct {
	// Faults are what the cell misses under any limits.
	Faults string `col:"faults" json:"faults,omitempty"`
	// SweptUnder has the SLOs that its sweep was run under.
	SweptUnder []string `col:"swept_under" json:"sweptUnder,omitempty"`
	Skipped    bool     `col:"skipped" json:"skipped,omitempty"`
	SetAside   bool     `col:"set_aside" json:"setAside,omitempty"`
}

// ExplorablePoint is a point that bears on a capacity. Its lists are indexed by Metric.
type ExplorablePoint struct {
	OfCell        `json:"-"`
	Stage         string     `col:"stage" json:"stage"`
	Load          *float64   `col:"load" json:"load,omitempty"`
	Verdict       string     `col:"verdict" json:"verdict,omitempty"`
	Requests      int64      `col:"requests" json:"requests"`
	ValidRequests int64      `col:"valid_requests" json:"valid"`
	PerS          *float64   `col:"requests_per_s" json:"perS,omitempty"`
	LatencyMS     []*float64 `col:"latency_ms" json:"ms"`
	// LeastLimitNS is the least limit that holds, unless those are the latencies themselves.
	// AtBestNS is the least that would have held, had the client been on time.
	LeastLimitNS []*float64 `col:"least_limit_ns" json:"leastNS,omitempty"`
	AtBestNS     []*float64 `col:"least_limit_at_best_ns" json:"atBestNS"`
	// Backlog is nil if the window was too short to tell.
	Backlog      *bool    `col:"backlog_growing" json:"backlog,omitempty"`
	BehindAtBest bool     `col:"behind_at_best" json:"behindAtBest,omitempty"`
	FailuresOurs bool     `col:"failures_ours" json:"failuresOurs,omitempty"`
	Memory       *float64 `col:"memory_headroom" json:"memory,omitempty"`
	// Complete marks a rung that has all its repeats. LogRadius is half the width of a latency's interval, in logarithms.
	Complete   bool       `col:"complete" json:"complete,omitempty"`
	LogRadius  []*float64 `col:"log_radius" json:"logRadius,omitempty"`
	PerSLow    *float64   `col:"requests_per_s_low" json:"perSLow,omitempty"`
	HighFactor *float64   `col:"high_factor" json:"highFactor,omitempty"`
	// An allowance is how many times higher than the throughput the truth may be.
	Allowance     *float64 `col:"allowance" json:"allowance,omitempty"`
	RacePerS      *float64 `col:"race_per_s" json:"racePerS,omitempty"`
	RaceAllowance *float64 `col:"race_allowance" json:"raceAllowance,omitempty"`
	ByToken       *float64 `col:"by_token" json:"byToken,omitempty"`
	// Cost is that of a request at this load, at the run's own prices.
	Cost *float64 `col:"cost_per_request" json:"-"`
}

// GivenCapacity is a row of the table capacity.
type GivenCapacity struct {
	OfCell           `json:"-"`
	Stage            string   `col:"stage" json:"stage"`
	Load             *float64 `col:"load" json:"load,omitempty"`
	EstimatedLoad    *float64 `col:"estimated_load" json:"estimatedLoad,omitempty"`
	BestSweptLoad    *float64 `col:"best_swept_load" json:"bestSweptLoad,omitempty"`
	MissedLoad       *float64 `col:"missed_load" json:"missedLoad,omitempty"`
	PerS             *float64 `col:"requests_per_s" json:"perS,omitempty"`
	PerSLow          *float64 `col:"requests_per_s_low" json:"perSLow,omitempty"`
	PerSHigh         *float64 `col:"requests_per_s_high" json:"perSHigh,omitempty"`
	PerSAtLoad       *float64 `col:"requests_per_s_at_load" json:"perSAtLoad,omitempty"`
	BestPossiblePerS *float64 `col:"best_possible_per_s" json:"bestPossiblePerS,omitempty"`
	Confirmed        bool     `col:"confirmed" json:"confirmed"`
	Skipped          bool     `col:"skipped" json:"skipped"`
	Doubtful         bool     `col:"doubtful" json:"doubtful"`
}

// ReadExplorable reads the tables of artifacts/sql/explorer.
func ReadExplorable(ctx context.Context, q row.Query) (*Explorable, error) {
	rules, err := readOne[Rules](ctx, q, "from experiment")
	if err != nil {
		return nil, err
	}
	cells, err := read[struct {
		Entry
		Searched
	}](ctx, q, "from explored_cells")
	if err != nil {
		return nil, err
	}
	x := &Explorable{Rules: rules, Cells: map[string]*ExplorableCell{}, Recounts: map[string][]string{}}
	for _, c := range cells {
		x.Cells[c.Cell] = &ExplorableCell{Entry: c.Entry, Evidence: Evidence{Searched: c.Searched}}
	}
	points, err := read[ExplorablePoint](ctx, q, "from explored_points order by cell, load, stage")
	if err != nil {
		return nil, err
	}
	for _, p := range points {
		x.Cells[p.Cell].Evidence.Points = append(x.Cells[p.Cell].Evidence.Points, p)
	}
	recounts, err := read[struct {
		OfCell
		SLO string `col:"slo"`
	}](ctx, q, "from recounts")
	if err != nil {
		return nil, err
	}
	for _, r := range recounts {
		x.Recounts[r.SLO] = append(x.Recounts[r.SLO], r.Cell)
	}
	capacities, err := read[GivenCapacity](ctx, q, "from explored_capacity")
	for _, k := range capacities {
		x.Cells[k.Cell].Evidence.Capacity = &k
	}
	return x, err
}

// ReadEdges gives the edges that a what-if warns of. The report's script finds them too, and is tested against these.
func ReadEdges(ctx context.Context, supposed row.Query) ([]Edge, error) {
	return read[Edge](ctx, supposed, edgesSQL)
}

// Recount takes some cells' evidence under another SLO from the run as it was read under that one.
func (x *Explorable) Recount(slo string, cells []string, under *Explorable) {
	for _, name := range cells {
		c := x.Cells[name]
		if c.EvidenceUnder == nil {
			c.EvidenceUnder = map[string]Evidence{}
		}
		c.EvidenceUnder[slo] = under.Cells[name].Evidence
	}
}
