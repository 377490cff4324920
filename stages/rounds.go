package stages

import (
	"context"
	"slices"
	"time"

	"assay/internal/lib/sleep"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// Whatever has an interval is repeated in rounds. A round is one launch of the server, with at most one trial of each
// point, so that a point's repeats differ by all that differs between launches.

// Due lists the trials of a cell's next round, given the stages that it has been through. It measures nothing.
func Due(ctx context.Context, b *rig.Bench, stages []string) (due []rig.Trial, err error) {
	skipped := isSkipped(b)
	if slices.Contains(stages, "noise") {
		due = nextRepeat(b, "noise", b.Cell.Workload.Load)
	}
	if skipped || isTimed(b) || !slices.Contains(stages, "sweep") || !b.Experiment.Stages.Sweep.Search {
		return due, nil
	}
	points, err := result.ReadRungs(ctx, b.Record.Only(inStages("sweep", "confirm", "quote")))
	stage, loads := nextRungs(b, points, wasRecalled(b, "quote"))
	for _, at := range loads {
		due = append(due, nextRepeat(b, stage, at)...)
	}
	return due, err
}

// nextRungs climbs the ladder to confirm a capacity, and then, for a cell that is to be quoted, climbs it afresh.
func nextRungs(b *rig.Bench, points []result.Rung, quote bool) (stage string, loads []float64) {
	of := map[string][]result.Rung{}
	for _, p := range points {
		of[p.Stage] = append(of[p.Stage], p)
	}
	s := newSearch(b)
	ceiling := s.maxLoad
	if s.grid != nil {
		ceiling = slices.Max(s.grid)
	}
	var arrivals func(float64) float64
	switch b.Cell.Workload.Scenario {
	case load.Server:
		arrivals = func(at float64) float64 { return points[0].RequestRate(at) * b.Plans().At(at, 1).Length().Seconds() }
	case load.Offline:
		// With no latency limit there is no edge to look for.
		of["sweep"] = slices.DeleteFunc(of["sweep"], func(r result.Rung) bool { return !r.Best })
		ceiling = lastBelow(of["sweep"], 2*ceiling)
	}
	l, ok := ladderOver(of["sweep"], ceiling, arrivals, b.Plans().Repeats())
	if !ok {
		return "", nil
	}
	if loads = l.next(of["confirm"]); loads != nil || !quote {
		return "confirm", loads
	}
	return "quote", l.after(of["confirm"]).next(of["quote"])
}

// repeatNumbers select a point's seeds. The search has repeat 0, and no two stages share one.
func repeatNumbers(b *rig.Bench, stage string) []int {
	n := b.Plans().Repeats()
	return numbers(1+n*slices.Index([]string{"noise", "confirm", "quote"}, stage), n)
}

// nextRepeat is the first trial that a point lacks, if there is one.
func nextRepeat(b *rig.Bench, stage string, at float64) []rig.Trial {
	repeats := repeatNumbers(b, stage)
	if isSkipped(b) {
		repeats = repeats[:b.Experiment.Stages.Noise.Repeats]
	}
	for _, repeat := range repeats {
		t := rig.Trial{Stage: stage, Repeat: repeat, Plan: load.Plan{Load: at}}
		if _, done := b.Find(t); !done {
			t.Plan = b.Plans().At(at, repeat)
			return []rig.Trial{t}
		}
	}
	return nil
}

// Round measures the trials that are due, on a launch of their own. It reports whether there were any.
func Round(ctx context.Context, b *rig.Bench, stages []string) (measured bool, err error) {
	due, err := Due(ctx, b, stages)
	if err != nil || due == nil {
		return false, err
	}
	if err := b.Release(); err != nil {
		return false, err
	}
	for _, t := range due {
		if err := spreadOut(ctx, b, t); err != nil {
			return false, err
		}
	}
	for _, t := range due {
		if _, _, err := b.Measure(ctx, t); err != nil {
			return true, err
		}
		if err := sayRepeat(ctx, b, t); err != nil {
			return true, err
		}
	}
	return true, b.Release()
}

// spreadOut keeps an attached server's repeats apart in time, since it cannot be launched again.
func spreadOut(ctx context.Context, b *rig.Bench, t rig.Trial) error {
	t.Repeat--
	last, found := b.Find(t)
	if !found || !b.Cell.Attached() {
		return nil
	}
	spacing := 2 * time.Duration(last.LengthNS)
	if set := b.Experiment.Stages.Noise.Spacing; set != nil {
		spacing = set.Duration
	}
	b.Doing(t.Stage + "  waiting between repeats")
	return sleep.For(ctx, min(spacing, time.Until(last.StartedAt.Add(spacing))))
}

// sayRepeat gives a point its line once it has all its repeats.
func sayRepeat(ctx context.Context, b *rig.Bench, t rig.Trial) error {
	switch {
	case nextRepeat(b, t.Stage, t.Plan.Load) != nil:
		return nil
	case t.Stage == "noise":
		return sayNoise(ctx, b)
	}
	point, err := result.ReadVerdict(ctx, b.Record.Only(func(done row.Trial) bool { return done.Stage == t.Stage && done.Load == t.Plan.Load }))
	if err == nil {
		b.Lines().Say(t.Stage, "%s  in %s", pointLine(b, point), words.Plural(b.Plans().Repeats(), "repeat"))
	}
	return err
}

// EstimateRounds is the least and the most time that a cell's rounds should take, start-ups aside, and how many rounds are likely.
// A cell that is beaten takes less. One that is quoted climbs its ladder twice.
func EstimateRounds(b *rig.Bench, stages []string) (least, most time.Duration, rounds int) {
	n, w := b.Plans().Repeats(), b.Cell.Workload
	if slices.Contains(stages, "noise") {
		least, most = trialTimes(b, w.Load, 1, n, n)
		rounds = n
	}
	loads := sweptLoads(b)
	if !slices.Contains(stages, "sweep") || !b.Experiment.Stages.Sweep.Search || isTimed(b) || len(loads) == 0 {
		return least, most, rounds
	}
	// Most ladders need three rungs, and find the last of them late.
	trials, rounds := 4*n, n+n/2
	if w.Scenario == load.Offline || w.Scenario == load.SingleStream {
		trials, rounds = n, n
	}
	l, m := trialTimes(b, loads[len(loads)/2], 1, n, trials)
	return least + l, most + m, rounds
}
