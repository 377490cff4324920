package replay

import (
	"context"
	"maps"
	"slices"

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
	for _, number := range slices.Sorted(maps.Keys(c.asked)) {
		foreseen, requests := c.Foresee(c.asked[number]), byTrial[number]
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
