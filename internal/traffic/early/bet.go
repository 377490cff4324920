package early

import (
	"slices"
	"time"
)

// Each test starts with a wealth of 1, and bets on one block after another at odds that are fair, or worse, if the verdict
// that it looks for is wrong. By Ville's inequality its wealth then ever reaches 1/risk with a chance of at most risk,
// however often it is looked at.
const (
	risk = 0.01
	// turnovers is how many requests a block has for each stream. By Little's law it then lasts as many mean latencies.
	turnovers = 2
	// missStake is the share of its wealth that the test for a miss puts on each block.
	missStake = 0.8

	// A bet on the share of late requests could never show a pass: a block with none gains only 1/0.95 at p95.
	// So that test bets on clear blocks, which have at most a fifth of the allowed share near the limit.
	near, clearShare = 0.8, 0.2
	// clearChance is the most often that a load which misses is taken to give a clear block.
	// If its requests were independent, that would be at most 0.14, in a block of twice the fewest requests.
	clearChance = 0.2
	passStake   = 0.95
	// fewestToPass keeps the allowance for chance in a throughput, 1/√n, within a tenth.
	fewestToPass = 100
)

func (r Rule) bet(requests []Request, length time.Duration) Verdict {
	limits := r.limits()
	for _, l := range limits {
		// The first block sets the size of the rest, and holds what is left of the start-up. Any limit may miss, so they share the risk.
		blocks := r.blocks(requests, length, turnovers*r.Streams)
		if len(blocks) > 0 && r.wealthOnMiss(l, blocks[1:]) >= float64(len(limits))/risk && count(requests, l.surelyMissedBy) > r.allowed(len(requests)) {
			return Slow
		}
	}
	if len(limits) == 0 || len(requests) < fewestToPass {
		return Undecided
	}
	blocks := r.blocks(requests, length, max(turnovers*r.Streams, 2*r.Fewest))
	doubtful := func(l limit) bool {
		return r.wealthOnPass(l, blocks) < 1/risk || count(requests, l.missedBy) > r.allowed(count(requests, l.appliesTo))
	}
	if slices.ContainsFunc(limits, doubtful) {
		return Undecided
	}
	return Pass
}

// blocks cuts a window into whole blocks. Each lasts a part of the window at least, and has as many requests as the first,
// so that a spell in which the server stalls weighs no more than the few requests that it holds up.
func (r Rule) blocks(requests []Request, length time.Duration, least int) (blocks [][]Request) {
	from, since := 0, time.Duration(0)
	for next := 1; next <= len(requests); next++ {
		until := length
		if next < len(requests) {
			until = requests[next].Scheduled
		}
		if next-from >= least && until-since >= r.part() {
			blocks, from, since = append(blocks, requests[from:next]), next, until
			least = len(blocks[0])
		}
	}
	return blocks
}

// beyond is the share of requests that the SLO lets be late.
func (r Rule) beyond() float64 { return 1 - r.SLO.Percentile/100 }

// wealthOnMiss bets on each block's share of late requests, whose mean is at most the allowed share at a load that passes.
// It assumes nothing of how a block's requests depend on one another.
func (r Rule) wealthOnMiss(l limit, blocks [][]Request) float64 {
	wealth := 1.0
	for _, block := range blocks {
		late := float64(count(block, l.surelyMissedBy)) / float64(len(block))
		wealth *= 1 - missStake + missStake*late/r.beyond()
	}
	return wealth
}

func (r Rule) wealthOnPass(l limit, blocks [][]Request) float64 {
	nearly := limit{l.of, time.Duration(near * float64(l.most))}
	wealth := 1.0
	for _, block := range blocks {
		n, won := count(block, l.appliesTo), 0.0
		if n >= 2*r.Fewest && float64(count(block, nearly.missedBy)) <= clearShare*r.beyond()*float64(n) {
			won = 1 / clearChance
		}
		wealth *= 1 - passStake + passStake*won
	}
	return wealth
}
