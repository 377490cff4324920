package report

import (
	"slices"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

var failures = []string{"timeout", "rejected", "context_overflow", "bad_request", "server_error", "truncated", "malformed", "short", "connection", "client"}

// swept are the points of the curves, by cell and then by load.
func (w *workload) swept() []Row {
	return where(w.points, func(p Row) bool { return p["stage"] == "sweep" || p["stage"] == "import" })
}

func (w *workload) capacity() block {
	b := block{Caveats: w.caveatsOn("capacity", "throughput")}
	for _, metric := range w.limited() {
		b.Figures = append(b.Figures, w.latencyByThroughput(metric))
	}
	b.Figures = drawn(append(b.Figures, w.latencyByLoad(w.limited()[0]), w.throughputByLoad(), w.outcomesByLoad())...)
	if len(b.Figures)%2 == 1 {
		// Throughput and outcomes belong side by side.
		b.Figures = slices.DeleteFunc(b.Figures, func(f figure) bool { return f.Kind == "latency-by-load" })
	}
	b.Inner = []block{abridged("curves", having(w.cells, "last_load"), w.isFeatured, w.cellColumn(),
		numbers("Capacity", w.load, "feasible_load"), numbers("Plateau from", w.load, "plateau_load"), numbers("Peak at", w.load, "peak_load"),
		numbers("Peak tokens/s", words.Figure, "peak_output_tokens_per_s"),
		worded("Collapse", func(c Row) string {
			return pick(c.has("collapse_load"), "at "+c.say("collapse_load", w.load), "none up to "+c.say("last_load", w.load))
		}), worded("Past the peak", func(c Row) string { return pick(c["peak_load"] == c["last_load"], "", c.text("shape")) }))}
	return b
}

func failureCounts(p Row) string {
	var counts []string
	for _, outcome := range failures {
		if n := p.number(outcome + "_requests"); n > 0 {
			counts = append(counts, count(n)+" "+spaced(outcome))
		}
	}
	return joined(", ", counts...)
}

func landmarks(c, p Row) string {
	var names []string
	for _, mark := range [][2]string{{"feasible", "capacity"}, {"plateau", "plateau"}, {"peak", "peak"}, {"collapse", "collapse"}} {
		if c.number(mark[0]+"_load") == p.number("load") {
			names = append(names, mark[1])
		}
	}
	return joined(", ", names...)
}

func (w *workload) pointTip(c, p Row) string {
	tip := []string{
		w.nameOf(p) + " at " + w.loadOf(p) + around(" (", landmarks(c, p), ")"), "verdict: " + spaced(p.text("verdict")),
		joined(", ", around("", p.say("output_tokens_per_s", words.Figure), " tokens/s"), around("", p.say("requests_per_s", words.Figure), " requests/s")),
	}
	for _, metric := range w.limited() {
		tip = append(tip, around(w.atSLO(metric)+" ", p.say(metric+"_at_slo_ms", words.Millis), ""))
	}
	return lines(append(tip, p.say("valid_requests", count)+" valid of "+p.say("requests", count)+" requests", failureCounts(p))...)
}

// curves draws a line for each cell. Landmarks are named on the first, and are in every line's hover text.
func (w *workload) curves(cells []Row, labelled bool, place func(Row) (x, y float64)) []chart.Series {
	var all []chart.Series
	swept := w.swept()
	for _, c := range cells {
		s := w.series(c)
		s.Line, s.Bare = true, !w.isFeatured(c)
		for _, p := range with(swept, "cell", c["cell"]) {
			mark := chart.Point{Hollow: p["verdict"] != "pass"}
			if mark.X, mark.Y = place(p); !s.Bare {
				mark.Tip = w.pointTip(c, p)
			}
			if labelled && len(all) == 0 {
				mark.Label = landmarks(c, p)
			}
			s.Points = append(s.Points, mark)
		}
		all = append(all, s)
	}
	return all
}

func (w *workload) whoseLandmarks() string {
	return pick(len(w.cells) > 1, "The labels are those of "+w.nameOf(first(w.featured))+".", "")
}

// throughput is output tokens where they were counted, and else requests.
func (w *workload) throughput() (column, label string) {
	if having(w.points, "output_tokens_per_s") == nil {
		return "requests_per_s", "valid requests/s"
	}
	return "output_tokens_per_s", "valid output tokens/s"
}

func (w *workload) sloRule(metric string) []chart.Rule {
	return []chart.Rule{{At: w.limit(metric), Label: "SLO " + words.Millis(w.limit(metric)), Good: -1}}
}

func (w *workload) loadAxis() chart.Axis { return chart.Axis{Label: w.loadUnit(), Log: true} }

func (w *workload) latencyByThroughput(metric string) figure {
	throughput, label := w.throughput()
	note := joined(" ", pick(w.limit(metric) > 0, "The shaded region is inside this limit.", ""),
		"A hollow mark did not pass.", w.whoseLandmarks())
	return figure{"curve-" + metric, metricTitles[metric] + " against throughput", note, &chart.Chart{
		X: chart.Axis{Label: label}, Y: timeAxis(w.atSLO(metric)), Rules: w.sloRule(metric),
		Series: w.curves(w.featuredFirst(), true, func(p Row) (x, y float64) { return p.number(throughput), p.number(metric + "_at_slo_ms") }),
	}}
}

func (w *workload) latencyByLoad(metric string) figure {
	return figure{"latency-by-load", metricTitles[metric] + " by load", joined(" ", "Failures count as infinitely slow, so a line ends where they reach the percentile.", w.onlyFeatured()), &chart.Chart{
		X: w.loadAxis(), Y: timeAxis(w.atSLO(metric)), Rules: w.sloRule(metric),
		Series: w.curves(w.featured, false, func(p Row) (x, y float64) { return p.number("load"), p.number(metric + "_at_slo_ms") }),
	}}
}

func (w *workload) throughputByLoad() figure {
	throughput, label := w.throughput()
	plot := &chart.Chart{
		X: w.loadAxis(), Y: chart.Axis{Label: label},
		Rules:  []chart.Rule{{At: first(w.featured).number("collapse_load"), Vertical: true, Label: "collapse"}},
		Series: w.curves(w.featured, true, func(p Row) (x, y float64) { return p.number("load"), p.number(throughput) }),
	}
	return figure{"throughput", "Throughput by load", joined(" ",
		"A load that failed has no throughput.", w.whoseLandmarks(), w.onlyFeatured()), plot}
}

func (w *workload) outcomesByLoad() figure {
	plot := &chart.Chart{X: w.loadAxis(), Y: shareAxis("requests that failed")}
	plot.Y.Reach = []float64{0.05}
	plot.Rules = []chart.Rule{{At: w.declared().number("max_failure_rate"), Label: "allowed", Good: -1}}
	plot.Series = w.curves(w.featured, false, func(p Row) (x, y float64) {
		return p.number("load"), 1 - p.number("valid_requests")/p.number("requests")
	})
	failed := slices.ContainsFunc(w.swept(), func(p Row) bool { return p.number("valid_requests") < p.number("requests") })
	return figure{"outcomes", "Outcomes by load", joined(" ",
		pick(failed, "Hover gives the count of each outcome.", "No failure was recorded at any load."),
		pick(with(w.points, "stage", "import") != nil, "An imported file may leave its failures out.", ""), w.onlyFeatured()), plot}
}
