package sim

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func say(cfg Config, text string, batch int) string {
	r := newReply(cfg, text, 20, true, false)
	r.drift(cfg.Drift, batch)
	return string(r.appendText(nil, 0, r.tokens))
}

func TestArithmetic(t *testing.T) {
	cfg := configure("--accuracy=1")
	for text, want := range map[string]string{
		"What is 12 plus 30?":                        "42",
		"what is 12 minus 30":                        "-18",
		"Be brief. What is -6 TIMES 7? Thanks.":      "-42",
		"What is 7-9?":                               "-2",
		"What is 1 plus 1? 2\nWhat is 2 * 4?":        "8",
		"What is 10000000000 times 10000000000 ?":    "100000000000000000000",
		"What is 1 plus 2 times 3?":                  "",
		"What is 1 plus 2.5?":                        "",
		"What is the capital of the Roman Republic?": "",
	} {
		got, ok := strings.CutPrefix(say(cfg, text, 1), "The answer is ")
		if ok != (want != "") || ok && got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// nearShare allows four standard deviations of a binomial count.
func nearShare(count, n int, p float64) bool {
	return math.Abs(float64(count)-float64(n)*p) <= 4*math.Sqrt(float64(n)*p*(1-p))
}

func TestMistakesGrowAndNest(t *testing.T) {
	const n = 2000
	wrongBefore := make([]bool, n)
	for _, c := range []struct {
		flags string
		skill float64
	}{
		{"--accuracy=1", 1},
		{"", 0.95},
		{"--precision=int8", 0.95 * 0.98},
		{"--precision=int4", 0.95 * 0.85},
		{"--decoding=parallel --steps=8", 0.95 * 0.75},
		{"--decoding=parallel --steps=4", 0.95 * 0.5},
		{"--accuracy=0", 0},
	} {
		cfg, right := configure(c.flags), 0
		for i := range n {
			ok := say(cfg, fmt.Sprintf("What is %d plus 7?", i), 1) == fmt.Sprint("The answer is ", i+7)
			if ok && wrongBefore[i] {
				t.Fatalf("%q solves question %d, which a stronger configuration missed", c.flags, i)
			}
			if wrongBefore[i] = !ok; ok {
				right++
			}
		}
		if !nearShare(right, n, c.skill) {
			t.Errorf("%q: %d of %d right, want a share of %v", c.flags, right, n, c.skill)
		}
	}
}

func TestDriftFollowsBatchSize(t *testing.T) {
	const n = 1000
	steady, drifting := configure("--drift=0"), configure("--drift=0.1")
	for _, format := range []string{"What is %d plus 7?", "Tell story %d"} {
		reworded, between := 0, 0
		for i := range n {
			text := fmt.Sprintf(format, i)
			alone, at8 := say(drifting, text, 1), say(drifting, text, 8)
			if alone != say(steady, text, 32) || at8 != say(drifting, text, 5) {
				t.Fatalf("%q changed without cause", text)
			}
			if strings.Contains(alone, "answer") && strings.Fields(alone)[3] != strings.Fields(at8)[3] {
				t.Fatalf("%q became %q", alone, at8)
			}
			if at8 != alone {
				reworded++
			}
			if at8 != say(drifting, text, 32) {
				between++
			}
		}
		if !nearShare(reworded, n, 0.1) || !nearShare(between, n, 2*0.1*0.9) {
			t.Errorf("%q: %d of %d differ between batches 1 and 8, and %d between 8 and 32", format, reworded, n, between)
		}
	}
}

func TestSeedChoosesFiller(t *testing.T) {
	if say(configure("--seed=1"), "hello", 1) == say(configure("--seed=2"), "hello", 1) {
		t.Error("two seeds gave the same text")
	}
}

func TestHashIntIsSplitMix64(t *testing.T) {
	if got := hashInt(0, 0); got != 0xe220a8397b1dcdaf { // the reference generator's first output
		t.Errorf("got %#x", got)
	}
}
