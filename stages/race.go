package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/race"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// A race's trials are those of a sweep, with a variant that tells them apart, and then those of a stage of their own on later launches.
const (
	raceVariant = "race"
	recheck     = "recheck"
)

// Why a raced cell is recalled to be measured in full.
const (
	final      = "final"
	overturned = "overturned"
)

// RaceLoads are those at which a race may try the cell. With a search they are any from the lowest that a sweep would try to the highest.
func RaceLoads(b *rig.Bench) race.Loads {
	s, w := newSearch(b), b.Cell.Workload
	l := race.Loads{Least: 1, Most: b.Experiment.HighestLoad(b.Cell), First: w.Load, Rates: s.rates, Offline: w.Scenario == load.Offline}
	switch {
	case s.grid != nil:
		grid := slices.Sorted(slices.Values(s.grid))
		if l.Least, l.First = grid[0], grid[len(grid)/2]; !b.Experiment.Stages.Sweep.Search {
			l.Only = grid
		}
	case s.rates:
		l.Least, l.Safe = min(cmp.Or(s.first, 1), s.maxLoad)/16, s.maxLoad
	}
	return l
}

// RaceRecords sorts points by their cells.
func RaceRecords(points []result.RacePoint) map[string]race.Record {
	records := map[string]race.Record{}
	for _, p := range points {
		r, point := records[p.Cell], race.Point{Load: p.Load, Verdict: p.Verdict, PerS: p.PerS, Strain: p.Strain, Shaky: p.Shaky, Cached: p.Cached, Sample: p.Sample, Launches: p.Launches}
		if p.Stage == recheck {
			r.Rechecks = append(r.Rechecks, point)
		} else {
			r.Points = append(r.Points, point)
		}
		records[p.Cell] = r
	}
	return records
}

// RaceRecord reads the cell's own.
func RaceRecord(ctx context.Context, b *rig.Bench) (race.Record, error) {
	if len(b.Record.Trials()) == 0 {
		return race.Record{}, nil
	}
	points, err := result.ReadRacePoints(ctx, b.Record.Only(inStages("sweep", recheck)))
	return RaceRecords(points)[b.Cell.Name], err
}

// RaceStanding is what the cell's events and trials tell, with no SQL.
func RaceStanding(b *rig.Bench) (s race.Standing) {
	var machine string
	for _, e := range b.Record.Events() {
		if e.Kind == row.Provisioned {
			s.Moved, machine = s.Moved || machine != "" && machine != e.Machine, e.Machine
		}
		if e.MovesCell() {
			s.Rested = e.Kind == row.Finished
		}
	}
	s.Searched = wasSearched(b, machine)
	s.Final = !IsSetAside(b) && slices.ContainsFunc(b.Record.Trials(), func(t row.Trial) bool { return t.Stage == "sweep" })
	s.Confirming = slices.ContainsFunc(b.Record.Trials(), func(t row.Trial) bool { return t.Stage == "confirm" && t.Machine == machine })
	return s
}

// IsSetAside reports whether a race has tried the cell, and has not made it a finalist.
func IsSetAside(b *rig.Bench) bool {
	return slices.ContainsFunc(b.Record.Trials(), func(t row.Trial) bool { return t.Stage == "sweep" && t.Variant == raceVariant }) &&
		!wasRecalled(b, final) && !wasRecalled(b, overturned)
}

// wasSearched reports whether the edge of the cell's present SLO was found on that machine.
func wasSearched(b *rig.Bench, machine string) bool {
	slo := b.Cell.Workload.SLO.String()
	return slices.ContainsFunc(b.Record.Events(), func(e row.Event) bool { return e.Kind == row.Searched && e.Machine == machine && e.Text == slo })
}

// foundInRace reports whether the race's search stands for the cell's sweep.
func foundInRace(b *rig.Bench) bool { return wasRecalled(b, final) && wasSearched(b, b.Machine) }

// Race takes a provisioned cell through one turn. It returns its record, and whether its quality is now
// to be checked: it would take the lead, or has no capacity, which leaves nothing to check.
func Race(ctx context.Context, b *rig.Bench, turn race.Turn) (r race.Record, vet bool, err error) {
	loads := RaceLoads(b)
	r, err = RaceRecord(ctx, b)
	for n := 0; err == nil; n++ {
		at, more := turn.Next(loads, r)
		if !more {
			break
		}
		if turn.Kind == race.Retry && n > 0 {
			err = b.Release()
		}
		if err == nil {
			r, err = raceAt(ctx, b, turn, at)
		}
	}
	if err != nil {
		return r, false, err
	}
	searched, dropped := loads.Searched(r), race.Drops(loads.Bound(r), turn.Need)
	if searched && !wasSearched(b, b.Machine) {
		err = b.Record.AddEvent(row.Event{Kind: row.Searched, At: time.Now(), Machine: b.Machine, Text: b.Cell.Workload.SLO.String()})
	}
	return r, turn.Kind == race.Search && searched && !dropped && (r.Best() >= turn.Lead || r.Best() == 0), err
}

// raceAt runs one trial, and reads the record again.
func raceAt(ctx context.Context, b *rig.Bench, turn race.Turn, at float64) (race.Record, error) {
	t := raceTrial(b, "sweep", at, 0)
	if turn.Kind != race.Search {
		// A recheck's seeds follow the quote's, so that it shares requests with no confirmation.
		repeat := 1 + 3*b.Plans().Repeats()
		for _, done := range b.Record.Trials() {
			if done.Stage == recheck && b.Counts(done) {
				repeat++
			}
		}
		t = raceTrial(b, recheck, at, repeat)
	}
	done, fresh, err := b.Measure(ctx, t)
	if lower, ok := RaceLoads(b).WellBelow(at); err != nil && ok && turn.Kind == race.Search {
		if err = b.StepBack(ctx, t, err); err == nil {
			return raceAt(ctx, b, turn, lower)
		}
	}
	if err != nil {
		return race.Record{}, err
	}
	if !fresh {
		return race.Record{}, fmt.Errorf("the race cannot read its own trial %d; set stages.sweep.race to false, and report this", done.Trial)
	}
	r, err := RaceRecord(ctx, b)
	points := r.Points
	if t.Stage == recheck {
		points = r.Rechecks
	}
	for _, p := range points {
		if p.Load == at {
			b.Lines().Say(cmp.Or(t.Variant, t.Stage), "%s", racePointLine(t.Plan, p))
		}
	}
	return r, err
}

// raceTrial has steady arrivals whatever its repeat. It ends early unless it is to be pooled, or may be all that a cost rests on.
func raceTrial(b *rig.Bench, stage string, at float64, repeat int) rig.Trial {
	t := rig.Trial{Stage: stage, Repeat: repeat, Plan: b.Plans().In(b.Cell.Workload.Scenario, at, repeat)}
	if stage == "sweep" {
		t.Variant, t.MayEndEarly = raceVariant, b.Experiment.Stages.Sweep.Search
	}
	return t
}

// RaceTrial is the trial that a race would have asked for, if the recorded one is a race's.
func RaceTrial(b *rig.Bench, done row.Trial) (rig.Trial, bool) {
	return raceTrial(b, done.Stage, done.Load, int(done.Repeat)),
		done.Stage == "sweep" && done.Variant == raceVariant && done.Repeat == 0 || done.Stage == recheck && done.Repeat > int64(3*b.Plans().Repeats())
}

func racePointLine(plan load.Plan, p race.Point) string {
	line := fmt.Sprintf("%-11s  %-7s", words.LoadOf(plan.Sessions, p.Load, plan.Scenario), p.Verdict)
	if p.PerS > 0 && plan.Scenario != load.Server {
		line += fmt.Sprintf("  %6s req/s", words.Figure(p.PerS))
	}
	if p.Strain > 0 {
		line += "  latency at " + words.Percent(p.Strain) + " of the limit"
	}
	return line
}

// Promote records that a cell which a race has set aside is to be measured in full. It does nothing to any other.
func Promote(ctx context.Context, b *rig.Bench) error {
	if !IsSetAside(b) {
		return nil
	}
	r, err := RaceRecord(ctx, b)
	if err != nil {
		return err
	}
	why, line := final, "it can still win, and so is measured in full"
	if RaceLoads(b).Overturned(r) {
		why, line = overturned, "it served more than the race had held possible, and so is measured in full"
	}
	b.Lines().Say(raceVariant, "%s", line)
	return b.Record.AddEvent(row.Event{Kind: row.Recalled, At: time.Now(), Text: why})
}

// EstimateRace is the least and the most time that a race's trials should take on a cell that it drops, and on one whose edge it finds.
func EstimateRace(b *rig.Bench) (dropped, searched [2]time.Duration) {
	loads := sweptLoads(b)
	if len(loads) == 0 {
		return dropped, searched
	}
	at := loads[len(loads)/2]
	dropped[0], dropped[1] = trialTimes(b, at, 0, 1, min(2, len(loads)))
	searched[0], searched[1] = trialTimes(b, at, 0, min(3, len(loads)), min(7, 2*len(loads)-1))
	return dropped, searched
}
