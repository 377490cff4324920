package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"assay/internal/request"
	"assay/internal/row"
)

// settle checks what a reader found, and puts it in order on a clock that starts at zero.
func (b *Benchmark) settle() error {
	if !slices.ContainsFunc(b.Requests, counts) {
		return errors.New("it has no measured request that ran to its end")
	}
	if b.Load < 0 {
		return fmt.Errorf("its load, %g, is negative", b.Load)
	}
	streamed := b.Has("ttft")
	for i := range b.Requests {
		r := &b.Requests[i]
		if err := plausible(r); err != nil {
			return fmt.Errorf("request %d %w", i+1, err)
		}
		if r.Outcome == valid && (streamed && r.FirstTokenNS == nil || r.OutputTokens != nil && *r.OutputTokens == 0) {
			r.Outcome, r.Error = string(request.Malformed), "the reply had no text"
		}
	}
	slices.SortStableFunc(b.Requests, func(x, y row.Request) int { return cmp.Compare(x.ScheduledNS, y.ScheduledNS) })
	origin := b.Requests[0].ScheduledNS
	if b.origin = origin; origin > earliestEpochNS {
		b.StartedAt = time.Unix(0, origin).UTC().Truncate(time.Microsecond)
	}
	for i := range b.Requests {
		r := &b.Requests[i]
		r.Request, r.ScheduledNS = int64(i+1), r.ScheduledNS-origin
		for _, at := range []**int64{&r.SentNS, &r.FirstTokenNS, &r.FirstAnswerNS, &r.LastTokenNS, &r.EndNS} {
			if *at != nil {
				*at = new(**at - origin)
			}
		}
	}
	b.noteGaps()
	return b.Marks().repeated()
}

func plausible(r *row.Request) error {
	if r.Outcome == valid && r.EndNS == nil {
		return errors.New("succeeded, but has no end time")
	}
	previous, before := r.ScheduledNS, "scheduled time"
	for i, at := range []*int64{&r.ScheduledNS, r.SentNS, r.FirstTokenNS, r.LastTokenNS, r.EndNS} {
		name := [...]string{"start", "start", "first token", "last token", "end"}[i]
		switch {
		case at == nil:
			continue
		case *at < 0 || *at >= tooLateNS:
			return fmt.Errorf("has its %s at a time that is negative or too large; check the units", name)
		case *at < previous:
			return fmt.Errorf("has its %s before its %s; check the columns and their units", name, before)
		}
		previous, before = *at, name
	}
	for _, count := range []*int64{r.InputTokens, r.OutputTokens, r.CachedTokens, &r.RequestedTokens} {
		if count != nil && (*count < 0 || *count > math.MaxInt32) {
			return fmt.Errorf("has %d tokens", *count)
		}
	}
	if slices.ContainsFunc(r.ChunkGapsUS, func(gap int32) bool { return gap < 0 }) {
		return errors.New("has a negative gap between chunks")
	}
	return nil
}
