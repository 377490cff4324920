package artifacts_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"assay/internal/row"
)

// believed is a position whose likeliest tokens, named by a letter each, have these shares.
func believed(tokens string, shares ...float64) row.Logprob {
	p := row.Logprob{Token: tokens[:1]}
	for i, share := range shares {
		p.TopTokens, p.TopLogprobs, p.Cutoff = append(p.TopTokens, tokens[i:i+1]), append(p.TopLogprobs, math.Log(share)), math.Log(share)
	}
	return p
}

// answering adds a trial in which each of the items has the given positions. With none it has no log-probabilities.
func (c *cannedCell) answering(variant string, from, to int, answer func(item int) (text string, positions []row.Logprob)) *cannedTrial {
	t := c.trial("fidelity", 8, replies(to-from, 100))
	t.Variant = variant
	t.Repeat = int64(len(slices.DeleteFunc(slices.Clone(c.trials), func(o *cannedTrial) bool { return o.Variant != variant })))
	for k := range to - from {
		text, positions := answer(from + k)
		t.outputs = append(t.outputs, row.Output{Request: int64(k), Item: int64(from + k), Outcome: "ok", Output: text})
		for i, p := range positions {
			p.Request, p.Position = int64(k), int64(i+1)
			t.logprobs = append(t.logprobs, p)
		}
	}
	return t
}

func always(positions ...row.Logprob) func(int) (string, []row.Logprob) {
	return func(int) (text string, _ []row.Logprob) {
		for _, p := range positions {
			text += p.Token
		}
		return text, positions
	}
}

func saying(text string) func(int) (string, []row.Logprob) {
	return func(int) (string, []row.Logprob) { return text, nil }
}

func fidelityRun(f row.Fidelity, reference, again func(int) (string, []row.Logprob)) *cannedRun {
	run := newCannedRun()
	f.Workload, f.Name = "w", "own"
	run.Fidelity = []row.Fidelity{f}
	for i := range 20 {
		run.FidelityPrompts = append(run.FidelityPrompts, row.FidelityPrompt{Name: "own", Item: int64(i), Prompt: fmt.Sprint("prompt ", i)})
	}
	base := run.cell("w/base")
	base.answering("own/reference", 0, 20, reference)
	base.answering("own/greedy", 0, 20, again)
	return run
}

func kl(p, q []float64) (sum float64) {
	for i := range p {
		sum += p[i] * math.Log(p[i]/q[i])
	}
	return sum
}

func TestFidelityIsTheKLOverTheTopTokensAndTheRest(t *testing.T) {
	usual := believed("abc", 0.6, 0.2, 0.1)
	run := fidelityRun(row.Fidelity{MaxKL: new(0.02)}, always(usual, usual, usual), always(usual, usual, usual))
	for name, positions := range map[string][]row.Logprob{
		"same":  {usual, usual, usual},
		"moved": slices.Repeat([]row.Logprob{believed("abc", 0.4, 0.3, 0.1)}, 3),
		"fewer": slices.Repeat([]row.Logprob{believed("ab", 0.55, 0.25)}, 3),
		// Its third position follows another token than the baseline's, and so does not count.
		"parted": {usual, believed("bac", 0.5, 0.3, 0.1), believed("xyz", 0.9, 0.01, 0.01)},
		"short":  {usual},
		"mute":   nil,
		"alien":  {believed("xy", 0.9, 0.01)},
	} {
		run.cell("w/"+name).answering("own/greedy", 0, 20, always(positions...))
	}
	run.cell("w/absent")
	d, p := run.derive(t), []float64{0.6, 0.2, 0.1, 0.1}
	d.want("fidelity", "w/base", figures{"verdict": "baseline", "kl": 0, "passed": true})
	d.want("fidelity", "w/same", figures{"verdict": "pass", "method": "greedy", "kl": 0, "noise_kl": 0, "agreement": 1, "tokens": 60, "covered": 0.9})
	d.want("fidelity", "w/moved", figures{"verdict": "fail", "kl": kl(p, []float64{0.4, 0.3, 0.1, 0.2}), "agreement": 1, "passed": false})
	d.want("fidelity", "w/fewer", figures{"verdict": "pass", "kl": kl([]float64{0.6, 0.2, 0.2}, []float64{0.55, 0.25, 0.2}), "top_tokens": 2})
	d.want("fidelity", "w/parted", figures{"tokens": 40, "agreement": 0.5, "kl": kl(p, []float64{0.3, 0.5, 0.1, 0.1}) / 2})
	// None of the baseline's three tokens can have more than the least that it lists.
	d.want("fidelity", "w/alien", figures{"verdict": "fail", "kl": kl([]float64{0.9, 0.1}, []float64{0.03, 0.97}), "agreement": 0})
	// It agrees on the first token, and then ends where the baseline goes on.
	d.want("fidelity", "w/short", figures{"tokens": 40, "agreement": 0.5})
	d.want("fidelity", "w/mute", figures{"method": "text", "agreement": 0, "passed": false})
	d.want("fidelity", "w/absent", figures{"verdict": "not_compared", "kl": nil, "passed": false, "reason": "it was not measured"})
	d.want("moved_prompts where rank = 1", "w/parted", figures{"prompt": "prompt 0", "common": "a", "baseline_rest": "aa", "rest": "bx"})
	d.want("(select cell, contains(reason, 'fidelity on own: KL 0.0929 > 0.02') as said, eligible from decision)", "w/moved", figures{"said": true, "eligible": false})
	d.caveats("w/fewer", "few_logprobs")
}

func TestOneTokenMayHaveTwoSpellings(t *testing.T) {
	ending := func(spelling string) func(int) (string, []row.Logprob) {
		end := believed("$a", 0.9, 0.05)
		end.Token, end.TopTokens[0], end.TokenID = spelling, spelling, new(int64(2))
		return func(int) (string, []row.Logprob) { return "a", []row.Logprob{believed("ab", 0.6, 0.2), end} }
	}
	run := fidelityRun(row.Fidelity{MaxKL: new(0.01)}, ending("<|im_end|>"), ending("<|im_end|>"))
	run.cell("w/other").answering("own/greedy", 0, 20, ending(""))
	run.cell("w/few").answering("own/greedy", 0, 4, ending(""))
	d := run.derive(t)
	d.want("fidelity", "w/other", figures{"verdict": "pass", "kl": 0, "agreement": 1})
	d.want("fidelity", "w/few", figures{"verdict": "undecided"})
}

func TestWithNoLogprobsThereIsOnlyAgreement(t *testing.T) {
	const text = "one two three four five"
	for limit, verdict := range map[string]string{"": "different", "minAgreement": "fail", "maxKL": "undecided"} {
		f := map[string]row.Fidelity{"minAgreement": {MinAgreement: new(0.95)}, "maxKL": {MaxKL: new(0.1)}}[limit]
		run := fidelityRun(f, saying(text), saying(text))
		run.cell("w/other").answering("own/greedy", 0, 20, saying("one two tree four five"))
		d := run.derive(t)
		d.want("fidelity", "w/other", figures{"method": "text", "kl": nil, "tokens": 60, "agreement": 2.0 / 3, "verdict": verdict})
		d.want("moved_prompts where rank = 5", "w/other", figures{"common": "one two", "baseline_rest": " three four five", "rest": " tree four five"})
		d.caveats("w/other", "no_logprobs")
	}
}

func TestAnotherTokenizerIsNotCompared(t *testing.T) {
	usual := always(believed("ab", 0.6, 0.2), believed("ba", 0.6, 0.2))
	run := fidelityRun(row.Fidelity{MaxKL: new(0.5)}, usual, usual)
	probe := func(c *cannedCell, short, long int64) *cannedCell {
		trial := c.answering("probe 20", 0, 2, saying("x"))
		trial.requests[0].InputTokens, trial.requests[1].InputTokens = &short, &long
		return c
	}
	probe(run.cells[0], 10, 110)
	probe(run.cell("w/template"), 30, 130).answering("own/greedy", 0, 20, usual)
	probe(run.cell("w/counts"), 10, 95).answering("own/greedy", 0, 20, usual)
	run.cell("w/spells").answering("own/greedy", 0, 20, always(row.Logprob{Token: "ab", TopTokens: []string{"ab"}, TopLogprobs: []float64{-0.1}, Cutoff: -0.1}))
	d := run.derive(t)
	d.want("fidelity", "w/template", figures{"verdict": "pass"})
	for _, cell := range []string{"w/counts", "w/spells"} {
		d.want("fidelity", cell, figures{"verdict": "not_compared", "kl": nil, "agreement": nil, "passed": false, "settled": true})
		d.caveats(cell, "not_compared")
	}
}

// off is a belief whose KL from an even one is the given one.
func off(kl float64) row.Logprob {
	x := math.Sqrt(-math.Expm1(-2*kl)) / 2
	return believed("ab", 0.5+x, 0.5-x)
}

func TestAGapInsideTheNoiseIsNoResult(t *testing.T) {
	scattered := func(scale float64) func(int) (string, []row.Logprob) {
		return func(item int) (string, []row.Logprob) { return "a", []row.Logprob{off(scale * float64(1+2*(item%2)))} }
	}
	run := fidelityRun(row.Fidelity{MaxKL: new(0.001)}, always(off(0)), scattered(0.01))
	run.cell("w/alike").answering("own/greedy", 0, 20, scattered(0.011))
	run.cell("w/worse").answering("own/greedy", 0, 20, scattered(0.05))
	d := run.derive(t)
	// Twenty prompts of 0.011 and 0.033 have a standard error of 0.011 / √19, and t is 2.093024.
	d.want("(select cell, verdict, passed, kl, noise_kl, round(ln(kl / kl_low) * 2 * sqrt(19), 5) as t from fidelity)", "w/alike",
		figures{"verdict": "within_noise", "passed": true, "kl": 0.022, "noise_kl": 0.02, "t": 2.09302})
	d.want("fidelity", "w/worse", figures{"verdict": "fail"})
}

func TestTheHighEndAllowsForOneMorePromptLikeTheWorst(t *testing.T) {
	run := fidelityRun(row.Fidelity{MaxKL: new(0.05)}, always(off(0)), always(off(0)))
	run.cell("w/spiked").answering("own/greedy", 0, 20, func(item int) (string, []row.Logprob) {
		return "a", []row.Logprob{off(map[int]float64{7: 0.2}[item])}
	})
	// Two of 21 prompts have it, so the standard error is √(19 / 40) of the mean.
	high := 0.4 / 21 * math.Exp(2.093024054*math.Sqrt(19.0/40))
	run.derive(t).want("(select cell, verdict, kl, round(kl_high, 6) as high from fidelity)", "w/spiked",
		figures{"kl": 0.01, "high": math.Round(high*1e6) / 1e6, "verdict": "undecided"})
}

func TestAPassEndsTheAskingAfter40PromptsAndWithRoomToSpare(t *testing.T) {
	run := fidelityRun(row.Fidelity{MaxKL: new(0.01)}, always(off(0)), always(off(0)))
	run.cells[0].answering("own/reference", 20, 80, always(off(0)))
	run.cell("w/first").answering("own/greedy", 0, 20, always(off(0)))
	run.cell("w/far").answering("own/greedy", 0, 40, always(off(0.004)))
	run.cell("w/near").answering("own/greedy", 0, 40, always(off(0.006)))
	d := run.derive(t)
	for cell, settled := range map[string]bool{"w/first": false, "w/far": true, "w/near": false} {
		d.want("fidelity", cell, figures{"verdict": "pass", "settled": settled})
	}
	d.caveats("w/first", "few_prompts")
}

func TestALimitOnFidelityIsACheckOfQuality(t *testing.T) {
	for want, f := range []row.Fidelity{{MaxKL: new(0.01)}, {}} {
		run := fidelityRun(f, always(off(0)), always(off(0)))
		run.cell("w/cheap").Precision = "int4"
		if got := run.derive(t).rows("from caveats where kind = 'quality_unchecked'"); len(got) != want {
			t.Errorf("%+v: %v", f, got)
		}
	}
}

func TestPartsOfCharactersAreAmongTheOtherTokens(t *testing.T) {
	spelled := func(token string, shares ...float64) func(int) (string, []row.Logprob) {
		p := believed("ab", shares...)
		p.TopTokens[1] = token
		return always(p)
	}
	// One server joins the parts, one keeps the least of them, and one spells the whole character.
	run := fidelityRun(row.Fidelity{}, spelled("\uFFFD", 0.6, 0.3), spelled("\uFFFD", 0.6, 0.001))
	run.cell("w/whole").answering("own/greedy", 0, 20, spelled("é", 0.5, 0.01))
	d := run.derive(t)
	d.want("fidelity", "w/whole", figures{"noise_kl": 0, "covered": 0.6, "kl": kl([]float64{0.6, 0.4}, []float64{0.5, 0.5})})
}

func TestPartsOfCharactersMakeNoDisagreement(t *testing.T) {
	// The baseline's top token is "a", though its joined fragments weigh more. Then it has a fragment, which another server spells with a space.
	answer := func(text, fragment string, share, last float64) func(int) (string, []row.Logprob) {
		first, second := believed("a?", 0.1, share), believed("?b", 0.5, 0.1)
		first.TopTokens[1], second.TopTokens[0], second.Token = fragment, fragment, fragment
		if share > 0.1 {
			slices.Reverse(first.TopTokens)
			slices.Reverse(first.TopLogprobs)
		}
		return func(int) (string, []row.Logprob) { return text, []row.Logprob{first, second, believed("c", last)} }
	}
	run := fidelityRun(row.Fidelity{}, answer("aéc", "\uFFFD", 0.3, 0.9), answer("aéc", "\uFFFD", 0.3, 0.9))
	run.cell("w/same").answering("own/greedy", 0, 20, answer("aéc", " \uFFFD", 0.01, 0.9))
	// Its fragment is of another character, so what follows is not compared.
	run.cell("w/parted").answering("own/greedy", 0, 20, answer("aöc", "\uFFFD", 0.3, 0.2))
	d := run.derive(t)
	d.want("fidelity", "w/same", figures{"verdict": "within_noise", "tokens": 60, "kl": 0, "agreement": 1})
	d.want("fidelity", "w/parted", figures{"tokens": 40, "kl": 0})
}

var fidelityStudy = flag.Int("fidelity", 10, "the replicates of each row of the study of fidelity; docs/fidelity.md has the results")

// klShapes draw a prompt's KL, with a mean of 1. The rule was chosen on the first three.
var klShapes = []struct {
	name string
	draw func(*rand.Rand) float64
}{
	{"even", lognormalKL(0.5)},
	{"skewed", lognormalKL(1.2)},
	{"sparse", func(r *rand.Rand) float64 { return map[bool]float64{true: 10 * r.ExpFloat64()}[r.IntN(10) == 0] }},
	{"mixed", func(r *rand.Rand) float64 {
		return lognormalKL(0.5)(r) * map[bool]float64{true: 20, false: 1}[r.IntN(20) == 0] / 1.95
	}},
	{"rare", func(r *rand.Rand) float64 { return map[bool]float64{true: 20 * r.ExpFloat64()}[r.IntN(20) == 0] }},
}

func lognormalKL(sigma float64) func(*rand.Rand) float64 {
	return func(r *rand.Rand) float64 { return math.Exp(sigma*r.NormFloat64() - sigma*sigma/2) }
}

// studyFidelity counts how each cell ends. A replicate is a set of 160 prompts, and a cell stops at the first of four looks at which its verdict is settled.
func studyFidelity(t *testing.T, draw func(*rand.Rand) float64) (counts map[string]int) {
	t.Helper()
	const noise, limit = 0.001, 0.02
	truths := map[string]float64{"free/same": noise, "free/fivefold": 5 * noise, "limited/at": limit, "limited/tenth": limit / 10}
	random, run := rand.New(rand.NewPCG(1, 17)), newCannedRun()
	pass := func(scale float64) func(int) (string, []row.Logprob) {
		drawn := make([]row.Logprob, 160)
		for i := range drawn {
			drawn[i] = off(scale * draw(random))
		}
		return func(item int) (string, []row.Logprob) { return "a", drawn[item : item+1] }
	}
	for _, workload := range []string{"free", "limited"} {
		base := run.cell(workload + "/base")
		for i := range *fidelityStudy {
			run.Fidelity = append(run.Fidelity, row.Fidelity{Workload: workload, Name: fmt.Sprint(i), MaxKL: map[string]*float64{"limited": new(limit)}[workload]})
			base.answering(fmt.Sprint(i, "/reference"), 0, 160, always(off(0)))
			base.answering(fmt.Sprint(i, "/greedy"), 0, 160, pass(noise))
		}
	}
	type replicate struct{ cell, set string }
	cells, going := map[string]*cannedCell{}, map[replicate]func(int) (string, []row.Logprob){}
	for _, cell := range slices.Sorted(maps.Keys(truths)) {
		cells[cell] = run.cell(cell)
		for i := range *fidelityStudy {
			going[replicate{cell, fmt.Sprint(i)}] = pass(truths[cell])
		}
	}
	counts = map[string]int{}
	for from, to := 0, 20; to <= 160; from, to = to, 2*to {
		for r, answer := range going {
			cells[r.cell].answering(r.set+"/greedy", from, to, answer)
		}
		for _, f := range run.derive(t).rows("select cell, name, verdict, settled, kl_low, kl_high from fidelity") {
			if r := (replicate{f["cell"].(string), f["name"].(string)}); going[r] != nil && (f["settled"] == true || to == 160) {
				delete(going, r)
				counts[r.cell+" "+f["verdict"].(string)]++
				counts[r.cell+" prompts"] += to
				if f["kl_low"].(float64) <= truths[r.cell] && truths[r.cell] <= f["kl_high"].(float64) {
					counts[r.cell+" covers"]++
				}
			}
		}
	}
	return counts
}

func TestStudyFidelity(t *testing.T) {
	n, shapes := *fidelityStudy, klShapes
	if n < 100 {
		shapes = shapes[:3]
	}
	// A rate of 5 % stays under this by two deviations.
	mostWrong := int(math.Ceil(0.05*float64(n) + 2*math.Sqrt(0.05*0.95*float64(n))))
	for i, shape := range shapes {
		counts := studyFidelity(t, shape.draw)
		t.Logf("%s, of %d: %v", shape.name, n, counts)
		if 20*counts["free/same different"] > n || i < 3 && (counts["limited/at pass"] > mostWrong || n-counts["limited/at covers"] > mostWrong) {
			t.Errorf("%s: too many are wrong", shape.name)
		}
		if i < 2 && (10*counts["free/fivefold different"] < 9*n || counts["limited/tenth pass"] < n || counts["limited/tenth prompts"] > 60*n) {
			t.Errorf("%s: a clear case is missed, or takes long", shape.name)
		}
	}
}
