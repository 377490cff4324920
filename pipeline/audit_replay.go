package pipeline

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"assay/internal/lib/progress"
	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
	"assay/pipeline/internal/replay"
)

// mostReplaying bounds the cells that are replayed at a time, each of which has a database.
const mostReplaying = 8

// replay takes each cell through the stages again, on its recorded trials.
func (a *auditor) replay(ctx context.Context, r *runner) error {
	const subject = "search"
	if len(r.cells) == 0 || slices.ContainsFunc(r.cells, func(c *spec.Cell) bool { return r.inputs.Workloads[c.Workload.Name] == nil }) {
		a.say(subject, "failed", "it cannot be replayed without the experiment's cells and the rows of their workloads")
		return nil
	}
	declared, derived := r.inputs.DeclareCells(), a.run.Info.Parent != ""
	if derived {
		if err := a.searchSLOs(ctx, r, declared); err != nil {
			return err
		}
	}
	reused, err := a.checkReuse(ctx)
	if err != nil {
		return err
	}
	benches, err := r.leads()
	if err != nil {
		return err
	}
	outcomes, reporter := make([]replay.Outcome, len(benches)), progress.New(io.Discard)
	var raced replay.Outcome
	err = a.run.Replay(ctx, declared, func(records map[string]record.CellRecord) error {
		var group errgroup.Group
		group.SetLimit(min(runtime.GOMAXPROCS(0), mostReplaying))
		for i, b := range benches {
			b.Record, b.Method, b.Progress = records[b.Cell.Name], a.run.Info.Method, reporter
			b.BaselineRecord = func() (baseline record.CellRecord, _ error) {
				if c := b.Experiment.BaselineOf(b.Cell); c != nil {
					baseline = records[c.Name]
				}
				return baseline, nil
			}
			group.Go(func() (err error) {
				outcomes[i], err = replay.Cell(ctx, b, a.run.Info.Stages, derived || reused[b.Cell.Name])
				return err
			})
		}
		err := group.Wait()
		if err == nil {
			raced, err = a.race(ctx, benches)
		}
		return err
	})
	if err != nil {
		return err
	}
	var all replay.Outcome
	for _, o := range append(outcomes, raced) {
		all.Trials += o.Trials
		all.Problems, all.Doubts, all.Unchecked = append(all.Problems, o.Problems...), append(all.Doubts, o.Doubts...), append(all.Unchecked, o.Unchecked...)
	}
	// A derived run's prices may leave a cell unbeaten, and it has a caveat for that.
	if unbeaten, err := result.ReadUnbeatenSkips(ctx, queryOf(a.run)); err != nil {
		return err
	} else if len(unbeaten) > 0 && !derived {
		all.Doubts = append(all.Doubts, "left unconfirmed as beaten, though nothing in the run beats it: "+named(unbeaten))
	}
	if a.run.Info.Method > 1 {
		if due, err := result.ReadQuotesDue(ctx, queryOf(a.run)); err != nil {
			return err
		} else if len(due) > 0 {
			all.Doubts = append(all.Doubts, "chosen in a close contest but never quoted from fresh launches, so its cost errs low: "+named(due))
		}
	}
	a.judge(subject, all.Problems, fmt.Sprintf("replayed: the stages ask for the %s recorded, with the requests that the seed gives", words.Plural(all.Trials, "trial")))
	a.sayEach(subject, "warning", all.Doubts)
	a.sayEach(subject, "skipped", all.Unchecked)
	return nil
}

// searchSLOs gives each cell of a derived run the SLO that its trials were chosen by, if they all had one.
func (a *auditor) searchSLOs(ctx context.Context, r *runner, declared []row.Cell) error {
	table, err := a.run.Query(ctx, "select cell, any_value(slo) from trials where status = 'complete' group by cell having count(distinct slo) = 1")
	if err != nil {
		return err
	}
	measuredUnder := map[any]any{}
	for _, values := range table.Rows {
		measuredUnder[values[0]] = values[1]
	}
	var others []string
	for i, c := range r.cells {
		text, _ := measuredUnder[r.measurement(c.Name)].(string)
		if slo, ok := spec.ParseSLO(text); ok && text != declared[i].SLO {
			c.Workload.SLO = &slo
			inputs.DeclareSLO(&declared[i], slo)
			others = append(others, text)
		}
	}
	if slices.Sort(others); others != nil {
		a.say("search", "warning", "the trials of %s were chosen under another SLO than they are judged by, and are replayed under it: %s",
			words.Plural(len(others), "cell"), strings.Join(slices.Compact(others), "; "))
	}
	return nil
}
