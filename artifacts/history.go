package artifacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/words"
	"assay/internal/result"
)

// History is how the commands follow a metric through the store's finished runs that are not retracted.
// What it left out for damage is set even where it fails.
func (s *Store) History(ctx context.Context, of result.HistoryOf) (result.History, error) {
	runs, unreadable := s.Runs()
	if storage.Unavailable(unreadable) {
		return result.History{}, unreadable
	}
	h := result.History{LeftOut: unreadable}
	if len(runs) == 0 {
		return h, fmt.Errorf("%s has no runs; `assay run` makes one, and --store names another store", s.location())
	}
	what := "no finished run"
	if !of.AnyExperiment {
		h.Experiment = cmp.Or(of.Experiment, latestExperiment(runs))
		what += fmt.Sprintf(" of %q", h.Experiment)
	}
	counted := countable(runs, &h)
	if counted == nil {
		return h, fmt.Errorf("%s has %s that is not retracted%s", s.location(), what, listExperiments(runs, h.Experiment))
	}
	err := follow(ctx, &h, counted, of, "")
	return h, err
}

// latestExperiment is that of the newest run, passing over any that has no history at all.
func latestExperiment(runs []*Run) string {
	counts := map[string]bool{}
	for _, run := range runs {
		if name := run.Info.Experiment; !counts[name] {
			counts[name] = len(run.Retractions) == 0 && run.Sealed()
		}
	}
	return runs[max(0, slices.IndexFunc(runs, func(run *Run) bool { return counts[run.Info.Experiment] }))].Info.Experiment
}

// countable picks the history's runs, newest first, and counts those that it leaves out. A run that lies in two folders counts once.
func countable(runs []*Run, h *result.History) (counted []*Run) {
	seen := map[string]bool{}
	for _, run := range runs {
		switch {
		case h.Experiment != "" && run.Info.Experiment != h.Experiment, seen[run.Info.RunID]:
		case len(run.Retractions) > 0:
			h.Retracted++
		case !run.Sealed():
			h.Unfinished++
		default:
			counted, seen[run.Info.RunID] = append(counted, run), true
		}
	}
	return counted
}

func listExperiments(runs []*Run, besides string) string {
	var names []string
	for _, run := range runs {
		if name := run.Info.Experiment; besides != "" && name != besides && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return "; it has runs of:\n  " + strings.Join(words.AtMost(names, 12), "\n  ")
}

var historySQL = func() duck.Script {
	script, err := duck.ReadScript(sqlFiles, "sql/history")
	if err != nil {
		panic(err)
	}
	return script
}()

// follow fills a history from some sealed runs of one store, newest first. The subject, if there is one, is the run that it is drawn for.
func follow(ctx context.Context, h *result.History, runs []*Run, of result.HistoryOf, subject string) error {
	p, err := openPast(ctx, runs)
	if err != nil {
		return err
	}
	defer p.close()
	defer func() { h.LeftOut = errors.Join(h.LeftOut, p.damage) }()
	cells, err := p.pick(ctx, of.Cells)
	if err != nil {
		return err
	}
	if h.Metric, err = p.choose(ctx, of.Metric, subject); err != nil {
		return err
	}
	if of.Caveats && len(cells) == 1 {
		if err := p.load(ctx, pastTablesNamed("caveats")...); err != nil {
			return err
		}
		if h.Caveats, err = result.ReadPastCaveats(ctx, forResult(p.Query), h.Metric); err != nil {
			return err
		}
	}
	if h.Rows, err = p.rows(ctx, h.Metric, runs[len(runs)-1].store.location()); err != nil {
		return err
	}
	link(h.Rows, familyOf(runs), subject)
	return p.judge(ctx, h.Metric, h.Rows)
}

var errAllDamaged = errors.New("every run that has these cells is damaged")

// pick loads what every metric needs, and settles the cells.
func (p *past) pick(ctx context.Context, among func([]string) ([]string, error)) ([]string, error) {
	if err := p.load(ctx, pastTablesNamed("experiment", "declared_cells", "workloads", "cells")...); err != nil {
		return nil, err
	} else if len(p.runs) == 0 {
		return nil, errAllDamaged
	}
	cells, err := result.ReadPastCellNames(ctx, forResult(p.Query))
	if err == nil && among != nil {
		cells, err = among(cells)
	}
	if err != nil {
		return nil, err
	}
	if err := p.db.Exec(ctx, "create table picked as select unnest("+textList(cells)+") as cell"); err != nil {
		return nil, err
	}
	return cells, p.db.Run(ctx, historySQL[:1])
}

// rows reads the metric of each picked cell in each run, in commit order.
func (p *past) rows(ctx context.Context, metric result.Figure, store string) ([]*result.PastCell, error) {
	if err := p.loadSamples(ctx, metric); err != nil {
		return nil, err
	}
	// Where repeats or answers are tested, the other cells bear on how strict each test is.
	byRanges := !isTiming(metric) && !isScore(metric)
	if err := p.db.Exec(ctx, fmt.Sprintf(`set variable metric = %s; set variable by_ranges = %t; set variable is_rate = %t;
		create temp table judged_series as from series where not getvariable('by_ranges') or cell in (from picked)`,
		duck.Literal(string(metric)), byRanges, metric == result.RequestsPerHour)); err != nil {
		return nil, err
	}
	figures, err := result.ReadPastFigures(ctx, forResult(p.Query))
	if err != nil {
		return nil, err
	} else if len(figures) == 0 {
		return nil, errAllDamaged
	}
	placed, rows := inCommitOrder(p.runs, store), make([]*result.PastCell, len(figures))
	for i, figure := range figures {
		rows[i] = &result.PastCell{PastFigure: figure, Run: placed[figure.RunID]}
	}
	slices.SortFunc(rows, func(a, b *result.PastCell) int {
		return cmp.Or(cmp.Compare(a.Run.Place, b.Run.Place), cmp.Compare(a.Position, b.Position), cmp.Compare(a.Cell, b.Cell))
	})
	return rows, nil
}

// judge holds each row against its baseline, with the SQL of a comparison.
func (p *past) judge(ctx context.Context, metric result.Figure, rows []*result.PastCell) error {
	var held []string
	listed, waiting := map[[2]string]bool{}, map[[3]string]*result.PastCell{}
	for _, r := range rows {
		if r.Baseline == nil || r.IsCopy() {
			continue
		}
		r.Verdict, waiting[[3]string{r.RunID, r.Baseline.RunID, r.Cell}] = "unknown", r
		if pair := [2]string{r.RunID, r.Baseline.RunID}; !listed[pair] {
			listed[pair], held = true, append(held, fmt.Sprintf("(%s, %s, 'b%d', 'a%[3]d')", duck.Literal(pair[0]), duck.Literal(pair[1]), len(held)))
		}
	}
	if held == nil {
		return nil
	}
	table, judgements := "comparisons", "from comparisons where metric = if(getvariable('by_ranges'), 'cost_per_request', getvariable('metric'))"
	if isScore(metric) {
		table, judgements = "quality_comparisons", `select *, null::double as ratio, null::double as low, null::double as high
			from quality_comparisons where 'quality:' || eval = getvariable('metric')`
	}
	comparison, _ := today.graph.Making(table)
	macros, last := comparison[:len(comparison)-1], comparison[len(comparison)-1]
	script := duck.Script{
		{Name: "history", Text: "create table held as from (values " + strings.Join(held, ", ") + ") t(run_id, baseline_run_id, later, earlier);\n"},
		historySQL[1], last, {Name: "history", Text: "create temp view judgements as " + judgements + ";\n"}, historySQL[2],
	}
	if err := cmp.Or(p.db.Run(ctx, macros.WithoutUnusedMacros(last.Text+historySQL[2].Text)), p.db.CompileStudent(ctx), p.db.Run(ctx, script)); err != nil {
		return err
	}
	verdicts, err := result.ReadPastVerdicts(ctx, forResult(p.Query))
	for _, v := range verdicts {
		if r := waiting[[3]string{v.RunID, v.BaselineRunID, v.Cell}]; r != nil {
			r.PastVerdict = v.PastVerdict
		}
	}
	return err
}
