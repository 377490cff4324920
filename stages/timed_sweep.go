package stages

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/sleep"
	"assay/internal/lib/words"
	"assay/internal/request"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/load"
)

// timedSweep runs a timed search on a bench. The search's only clock is the time that the record accounts for,
// so a resume or an audit that asks again is led through the same trials.
type timedSweep struct {
	*rig.Bench
	search *timedSearch
	// taken are the trials that the search has come to so far, which are all that it may see.
	taken []row.Trial
	// deadline cuts short a trial that takes longer than was foreseen.
	deadline time.Time
}

func isTimed(b *rig.Bench) bool { return b.Experiment.Stages.Sweep.Within != nil }

func sweepInTime(ctx context.Context, b *rig.Bench) error {
	if b.Workload.Sessions != nil {
		return errors.New("recorded sessions are too long for a timed search; remove stages.sweep.within")
	}
	slo, within := b.Cell.Workload.SLO, b.Experiment.Stages.Sweep.Within.Duration
	t := &timedSearch{
		pace:    pace{within: within, usual: b.Plans().At(1, 0), unevenness: b.Workload.Unevenness()},
		maxLoad: b.Experiment.MaxLoad(b.Cell), repeats: b.Plans().Repeats(), limitsTTFT: slo.TTFT != nil,
	}
	if slo.E2E != nil {
		t.limit = slo.E2E.Duration
	}
	s := &timedSweep{Bench: b, search: t}
	s.deadline = time.Now().Add(within - s.spent(nil))
	t.measure = func(stage string, nth int, plan load.Plan, alone bool) (sighting, error) {
		return s.measure(ctx, rig.Trial{Stage: stage, Repeat: s.repeatNumber(stage, nth), Plan: plan}, alone)
	}
	t.rungs = func() ([]result.Rung, error) { return result.ReadRungs(ctx, b.Record.Only(s.hasTaken)) }
	if err := t.run(); err != nil || s.hasStopped() {
		return err
	}
	return b.Record.AddEvent(row.Event{Kind: row.Stopped, At: time.Now(), Machine: b.Machine, Text: strings.Join(t.ending(), "\n"), HeldNS: b.Held.Take()})
}

// repeatNumber gives a load's later trials in the sweep seeds that no other stage has.
func (s *timedSweep) repeatNumber(stage string, nth int) int {
	if stage == "confirm" {
		return repeatNumbers(s.Bench, stage)[nth]
	}
	return nth * (1 + 3*s.Plans().Repeats())
}

func (s *timedSweep) hasTaken(t row.Trial) bool {
	return slices.ContainsFunc(s.taken, func(taken row.Trial) bool { return taken.Trial == t.Trial })
}

func (s *timedSweep) hasStopped() bool {
	return slices.ContainsFunc(s.Record.Events(), func(e row.Event) bool { return e.Kind == row.Stopped && e.Machine == s.Machine })
}

// spent is the time that provision and the search have taken, up to the end of a trial if one is given.
func (s *timedSweep) spent(upTo *row.Trial) (total time.Duration) {
	for _, e := range s.Record.Events() {
		if e.Machine == s.Machine && (e.Kind == row.Provisioned || e.Kind == row.Stopped) && (upTo == nil || !e.At.After(upTo.StartedAt)) {
			total += time.Duration(e.HeldNS)
		}
	}
	for _, t := range s.Record.Trials() {
		if t.Machine == s.Machine && inStages("sweep", "confirm")(t) && (upTo == nil || t.Trial <= upTo.Trial) {
			total += time.Duration(t.HeldNS)
		}
	}
	return total
}

func (s *timedSweep) measure(ctx context.Context, t rig.Trial, alone bool) (sighting, error) {
	done, refusal, err := s.find(ctx, t)
	fresh := err == nil && done.Trial == 0
	if fresh {
		done, refusal, err = s.offer(ctx, t)
	}
	if err != nil {
		return sighting{}, err
	}
	s.taken = append(s.taken, done)
	s.search.spent = s.spent(&done)
	if refusal.Outcome != "" {
		seen := sighting{load: t.Plan.Load, verdict: refused, strain: math.Inf(1), worst: refusal.Outcome + ": " + refusal.Error, takes: t.Plan.Load - 1}
		if refusal.Outcome == string(request.Rejected) {
			seen.takes = min(seen.takes, float64(refusal.Beside))
		}
		if fresh {
			s.Lines().Say(t.Stage, "%-11s  not served, so the load is taken off", streams(seen))
		}
		return seen, nil
	}
	if len(s.taken) < 2 || s.taken[len(s.taken)-2].Status == row.Complete {
		// After a refusal it would include the rest.
		s.search.overhead = time.Duration(done.HeldNS - done.LengthNS)
	}
	complete := func(other row.Trial) bool {
		return s.hasTaken(other) && other.Status == row.Complete && other.Stage == t.Stage && other.Load == t.Plan.Load
	}
	// Of a rung, the search needs to see only whether its first waves are ragged, and the user only the whole.
	repeats := repeatNumbers(s.Bench, "confirm")
	last := t.Repeat == repeats[len(repeats)-1]
	if t.Stage == "confirm" && (!fresh || !last) && (t.Repeat != repeats[0] || !sized{Plan: t.Plan}.inWaves()) {
		return sighting{}, nil
	}
	point, err := result.ReadVerdict(ctx, s.Record.Only(func(other row.Trial) bool { return complete(other) && (!alone || other.Trial == done.Trial) }))
	switch {
	case err != nil || !fresh:
	case t.Stage == "sweep":
		s.Lines().Say(t.Stage, "%s", pointLine(s.Bench, point))
	case last:
		s.Lines().Say(t.Stage, "%s  in %s", pointLine(s.Bench, point), words.Plural(len(repeats), "repeat"))
	}
	return sightingOf(point, t.Plan.Load, s.Cell.Workload.SLO), err
}

// find looks for a trial that is complete, or that the server refused. Its number is 0 if there is none.
func (s *timedSweep) find(ctx context.Context, t rig.Trial) (row.Trial, result.Refusal, error) {
	if done, found := s.Find(t); found {
		return done, result.Refusal{}, nil
	}
	for _, done := range s.Record.Trials() {
		if done.Machine == s.Machine && done.Stage == t.Stage && done.Load == t.Plan.Load && done.Repeat == int64(t.Repeat) && done.Status == row.Interrupted {
			refusal, err := result.ReadRefusal(ctx, s.Record.Only(func(other row.Trial) bool { return other.Trial == done.Trial }))
			if err != nil || refusal.Outcome != "" {
				return done, refusal, err
			}
		}
	}
	return row.Trial{}, result.Refusal{}, nil
}

// offer runs a trial, once the server has had the rest that it asked for.
func (s *timedSweep) offer(ctx context.Context, t rig.Trial) (done row.Trial, refusal result.Refusal, err error) {
	afterRefusal := len(s.taken) > 0 && s.taken[len(s.taken)-1].Status == row.Interrupted
	if s.spent(nil) >= s.search.within || afterRefusal && (s.hasStopped() || s.RestUntil.After(s.deadline)) {
		return done, refusal, errOutOfTime
	}
	inTime, cancel := context.WithDeadlineCause(ctx, s.deadline, errOutOfTime)
	defer cancel()
	s.Progress.Left(time.Until(s.deadline))
	if rest := time.Until(s.RestUntil); rest > 0 {
		s.Doing(t.Stage + "  leaving the server alone for " + words.Pause(rest))
		if sleep.For(inTime, rest) != nil {
			return done, refusal, context.Cause(inTime)
		}
	}
	done, _, err = s.Measure(inTime, t)
	if ctx.Err() == nil && (errors.Is(err, rig.ErrRefused) || errors.Is(err, errOutOfTime)) {
		if done, refusal, err = s.find(ctx, t); err == nil && done.Trial == 0 {
			s.Lines().Say(t.Stage, "%-11s  had not ended when the time ran out", words.Load(t.Plan.Load, t.Plan.Scenario))
			err = errOutOfTime
		}
	}
	return done, refusal, err
}

func sightingOf(point result.Verdict, at float64, slo *spec.SLO) sighting {
	seen := sighting{load: at, verdict: point.Verdict, requests: int(point.Requests), strain: -1}
	if point.RequestsPerS != nil {
		seen.perS = *point.RequestsPerS
	}
	if point.MeanE2E != nil {
		// Little's law.
		seen.inFlight = seen.perS * *point.MeanE2E / 1000
	}
	for _, metric := range slo.Metrics() {
		limit, ms := slo.Limits()[metric].Seconds()*1000, point.AtSLO(metric)
		strain, text := math.Inf(1), "no "+metric+" to measure"
		if ms != nil {
			strain, text = *ms/limit, fmt.Sprintf("%s %s against a limit of %s", metric, words.Millis(*ms), words.Millis(limit))
		} else if failures := point.Requests - point.ValidRequests; failures > 0 {
			text = words.Plural(int(failures), "failure")
		}
		if strain > seen.strain {
			seen.strain, seen.worst = strain, text
		}
	}
	return seen
}
