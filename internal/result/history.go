package result

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"assay/internal/row"
)

// The figures of the decision that a history can follow besides the cost.
const (
	RequestsPerHour Figure = "requests_per_hour"
	FeasibleLoad    Figure = "feasible_load"
	PeakTokensPerS  Figure = "peak_output_tokens_per_s"
	PeakInputPerS   Figure = "peak_input_tokens_per_s"
)

// QualitySet names the set that a figure is the score on.
func (f Figure) QualitySet() (name string, ok bool) { return strings.CutPrefix(string(f), "quality:") }

// HistoryOf says which history is wanted.
type HistoryOf struct {
	// Experiment is by default that of the store's latest run. With AnyExperiment, every run counts that has the cells.
	Experiment    string
	AnyExperiment bool
	// Metric is by default the first of the cost, the capacity, the median latency and any other that the cells have.
	Metric Figure
	// Cells picks among the names of all that the runs have.
	Cells func(all []string) ([]string, error)
	// Caveats asks for those of a lone cell.
	Caveats bool
}

// History is one metric of some cells in many runs.
type History struct {
	// Experiment is empty if the runs may be of any.
	Experiment string
	Metric     Figure
	// Rows are in commit order, and within a run in the order of its cells. There is at least one.
	Rows []*PastCell
	// Caveats each name their run where others name a cell.
	Caveats []Caveat
	// Retracted and Unfinished count the runs that are left out for being so.
	Retracted, Unfinished int
	// LeftOut says which runs are damaged, and what else of the store cannot be read.
	LeftOut error
}

// PastRun is one run of a history.
type PastRun struct {
	Header
	// Place counts from 0, in commit order. Placed is false where no repository has the commit, so that only the time of measuring placed it.
	Place  int
	Placed bool
	// After is the last run at its commit or at an ancestor, or failing those the one before it. The first has none.
	After             *PastRun
	Derived, Imported bool
	// Origin is the run that it is in the end derived from, or its own id.
	Origin string
}

// PastFigure is the metric of one cell in one run, with its circumstances.
type PastFigure struct {
	RunID    string   `col:"run_id"`
	Cell     string   `col:"cell"`
	Position int64    `col:"position"`
	Value    *float64 `col:"value"`
	Low      *float64 `col:"low"`
	High     *float64 `col:"high"`
	// Lost means that the run showed the cell to have no such figure, and Testable that a comparison has a range to go by.
	Lost       bool    `col:"lost"`
	Testable   bool    `col:"testable"`
	Eligible   bool    `col:"eligible"`
	Reason     string  `col:"reason"`
	Simulated  bool    `col:"simulated"`
	SLO        string  `col:"slo"`
	Percentile float64 `col:"percentile"`
	Method     int64   `col:"method"`
	// CapacityLoad is nil unless the metric is one of the decision's.
	CapacityLoad *float64 `col:"feasible_load"`
	// ReusedFrom is the run that measured the cell, if this one holds a copy.
	ReusedFrom string `col:"reused_from"`
	// Terms are equal where two figures can be compared. Each is NAME=VALUE on a line.
	Terms                 string   `col:"terms"`
	Currency              string   `col:"currency"`
	PerHour               *float64 `col:"per_hour"`
	PerMillionInput       *float64 `col:"per_million_input"`
	PerMillionCachedInput *float64 `col:"per_million_cached_input"`
	PerMillionOutput      *float64 `col:"per_million_output"`
}

// Measured is false where the run says nothing of the metric.
func (f PastFigure) Measured() bool { return f.Value != nil || f.Lost }

// HasInterval reports whether both ends are known.
func (f PastFigure) HasInterval() bool { return f.Value != nil && f.Low != nil && f.High != nil }

// Rates are the cell's price.
func (f PastFigure) Rates() Circumstances {
	return Circumstances{
		Currency: f.Currency, PerHour: f.PerHour,
		PerMillionInput: f.PerMillionInput, PerMillionCachedInput: f.PerMillionCachedInput, PerMillionOutput: f.PerMillionOutput,
	}
}

// Unlike names the terms in which two figures differ.
func (f PastFigure) Unlike(other PastFigure) (names []string) {
	theirs := strings.Split(other.Terms, "\n")
	for term := range strings.SplitSeq(f.Terms, "\n") {
		if name, _, _ := strings.Cut(term, "="); !slices.Contains(theirs, term) {
			names = append(names, name)
		}
	}
	return names
}

// PastCell is one row of a history.
type PastCell struct {
	PastFigure
	Run *PastRun
	// PassedOver means that another run stands better for the commit. Such a row is held against none, and none against it.
	PassedOver bool
	// Before is the nearest earlier row that is measured and stands for its commit, and Follows the nearest of those with the same terms.
	// Baseline is what the row is held against: the same, unless only an earlier one is testable.
	Before, Follows, Baseline *PastCell
	PastVerdict
}

// PastVerdict is what `assay compare` says of a row and its baseline.
type PastVerdict struct {
	Verdict string `col:"verdict"`
	// StepsAtOnePrice means that a cost would differ beyond the noise at the baseline's price too.
	// MostlyWork means that the throughput, or the number of tokens, has moved by more than the price.
	StepsAtOnePrice bool `col:"steps_at_one_price"`
	MostlyWork      bool `col:"mostly_work"`
}

// IsStep reports whether the row differs from its baseline beyond the noise.
func (c *PastCell) IsStep() bool { return c.Verdict == "better" || c.Verdict == "worse" }

// Changed is nil where the data cannot say.
func (c *PastCell) Changed() *bool {
	if c.IsStep() || (c.Verdict == "equivalent" || c.Verdict == "within_noise") && c.HasInterval() && c.Baseline.HasInterval() {
		return new(c.IsStep())
	}
	return nil
}

// Change is the value over the baseline's, less 1.
func (c *PastCell) Change() *float64 {
	if c.Baseline == nil || c.Value == nil || c.Baseline.Value == nil || *c.Baseline.Value <= 0 {
		return nil
	}
	return new(*c.Value / *c.Baseline.Value - 1)
}

// IsCopy reports whether the row only repeats the measurement that it follows, as a reused or derived run does.
func (c *PastCell) IsCopy() bool {
	origin := func(c *PastCell) string { return cmp.Or(c.ReusedFrom, c.Run.Origin) }
	return c.Follows != nil && origin(c) == origin(c.Follows) && equal(c.Value, c.Follows.Value)
}

// Repriced reports whether the row has another price than its baseline.
func (c *PastCell) Repriced() bool {
	b := c.Baseline
	return b != nil && (!equal(c.PerHour, b.PerHour) || !equal(c.PerMillionInput, b.PerMillionInput) ||
		!equal(c.PerMillionCachedInput, b.PerMillionCachedInput) || !equal(c.PerMillionOutput, b.PerMillionOutput))
}

// Work names what moves the cost at one price.
func (f PastFigure) Work() string {
	if f.PerHour == nil && !f.Lost {
		return "tokens"
	}
	return "speed"
}

// Cause says what made a step in cost.
func (c *PastCell) Cause() string {
	switch {
	case !c.IsStep():
		return ""
	case c.Lost || !c.Repriced():
		return c.Work()
	case c.StepsAtOnePrice || c.MostlyWork:
		return "price and " + c.Work()
	}
	return "price"
}

func equal(a, b *float64) bool { return a == b || a != nil && b != nil && *a == *b }

// These read the tables of artifacts/sql/history.

// ReadPastCellNames lists the cells that any run has.
func ReadPastCellNames(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select cell as text from past_declared_cells group by cell order by min(position), cell")
}

// ReadPastMetrics lists the metrics for which a picked cell has a value, in one run or, for "", in any.
func ReadPastMetrics(ctx context.Context, q row.Query, runID string) ([]string, error) {
	return readTexts(ctx, q, `
		select distinct metric as text from figures semi join picked using (cell) semi join past_runs using (run_id)
		where value is not null and `+sqlText(runID)+` in ('', run_id) order by metric`)
}

// ReadPastFigures has a row for each picked cell of each run, in no order.
func ReadPastFigures(ctx context.Context, q row.Query) ([]PastFigure, error) {
	return read[PastFigure](ctx, q, `
		select * replace (array_to_string([replace(term, chr(10), ' ') for term in terms], chr(10)) as terms) from judged_series semi join picked using (cell)`)
}

// Judged is the judgement of a cell between two runs.
type Judged struct {
	RunID         string `col:"run_id"`
	BaselineRunID string `col:"baseline_run_id"`
	Cell          string `col:"cell"`
	PastVerdict
}

// ReadPastVerdicts has a row for each picked cell that two runs which are held together can be compared on.
func ReadPastVerdicts(ctx context.Context, q row.Query) ([]Judged, error) {
	return read[Judged](ctx, q, "from verdicts semi join picked using (cell)")
}

// ReadPastCaveats reads those that bear on the metric of the one picked cell. Each names its run in place of the cell.
func ReadPastCaveats(ctx context.Context, q row.Query, metric Figure) ([]Caveat, error) {
	subjects := []string{"all", "latency", "throughput"}
	if _, scored := metric.QualitySet(); scored {
		subjects = []string{"all", "quality"}
	} else if metric == CostPerRequest {
		subjects = []string{"all", "cost", "capacity"}
	} else if metric == RequestsPerHour || metric == FeasibleLoad {
		subjects = []string{"all", "capacity"}
	}
	return read[Caveat](ctx, q, `
		select run_id as cell, kind, text, qualifies from past_caveats c
		where list_contains(`+sqlTexts(subjects)+`, qualifies) and kind != 'overlap' and (c.cell is null or c.cell in (from picked))
		order by c.rowid`)
}
