package stages

import (
	"cmp"
	"math"
	"slices"
	"time"

	"assay/internal/traffic/load"
)

// sighting is what a timed search knows of one load.
type sighting struct {
	load     float64
	verdict  string
	requests int
	perS     float64
	// strain is the worst ratio of a latency to its limit, and infinite if one is unknown. worst words that latency.
	strain float64
	worst  string
	// inWaves means that a trial of it was not under steady load. inFlight is the mean number of requests in flight.
	inWaves  bool
	inFlight float64
	// takes is, of a load that was refused, the most streams that the server may still take.
	takes float64
}

// refused stands for the verdict of a trial that was stopped because the server refused it.
const refused = "refused"

func (s sighting) judged() bool { return s.verdict != "too_few" }

// passes takes a few requests that were all in time for a pass, which is enough to choose the next load by.
func (s sighting) passes() bool { return s.verdict == "pass" || !s.judged() && s.strain <= 1 }

// ragged means that its waves ended under much less load than they began with, and so understate throughput.
// That comes of uneven lengths, or of more streams than the server has slots.
func (s sighting) ragged() bool { return s.inWaves && s.inFlight < 0.9*s.load }

// cycle is the mean time from one request of a stream to its next.
func (s sighting) cycle() time.Duration { return time.Duration(s.load / s.perS * float64(time.Second)) }

// pace sizes the trials of a timed search by what the earlier ones took. It has no clock.
type pace struct {
	within time.Duration
	// usual is the experiment's own plan, whose window and timeout are the longest.
	usual load.Plan
	// limit is the SLO's on e2e, or 0. unevenness is how many times the mean request the longest one is.
	limit      time.Duration
	unevenness float64

	// seen is in the order of load.
	seen []sighting
	// spent is the time that has gone, and overhead what the last trial took beyond its load.
	spent, overhead time.Duration
}

// left keeps some time back on a machine that is slow to give verdicts, since it will be as slow to seal the run.
func (p *pace) left() time.Duration { return p.within - p.spent - min(5*p.overhead, p.within/8) }

func (p *pace) see(s sighting) {
	i, known := p.place(s.load)
	if known {
		p.seen[i] = s
	} else {
		p.seen = slices.Insert(p.seen, i, s)
	}
}

func (p *pace) place(at float64) (i int, known bool) {
	return slices.BinarySearchFunc(p.seen, at, func(s sighting, at float64) int { return cmp.Compare(s.load, at) })
}

// at is zero for a load that has not been tried.
func (p *pace) at(streams float64) sighting {
	if i, known := p.place(streams); known {
		return p.seen[i]
	}
	return sighting{}
}

// strain is read off the straight line between the loads on either side, which must have been tried.
func (p *pace) strain(at float64) float64 {
	i, known := p.place(at)
	if known {
		return p.seen[i].strain
	}
	below, above := p.seen[i-1], p.seen[i]
	return below.strain + (above.strain-below.strain)*(at-below.load)/(above.load-below.load)
}

// edge is the highest load that passes below the lowest that does not, and that one. Either is zero if there is none.
func (p *pace) edge() (passing, missing sighting) {
	for _, s := range p.seen {
		if !s.passes() {
			return passing, s
		}
		passing = s
	}
	return passing, sighting{}
}

// best is about where the ladder will stand: at the highest load that passes, or at the start of a plateau well below it.
func (p *pace) best() sighting {
	passing, _ := p.edge()
	for _, s := range p.seen {
		if plateau*s.load <= passing.load && 1.02*s.perS >= passing.perS {
			return s
		}
	}
	return passing
}

// cycle foresees that of a load. More load makes no request faster, and none slower than in proportion.
func (p *pace) cycle(at float64) (likely, most time.Duration) {
	timed := slices.DeleteFunc(slices.Clone(p.seen), func(s sighting) bool { return s.perS <= 0 })
	if len(timed) == 0 {
		return 0, 0
	}
	i := max(0, slices.IndexFunc(append(timed, sighting{load: math.Inf(1)}), func(s sighting) bool { return s.load > at })-1)
	below, other := timed[i], timed[max(0, i-1)]
	least := below.cycle()
	most = scale(least, max(1, at/below.load))
	if i+1 < len(timed) {
		other = timed[i+1]
		most = max(least, min(most, other.cycle()))
	}
	if other.load == below.load {
		return least, most
	}
	return min(max(least, least+scale(other.cycle()-least, (at-below.load)/(other.load-below.load))), most), most
}

func scale(d time.Duration, by float64) time.Duration {
	return time.Duration(min(float64(d)*by, 1<<60))
}

// sized is a trial's plan, with the time that it is likely to take, and the most.
type sized struct {
	load.Plan
	cost, most time.Duration
}

func (s sized) inWaves() bool { return s.Requests > 0 && s.Load > 1 }

// mostRequests in a window are plenty for a percentile, and keep a fast server's run quick to seal.
const mostRequests = 5000

// window is the length that a trial of the climb or the bisection aims at.
func (p *pace) window() time.Duration { return p.within / 40 }

// trial holds so many requests: under steady load if that surely fits the allowance, and otherwise in waves.
func (p *pace) trial(at float64, requests int, window, allowance time.Duration) sized {
	steady, waves := p.steady(at, requests, window), p.waves(at, requests)
	// Quick replies gain little from waves, which would hold only an instant of load.
	if steady.most <= min(max(allowance, 2*waves.most), p.left()) {
		return steady
	}
	return waves
}

// steady is an ordinary trial. Around its window the streams start one by one, and three times a request must end:
// for the warm-up, for the cool-down, and to leave the server empty.
func (p *pace) steady(at float64, requests int, window time.Duration) sized {
	likely, most := p.cycle(at)
	window = min(window, p.usual.Duration, scale(likely, mostRequests/at))
	if at == 1 {
		// One stream is steady from its first request.
		return p.waves(1, max(requests, int(window/max(1, likely))))
	}
	turns := max(1, p.usual.Turns)
	holding := func(cycle time.Duration) time.Duration {
		return max(window, scale(cycle, max(turns, float64(requests)/at)))
	}
	plan := p.plan(at, most)
	plan.Warmup, plan.Duration, plan.MinRequests = likely, holding(likely), requests
	cost := func(cycle time.Duration) time.Duration {
		return p.overhead + plan.Warmup + holding(cycle) + scale(cycle, 1+2*turns)
	}
	return sized{plan, cost(likely), cost(most)}
}

// waves start the streams together, and give each as many requests. One wave takes a fifth of a steady trial's time.
func (p *pace) waves(at float64, requests int) sized {
	likely, most := p.cycle(at)
	turns := max(1, p.usual.Turns)
	waves := math.Ceil(float64(requests) / at / turns)
	plan := p.plan(at, most)
	plan.Warmup, plan.Requests = 0, int(waves*at*turns)
	return sized{plan, p.overhead + scale(likely, waves*turns), p.overhead + scale(most, waves*turns)}
}

// plan has a timeout that only a server that hangs should meet, so that such a load does not take all the time.
func (p *pace) plan(at float64, slowest time.Duration) load.Plan {
	plan := p.usual
	plan.Load, plan.Gentle = at, true
	if slowest > 0 {
		plan.Timeout = min(plan.Timeout, max(scale(slowest, 3*p.unevenness), 2*p.limit, p.within/10, 2*time.Second))
	}
	return plan
}

// affords a trial unless it would take the time that is kept for another, which could still be had.
func (p *pace) affords(s sized, kept time.Duration) bool {
	return s.cost <= p.left() && (s.cost+kept <= p.left() || kept > p.left())
}
