package view

import (
	"fmt"
	"testing"

	"assay/internal/result"
)

func TestNotesNameWhatDiffersBesidesTheFigures(t *testing.T) {
	var c Comparison
	for i := range 8 {
		a := result.Circumstances{Cell: fmt.Sprintf("m/bf16/s%d/gpu/chat", i), RunID: "a", Method: 2, Currency: "USD", PerHour: new(2.0)}
		b := a
		b.RunID = "b"
		c.Pairs = append(c.Pairs, result.Pair{A: a, B: b})
		c.Gaps = append(c.Gaps, result.Gap{OfCell: result.OfCell{Cell: b.Cell}, Baseline: a.Cell})
	}
	// Defaults that one side does not state are not known to differ.
	c.Pairs[0].A.Sampling = "temperature 1"
	wantLines(t, c.Notes())

	c.Pairs[0].B.PerHour, c.Pairs[0].B.Currency = nil, ""
	c.Pairs[1].B.PerHour, c.Pairs[1].B.PerMillionInput, c.Pairs[1].B.PerMillionOutput = nil, new(0.5), new(1.5)
	for i, price := range []float64{2.001, 2.001, 3, 4, 5} {
		c.Pairs[2+i].B.PerHour = &price
	}
	c.Pairs[0].B.Dirty, c.Pairs[0].A.NotPicked = true, 2
	wantLines(t, c.Notes(),
		"The inputs of B are not all committed.",
		"Not compared, since --cells left them out: 2 cells of A.",
		"s0: the prices differ: A has 2 USD an hour, and B no price.",
		"s1: the prices differ: A has 2 USD an hour, and B 0.5 USD a million tokens in, 1.5 USD out. The gap in cost includes that.",
		"s2, s3: the prices differ: A has 2 USD an hour, and B 2.001 USD an hour. The gap in cost includes that.",
		"s4: the prices differ: A has 2 USD an hour, and B 3 USD an hour. The gap in cost includes that.",
		"The prices also differ in 2 more cells.")
}
