package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// history is a metric's course in each of some cells.
type history struct {
	result.History
	courses []*course
	names   shortNames
	// These are the metric's. Its title can open a line.
	name, title string
	unit        Unit
	// subject is the run that the history is drawn for, if there is one.
	subject string
}

// course is one cell's rows, in commit order.
type course struct {
	rows []*result.PastCell
	// latest is the last row that stands for its commit and is measured, if any is, or the subject's.
	latest *result.PastCell
	// alike are the measured rows that stand for their commits and can be compared with the latest.
	alike []*result.PastCell
}

func newHistory(h result.History, subject string) *history {
	v := &history{History: h, subject: subject}
	var cells []string
	for cell, rows := range groups(h.Rows, func(r *result.PastCell) string { return r.Cell }) {
		c := &course{rows: rows, latest: rows[len(rows)-1]}
		standing := where(rows, func(r *result.PastCell) bool { return !r.PassedOver })
		measured := where(standing, func(r *result.PastCell) bool { return r.Measured() })
		if best := pick(measured != nil, measured, standing); best != nil {
			c.latest = cmp.Or(find(best, func(r *result.PastCell) bool { return r.RunID == subject }), best[len(best)-1])
		}
		c.alike = where(measured, func(r *result.PastCell) bool { return r.Terms == c.latest.Terms })
		v.courses, cells = append(v.courses, c), append(cells, cell)
	}
	v.names = words.ShortNames(cells)
	v.name, v.unit = metricOfHistory(h.Metric, h.Rows[0].Percentile)
	m, statistic, isLatency := h.Metric.Latency()
	if statistic == result.AtSLO && v.any(func(r *result.PastCell) bool { return r.Percentile != h.Rows[0].Percentile }) {
		v.name = metricWords[m].name + " at the SLO's percentile"
	}
	v.title = pick(isLatency, v.name, capital(v.name))
	return v
}

func metricOfHistory(f result.Figure, sloPercentile float64) (string, Unit) {
	if set, scored := f.QualitySet(); scored {
		return "score on " + set, Plain
	}
	switch f {
	case result.RequestsPerHour:
		return "capacity in requests an hour", Plain
	case result.FeasibleLoad:
		return "load to run at", Setting
	case result.PeakTokensPerS:
		return "peak output tokens/s", Plain
	case result.PeakInputPerS:
		return "peak input tokens/s", Plain
	}
	return figureWords(f, sloPercentile)
}

func (h *history) isCost() bool { return h.Metric == result.CostPerRequest }

func (h *history) runs() (runs []*result.PastRun) {
	return slices.Compact(each(h.Rows, func(r *result.PastCell) *result.PastRun { return r.Run }))
}

func (h *history) any(fits func(*result.PastCell) bool) bool {
	return slices.ContainsFunc(h.Rows, fits)
}

func (h *history) steps() []*result.PastCell { return where(h.Rows, (*result.PastCell).IsStep) }

// OfHistory is the page of one metric in many runs: the latest values and the steps, and then each run.
func OfHistory(of result.History) Page {
	h := newHistory(of, "")
	runs, title := words.Plural(len(h.runs()), "run"), pick(len(h.courses) == 1, h.Rows[0].Cell, h.Experiment)
	opening := Block{Lead: h.answer(), Charts: h.charts()}
	if len(h.courses) > 1 {
		opening = cut(opening, h.latestTable())
	} else {
		opening = opening.inBrief("")
	}
	blocks := []Block{opening}
	if len(h.courses) > mostPlots {
		blocks = append(blocks, Block{Text: fmt.Sprintf("Only %d cells are plotted, those with steps first. --cells picks others.", mostPlots)})
	}
	// In a long history most steps are small ones by chance, and would crowd out the others.
	if steps := h.steps(); len(steps) > maxRows {
		blocks = append(blocks, cut(Block{Heading: "Steps, largest first"}, h.stepsTable(largestFirst(steps))))
	} else if slices.Reverse(steps); steps != nil {
		blocks = append(blocks, cut(Block{Heading: "Steps, newest first"}, h.stepsTable(steps)))
	}
	rows := cut(Block{Heading: "Runs, newest first"}, h.runsTable())
	if len(h.courses) > 1 && len(h.Rows) > maxRows {
		rows.brief = nil
	}
	ids := shortNames{}
	for _, run := range h.runs() {
		ids[run.ID] = ShortID(run.ID)
	}
	notes := Block{Heading: "Notes", Items: h.notes()}
	notes.Caveats = gather(ids.own(h.Caveats), ids, func(id string) bool { return id == h.courses[0].latest.RunID })
	return Page{
		Title: title, Byline: h.title + " in " + runs, Banners: h.banners(),
		Sections:   []Section{{Title: pick(h.isCost(), "Cost", h.title) + " across commits", Blocks: append(blocks, rows, notes.inBrief("Notes"))}},
		briefTitle: fmt.Sprintf("%s: %s in %s", title, h.name, runs),
	}
}

// cut gives a block a table that is abridged in brief too, since a history grows without end.
func cut(b Block, t *Table) Block {
	short := abridged(t)
	b.Table, b.Inner = short.Table, short.Inner
	b = b.inBrief(b.Heading)
	if b.brief.table = b.Table; b.Inner != nil {
		b.brief.notes = []string{b.Table.Caption + " --format csv has all."}
	}
	return b
}

// AddHistory follows a run's decision with the course of its leading cells, where they have one, or with why that cannot be read.
func (p *Page) AddHistory(of result.History, runID string, failure error) {
	var b Block
	if failure != nil {
		b.Text = "The earlier runs of this experiment could not be read: " + failure.Error()
	} else {
		h := newHistory(of, runID)
		h.courses = where(h.courses, func(c *course) bool { return len(c.alike) > 1 && c.latest.RunID == runID })
		if h.courses == nil {
			return
		}
		b.Charts = h.charts()
		for _, c := range h.courses {
			b.Items = append(b.Items, h.names[c.latest.Cell]+": "+h.sayCourse(c))
		}
		b.Text = joined(" ", "This is the run with the "+words.Plural(len(h.runs())-1, "run")+" of its experiment just before it.", h.order(),
			when(h.LeftOut != nil, "Damaged runs are left out."), "`assay history` has every run, cell and metric.")
	}
	p.Sections = slices.Insert(p.Sections, min(1, len(p.Sections)), Section{Title: "History", Blocks: []Block{b}})
}

// FollowedCells are those whose history a run's report has: each workload's first cell, which is the chosen one, and its baseline.
func FollowedCells(run *result.Run) (cells []string) {
	for _, w := range run.Workloads {
		for i, c := range w.Cells {
			if i == 0 || c.Baseline {
				cells = append(cells, c.Name)
			}
		}
	}
	return cells[:min(len(cells), mostPlots)]
}

func (h *history) banners() (all []Banner) {
	var plotted []*result.PastCell
	for _, c := range h.courses {
		plotted = append(append(plotted, c.alike...), c.latest)
	}
	if simulated := where(plotted, func(r *result.PastCell) bool { return r.Simulated }); simulated != nil {
		all = append(all, Banner{Word: "Simulated", Text: pick(len(simulated) == len(plotted), "These figures", "Some cells") + " describe the simulator, not real hardware."})
	}
	if slices.ContainsFunc(plotted, func(r *result.PastCell) bool { return r.Run.Imported }) {
		all = append(all, Banner{Word: "Imported", Text: "Another tool measured at least one of these runs."})
	}
	return all
}

// answer gives a lone cell's latest value, and the steps.
func (h *history) answer() string {
	prefix := when(slices.ContainsFunc(h.courses, func(c *course) bool { return c.latest.Simulated }), simulatedPrefix)
	if len(h.courses) == 1 {
		return prefix + h.sayCourse(h.courses[0])
	}
	return prefix + h.saySteps(h.Rows, true)
}

// sayCourse holds a cell's latest value against its first, and tells of its steps.
func (h *history) sayCourse(c *course) string {
	latest := c.latest
	text := "At " + commitLabel(latest.Run) + " " + h.sayLatest(latest)
	if first := find(c.alike, func(r *result.PastCell) bool { return r.Value != nil }); first != nil && first != latest && latest.Value != nil {
		text += ", against " + h.unit.withRange(first.Value, first.Low, first.High) + " at " + commitLabel(first.Run)
	}
	if last := c.rows[len(c.rows)-1]; last != latest && !last.PassedOver {
		text += pick(commitLabel(last.Run) == commitLabel(latest.Run), ". In the later run "+ShortID(last.RunID), ". At "+commitLabel(last.Run)) + " " + h.sayLatest(last)
	}
	return joined(" ", text+".", h.saySteps(c.rows, false))
}

func (h *history) sayLatest(r *result.PastCell) string {
	switch {
	case r.Value == nil:
		return "the cell has no " + pick(h.isCost(), "cost", h.name) + around(" (", r.Reason, ")")
	case h.isCost():
		return "it costs " + h.sayValue(r)
	}
	return "its " + h.name + " is " + h.sayValue(r)
}

func (h *history) sayValue(r *result.PastCell) string {
	if h.isCost() {
		return sayCost(result.Cost{Currency: r.Currency, PerRequest: r.Value, PerRequestLow: r.Low, PerRequestHigh: r.High})
	}
	return h.unit.withRange(r.Value, r.Low, r.High)
}

// saySteps counts the steps among some rows, and names the largest and the last.
func (h *history) saySteps(rows []*result.PastCell, naming bool) string {
	steps, told := where(rows, (*result.PastCell).IsStep), where(rows, func(r *result.PastCell) bool { return r.Changed() != nil })
	if steps == nil && told != nil {
		return "No step exceeds the noise, in " + words.Plural(len(told), "comparison") + "."
	} else if steps == nil {
		return when(naming || len(where(rows, func(r *result.PastCell) bool { return r.Measured() })) > 1,
			"No step can be told from noise: that takes two measurements on the same terms, each with an interval.")
	}
	say := func(which string, r *result.PastCell) string {
		return which + " at " + commitLabel(r.Run) + when(naming, " in "+h.names[r.Cell]) + ": " + h.sayStep(r) + "."
	}
	among := " the noise, in " + words.Plural(len(told), "comparison") + ". "
	if len(steps) == 1 {
		return "One step exceeds" + among + say("It is", steps[0])
	}
	largest, last := largestFirst(steps)[0], steps[len(steps)-1]
	return words.Count(int64(len(steps))) + " steps exceed" + among +
		pick(largest == last, say("The latest and largest is", last), say("The largest is", largest)+" "+say("The latest is", last))
}

// stepSize goes by ratio, so that a halving is as large as a doubling. To lose a figure is larger than any.
func stepSize(r *result.PastCell) float64 {
	if r.Change() == nil {
		return math.Inf(1)
	}
	return math.Abs(math.Log1p(*r.Change()))
}

func largestFirst(steps []*result.PastCell) []*result.PastCell {
	return slices.SortedStableFunc(slices.Values(steps), func(a, b *result.PastCell) int {
		return cmp.Or(cmp.Compare(stepSize(b), stepSize(a)), cmp.Compare(b.Run.Place, a.Run.Place))
	})
}

func (h *history) sayStep(r *result.PastCell) string {
	return joined(", ", cmp.Or(Change.say(r.Change()), r.Reason), r.Verdict, around("due to ", h.cause(r), ""))
}

func (h *history) cause(r *result.PastCell) string { return when(h.isCost(), r.Cause()) }

// order says how the runs are placed, where that is not by git's ancestry alone.
func (h *history) order() string {
	runs := h.runs()
	switch unplaced := where(runs, func(run *result.PastRun) bool { return !run.Placed }); {
	case len(unplaced) == 0 || len(runs) == 1:
		return ""
	case len(unplaced) == len(runs):
		return "The runs are in the order of measuring, since no repository here has their commits."
	default:
		return "No repository here has the commit of " + words.Plural(len(unplaced), "run") + ", so the time of measuring stands in for ancestry there."
	}
}

// HistoryNotes are what a program's reader should know too: how the runs are placed, and which are left out.
func HistoryNotes(h result.History) []string { return newHistory(h, "").onRuns() }

func (h *history) onRuns() []string {
	return where([]string{
		h.order(),
		around("Left out: ", joined(" and ", when(h.Retracted > 0, words.Plural(h.Retracted, "retracted run")), when(h.Unfinished > 0, words.Plural(h.Unfinished, "unfinished run"))), "."),
	}, func(note string) bool { return note != "" })
}

func (h *history) notes() []string {
	var unlike []string
	var repriced []*result.PastCell
	for _, r := range h.Rows {
		if r.Before != nil && r.Follows == nil {
			unlike = append(unlike, commitLabel(r.Run)+" ("+strings.Join(r.Unlike(r.Before.PastFigure), ", ")+")")
		}
		if h.isCost() && r.Repriced() {
			repriced = append(repriced, r)
		}
	}
	newest := func(all []string) string {
		all = slices.Compact(all)
		slices.Reverse(all)
		return strings.Join(words.AtMost(all, 4), ", ")
	}
	var blank []string
	for _, c := range h.courses {
		if r := c.latest; len(h.courses) > 1 && r.Value == nil && r.Reason != "" {
			blank = append(blank, h.names[r.Cell]+" ("+r.Reason+")")
		}
	}
	return append(h.onRuns(), where([]string{
		around("There is no latest value for ", strings.Join(words.AtMost(blank, 3), ", "), "."),
		around("Nothing is compared across a change of terms, as at ", newest(unlike), "."),
		around("A price changed at ", newest(each(repriced, func(r *result.PastCell) string { return commitLabel(r.Run) })), "."),
		when(h.any(func(r *result.PastCell) bool { return r.PassedOver }), "Only runs that stand for their commits are compared and plotted, and no uncommitted what-if does."),
		when(h.any(func(r *result.PastCell) bool { return r.Follows != nil && r.Follows.Method != r.Method }), "The ranges of method 1 leave out what differs between launches."),
		when(h.any(func(r *result.PastCell) bool { return r.Run.Dirty && isCommit(r.Run.Commit) }), "A + after a commit marks uncommitted inputs."),
		when(h.any(func(r *result.PastCell) bool { return r.Testable && !r.HasInterval() }),
			"A cell that was left unconfirmed as beaten has no full interval, so only a wide gap is marked there."),
		when(h.steps() != nil, "Chance alone can mark one comparison in twenty, and so can a machine that drifts. A second run of the commit tells."),
	}, func(note string) bool { return note != "" })...)
}

// commitLabel falls back on the run's id where there is no commit.
func commitLabel(run *result.PastRun) string {
	if !isCommit(run.Commit) {
		return "run " + ShortID(run.ID)
	}
	return run.Commit[:7] + when(run.Dirty, "+")
}
