package view

import (
	"strings"
	"testing"

	"assay/internal/result"
)

func scoring(score float64, passed bool, edit func(*result.Score)) func(*result.Cell) {
	return func(c *result.Cell) {
		c.Scores = []result.Score{{Set: "sums", Items: 100, Score: &score, Floor: new(0.75), Passed: &passed}}
		edit(&c.Scores[0])
	}
}

func judgedAs(verdict string, low, high float64, more *int64) func(*result.Score) {
	return func(s *result.Score) {
		s.Verdict.Value, s.GapLow.Value, s.GapHigh.Value, s.MoreItems.Value = verdict, &low, &high, more
	}
}

func TestAnUndecidedFloorIsNotShownAsFailed(t *testing.T) {
	b := qualityEvidence(newWorkload(runOf(
		priced("base", 1, scoring(0.8, true, judgedAs("pass", 0.05, 0.05, nil))),
		priced("near", 1, scoring(0.7, false, judgedAs("undecided", -0.134, 0.025, new(int64(1300))))),
		priced("far", 1, scoring(0.6, false, judgedAs("fail", -0.237, -0.0675, nil))),
		priced("waiting", 1, scoring(0, false, func(s *result.Score) { s.Score = nil })),
	).Workloads[0], nil))
	wantTable(t, b.Table,
		"Cell|Set|Items|Score, with its 95 % interval|Floor|Over the floor by, with one-sided 95 % bounds|Verdict|More items to settle it",
		"base|sums|100|0.800|0.750|0.0500|pass|–",
		"near|sums|100|0.700|0.750|-0.0500 [-0.134 to 0.0250]|undecided|1,300",
		"far|sums|100|0.600|0.750|-0.150 [-0.237 to -0.0675]|fail|–",
		"waiting|sums|100|–|0.750|–|no score|–")
	if !strings.Contains(b.Text, "has not failed") {
		t.Errorf("the note is %q", b.Text)
	}
}

func TestAFloorOfMethodOneHasTwoResultsAndNoBounds(t *testing.T) {
	asStored := func(*result.Score) {}
	b := qualityEvidence(newWorkload(runOf(
		priced("over", 1, scoring(0.75, true, asStored)), priced("under", 1, scoring(0.7, false, asStored))).Workloads[0], nil))
	wantTable(t, b.Table, "Cell|Set|Items|Score, with its 95 % interval|Floor|Verdict", "over|sums|100|0.750|0.750|pass", "under|sums|100|0.700|0.750|fail")
	if b.Text != "" {
		t.Errorf("the note is %q", b.Text)
	}
}
