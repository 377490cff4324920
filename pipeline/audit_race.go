package pipeline

import (
	"context"
	"maps"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/pipeline/internal/dispatch"
	"assay/pipeline/internal/replay"
)

// race does not replay a race's order, which depends on timing. It works each bound out again from the cell's points,
// apart from the SQL, and asks the race whether it has anything left to do.
func (a *auditor) race(ctx context.Context, benches []*rig.Bench) (o replay.Outcome, err error) {
	due, dropped, err := dispatch.Unraced(ctx, benches, a.run.Info.Stages, queryOf(a.run))
	if err != nil || due == nil {
		return o, err
	}
	stored, err := result.ReadDropped(ctx, queryOf(a.run))
	if err != nil {
		return o, err
	}
	// A twin is dropped with its lead, which is the cheaper.
	leads := namesOn(benches)
	slices.Sort(leads)
	stored = slices.DeleteFunc(stored, func(cell string) bool { _, leading := slices.BinarySearch(leads, cell); return !leading })
	slices.Sort(dropped)
	if unproved := slices.DeleteFunc(stored, func(cell string) bool { _, found := slices.BinarySearch(dropped, cell); return found }); len(unproved) > 0 {
		o.Problems = append(o.Problems, "in the table eliminations, but not dropped by its trials: "+named(unproved))
	}
	byNeed := map[string][]string{}
	for _, cell := range slices.Sorted(maps.Keys(due)) {
		byNeed[due[cell]] = append(byNeed[due[cell]], cell)
	}
	for _, need := range slices.Sorted(maps.Keys(byNeed)) {
		// A derived run's prices may reopen a cell, and it has a caveat for that.
		if line := "the race is not over; due " + need + ": " + named(byNeed[need]); a.run.Info.Parent != "" {
			o.Doubts = append(o.Doubts, line)
		} else {
			o.Problems = append(o.Problems, line)
		}
	}
	if len(due) == 0 && o.Problems == nil {
		a.say("race", "ok", "%s dropped on a bound that follows from the trials; every other is measured in full, or shown to be ineligible", words.Plural(len(dropped), "cell"))
	}
	return o, nil
}
