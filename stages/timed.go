package stages

import (
	"errors"
	"math"
	"slices"
	"time"

	"assay/internal/result"
	"assay/internal/traffic/load"
)

// timedSearch finds the edge of the SLO and confirms it in a given time. It bisects as any sweep does, and climbs
// the same ladder, but sizes each trial by the last ones. It knows no server, no clock and no SQL: it is given how to ask.
type timedSearch struct {
	pace
	maxLoad float64
	repeats int
	// limitsTTFT means that the SLO does, which streams that start together overstate.
	limitsTTFT bool

	// measure runs a load's nth trial of a stage, counted from 0, and brings spent up to date.
	// In the sweep it gives the load's trials pooled, unless alone is set.
	measure func(stage string, nth int, plan load.Plan, alone bool) (sighting, error)
	rungs   func() ([]result.Rung, error)

	trials   map[float64]int
	refusals []sighting
	// flat means that the climb ended because throughput had stopped growing.
	flat bool
	// highestPassed is the highest load of the sweep that had a verdict of pass.
	highestPassed float64
	// confirmed means that a rung has held, and repeatedInWaves that one was not under steady load.
	confirmed, repeatedInWaves bool
}

var (
	// errEnough ends one part of a timed search, and errOutOfTime all of it.
	errEnough    = errors.New("the search goes on to its next part")
	errOutOfTime = errors.New("the search's time ran out")
)

// After so many refusals no higher load is tried than has passed, and after one more none at all.
const mostRefusals = 3

func (t *timedSearch) run() error {
	t.trials = map[float64]int{}
	for _, part := range []func() error{t.alone, t.climb, t.bisect, t.findKnee, t.settle, t.confirm} {
		if err := part(); errors.Is(err, errOutOfTime) {
			return nil
		} else if err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}

func (s sighting) reading() reading {
	if s.passes() {
		return reading{load: s.load, verdict: "pass"}
	}
	return reading{load: s.load, verdict: s.verdict}
}

func (t *timedSearch) ask(stage string, nth int, trial sized, alone bool) (sighting, error) {
	if len(t.refusals) > mostRefusals {
		return sighting{}, errEnough
	}
	s, err := t.measure(stage, nth, trial.Plan, alone)
	if s.inWaves = trial.inWaves(); s.verdict == refused {
		t.refusals = append(t.refusals, s)
	}
	return s, err
}

// sweep adds a trial to what is known of its load.
func (t *timedSearch) sweep(trial sized, alone bool) (sighting, error) {
	s, err := t.ask("sweep", t.trials[trial.Load], trial, alone)
	if err == nil {
		t.trials[trial.Load]++
		s.inWaves = s.inWaves || t.at(s.load).inWaves
		if t.see(s); s.verdict == "pass" {
			t.highestPassed = max(t.highestPassed, s.load)
		}
	}
	return s, err
}

// fewest is the number of requests that the SLO's percentile needs.
func (t *timedSearch) fewest() int { return t.usual.MinRequests }

// wavesAreFair reports whether they can give the verdict and the throughput of steady load: not if first tokens are timed,
// or lengths are uneven. Whether they do also depends on the server: see ragged.
func (t *timedSearch) wavesAreFair() bool {
	return !t.limitsTTFT && t.unevenness <= 1 && t.usual.Turns <= 1
}

func (t *timedSearch) missedInUnfairWaves() bool {
	_, missing := t.edge()
	return missing.inWaves && missing.verdict != refused && !t.wavesAreFair()
}

// fewStreams are too low a load to be worth much of the time.
const fewStreams = 4

// look is a load's first trial. On a slow server it has too few requests for a verdict, and only shows the way.
func (t *timedSearch) look(at float64) sized {
	allowance := t.within / 3
	if t.wavesAreFair() {
		allowance = t.within / 7
	} else if at <= fewStreams && !t.limitsTTFT {
		allowance = t.within / 5
	}
	whole, glance := t.trial(at, t.fewest(), t.window(), allowance), t.trial(at, min(int(at), t.fewest()), t.window(), allowance)
	// A verdict is taken at once if it costs little, or little more.
	if !whole.inWaves() && whole.cost <= max(t.within/15, glance.cost*4/3) {
		return whole
	}
	return glance
}

// topUp is the trial that gives a load the requests that it lacks for a verdict.
func (t *timedSearch) topUp(s sighting) sized {
	return t.trial(s.load, t.fewest()-s.requests, t.window(), t.left())
}

// alone begins with one request, since nothing is known of the server's speed.
func (t *timedSearch) alone() error {
	s, err := t.sweep(t.waves(1, 1), false)
	if again := t.waves(1, 2); err == nil && !s.judged() && !s.passes() && t.affords(again, 0) {
		// The first may have met a cold server.
		s, err = t.sweep(again, true)
	}
	if err != nil || s.judged() {
		return err
	}
	allowance := t.within / 12
	if !s.passes() {
		allowance = t.within / 2
	}
	if rest := t.topUp(s); rest.cost <= min(allowance, t.left()) {
		_, err = t.sweep(rest, false)
	}
	return err
}

// climb raises the load until it misses, or throughput stops growing.
func (t *timedSearch) climb() error {
	last, missing := t.edge()
	for previous, flat := last, 0; missing.load == 0 && last.load < t.maxLoad; {
		next := t.look(t.above(previous, last))
		// One flat step may be chance, so a second is taken where it costs little.
		if t.flat = flat > 1 || flat == 1 && (next.inWaves() || next.most > t.within/8); t.flat || !t.affords(next, t.toJudge()) {
			return nil
		}
		s, err := t.sweep(next, false)
		if err != nil || !s.passes() {
			return err
		}
		if flat++; s.perS >= 1.05*last.perS {
			flat = 0
		}
		// A small last step, up to the most allowed, shows no plateau.
		previous, last, t.flat = last, s, flat > 0 && s.load > plateau*last.load
	}
	return nil
}

// above quadruples the load while that costs little latency, and then doubles it.
func (t *timedSearch) above(previous, last sighting) float64 {
	double, next := min(2*last.load, t.maxLoad), min(4*last.load, t.maxLoad)
	slowing := last.perS/previous.perS < 0.7*last.load/previous.load || last.strain > max(0.5, 1.3*previous.strain)
	if slowing && last.strain > 0.25 || !t.wavesAreFair() && next > fewStreams && t.look(next).inWaves() && !t.look(double).inWaves() {
		next = double
	}
	// Near the limit, a little more than would reach it in proportion is enough to find the edge.
	if slowing {
		next = min(next, max(last.load+1, math.Round(1.3*last.load/last.strain)))
	}
	// With very slow replies, only a load that holds enough requests in one wave can be judged in time.
	if enough := min(float64(t.fewest()), t.maxLoad); !slowing && next < enough && t.waves(next, t.fewest()).cost > t.left() {
		return enough
	}
	return next
}

// toJudge is the time that it takes to have a verdict on the highest load that seems to pass.
func (t *timedSearch) toJudge() time.Duration {
	if passing, _ := t.edge(); passing.load > 0 && !passing.judged() {
		return t.waves(passing.load, t.fewest()-passing.requests).cost
	}
	return 0
}

// toConfirm is the time that it takes to judge that load, and to repeat the best.
func (t *timedSearch) toConfirm() time.Duration {
	return t.toJudge() + time.Duration(t.repeats)*t.repeat(t.best().load, 0).cost
}

func (t *timedSearch) bisect() error {
	passing, missing := t.edge()
	s := search{try: t.narrow, middle: t.middle, readings: []reading{passing.reading(), missing.reading()}}
	return s.bisect()
}

// middle is where the straight line between two loads meets the limit, but never so near to either that little is learnt.
// After a first refusal it is the load that the server was seen to take.
func (t *timedSearch) middle(low, high float64) float64 {
	share := 0.5
	if s := t.at(high); s.verdict == refused && s.takes < high-1 {
		if high = max(low+1, s.takes) + 1; len(t.refusals) == 1 {
			share = 1
		}
	}
	if from, to := t.at(low).strain, t.at(high).strain; to > 1 && !math.IsInf(to, 1) {
		share = min(max((1-from)/(to-from), 0.2), 0.8)
	}
	return min(max(math.Floor(low+share*(high-low)), low+1), high-1)
}

// narrow is a step of the bisection. Once little throughput is at stake, it leaves the time that confirming takes.
func (t *timedSearch) narrow(at float64) (reading, error) {
	passing, missing := t.edge()
	atStake := missing.load / passing.load
	if missing.perS > 0 && !missing.ragged() {
		atStake = missing.perS / passing.perS
	}
	kept := t.toJudge()
	if atStake < 1.25 && t.toConfirm() <= t.left() {
		kept = t.toConfirm()
	}
	next := t.look(at)
	spared := len(t.refusals) >= mostRefusals || missing.verdict == refused && at > missing.takes
	if spared || missing.load <= 1.07*passing.load || !t.affords(next, kept) {
		return reading{}, errEnough
	}
	s, err := t.sweep(next, false)
	return s.reading(), err
}

// findKnee tries the load at which a plateau should begin: by Little's law, its throughput times the latency below it.
func (t *timedSearch) findKnee() error {
	passing, _ := t.edge()
	first := slices.IndexFunc(t.seen, func(s sighting) bool { return 1.05*s.perS >= passing.perS })
	if first < 1 || 2*t.seen[first].load > passing.load {
		return nil
	}
	below := t.seen[first-1]
	knee := math.Round(passing.perS * below.cycle().Seconds())
	if knee <= below.load || plateau*knee > t.seen[first].load || !t.affords(t.look(knee), t.toConfirm()) {
		return nil
	}
	_, err := t.sweep(t.look(knee), false)
	return err
}

// settle gets a verdict on the highest load that seems to pass, and if that misses after all, on the next.
func (t *timedSearch) settle() error {
	for {
		passing, _ := t.edge()
		if passing.load == 0 || passing.judged() || !t.affords(t.topUp(passing), 0) {
			return nil
		}
		if _, err := t.sweep(t.topUp(t.safest(passing)), false); err != nil {
			return err
		}
	}
}

// safest passes over a load near the limit for a lower one of similar throughput, if a miss would leave no time for any answer.
func (t *timedSearch) safest(highest sighting) sighting {
	for _, s := range slices.Backward(t.seen) {
		if t.highestPassed == 0 && s.load <= highest.load && s.strain <= 0.85 && s.perS >= 0.7*highest.perS {
			if cost := t.topUp(s).cost; cost <= t.left() && cost+t.topUp(highest).cost > t.left() {
				return s
			}
			break
		}
	}
	return highest
}

// repeat is a trial of a rung. It is in waves if those found the edge, or are fair and let a second rung be tried.
// It never is after ragged ones, whose repeats would put a narrow range around a wrong figure.
func (t *timedSearch) repeat(at float64, window time.Duration) sized {
	least, waves := t.steady(at, t.fewest(), 0).cost, t.waves(at, t.fewest())
	hurried := time.Duration(2*t.repeats)*least > t.left() && least > 2*waves.cost && !t.confirmed
	if best := t.best(); !best.ragged() && (best.inWaves || t.wavesAreFair() && hurried) {
		return waves
	}
	return t.steady(at, t.fewest(), window)
}

// withRoom is for when there is time for only one rung. One at the edge would hold only if its repeats were lucky,
// and its range would then be too high. So it ends the ladder a little lower, if latency leaves room there.
func (t *timedSearch) withRoom(l ladder, passed float64) ladder {
	for _, at := range slices.Backward(l.loads) {
		if at <= passed && at >= 0.8*passed && t.strain(at) <= 0.9 {
			return l.upTo(at)
		}
	}
	return l
}

// likelyRungs is how many share the time that is left for confirming.
const likelyRungs = 3

// confirm climbs the ladder. A rung counts only with all its repeats, so it finishes one before it begins another.
func (t *timedSearch) confirm() error {
	passing, _ := t.edge()
	// A range would end at the load that missed, which under steady load may well pass.
	if passing.verdict != "pass" || t.missedInUnfairWaves() {
		return nil
	}
	points, err := t.rungs()
	if err != nil {
		return err
	}
	ceiling := t.maxLoad
	if t.refusals != nil {
		ceiling = passing.load
	}
	swept := slices.DeleteFunc(points, func(r result.Rung) bool { return r.Load > ceiling })
	l, ok := ladderOver(swept, ceiling, nil, t.repeats)
	if ok && time.Duration(2*t.repeats)*t.repeat(passing.load, 0).cost > t.left() {
		l = t.withRoom(l, passing.load)
	}
	var measured []result.Rung
	plans, done := map[float64]sized{}, map[float64]int{}
	for ok {
		due := l.next(measured)
		i := slices.IndexFunc(due, func(at float64) bool {
			if done[at] == 0 {
				each := t.left() / time.Duration(likelyRungs*t.repeats)
				plans[at] = t.repeat(at, max(t.window()/2, each-t.repeat(at, 0).cost))
			}
			return time.Duration(t.repeats-done[at])*plans[at].cost <= t.left()
		})
		if i < 0 {
			return nil
		}
		at := due[i]
		s, err := t.ask("confirm", done[at], plans[at], false)
		if err != nil || done[at] == 0 && s.ragged() && s.passes() {
			return err
		}
		if done[at]++; done[at] == t.repeats && s.inWaves {
			t.repeatedInWaves = true
		}
		if s.verdict == refused {
			l = l.upTo(s.takes)
			ok = len(l.loads) > 0
		}
		if points, err = t.rungs(); err != nil {
			return err
		}
		measured = slices.DeleteFunc(points, func(r result.Rung) bool { return r.Stage != "confirm" })
		t.confirmed = t.confirmed || slices.ContainsFunc(measured, func(r result.Rung) bool { return r.Holds && r.Trials >= int64(t.repeats) })
	}
	return nil
}
