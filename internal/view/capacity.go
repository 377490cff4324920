package view

import (
	"cmp"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// swept are the points of a cell's curve, by load.
func swept(c *result.Cell) []*result.Point {
	var points []*result.Point
	for i := range c.Points {
		if p := &c.Points[i]; p.Stage == "sweep" || p.Stage == "import" {
			points = append(points, p)
		}
	}
	return points
}

func anySwept(w *workload, fits func(*result.Point) bool) bool {
	return slices.ContainsFunc(w.Cells, func(c *result.Cell) bool { return slices.ContainsFunc(swept(c), fits) })
}

func capacityEvidence(w *workload) Block {
	limited := w.terms.limited()
	charts := each(limited, func(m result.Metric) Chart { return latencyByThroughput(w, m) })
	charts = nonEmpty(append(charts, latencyByLoad(w, limited[0]), throughputByLoad(w), outcomesByLoad(w))...)
	if len(charts)%2 == 1 {
		// Throughput and outcomes belong side by side.
		charts = slices.DeleteFunc(charts, func(c Chart) bool { return c.Kind == "latency-by-load" })
	}
	t, load := &Table{Kind: "curves"}, w.terms.load().unit
	for _, c := range w.Cells {
		if c.LastLoad != nil {
			w.addRankedRow(t, c,
				number("Capacity", load, c.CapacityLoad),
				number("Plateau from", load, c.PlateauLoad),
				number("Peak at", load, c.PeakLoad),
				number("Peak "+w.terms.tokens()+"tokens/s", Plain, c.Peak()),
				text("Collapse", pick(c.CollapseLoad != nil, "at "+load.say(c.CollapseLoad), "none up to "+load.say(c.LastLoad))),
				text("Past the peak", when(!same(c.PeakLoad, c.LastLoad), c.PastThePeak)))
		}
	}
	return Block{Charts: charts, Inner: []Block{abridged(t)}, Caveats: caveatsOn(w, "capacity", "throughput")}
}

type landmark struct {
	name string
	load *float64
}

func landmarks(c result.Curve) []landmark {
	return []landmark{{"peak", c.PeakLoad}, {"plateau", c.PlateauLoad}, {"collapse", c.CollapseLoad}}
}

// sayCurve is a cell's curve in one line, to stand over its points.
func sayCurve(c result.Curve) string {
	if c.LastLoad == nil {
		return ""
	}
	marks := each(landmarks(c), func(l landmark) string { return pick(l.load == nil, "no "+l.name, l.name+" at "+Setting.say(l.load)) })
	return joined(", ", marks...) + when(c.CollapseLoad == nil, " up to "+Setting.say(c.LastLoad)) + around("; ", c.PastThePeak, "")
}

func landmarksAt(c *result.Cell, load *float64) string {
	return joined(", ", each(append([]landmark{{"capacity", c.CapacityLoad}}, landmarks(c.Curve)...),
		func(l landmark) string { return when(same(l.load, load), l.name) })...)
}

func sayFailures(f result.Failures) string {
	say := func(n int64, outcome string) string {
		if n == 0 {
			return ""
		}
		return words.Count(n) + " " + outcome
	}
	return joined(", ", say(f.Timeout, "timeout"), say(f.Rejected, "rejected"), say(f.ContextOverflow, "context overflow"),
		say(f.BadRequest, "bad request"), say(f.ServerError, "server error"), say(f.Truncated, "truncated"), say(f.Malformed, "malformed"),
		say(f.Short, "short"), say(f.Connection, "connection"), say(f.Client, "client"))
}

func validOf(valid, requests int64) string {
	return words.Count(valid) + " valid of " + words.Count(requests) + " requests"
}

func pointTip(w *workload, c *result.Cell, p *result.Point) string {
	tip := []string{
		w.names[c.Name] + " at " + w.terms.sayLoad(p.Load) + around(" (", landmarksAt(c, p.Load), ")"), "verdict: " + spaced(p.Verdict),
		joined(", ", around("", Plain.say(w.terms.throughput(p)), " "+w.terms.tokens()+"tokens/s"), around("", Plain.say(p.RequestsPerS), " requests/s")),
	}
	for _, m := range w.terms.limited() {
		tip = append(tip, around(w.terms.atSLO(m)+" ", Milliseconds.say(p.Latency(m).AtSLO), ""))
	}
	return lines(append(tip, validOf(p.ValidRequests, p.Requests), sayFailures(p.Failures),
		when(p.EndedEarly.Value != "", "ended early"+when(p.Overdue.Value > 0, ", with "+words.Count(p.Overdue.Value)+" overdue")))...)
}

// coordinate places a point on one axis.
type coordinate func(*result.Point) *float64

func byLoad(p *result.Point) *float64 { return p.Load }

func byLatency(m result.Metric) coordinate {
	return func(p *result.Point) *float64 { return p.Latency(m).AtSLO }
}

// byThroughput is tokens where they were counted, and else requests.
func byThroughput(w *workload) (Axis, coordinate) {
	if anySwept(w, func(p *result.Point) bool { return w.terms.throughput(p) != nil }) {
		return Axis{Label: "valid " + cmp.Or(w.terms.tokens(), "output ") + "tokens/s"}, w.terms.throughput
	}
	return Axis{Label: "valid requests/s"}, func(p *result.Point) *float64 { return p.RequestsPerS }
}

// curves draws a line for each cell. Landmarks may be named on the first, and are in every featured line's hover text.
func curves(w *workload, cells []*result.Cell, labelled bool, x, y coordinate) []Series {
	var all []Series
	for i, c := range cells {
		s := w.series(c)
		s.Line, s.Bare = true, !w.isFeatured(c.Name)
		for _, p := range swept(c) {
			mark := Mark{X: orNaN(x(p)), Y: orNaN(y(p)), Hollow: p.Verdict != "pass"}
			if !s.Bare {
				mark.Tip, mark.Label = pointTip(w, c, p), when(labelled && i == 0, landmarksAt(c, p.Load))
			}
			s.Marks = append(s.Marks, mark)
		}
		all = append(all, s)
	}
	return all
}

func whoseLandmarks(w *workload) string {
	return when(len(w.Cells) > 1, "The labels are those of "+w.names[w.featured[0].Name]+".")
}

func loadAxis(w *workload) Axis { return Axis{Label: w.terms.load().long, Log: true} }

const hollowDidNotPass = "A hollow mark did not pass."

func latencyByThroughput(w *workload, m result.Metric) Chart {
	axis, throughput := byThroughput(w)
	return Chart{
		Kind: "curve-" + metricWords[m].key, Title: metricWords[m].title + " against throughput",
		Note: joined(" ", when(w.terms.LimitMS(m) != nil, "The shaded region is inside this limit."), hollowDidNotPass, whoseLandmarks(w)),
		X:    axis, Y: timeAxis(w.terms.atSLO(m)), Rules: []Rule{w.terms.limitRule(m)},
		Series: curves(w, w.featuredFirst(), true, throughput, byLatency(m)),
	}
}

func latencyByLoad(w *workload, m result.Metric) Chart {
	return Chart{
		Kind: "latency-by-load", Title: metricWords[m].title + " by load",
		Note: joined(" ", "Failures count as infinitely slow, so a line ends where they reach the percentile.", w.onlyFeatured()),
		X:    loadAxis(w), Y: timeAxis(w.terms.atSLO(m)), Rules: []Rule{w.terms.limitRule(m)},
		Series: curves(w, w.featured, false, byLoad, byLatency(m)),
	}
}

func throughputByLoad(w *workload) Chart {
	axis, throughput := byThroughput(w)
	return Chart{
		Kind: "throughput", Title: "Throughput by load",
		Note: joined(" ", "A load that failed has no throughput.", whoseLandmarks(w), w.onlyFeatured()),
		X:    loadAxis(w), Y: axis, Rules: []Rule{{At: orNaN(w.featured[0].CollapseLoad), Vertical: true, Label: "collapse"}},
		Series: curves(w, w.featured, true, byLoad, throughput),
	}
}

func outcomesByLoad(w *workload) Chart {
	failed := anySwept(w, func(p *result.Point) bool { return p.Failed() > 0 })
	imported := anySwept(w, func(p *result.Point) bool { return p.Stage == "import" })
	return Chart{
		Kind: "outcomes", Title: "Outcomes by load",
		Note: joined(" ", pick(failed, "Hover gives the count of each outcome.", "No failure was recorded at any load."),
			when(imported, "An imported file may leave its failures out."), w.onlyFeatured()),
		X: loadAxis(w), Y: Axis{Label: "requests that failed", Unit: Share, Reach: []float64{0.05}},
		Rules: []Rule{{At: w.terms.MaxFailureRate, Label: "allowed", Good: -1}},
		Series: curves(w, w.featured, false, byLoad, func(p *result.Point) *float64 {
			return new(1 - float64(p.Requests-p.Failed())/float64(p.Requests))
		}),
	}
}
