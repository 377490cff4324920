package view

import (
	"strings"
	"testing"

	"assay/internal/result"
)

func TestTheChecklistAnswersWhatTheRunKnows(t *testing.T) {
	items := Checklist(result.Checklist{
		Floors: []result.QualityFloor{{Set: "sums", Scorer: "number", Absolute: new(0.5), Relative: new(0.95)}},
		Hardware: []result.Hardware{
			{Name: "spot", Availability: "available", Interruptible: true, Currency: "USD", PerHour: new(10.0 / 3), PriceBasis: "list"},
			{Name: "rack", Currency: "USD", Purchase: new(25000.0)},
			{Name: "lent"},
		},
		Power:  result.PowerSources{Cards: true},
		Stages: []result.StageExtent{{Stage: "import", Points: 2, Requests: result.Extent{Min: new(20.0), Max: new(20.0)}}},
	}, Origin{Commit: strings.Repeat("a", 40), Dirty: true, Tags: []string{"load=3"}, Seed: 7, Tool: "1.0"})
	answered := where(items, func(i CheckItem) bool { return i.Answer != "" })
	wantLines(t, each(answered, func(i CheckItem) string { return i.Question + " | " + i.Answer }),
		"Quality target | sums (number): at least 0.5 and 0.95 of the baseline's score",
		"Can the hardware be rented | lent: not declared; rack: not declared; spot: available, interruptible",
		"How power was measured | the cards' own counters",
		"How to reproduce it | `assay run ARCHIVE` repeats the stored experiment; commit aaaaaaaaaaaa of a repository with no remote, "+
			"with uncommitted inputs, with -t load=3; seed 7; assay 1.0",
		"Load, request count and window | import: 2 points, load unknown, 20 requests",
		"Price basis | rack: owned, bought for 25,000 USD, start-up not included; spot: 3.33333 USD an hour, list, interruptible, start-up not included")
}
