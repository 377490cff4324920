package sim

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// A step's accepted run is k with the chance p^k (1 − p), and n with the chance p^n.
func TestAcceptedRunsAreGeometric(t *testing.T) {
	const n, p, output = 4, 0.7, 30_000
	s := newScheduler(configure(fmt.Sprintf("--speculate=%d --acceptance=%v", n, p)))
	q := job("a", 0, 10, output)
	play(s, q)
	steps := len(q.ends) - 1
	var runs [n + 1]int
	for i := range steps {
		runs[q.ends[i+1]-q.ends[i]-1]++
	}
	for k, count := range runs {
		chance := math.Pow(p, float64(k))
		if k < n {
			chance *= 1 - p
		}
		if !nearShare(count, steps, chance) {
			t.Errorf("%d of %d runs are %d long, want a share of %v", count, steps, k, chance)
		}
	}
	equal(t, "tokens", 1+steps+s.accepted, output)
	if got, want := float64(s.accepted)/float64(s.drafted), p*(1-math.Pow(p, n))/(n*(1-p)); math.Abs(got-want) > 0.015 { // four standard errors
		t.Errorf("a share %v of drafts is accepted, want %v", got, want)
	}
}

func TestSpeculationSendsARunInOneChunk(t *testing.T) {
	const body = `{"prompt":"hi","max_tokens":11,"stream":true}`
	var plain string
	onBench(t, "", func(t *testing.T, b bench) {
		plain = joined(b.call(t.Context(), textRoute, body).events(t).Get("#.choices.0.text"))
		metrics := b.call(t.Context(), "GET /metrics", "").Body.String()
		equal(t, "counters without speculation", strings.Contains(metrics, "sim_drafted"), false)
	})
	onBench(t, "--speculate=3 --acceptance=1", func(t *testing.T, b bench) {
		texts := b.call(t.Context(), textRoute, body).events(t).Get("#.choices.0.text")
		var sizes []int
		for _, text := range texts.Array() {
			sizes = append(sizes, len(strings.Fields(text.Str)))
		}
		equal(t, "chunk sizes", fmt.Sprint(sizes), "[1 4 4 2 0]")
		equal(t, "text", joined(texts), plain)
	})
	// Four decoding steps draft 3, 2, 1 and 0 tokens, in vain.
	onBench(t, "--speculate=3 --acceptance=0", func(t *testing.T, b bench) {
		b.call(t.Context(), textRoute, `{"prompt":"hi","max_tokens":5}`)
		metrics := b.call(t.Context(), "GET /metrics", "").Body.String()
		for _, line := range []string{"\nsim_drafted_tokens_total 6\n", "\nsim_accepted_tokens_total 0\n"} {
			equal(t, line, strings.Contains(metrics, line), true)
		}
	})
}
