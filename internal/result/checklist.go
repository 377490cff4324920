package result

import (
	"cmp"
	"context"
	"slices"

	"assay/internal/row"
)

// Checklist is what a reader must know beside any result. A part is empty if the run lacks it.
type Checklist struct {
	Scenarios  []WorkloadScenario
	Floors     []QualityFloor
	Divisions  []Group
	Hardware   []Hardware
	Lengths    []Lengths
	Power      PowerSources
	Imported   bool
	Judgements []Judgement
	WarmUps    WarmUps
	ColdKinds  []string
	Stages     []StageExtent
	Outcomes   []OutcomeCount
	Noise      []NoiseExtent
	// Facts are grouped by their status.
	Facts []Group
}

// WorkloadScenario is how a workload was offered and judged.
type WorkloadScenario struct {
	Workload string `col:"workload"`
	Scenario string `col:"scenario"`
	SLO      string `col:"slo"`
}

// QualityFloor has an absolute floor, one that is a share of the baseline's score, or both.
type QualityFloor struct {
	Set      string   `col:"eval"`
	Scorer   string   `col:"scorer"`
	Absolute *float64 `col:"floor"`
	Relative *float64 `col:"relative_floor"`
}

// Group is some names, joined by commas, and what they have in common.
type Group struct {
	Label string `col:"label"`
	Names string `col:"names"`
}

// Hardware is one entry of that axis, with its price in one of three forms or in none.
type Hardware struct {
	Name             string   `col:"hardware"`
	Simulated        bool     `col:"simulated"`
	Availability     string   `col:"availability"`
	Interruptible    bool     `col:"interruptible"`
	Currency         string   `col:"currency"`
	PriceBasis       string   `col:"price_basis"`
	PerHour          *float64 `col:"per_hour"`
	Purchase         *float64 `col:"purchase"`
	PerMillionInput  *float64 `col:"per_million_input"`
	PerMillionOutput *float64 `col:"per_million_output"`
}

// Extent is the least and the greatest of some values. Both are nil if there is none.
type Extent struct {
	Min *float64 `col:"min"`
	Max *float64 `col:"max"`
}

// Lengths are those of a workload's valid requests, in tokens.
type Lengths struct {
	Workload     string   `col:"workload"`
	MedianInput  *float64 `col:"input_median"`
	Input        Extent   `col:"input_"`
	MedianOutput *float64 `col:"output_median"`
	Output       Extent   `col:"output_"`
}

// PowerSources says where power was measured.
type PowerSources struct {
	Wall  bool `col:"wall"`
	Cards bool `col:"cards"`
}

// Judgement is the percentile at which some points got their verdict, or nil for points that got none.
type Judgement struct {
	Percentile *float64 `col:"percentile"`
}

// WarmUps counts the timed trials, and those of them that had a warm-up.
type WarmUps struct {
	Trials int64 `col:"trials"`
	Warmed int64 `col:"warmed"`
}

// StageExtent is what the points of one stage span.
type StageExtent struct {
	Stage    string `col:"stage"`
	Points   int    `col:"points"`
	Load     Extent `col:"load_"`
	Requests Extent `col:"requests_"`
	Seconds  Extent `col:"seconds_"`
}

// OutcomeCount is how many measured requests ended in one way.
type OutcomeCount struct {
	Outcome  string `col:"outcome"`
	Requests int64  `col:"requests"`
}

// NoiseExtent is what the cells' noise floors span, in throughput or else in end-to-end latency at the SLO's percentile.
type NoiseExtent struct {
	Throughput bool   `col:"throughput"`
	Percent    Extent `col:"percent_"`
	Repeats    Extent `col:"repeats_"`
}

// ReadChecklist reads raw rows too, and so takes a while on a large run.
func ReadChecklist(ctx context.Context, q row.Query) (Checklist, error) {
	var c Checklist
	tables, err := readTableNames(ctx, q)
	if err != nil {
		return c, err
	}
	imported, err := readTexts(ctx, q, "select imported as text from experiment where imported is not null")
	c.Imported = len(imported) > 0
	err = cmp.Or(err,
		readInto(ctx, q, &c.Scenarios, "select distinct workload, scenario, slo from cells"),
		readInto(ctx, q, &c.Floors, "from declared_evals where coalesce(floor, relative_floor) is not null"),
		readInto(ctx, q, &c.Divisions, "select division as label, string_agg(distinct model, ', ' order by model) as names from cells group by division"),
		readInto(ctx, q, &c.Hardware, `
			select distinct hardware, c.simulated, availability, interruptible, currency, price_basis, per_hour, purchase,
				per_million_input, per_million_output
			from cells c join declared_cells using (cell, hardware)`),
		readInto(ctx, q, &c.Lengths, `
			select workload, quantile_disc(input_tokens, 0.5) as input_median, min(input_tokens) as input_min, max(input_tokens) as input_max,
				quantile_disc(output_tokens, 0.5) as output_median, min(output_tokens) as output_min, max(output_tokens) as output_max
			from requests join cells using (cell)
			where phase = 'measured' and outcome = 'ok' and stage not in ('cold', 'quality', 'fidelity', 'disagreement')
			group by workload having count(input_tokens) + count(output_tokens) > 0`),
		readInto(ctx, q, &c.Judgements, `
			select distinct if(verdict is null, null, percentile) as percentile from points join declared_cells using (cell) where valid_requests > 0`),
		readInto(ctx, q, &c.Stages, `
			select stage, count(*) as points, min(load) as load_min, max(load) as load_max, min(requests) as requests_min, max(requests) as requests_max,
				round(min(window_s), 2) as seconds_min, round(max(window_s), 2) as seconds_max
			from points group by stage`),
		readInto(ctx, q, &c.Outcomes, "select outcome, count(*) as requests from requests where phase = 'measured' and outcome != 'cancelled' group by outcome"),
		readInto(ctx, q, &c.Facts, `
			select status as label, string_agg(distinct fact, ', ' order by fact) as names
			from `+latestFacts+` where status != 'declared' or declared is not null group by status`))
	if err == nil {
		c.WarmUps, err = readOne[WarmUps](ctx, q, `
			select count(*) as trials, count(*) filter (warm) as warmed
			from (select bool_or(phase = 'warmup') as warm from requests where stage not in ('cold', 'quality', 'fidelity', 'disagreement', 'import') group by cell, trial)`)
	}
	if err == nil && slices.Contains(tables, "cold") {
		c.ColdKinds, err = readTexts(ctx, q, "select distinct kind as text from cold order by text")
	}
	if err == nil && slices.Contains(tables, "energy") {
		c.Power, err = readOne[PowerSources](ctx, q, "select count(wall_watts) > 0 as wall, count(device_watts) > 0 as cards from energy")
	}
	if err == nil && slices.Contains(tables, "noise") {
		c.Noise, err = read[NoiseExtent](ctx, q, `
			select metric = 'requests_per_s' as throughput, round(100 * min(floor), 1) as percent_min, round(100 * max(floor), 1) as percent_max,
				min(repeats) as repeats_min, max(repeats) as repeats_max
			from noise where stage = 'noise' and metric in ('requests_per_s', 'e2e_at_slo_ms') and floor is not null group by metric`)
	}
	return c, err
}

func readInto[T any](ctx context.Context, q row.Query, rows *[]T, sql string) (err error) {
	*rows, err = read[T](ctx, q, sql)
	return err
}
