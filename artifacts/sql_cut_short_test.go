package artifacts_test

import (
	"testing"

	"assay/internal/row"
)

func TestSQLACellThatCutsItsRepliesShort(t *testing.T) {
	run := newCannedRun()
	ended := func(n int, reason string, tokens int64) cannedRows {
		return replies(n, 100).with(func(r *row.Request) {
			r.FinishReason, r.OutputTokens, r.RequestedTokens, r.TokenSource = reason, &tokens, 200, "usage"
		})
	}
	// The margin is 2 %. One reply withholds 100 tokens of 5,900 (1.7 %), and two withhold 200 of 5,800 (3.4 %).
	run.cell("once").trial("sweep", 8, ended(29, "length", 200), ended(1, "length", 100))
	run.cell("twice").trial("sweep", 8, ended(28, "length", 200), ended(2, "length", 100))
	run.cell("brief").trial("sweep", 8, ended(30, "stop", 50))
	w := run.write(t)
	defer w.Close()
	table, err := w.Query(t.Context(), "select cell, reason from cut_short")
	if err != nil {
		t.Fatal(err)
	}
	if rows := table.Rows; len(rows) != 1 || rows[0][0] != "twice" || rows[0][1] != "the server cut 2 of 30 replies short of their cap, so its cost is understated" {
		t.Error(rows)
	}
}
