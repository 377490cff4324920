package report

import (
	"slices"
	"strings"
	"time"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

// Run is a run's tables, and what is known of it outside them.
type Run struct {
	Query                  Query
	Experiment, ID, Commit string
	Status, Tool           string
	Started                time.Time
	Dirty                  bool
	Decisions              []Decision
	// Checklist is pairs of a question and its answer.
	Checklist [][2]string
	Files     []File
}

// Decision is the decision on one workload, in words.
type Decision struct {
	Workload, Sentence string
	Details            []string
}

// File is one file of the experiment. Only those that configure it have their text.
type File struct{ Path, SHA256, Text string }

func (r *Run) byline() string {
	return joined(" · ", "Run "+r.ID, commitWords(r.Commit, r.Dirty), r.Started.UTC().Format("2 January 2006, 15:04 UTC"))
}

func commitWords(commit string, dirty bool) string {
	if len(commit) < 40 {
		return "no commit"
	}
	return "commit " + commit[:10] + pick(dirty, " with uncommitted inputs", "")
}

// OfRun is the page of one run: each workload's decision, then each one's evidence, then how to check it.
func OfRun(run *Run) (*Page, error) {
	d := &reader{query: run.Query}
	caveats := d.rows("from caveats")
	tables := distinct(d.rows("select table_name from information_schema.tables"), "table_name")
	cells := d.rows(`
		select d.*, c.* exclude (git_commit, run_id, cell, workload, baseline, simulated, currency, slo),
			(select slo from cells where cell = d.cell) as slo,
			k.stage as capacity_stage, costs.replicas, costs.monthly_spend, costs.demand_per_hour, costs.utilization, costs.price_per_hour,
			costs.billed_per_million_without_startup, costs.billed_per_million_with_startup, costs.output_tokens_per_unit_money,
			v.peak_load, v.plateau_load, v.collapse_load, v.shape, v.last_load
		from decision d join declared_cells c using (cell)
		left join capacity k using (cell) left join costs using (cell) left join curves v using (cell)
		order by d.chosen desc, d.eligible desc, d.cost_per_request nulls last, d.peak_output_tokens_per_s desc nulls last, c.position`)
	points := d.rows("from points order by load, stage")

	page := &Page{Title: run.Experiment, Byline: run.byline(), Banners: banners(run.Status, caveats)}
	decision := section{Title: "Decision"}
	var evidence []section
	for _, summary := range run.Decisions {
		w := newWorkload(d, with(cells, "workload", summary.Workload), points, caveats, tables)
		several := len(run.Decisions) > 1
		evidence = append(evidence, section{Title: "Evidence" + pick(several, " for workload "+w.name, ""), Blocks: w.evidence()})
		decision.Blocks = append(decision.Blocks, w.decision(summary, several)...)
	}
	if len(run.Decisions) > 1 {
		decision.Blocks = slices.Insert(decision.Blocks, 0, sideBySide(d, cells, tables))
	}
	page.Sections = slices.Concat([]section{decision}, evidence, []section{checklist(run, d), configuration(run, d), commands(run, caveats)})
	return page, d.err
}

// workload is the cells that compete for one workload. Nothing is ranked or plotted across workloads.
type workload struct {
	*reader
	name string
	// cells are in the decision's order. Those that are featured have a style of their own in every plot.
	cells, featured []Row
	points, caveats []Row
	tables          []string
	short           map[string]string
	styles          map[string]chart.Style
	// everyday is the stage and load at which cells are set side by side.
	everyday Row
}

func newWorkload(d *reader, cells, points, caveats []Row, tables []string) *workload {
	w := &workload{reader: d, name: first(cells).text("workload"), cells: cells, tables: tables,
		short: words.ShortNames(distinct(cells, "cell")), styles: map[string]chart.Style{}}
	w.points = w.own(points)
	w.caveats = where(caveats, func(c Row) bool { return c["cell"] == nil || w.short[c.text("cell")] != "" })
	peak := first(with(cells, "highest_peak", true)).text("cell")
	for _, c := range slices.Concat(with(cells, "chosen", true), with(cells, "baseline", true), with(cells, "cell", peak), cells) {
		if _, seen := w.styles[c.text("cell")]; !seen && len(w.styles) < pick(len(cells) > chart.Styles, 6, chart.Styles) {
			w.styles[c.text("cell")], w.featured = chart.Style(len(w.styles)), append(w.featured, c)
		}
	}
	w.everyday = first(w.ask(`
		select stage, load from points where cell in (select cell from own)
		group by stage, load
		order by stage in ('noise', 'warm') desc, count(*) desc, bool_or(valid_requests > 0) desc, stage = 'speed', stage, load
		limit 1`))
	return w
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// ask runs a query in which the table `own` has the workload's cells.
func (w *workload) ask(sql string) []Row {
	return w.rows("with own as (from cells where workload = " + literal(w.name) + ") " + sql)
}

// own keeps the workload's rows, in the decision's order of cells.
func (w *workload) own(rows []Row) []Row {
	byCell := map[string][]Row{}
	for _, r := range rows {
		byCell[r.text("cell")] = append(byCell[r.text("cell")], r)
	}
	var kept []Row
	for _, c := range w.cells {
		kept = append(kept, byCell[c.text("cell")]...)
	}
	return kept
}

// table reads the workload's rows of a table that an older run may lack.
func (w *workload) table(name string) []Row {
	if !slices.Contains(w.tables, name) {
		return nil
	}
	return w.own(w.ask("from " + name + " where cell in (select cell from own)"))
}

func (w *workload) nameOf(r Row) string { return w.short[r.text("cell")] }

func (w *workload) cellColumn() column { return worded("Cell", w.nameOf) }

func (w *workload) isFeatured(r Row) bool {
	_, ok := w.styles[r.text("cell")]
	return ok
}

// series starts the series of a row's cell.
func (w *workload) series(r Row) chart.Series {
	if !w.isFeatured(r) {
		return chart.Series{Name: words.Plural(len(w.cells)-len(w.featured), "other cell"), Style: chart.Muted}
	}
	c := first(with(w.featured, "cell", r["cell"]))
	role := joined(", ", pick(c.is("chosen"), "chosen", ""), pick(c.is("baseline"), "baseline", ""))
	return chart.Series{Name: w.nameOf(c) + around(" (", role, ")"), Style: w.styles[c.text("cell")]}
}

// featuredFirst lists every cell in the order of a legend.
func (w *workload) featuredFirst() []Row {
	return slices.Concat(w.featured, where(w.cells, func(c Row) bool { return !w.isFeatured(c) }))
}

// onlyFeatured is the note of a figure that has no room for every cell.
func (w *workload) onlyFeatured() string {
	return pick(len(w.featured) < len(w.cells), "Shows "+count(float64(len(w.featured)))+" of "+words.Plural(len(w.cells), "cell")+".", "")
}

func atPoint(rows []Row, stage, load any) []Row {
	return with(with(rows, "stage", stage), "load", load)
}

func (w *workload) atEveryday(rows []Row) []Row {
	return atPoint(rows, w.everyday["stage"], w.everyday["load"])
}
