package artifacts_test

import (
	"flag"
	"fmt"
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
	d.want("(select cell, verdict, passed, kl, noise_kl, round(ln(kl_high / kl) * 2 * sqrt(19), 5) as t from fidelity)", "w/alike",
		figures{"verdict": "within_noise", "passed": true, "kl": 0.022, "noise_kl": 0.02, "t": 2.09302})
	d.want("fidelity", "w/worse", figures{"verdict": "fail"})
}

var fidelityStudy = flag.Int("fidelity", 10, "the replicates of each row of the study of fidelity; docs/fidelity.md has the results")

// Each replicate is a workload of 160 prompts, whose cells stop at the first of four looks at which the verdict is settled.
func TestStudyFidelity(t *testing.T) {
	const noise = 0.001
	for name, draw := range map[string]func(*rand.Rand) float64{
		"even":   func(r *rand.Rand) float64 { return math.Exp(0.5*r.NormFloat64() - 0.125) },
		"skewed": func(r *rand.Rand) float64 { return math.Exp(1.2*r.NormFloat64() - 0.72) },
		"sparse": func(r *rand.Rand) float64 { return map[bool]float64{true: 10 * r.ExpFloat64()}[r.IntN(10) == 0] },
	} {
		random, stopped, counts := rand.New(rand.NewPCG(1, 17)), map[string]bool{}, map[string]int{}
		pass := func(scale float64) func(int) (string, []row.Logprob) {
			drawn := make([]row.Logprob, 160)
			for i := range drawn {
				drawn[i] = off(scale * draw(random))
			}
			return func(item int) (string, []row.Logprob) { return "a", drawn[item : item+1] }
		}
		// The limited cell's true KL is exactly at its limit.
		run, scales, answers := newCannedRun(), map[string]float64{"same": noise, "fivefold": 5 * noise, "limited": 20 * noise}, map[*cannedCell][]func(int) (string, []row.Logprob){}
		for _, kind := range []string{"same", "fivefold", "limited"} {
			base, cell := run.cell(kind+"/base"), run.cell(kind+"/cell")
			for i := range *fidelityStudy {
				set := row.Fidelity{Workload: kind, Name: fmt.Sprint(i), MaxKL: map[string]*float64{"limited": new(20 * noise)}[kind]}
				run.Fidelity, answers[cell] = append(run.Fidelity, set), append(answers[cell], pass(scales[kind]))
				base.answering(set.Name+"/reference", 0, 160, always(off(0)))
				base.answering(set.Name+"/greedy", 0, 160, pass(noise))
			}
		}
		for from, to := 0, 20; to <= 160; from, to = to, 2*to {
			for cell, sets := range answers {
				for i, answer := range sets {
					if !stopped[fmt.Sprint(cell.Cell.Cell, i)] {
						cell.answering(fmt.Sprint(i, "/greedy"), from, to, answer)
					}
				}
			}
			for _, r := range run.derive(t).rows("select cell, name, verdict, settled, kl_low, kl_high from fidelity where verdict != 'baseline'") {
				cell := r["cell"].(string)
				if key := cell + r["name"].(string); !stopped[key] && (r["settled"] == true || to == 160) {
					stopped[key] = true
					counts[cell+" "+r["verdict"].(string)]++
					if truth := scales[cell[:len(cell)-len("/cell")]]; r["kl_low"].(float64) <= truth && truth <= r["kl_high"].(float64) {
						counts[cell+" covers"]++
					}
				}
			}
		}
		t.Logf("%s, of %d: %v", name, *fidelityStudy, counts)
		if wrong := counts["same/cell different"]; 20*wrong > *fidelityStudy || name != "sparse" && 10*counts["fivefold/cell different"] < 9**fidelityStudy {
			t.Errorf("%s: %v", name, counts)
		}
	}
}
