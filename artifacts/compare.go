package artifacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/artifacts/internal/duck"
	"assay/internal/row"
)

// Side is a whole run, or one cell of it.
type Side struct {
	Run  *Run
	Cell string
}

// Comparison holds one side against a baseline. Its tables are comparisons, quality_comparisons,
// crossovers and pairs, made by the same SQL as a run's own. The caller closes it.
type Comparison struct {
	database
	a, b *Run
	// Unmatched are the baseline's cells that have no counterpart on the other side.
	Unmatched []string
}

// Close frees the comparison's database.
func (c *Comparison) Close() { c.close() }

type pair struct{ baseline, cell row.Cell }

// Compare holds b against the baseline a. It refuses things that are not alike, and names each difference.
func Compare(a, b Side) (*Comparison, error) {
	var declarations [2]*row.Declaration
	for i, side := range []Side{a, b} {
		run := side.Run
		if len(run.Retractions) > 0 {
			return nil, fmt.Errorf("run %s was %s", run.Info.RunID, run.Retractions[0].caveat(Info{RunID: run.Retractions[0].RunID}))
		}
		err := run.Verify()
		if err != nil {
			return nil, err
		}
		if declarations[i], err = run.declaration(false); err != nil {
			return nil, err
		}
	}
	if a.Run.Info.RunID == b.Run.Info.RunID && a.Cell == b.Cell {
		return nil, errors.New("both sides are the same thing")
	}
	before, after := declarations[0], declarations[1]
	pairs, unmatched := match(only(before.Cells, a.Cell), only(after.Cells, b.Cell))
	if pairs == nil {
		return nil, errors.New("the runs have no cell in common; name one of each, as in RUN:CELL")
	}
	var differences []string
	for _, p := range pairs {
		differences = append(differences, unlike(before, after, p)...)
	}
	if differences != nil {
		slices.Sort(differences)
		return nil, errors.New("these cannot be compared, since they differ in:\n  " + strings.Join(slices.Compact(differences), "\n  "))
	}
	attach := func(ctx context.Context, db *duck.DB) error {
		steps, needs := comparisonSteps()
		return cmp.Or(attachBoth(ctx, db, a.Run, b.Run, needs), db.Exec(ctx, pairsSQL(a.Run, b.Run, before, after, pairs)),
			db.Exec(ctx, lineageSQL(a.Run, b.Run)), db.Run(ctx, steps))
	}
	return &Comparison{database: database{attach: attach}, a: a.Run, b: b.Run, Unmatched: unmatched}, nil
}

func only(cells []row.Cell, name string) []row.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c row.Cell) bool { return name != "" && c.Cell != name })
}

// match pairs cells by name. Where that finds nothing, it leaves out the model, as between two revisions.
func match(baselines, cells []row.Cell) (pairs []pair, unmatched []string) {
	if len(baselines) == 1 && len(cells) == 1 {
		return []pair{{baselines[0], cells[0]}}, nil
	}
	for _, key := range []func(row.Cell) string{
		func(c row.Cell) string { return c.Cell },
		func(c row.Cell) string { return strings.TrimPrefix(c.Cell, c.Model) },
	} {
		candidates, baselinesWith := map[string][]row.Cell{}, map[string]int{}
		for _, c := range cells {
			candidates[key(c)] = append(candidates[key(c)], c)
		}
		for _, b := range baselines {
			baselinesWith[key(b)]++
		}
		unmatched = nil
		for _, b := range baselines {
			if found := candidates[key(b)]; len(found) == 1 && baselinesWith[key(b)] == 1 {
				pairs = append(pairs, pair{b, found[0]})
			} else {
				unmatched = append(unmatched, b.Cell)
			}
		}
		if pairs != nil {
			break
		}
	}
	return pairs, unmatched
}

func unlike(before, after *row.Declaration, p pair) []string {
	var differences []string
	differ := func(what string, a, b any) {
		if a != b {
			differences = append(differences, fmt.Sprintf("%s: %v against %v", what, a, b))
		}
	}
	content := func(d *row.Declaration, c row.Cell) string {
		for _, w := range d.Workloads {
			if w.Workload == c.Workload {
				return fmt.Sprintf("content %.12s (%d rows)", w.Content, w.Rows)
			}
		}
		return "unknown content"
	}
	a, b := p.baseline, p.cell
	if difference := unlikeMethods(before.Experiment.Method, after.Experiment.Method, a.Scenario); difference != "" {
		differences = append(differences, difference)
	}
	differ("workload", content(before, a), content(after, b))
	differ("scenario", strings.TrimSpace(a.Scenario+" "+a.Arrivals), strings.TrimSpace(b.Scenario+" "+b.Arrivals))
	differ("inputs in a request for embeddings", a.Batch, b.Batch)
	differ("gapCV", a.GapCV, b.GapCV)
	differ("prefix", a.Prefix, b.Prefix)
	differ("think time", time.Duration(a.ThinkNS), time.Duration(b.ThinkNS))
	differ("load", a.EverydayLoad, b.EverydayLoad)
	differ("SLO", a.SLO, b.SLO)
	differ("simulated", a.Simulated, b.Simulated)
	if a.Currency != "" && b.Currency != "" {
		differ("currency", a.Currency, b.Currency)
		differ("utilization", before.Experiment.Utilization, after.Experiment.Utilization)
	}
	for _, x := range before.Evals {
		for _, y := range after.Evals {
			if x.Workload == a.Workload && y.Workload == b.Workload && x.Eval == y.Eval {
				differ("quality set "+x.Eval, fmt.Sprintf("items %.12s", x.Content), fmt.Sprintf("items %.12s", y.Content))
				differ("scorer of "+x.Eval, strings.TrimSpace(x.Scorer+" "+x.Setting), strings.TrimSpace(y.Scorer+" "+y.Setting))
				if x.Scorer == y.Scorer && x.ScorerVersion != y.ScorerVersion {
					differences = append(differences, fmt.Sprintf("version of the %s scorer of %s: %d against %d; `assay derive` scores a run again with the latest",
						x.Scorer, x.Eval, x.ScorerVersion, y.ScorerVersion))
				}
				differ("maxOutput of "+x.Eval, x.MaxOutput, y.MaxOutput)
			}
		}
	}
	return differences
}

// unlikeMethods is "" where the figures of two methods mean the same.
func unlikeMethods(a, b int64, scenario string) string {
	difference := fmt.Sprintf("method version: %d against %d", a, b)
	switch {
	case a == b:
		return ""
	case min(a, b) != 1 || max(a, b) != 2:
		return difference
	case scenario == "server":
		return difference + ", which in the server scenario have other arrivals and another cost; measure the older run again with " +
			"`assay run` and its folder or archive, or import its files again"
	}
	return ""
}

// comparisonSteps gives the SQL of a comparison, and what each side must have for it.
func comparisonSteps() (duck.Script, []duck.Need) {
	steps, needs := today.graph.Making("comparisons", "quality_comparisons", "crossovers")
	// These can be queried in a comparison, with the rows of both sides.
	for _, table := range []string{"declared_cells", "cells", "points", "repeats", "noise", "capacity", "decision", "quality", "answers", "buckets"} {
		needs = append(needs, duck.Need{Table: table})
	}
	// These say what differs between the sides besides their figures.
	needs = append(needs, duck.Need{Table: "experiment"}, duck.Need{Table: "matrix"}, duck.Need{Table: "facts"},
		duck.Need{Table: "spend", Columns: []string{"per_hour"}})
	return steps, slices.DeleteFunc(needs, func(need duck.Need) bool { return need.Table == "pairs" || need.Table == "rivals" })
}

func attachBoth(ctx context.Context, db *duck.DB, a, b *Run, needs []duck.Need) error {
	both := map[string][]string{}
	for _, run := range slices.CompactFunc([]*Run{a, b}, func(x, y *Run) bool { return x.Info.RunID == y.Info.RunID }) {
		paths, err := run.pathsMeeting(ctx, db, needs)
		if err != nil {
			return fmt.Errorf("run %s: %w", run.Info.RunID, err)
		}
		for table := range paths {
			both[table] = append(both[table], paths[table]...)
		}
	}
	return db.CreateViews(ctx, both)
}

// lineageSQL says whose raw rows count for each run, since an inherited row keeps the id of the run that measured it.
func lineageSQL(runs ...*Run) string {
	var rows []string
	for _, run := range runs {
		for _, id := range append([]string{run.Info.RunID}, run.Info.RestsOn()...) {
			rows = append(rows, "("+duck.Literal(run.Info.RunID)+", "+duck.Literal(id)+", "+strconv.FormatBool(slices.Contains(run.Info.Reused, id))+")")
		}
	}
	return "create table lineage as from (values " + strings.Join(rows, ", ") + ") t(run_id, measured_by, is_reused)"
}

// pairsSQL stands in for the run's own pairs. Repeats are paired when they were dealt the same work.
func pairsSQL(a, b *Run, before, after *row.Declaration, pairs []pair) string {
	var rows []string
	for _, p := range pairs {
		paired := before.Experiment.Seed == after.Experiment.Seed && p.baseline.Workload == p.cell.Workload
		rows = append(rows, fmt.Sprintf("(%s, %s, %s, %s, %s, %t, '%v'::double)", duck.Literal(b.Info.Commit), duck.Literal(b.Info.RunID),
			duck.Literal(p.cell.Cell), duck.Literal(a.Info.RunID), duck.Literal(p.baseline.Cell), paired, before.Experiment.Margin))
	}
	return "create table pairs as from (values " + strings.Join(rows, ", ") +
		") t(git_commit, run_id, cell, baseline_run_id, baseline, paired, margin); create view rivals as from pairs"
}
