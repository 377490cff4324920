package sim

import (
	"fmt"
	"math"
	"testing"

	"github.com/tidwall/gjson"
)

// positionsOf asks a simulator with these flags for 200 tokens, with their log-probabilities.
func positionsOf(t *testing.T, flags, more string) (positions []gjson.Result) {
	t.Helper()
	onBench(t, flags, func(t *testing.T, b bench) {
		r := b.call(t.Context(), textRoute, `{"prompt":"hi","max_tokens":200,"logprobs":20`+more+`}`)
		text := ""
		positions = gjson.Parse(r.get("choices.0.logprobs.content")).Array()
		for _, p := range positions {
			text += p.Get("token").Str
		}
		equal(t, "positions", len(positions), 200)
		equal(t, "text", text, r.get("choices.0.text"))
	})
	return positions
}

func TestBeliefsAreMovedByExactlyTheKL(t *testing.T) {
	exact, grammar, overtaken := positionsOf(t, "", ""), "root ::=", 0
	for _, p := range exact {
		grammar += fmt.Sprintf(" <[%d]>", p.Get("id").Int())
	}
	moved, forced := positionsOf(t, "--kl=0.05", ""), positionsOf(t, "--kl=0.05", `,"grammar":"`+grammar+`"`)
	for i, p := range exact {
		kl, listed := 0.0, 0.0
		for _, b := range p.Get("top_logprobs").Array() {
			own, other := b.Get("logprob").Num, moved[i].Get("top_logprobs.#(id=="+b.Get("id").Raw+").logprob").Num
			kl, listed = kl+math.Exp(own)*(own-other), listed+math.Exp(own)
		}
		if math.Abs(kl-0.05) > 1e-9 || math.Abs(listed-(0.9+18*0.1/38)) > 1e-9 {
			t.Fatalf("position %d has a KL of %g, and lists %g", i, kl, listed)
		}
		equal(t, "greedy token", moved[i].Get("token").Str, moved[i].Get("top_logprobs.0.token").Str)
		equal(t, "forced token", forced[i].Get("token").Str, p.Get("token").Str)
		equal(t, "forced beliefs", forced[i].Get("top_logprobs").Raw, moved[i].Get("top_logprobs").Raw)
		if moved[i].Get("token").Str != p.Get("token").Str {
			overtaken++
		}
	}
	if overtaken == 0 {
		t.Error("no word changed")
	}
}

func TestASpreadKeepsTheMeanKL(t *testing.T) {
	const prompts = 100_000
	cfg, mean, below := configure("--kl=0.01 --kl-spread=1"), 0.0, 0.0
	for id := range uint64(prompts) {
		kl := cfg.klOf(id)
		if mean += kl / prompts; kl < 0.01 {
			below += 1.0 / prompts
		}
	}
	// A lognormal is under its mean with the chance Φ(σ/2).
	if math.Abs(mean/0.01-1) > 0.02 || math.Abs(below-0.6915) > 0.01 {
		t.Errorf("the mean is %g, and %g are below it", mean, below)
	}
}

func TestLogprobsAndGrammarsThatAreRefused(t *testing.T) {
	onBench(t, "", func(t *testing.T, b bench) {
		for field, why := range map[string]string{
			`"logprobs":21`:                    "logprobs must be from 0 to 20",
			`"grammar":"root ::= \"a\""`:       "grammar must be a row of token ids, as in root ::= <[1]> <[2]>",
			`"grammar":"root ::= <[1]> <[2]>"`: "the grammar has 2 tokens, and the reply 1",
			`"grammar":"root ::= <[1]>"`:       "token 1 of the grammar is neither of the two that the simulator can say there",
		} {
			equal(t, field, b.call(t.Context(), textRoute, `{"prompt":"hi","max_tokens":1,`+field+`}`).get("error.message"), why)
		}
	})
}
