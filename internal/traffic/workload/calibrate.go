package workload

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// Calibration is how a server counts generated prompts: tokens = Overhead + PerWord × words.
// The zero value counts a token a word.
type Calibration struct {
	Overhead float64 // the template and special tokens
	PerWord  float64
}

// Words is the length of the Text that comes nearest to that many tokens, and at least 1.
func (c Calibration) Words(tokens int) int {
	if c.PerWord <= 0 {
		return max(1, tokens)
	}
	return int(max(1, min(math.Round((float64(tokens)-c.Overhead)/c.PerWord), math.MaxInt32)))
}

type probe struct{ words, tokens int }

// leastStep is enough words to raise any count, even one that is rounded or taken from characters.
const leastStep = 4

// ErrNoTime is a count that was not asked for. Calibrate then makes do with those that it has, if they give a line.
var ErrNoTime = errors.New("the server is too slow to be asked in the time")

// Calibrate asks count about four prompts of rising length, the last of about typical tokens.
func Calibrate(count func(prompt string) (tokens int, err error), salt uint64, typical int) (Calibration, error) {
	var probes []probe
	for i := range uint8(4) {
		words := nextProbe(probes, typical)
		// The first word defeats a prefix cache. The rest is one text, so that a longer probe must count more.
		prompt := vocabulary[uint8(salt)+i] + Text(salt, math.MinInt, words)[wordLength:]
		tokens, err := count(prompt)
		if errors.Is(err, ErrNoTime) && len(probes) >= 2 {
			break
		} else if err != nil {
			return Calibration{}, fmt.Errorf("count the tokens in a prompt of %d words: %w", words, err)
		}
		p := probe{words, tokens}
		if err := checkGrowth(probes, p); err != nil {
			return Calibration{}, err
		}
		probes = append(probes, p)
	}
	return fitLine(probes), nil
}

// The cost of a text's words is taken from this many of them, in runs from all over it, unless that needs too many probes.
const sampledWords, sampledRun, mostTextProbes = 8192, 8, 64

// Calibrate is the function of that name for the workload's own prompts. Random words show the template's
// cost and a server that cuts prompts, which the uneven words of a text would hide.
func (w *Workload) Calibrate(count func(prompt string) (tokens int, err error), salt uint64, typical int) (Calibration, error) {
	random, err := Calibrate(count, salt, typical)
	if err != nil || w.corpus == nil {
		return random, err
	}
	fixed := random.Overhead + textOpening*random.PerWord
	// Nothing is known of the first probe's words, and the others stay short of the length that is known to fit.
	room := max(sampledRun, float64(typical)-fixed)
	words, sumWords, sumTokens, run := max(1, int(room/8)), 0, 0.0, uint64(0)
	for i := 0; i < mostTextProbes && sumWords < sampledWords; i++ {
		prompt := []byte(Text(salt, i, textOpening))
		for left := words; left > 0; left, run = left-sampledRun, run+1 {
			from, _ := bits.Mul64(run*golden, uint64(w.corpus.words()))
			prompt = w.appendWords(prompt, from, min(left, sampledRun))
		}
		tokens, err := count(string(prompt))
		if err != nil {
			return Calibration{}, fmt.Errorf("count the tokens in %d words of the text: %w", words, err)
		}
		sumWords, sumTokens = sumWords+words, sumTokens+float64(tokens)-fixed
		words = max(1, min(int(0.8*room*float64(sumWords)/max(1, sumTokens)), 2*sumWords, sampledWords))
	}
	if sumTokens <= 0 {
		return Calibration{}, fmt.Errorf("the server counted no tokens for %d words of the text; it does not report real usage", sumWords)
	}
	perWord := sumTokens / float64(sumWords)
	return Calibration{Overhead: fixed - textOpening*perWord, PerWord: perWord}, nil
}

// nextProbe climbs to typical in steps that are safe whatever the tokenizer and template, and small
// enough that a server which cuts prompts shows it before its counts can inflate a probe.
func nextProbe(probes []probe, typical int) int {
	if len(probes) == 0 {
		return max(1, typical/16)
	}
	last := probes[len(probes)-1]
	var words int
	switch len(probes) {
	case 1:
		// Charging the template to the words can only overstate their cost.
		words = min(typical/3*last.words/last.tokens, typical/2)
	case 2:
		words = min(fitLine(probes).Words(typical)*2/3, 2*last.words)
	default:
		words = fitLine(probes).Words(typical)
	}
	return max(words, last.words+leastStep)
}

func checkGrowth(probes []probe, p probe) error {
	const advice = "it cuts prompts short or does not report real usage; raise its context length, or lower maxInput"
	if p.tokens <= 0 {
		return fmt.Errorf("the server counted %d tokens in a prompt of %d words; it does not report real usage", p.tokens, p.words)
	}
	if len(probes) == 0 {
		return nil
	}
	last := probes[len(probes)-1]
	if p.tokens <= last.tokens {
		return fmt.Errorf("the server counted %d tokens in a prompt of %d words and %d in one of %d: %s",
			last.tokens, last.words, p.tokens, p.words, advice)
	}
	if len(probes) == 1 {
		return nil
	}
	// Counts are rounded, and a tokenizer that splits some words scatters them: allow for both,
	// magnified by how far the line is being extended.
	c := fitLine(probes)
	step, span := float64(p.words-last.words), float64(last.words-probes[0].words)
	expected := c.Overhead + c.PerWord*float64(p.words)
	scatter := math.Sqrt(min(1, math.Abs(c.PerWord-1)) * float64(min(p.words, len(vocabulary)/2)))
	if expected-float64(p.tokens) > 1+max(0.02*expected, (1+3*scatter)*(1+step/span)) {
		return fmt.Errorf("the server counted %d tokens in a prompt of %d words, where shorter ones imply %.0f: %s",
			p.tokens, p.words, expected, advice)
	}
	return nil
}

// fitLine is least squares. Its sums are of integers, so an exact line comes back exactly.
func fitLine(probes []probe) Calibration {
	var n, x, y, xx, xy float64
	for _, p := range probes {
		words, tokens := float64(p.words), float64(p.tokens)
		n, x, y, xx, xy = n+1, x+words, y+tokens, xx+words*words, xy+words*tokens
	}
	perWord := (n*xy - x*y) / (n*xx - x*x)
	return Calibration{Overhead: (y - perWord*x) / n, PerWord: perWord}
}
