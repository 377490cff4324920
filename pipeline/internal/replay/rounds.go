package replay

import (
	"context"
	"slices"
	"strings"

	"assay/internal/record"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/stages"
)

// rounds asks what was due before each of the cell's rounds, of a record that ends there.
// Each time that the cell finished, on the machine that counts, nothing may have been left due, and the last time in none of the stages.
func (c *cell) rounds(ctx context.Context, all []string) error {
	c.Sought = nil
	left := slices.DeleteFunc(slices.Clone(c.Record.Trials()), func(t row.Trial) bool {
		_, asked := c.asked[t.Trial]
		return asked || !c.Counts(t) || !slices.Contains([]string{"noise", "confirm", "quote"}, t.Stage)
	})
	events, from := c.Record.Events(), 0
	for i, e := range events {
		if e.Kind == row.Provisioned && e.Machine != c.Machine {
			from = len(events)
		} else if e.Kind == row.Provisioned {
			from = min(from, i)
		}
	}
	for i := from; i < len(events) && !c.cutShort; i++ {
		if events[i].Kind != row.Finished {
			continue
		}
		names := all
		if slices.ContainsFunc(events[i+1:], func(e row.Event) bool { return e.Kind == row.Finished }) {
			names = strings.Split(events[i].Text, ",")
		}
		var err error
		if left, err = c.untilNoneIsDue(ctx, events[:i], names, left); err != nil {
			return err
		}
	}
	return nil
}

// untilNoneIsDue takes round after round off the front of the trials, and returns the rest.
func (c *cell) untilNoneIsDue(ctx context.Context, events []row.Event, names []string, left []row.Trial) ([]row.Trial, error) {
	for {
		b := *c.Bench
		b.Record = soFar{c.Record, events, left}
		due, err := stages.Due(ctx, &b, names)
		if err != nil || due == nil {
			return left, err
		}
		taken := 0
		for taken < min(len(due), len(left)) && isRecordOf(left[taken], due[taken]) && (taken == 0 || !c.resumedBetween(left[taken-1], left[taken])) {
			c.asked[left[taken].Trial] = due[taken]
			taken++
		}
		if taken == 0 || taken < len(due) && c.provisions() == 1 {
			c.lacks(due[taken])
			return left, nil
		}
		left = left[taken:]
	}
}

func isRecordOf(done row.Trial, t rig.Trial) bool {
	return done.Stage == t.Stage && done.Load == t.Plan.Load && done.Repeat == int64(t.Repeat)
}

// resumedBetween reports whether a resume came between two trials. It begins a new round.
func (c *cell) resumedBetween(a, b row.Trial) bool {
	return slices.ContainsFunc(c.Record.Events(), func(e row.Event) bool {
		return e.Kind == row.Provisioned && e.At.After(a.StartedAt) && e.At.Before(b.StartedAt)
	})
}

// soFar is a cell's record as it stood before the trials that are to come.
type soFar struct {
	record.CellRecord
	events []row.Event
	toCome []row.Trial
}

func (s soFar) has(t row.Trial) bool {
	return !slices.ContainsFunc(s.toCome, func(later row.Trial) bool { return later.Trial == t.Trial })
}

func (s soFar) Events() []row.Event { return s.events }

func (s soFar) Trials() []row.Trial {
	return slices.DeleteFunc(slices.Clone(s.CellRecord.Trials()), func(t row.Trial) bool { return !s.has(t) })
}

func (s soFar) Only(keep func(row.Trial) bool, others ...record.CellRecord) row.Query {
	return s.CellRecord.Only(func(t row.Trial) bool { return keep(t) && s.has(t) }, others...)
}
