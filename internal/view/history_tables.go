package view

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/result"
	"assay/internal/row"
)

// HistoryRows has every row of a history, in commit order, for a program.
func HistoryRows(of result.History) *row.Table {
	h := newHistory(of, "")
	t := &row.Table{Columns: []string{
		"git_commit", "run_id", "started_at", "dirty", "cell", "metric", "value", "low", "high", "currency", "simulated",
		"changed", "verdict", "change", "baseline_run_id", "cause", "note",
	}}
	orNull := func(text string) any { return pick[any](text == "", nil, text) }
	for _, r := range h.Rows {
		var baseline string
		if r.Baseline != nil {
			baseline = r.Baseline.RunID
		}
		t.Rows = append(t.Rows, []any{
			r.Run.Commit, r.RunID, r.Run.StartedAt.UTC(), r.Run.Dirty, r.Cell, string(h.Metric), valueOf(r.Value), valueOf(r.Low), valueOf(r.High),
			orNull(when(h.isCost(), r.Currency)), r.Simulated,
			valueOf(r.Changed()), orNull(r.Verdict), valueOf(r.Change()), orNull(baseline), orNull(h.cause(r)), orNull(h.note(r)),
		})
	}
	return t
}

func valueOf[T any](x *T) any {
	if x == nil {
		return nil
	}
	return *x
}

// note says why a row is held against nothing, or what else than the commit may lie behind its change.
func (h *history) note(r *result.PastCell) string {
	var notes []string
	if r.Before != nil && r.Follows == nil {
		notes = append(notes, "not comparable with "+commitLabel(r.Before.Run)+": they differ in "+strings.Join(r.Unlike(r.Before.PastFigure), ", "))
	}
	if b := r.Baseline; b != nil && h.isCost() && r.Repriced() {
		notes = append(notes, "the price went from "+sayRates(b.Rates())+" to "+sayRates(r.Rates()), when(r.StepsAtOnePrice && !r.IsStep(), "that hides a step in "+r.Work()))
	}
	if b := r.Baseline; r.IsStep() {
		notes = append(notes, when(b.Run.Experiment != r.Run.Experiment, "against a run of "+b.Run.Experiment),
			when(isCommit(r.Run.Commit) && b.Run.Commit == r.Run.Commit && !r.Run.Dirty && !b.Run.Dirty, "against a run of the same commit"))
	}
	return joined("; ", append(notes, when(r.PassedOver, "does not stand for its commit"), when(r.Run.Derived, "derived"),
		around("reused from ", ShortID(r.ReusedFrom), ""), when(r.IsCopy(), "not measured again"),
		r.Reason, when(r.Reason == "" && !r.Measured(), "not measured"), when(r.Value != nil && !r.HasInterval(), "no interval"))...)
}

func (h *history) cellField(r *result.PastCell) field {
	return text("Cell", when(len(h.courses) > 1, h.names[r.Cell])).inBrief("cell")
}

func (h *history) valueFields(r *result.PastCell) []field {
	return []field{
		number(h.title, h.unit, r.Value).between(r.Low, r.High).inBriefAs(briefColumn{head: pick(h.isCost(), "per 1,000", "value"), rangeHead: "interval"}),
		text("In", when(h.isCost(), r.Currency)).inBrief("in"),
	}
}

func (h *history) latestTable() *Table {
	t := &Table{Kind: "latest"}
	courses := slices.Clone(h.courses)
	// A cell that has left the experiment goes below those that are in it.
	slices.SortStableFunc(courses, func(a, b *course) int { return b.latest.Run.Place - a.latest.Run.Place })
	for _, c := range courses {
		t.add(Row{Emphasis: pick(c.latest.Eligible, "", RuledOut)}, slices.Concat(
			[]field{h.cellField(c.latest), text("Latest", commitLabel(c.latest.Run)).inBrief("latest")}, h.valueFields(c.latest),
			[]field{
				count("Runs", new(int64(len(c.rows)))).inBrief("runs"),
				count("Steps", new(int64(len(where(c.rows, (*result.PastCell).IsStep))))).inBrief("steps"),
				text("Eligible", when(c.latest.Measured() && !c.latest.Eligible, "no")).inBrief("eligible"),
				text("Note", c.latest.Reason),
			})...)
	}
	return t
}

func (h *history) stepsTable(steps []*result.PastCell) *Table {
	t := &Table{Kind: "steps"}
	for _, r := range steps {
		t.add(Row{},
			text("Commit", commitLabel(r.Run)).inBrief("commit"),
			h.cellField(r),
			text("Since", commitLabel(r.Baseline.Run)).inBrief("since"),
			number("From", h.unit, r.Baseline.Value).between(r.Baseline.Low, r.Baseline.High).inBrief("from"),
			number("To", h.unit, r.Value).between(r.Low, r.High).inBrief("to"),
			number("Change", Change, r.Change()).inBrief("change"),
			text("Verdict", r.Verdict).inBrief("verdict"),
			text("Cause", h.cause(r)).inBrief("cause"),
			text("Note", h.note(r)))
	}
	return t
}

func (h *history) runsTable() *Table {
	t, latest := &Table{Kind: "history"}, map[string]*result.PastCell{}
	for _, c := range h.courses {
		latest[c.latest.Cell] = c.latest
	}
	for _, r := range slices.Backward(h.Rows) {
		t.add(Row{Emphasis: pick(r.Eligible, "", RuledOut)}, slices.Concat(
			[]field{
				text("Commit", when(isCommit(r.Run.Commit), commitLabel(r.Run))).inBrief("commit"),
				text("Run", ShortID(r.RunID)).inBrief("run"),
				text("Started", r.Run.StartedAt.UTC().Format("2006-01-02 15:04")),
				h.cellField(r),
			},
			h.valueFields(r),
			[]field{
				number("Change", Change, r.Change()).inBrief("change"),
				text("Verdict", verdictOfRow(r)).inBrief("verdict"),
				number("Price an hour", Plain, pick(h.isCost(), r.PerHour, nil)),
				number("Capacity", Setting, pick(h.isCost(), r.CapacityLoad, nil)),
				text("SLO", r.SLO),
				text("Note", joined("; ", when(r.Terms != latest[r.Cell].Terms, "not comparable with the latest"),
					when(r.Method != latest[r.Cell].Method, fmt.Sprintf("method %d", r.Method)), h.note(r))),
			})...)
	}
	return t
}

// verdictOfRow is the comparison's, or else in a word or two why there is none.
func verdictOfRow(r *result.PastCell) string {
	switch {
	case r.Changed() != nil:
		return spaced(r.Verdict)
	case r.PassedOver:
		return "passed over"
	case r.Value == nil:
		return "no value"
	case r.IsCopy():
		return "a copy"
	case r.Before != nil && r.Follows == nil:
		return "other terms"
	}
	return when(r.Baseline != nil, "unknown")
}
