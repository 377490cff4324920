package report

import (
	"slices"
	"strings"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

// gauges are the readings that are worth a plot over time, each with what it is multiplied by to be in its unit.
var gauges = []struct {
	metric, title, unit string
	scale               float64
}{
	{"batch", "Running batch", "requests", 1},
	{"queue", "Queue", "requests", 1},
	{"kv_usage", "KV cache in use", "%", 100},
	{"gpu_utilization", "Card utilisation", "%", 100},
	{"gpu_memory_controller", "Memory-controller load", "%", 100},
	{"gpu_memory_used_bytes", "Card memory in use", "GiB", 1.0 / (1 << 30)},
	{"gpu_power_w", "Card power", "W", 1},
	{"wall_power_w", "Power at the wall", "W", 1},
	{"process_memory_bytes", "The server's memory", "GiB", 1.0 / (1 << 30)},
}

// timelines has one trial of each cell that is named: the first at its capacity, or else at its everyday load.
// Each sixtieth of the trial keeps its highest reading, over all cards, so that no spike is thinned away.
const timelines = `,
	picked as (
		select t.cell, t.trial, t.load, greatest(t.length_ns, 1) as length_ns
		from trials t join own using (cell, machine) left join capacity k using (cell)
		where t.cell in ($cells) and t.status = 'complete' and (t.cell, t.trial) in (select (cell, trial) from telemetry)
		qualify 1 = row_number() over (partition by t.cell
			order by coalesce(t.stage = k.stage and t.load = k.load, false) desc, t.stage in ('noise', 'warm') desc, t.trial))
	select cell, metric, load, arg_max(at_ns, (value, at_ns)) / 1e9 as at_s, max(value) as value
	from telemetry join picked using (cell, trial)
	where isfinite(value) and at_ns >= 0
	group by cell, metric, load, at_ns * 60 // length_ns
	order by at_s`

func (w *workload) telemetry() block {
	if !slices.Contains(w.tables, "telemetry") {
		return block{}
	}
	var names []string
	for _, c := range w.featured {
		names = append(names, literal(c.text("cell")))
	}
	readings := w.ask(strings.Replace(timelines, "$cells", strings.Join(names, ", "), 1))
	b := block{Caveats: w.caveatsOn("energy")}
	for _, g := range gauges {
		plot := &chart.Chart{X: chart.Axis{Label: "seconds into the trial"}, Y: chart.Axis{Label: g.unit}}
		for _, c := range w.featured {
			s := w.series(c)
			s.Line, s.Bare = true, true
			for _, r := range with(with(readings, "metric", g.metric), "cell", c["cell"]) {
				value := g.scale * r.number("value")
				s.Points = append(s.Points, chart.Point{X: r.number("at_s"), Y: value, Tip: lines(w.nameOf(c)+" at "+w.loadOf(r),
					words.Figure(value)+" "+g.unit+" after "+r.say("at_s", words.Figure)+" s")})
			}
			plot.Series = append(plot.Series, s)
		}
		b.Figures = append(b.Figures, drawn(figure{"telemetry-" + g.metric, g.title, "", plot})...)
	}
	if len(b.Figures) > 0 {
		b.Figures[0].Note = joined(" ", "One trial of each cell: at its capacity, or else at its everyday load. A line follows the highest readings.", w.onlyFeatured())
	}
	b.Inner = []block{folded("Energy at each load", "energy", w.table("energy"), w.cellColumn(), textColumn("Stage", "stage"), numbers("Load", words.Exact, "load"),
		numbers("W at the wall", words.Figure, "wall_watts"), numbers("Tokens/J at the wall", words.Figure, "wall_tokens_per_joule"),
		numbers("W, cards only", words.Figure, "device_watts"), numbers("Tokens/J, cards only", words.Figure, "device_tokens_per_joule"))}
	return b
}
