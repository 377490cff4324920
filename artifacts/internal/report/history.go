package report

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

// history has the cell's row of each run, oldest first. Two costs are alike when their terms are.
const history = `
	select d.*, r.experiment, r.dirty, r.started_at, r.parent_run_id, c.slo, c.scenario, k.price_per_hour, k.utilization,
		concat_ws(chr(31), w.content, c.scenario, c.arrivals, c.slo, e.method, e.utilization, d.simulated, d.currency) as terms
	from decision d
	join runs r using (run_id) join experiment e using (run_id) join declared_cells c using (run_id, cell)
	left join costs k using (run_id, cell)
	left join workloads w on (w.run_id, w.workload) = (d.run_id, d.workload)
	where d.cell = `

// OfHistory is the page of one cell's cost in every run that the query covers.
func OfHistory(query Query, name string) (*Page, error) {
	d := &reader{query: query}
	runs := d.rows(history + literal(name) + " order by r.started_at, d.run_id")
	if len(runs) == 0 {
		return nil, cmp.Or(d.err, errors.New("no finished run that is not retracted has the cell "+name))
	}
	latest, short := runs[len(runs)-1], map[string]string{}
	for _, r := range runs {
		commit, id := r.text("git_commit"), r.text("run_id")
		r["commit"], r["run"] = pick(len(commit) < 40, "no commit", commit[:min(7, len(commit))]+pick(r.is("dirty"), "+", "")), id[max(0, len(id)-8):]
		r["alike"], short[id] = r["terms"] == latest["terms"], r.text("run")
		// The decision's marks belong to one run's contest, and would mislead here.
		delete(r, "chosen")
	}
	alike := with(runs, "alike", true)
	// Here a caveat singles out a run, where elsewhere it singles out a cell.
	caveats := d.rows(`
		select run_id as cell, kind, text from caveats
		where qualifies in ('all', 'cost', 'capacity') and kind != 'overlap' and (caveats.cell is null or caveats.cell = ` + literal(name) + ")")
	caveats = where(caveats, func(c Row) bool { return short[c.text("cell")] != "" })
	slices.Reverse(runs)
	b := abridged("history", runs, nil, textColumn("Commit", "commit"), textColumn("Run", "run"),
		worded("Started", func(r Row) string { at, _ := r["started_at"].(time.Time); return at.UTC().Format("2006-01-02 15:04") }),
		numbers("Cost per 1,000 requests", words.PerThousand, "cost_per_request", "cost_per_request_low", "cost_per_request_high"),
		textColumn("In", "currency"), numbers("Price an hour", words.Figure, "price_per_hour"), numbers("Capacity", words.Exact, "feasible_load"), textColumn("SLO", "slo"),
		worded("Note", func(r Row) string {
			return joined("; ", pick(r.is("alike"), "", "not comparable with the latest"), pick(r["parent_run_id"] == nil, "", "derived"), r.text("reason"))
		}))
	b.Lead = pick(latest.is("simulated"), "Simulated: ", "") + trend(latest, alike)
	b.Figures = drawn(costOverTime(alike))
	b.Text = joined(" ", b.Text, "A + marks uncommitted inputs. Retracted and unfinished runs are left out.",
		pick(len(alike) < len(runs), "A run with another workload, scenario, SLO, currency, utilization or method is not plotted.", ""))
	b.Caveats = gather(caveats, short, func(c Row) bool { return c["cell"] == latest["run_id"] })
	marks := where(caveats, func(c Row) bool {
		return slices.ContainsFunc(alike, func(r Row) bool { return r["run_id"] == c["cell"] })
	})
	for _, c := range marks {
		c["cell"] = nil
	}
	return &Page{Title: name, Byline: "Cost in " + words.Plural(len(runs), "run"), Banners: banners("", marks), Sections: []section{{"Cost across commits", []block{b}}}}, d.err
}

func trend(latest Row, alike []Row) string {
	if !latest.has("cost_per_request") {
		return "At " + latest.text("commit") + " the cell has no cost (" + latest.text("reason") + ")."
	}
	text := "At " + latest.text("commit") + " it costs " + costTip(latest)
	if oldest := having(alike, "cost_per_request")[0]; oldest["run_id"] != latest["run_id"] {
		text += ", against " + oldest.say("cost_per_request", words.PerThousand) +
			around(" (", oldest.between("cost_per_request_low", "cost_per_request_high", words.PerThousand), ")") + " at " + oldest.text("commit")
	}
	return text + "."
}

func costOverTime(runs []Row) figure {
	s := chart.Series{Line: true}
	axis := chart.Axis{Label: "commit, in the order measured", Tight: true, Reach: []float64{-0.3, float64(len(runs)) - 0.7},
		Say: func(i float64) string { return runs[int(i)].text("commit") }}
	for i, r := range runs {
		s.Points = append(s.Points, chart.Point{
			X: float64(i), Y: 1000 * r.number("cost_per_request"), Range: r.span("cost_per_request_low", "cost_per_request_high", 1000),
			Hollow: !r.is("eligible"), Tip: lines(r.text("commit")+", run "+r.text("run"), costTip(r), r.text("reason")),
		})
		if (len(runs)-1-i)%int(math.Ceil(float64(len(runs))/5)) == 0 {
			axis.Ticks = append(axis.Ticks, float64(i))
		}
	}
	return figure{"history", "Cost at the SLO, with its range", "Two costs differ only where their ranges do not overlap. A gap is a run with no cost.",
		&chart.Chart{X: axis, Y: chart.Axis{Label: first(runs).text("currency") + " per 1,000 requests"}, Series: []chart.Series{s}}}
}
