package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/spec"
)

// sayReading says how the file was read, so that a reader who knows the traffic can see a misreading.
func (w fleet) sayReading() string {
	d, values := w.demand, "counts"
	if d.RatePer != 0 {
		values = "rates per " + strings.TrimPrefix(words.Length(d.RatePer), "1 ")
	}
	return fmt.Sprintf("%s: %s from %q in steps of %s, with %q as %s: %s requests, at most %s an hour",
		d.Path, words.Length(d.Span), d.Start, words.Length(d.Step), d.Column, values, Count.Format(d.Requests()), Count.Format(w.busiest()))
}

func (w fleet) busiest() float64 {
	return slices.MaxFunc(w.demand.Hours, func(a, b spec.DemandHour) int { return cmp.Compare(a.Rate, b.Rate) }).Rate
}

func (w fleet) sayBasis() string {
	utilization := 1.0
	if c := find(w.Cells, func(c *result.Cell) bool { return c.Utilization != nil }); c != nil {
		utilization = *c.Utilization
	}
	return joined("; ",
		"copies are sized with "+words.Percent(w.headroom)+" headroom"+when(utilization < 1, ", which takes the place of the run's "+words.Percent(utilization)+" utilization"),
		when(w.hasDeployments(), "a copy is a whole deployment, with all its servers"),
		"scaling is taken to be instant and free",
		when(len(w.rows) > maxRows, "--format csv has all "+words.Plural(len(w.rows), "eligible cell")))
}

// cautions are what could make the bills wrong: in the file, in the sizing, and in the run.
func (w fleet) cautions() []string {
	return slices.Concat(w.demand.Notes, said(w.sayShortOfHeadroom(), w.sayPeaks(), w.sayTiny(), w.sayPastTheRental()), w.graveCaveats())
}

func (w fleet) sayShortOfHeadroom() string {
	short := where(w.rows, func(r *result.Fleet) bool { return !r.ByToken && orNaN(r.HeadroomNeeded) > w.headroom+1e-9 })
	if short == nil {
		return ""
	}
	needed := slices.Max(each(short, func(r *result.Fleet) float64 { return *r.HeadroomNeeded }))
	return fmt.Sprintf("%s: the load to run at is further below the estimated capacity than the headroom covers, so a full copy may miss the SLO; --headroom %s covers it",
		w.list(short), words.Exact(math.Ceil(100*needed-1e-9)/100))
}

// sayPeaks speaks of what sizing by the hour does not see.
func (w fleet) sayPeaks() string {
	if w.demand.Step > time.Hour {
		return "a step of " + words.Length(w.demand.Step) + " hides the peaks: each row is spread evenly over its hours, so the copies and the fixed bill are likely too low"
	}
	bursts := where(w.demand.Hours, func(h spec.DemandHour) bool { return h.Burst > h.Rate*(1+w.headroom+1e-9) })
	if bursts == nil {
		return ""
	}
	worst := slices.Max(each(bursts, func(h spec.DemandHour) float64 { return h.Burst/h.Rate - 1 }))
	var overrun string
	if r := find(w.leaders(), func(r *result.Fleet) bool { return r.Peak != nil }); r != nil {
		overrun = fmt.Sprintf("; in %s of them a burst is more than that hour's copies of %s hold", pick(r.HoursOverrun == 0, "none", words.Count(r.HoursOverrun)), w.names[r.Cell])
	}
	return fmt.Sprintf("bursts exceed the headroom in %s, with a step up to %s above its hour's mean%s", words.Plural(len(bursts), "hour"), words.Percent(worst), overrun)
}

// sayTiny speaks of a demand so small that it may be rates under the head of counts.
func (w fleet) sayTiny() string {
	const tiny = 0.01
	busiest := w.busiest()
	fills := func(r *result.Fleet) bool { return busiest >= tiny*orNaN(w.run.Cell(r.Cell).RequestsPerHour) }
	return when(w.rows != nil && w.demand.RatePer == 0 && busiest > 0 && !slices.ContainsFunc(w.rows, fills),
		fmt.Sprintf("the busiest hour fills under 1 %% of any one copy; if %q holds rates, head it requests_per_second or requests_per_minute", w.demand.Column))
}

func (w fleet) sayPastTheRental() string {
	return around("", w.list(where(w.rows, func(r *result.Fleet) bool {
		return r.ByToken && w.busiest() > orNaN(w.run.Cell(r.Cell).RequestsPerHour)
	})),
		": the busiest hour has more requests than it was shown to hold, so its bill assumes that the provider takes them within the SLO")
}

// graveCaveats undermine the run's own answer, or a cell that this one names or cannot rule out.
func (w fleet) graveCaveats() []string {
	undermines, named := w.undermining(), map[string]bool{}
	for _, r := range w.rows {
		named[r.Cell] = r.CheapestFixed || r.CheapestScaled || r.OverlapsFixed || r.OverlapsScaled || r.ByToken
	}
	caveats := where(w.fieldCaveats, func(c result.Caveat) bool { return undermines(c) || named[c.Cell] && gravityOf(c) >= grave })
	return each(merged(caveats, w.names, leading([]*result.Workload{w.field})), mergedCaveat.labelled)
}
