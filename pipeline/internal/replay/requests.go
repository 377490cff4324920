package replay

import (
	"context"
	"maps"
	"slices"
	"time"

	"assay/internal/result"
	"assay/internal/row"
)

// checkRequests holds the measured requests of each trial that was asked for against those that its plan and seed give.
func (c *cell) checkRequests(ctx context.Context) error {
	all, err := result.ReadAsked(ctx, c.Record.Only(func(t row.Trial) bool { _, asked := c.asked[t.Trial]; return asked }))
	if err != nil {
		return err
	}
	byTrial := map[int64][]result.Asked{}
	for _, r := range all {
		byTrial[r.Trial] = append(byTrial[r.Trial], r)
	}
	closedAfter, err := c.checkEndings(ctx)
	if err != nil {
		return err
	}
	for _, number := range slices.Sorted(maps.Keys(c.asked)) {
		foreseen, requests := c.Foresee(c.asked[number], closedAfter[number]), byTrial[number]
		if foreseen.Counted && foreseen.Count != len(requests) {
			c.note(&c.Problems, "trial %d has %d measured requests, but its plan gives %d", number, len(requests), foreseen.Count)
			continue
		}
		for k := 0; foreseen.Request != nil && k < len(requests); k++ {
			if want, got := foreseen.Request(k), requests[k]; int64(want.MaxTokens) != got.Output || int64(want.Asked) != got.Input {
				c.note(&c.Problems, "trial %d: measured request %d asks for %d tokens in and %d out, but the seed gives %d and %d; requests were taken out or changed",
					number, got.Request, got.Input, got.Output, want.Asked, want.MaxTokens)
				break
			}
		}
	}
	return nil
}

// checkEndings holds each trial that ended early against the rule for that, and gives the lengths of their windows by number.
func (c *cell) checkEndings(ctx context.Context) (map[int64]time.Duration, error) {
	lengths := map[int64]time.Duration{}
	for _, done := range c.Record.Trials() {
		t, asked := c.asked[done.Trial]
		if !asked {
			continue
		}
		length := time.Duration(done.WindowEndNS - done.WindowStartNS)
		if done.EndedEarly == "" {
			if _, timed := c.Plans().Early(t.Plan); t.MayEndEarly && timed && length < t.Plan.Length() {
				c.note(&c.Problems, "trial %d has a window of %v, but its plan gives %v, and it did not end early", done.Trial, length, t.Plan.Length())
			}
			continue
		}
		measured, err := result.ReadMeasured(ctx, c.Record.Only(func(other row.Trial) bool { return other.Trial == done.Trial }))
		if err != nil {
			return nil, err
		}
		if lengths[done.Trial] = length; !c.MayHaveEnded(t, done, measured) {
			c.note(&c.Problems, "trial %d ended early as %s, after %v, but the rule does not end it so on its requests", done.Trial, done.EndedEarly, length)
		}
	}
	return lengths, nil
}
