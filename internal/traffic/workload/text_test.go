package workload

import (
	"errors"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestVocabulary(t *testing.T) {
	seen := map[string]bool{"plus": true, "minus": true, "times": true}
	for _, word := range vocabulary {
		if seen[word] || len(word) != wordLength {
			t.Errorf("%q is repeated, reserved or of another length", word)
		}
		seen[word] = true
	}
}

func TestOpeningsDiffer(t *testing.T) {
	// Among 300,000 random four-word openings, about ten pairs would be the same.
	seen := map[string]bool{}
	for k := range 300_000 {
		text := Text(5, k, 4)
		if seen[text] {
			t.Fatalf("prompt %d repeats the opening %q", k, text)
		}
		seen[text] = true
	}
}

func TestNeighboursShareOnlyByChance(t *testing.T) {
	const n = 256 * 100
	for name, other := range map[string]func(k int) string{
		"next k":    func(k int) string { return Text(5, k+1, 1) },
		"k + 256":   func(k int) string { return Text(5, k+256, 1) },
		"high bits": func(k int) string { return Text(5, k+1<<32, 1) },
		"next salt": func(k int) string { return Text(6, k, 1) },
	} {
		same := 0
		for k := range n {
			if Text(5, k, 1) == other(k) {
				same++
			}
		}
		if same > 150 {
			t.Errorf("%s: %d first words are shared; chance gives 100 ± 10", name, same)
		}
	}
}

var tokenizers = map[string]func(string) int{
	"words":      func(s string) int { return len(strings.Fields(s)) },
	"bytes":      func(s string) int { return len(s) },
	"characters": func(s string) int { return (len(s) + 3) / 4 },
	"sevenths":   func(s string) int { return len(s) / 7 },
}

func TestCalibrate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tokenize := tokenizers[rapid.SampledFrom([]string{"words", "bytes", "characters", "sevenths"}).Draw(t, "tokenizer")]
		overhead := rapid.IntRange(1, 300).Draw(t, "overhead")
		typical := overhead + rapid.IntRange(1, 20_000).Draw(t, "room")
		openings, probes := map[string]bool{}, 0
		c, err := Calibrate(func(prompt string) (int, error) {
			probes++
			openings[prompt[:wordLength]] = true
			tokens := overhead + tokenize(prompt)
			if tokens > typical*11/10+tokenize(Text(0, 0, typical/16+13)) {
				t.Fatalf("a probe of %d tokens", tokens)
			}
			return tokens, nil
		}, rapid.Uint64().Draw(t, "salt"), typical)
		if err != nil || probes > 4 || len(openings) != probes {
			t.Fatalf("%d probes, %d openings: %v", probes, len(openings), err)
		}
		for _, asked := range []int{typical, typical + (typical-overhead)*2} {
			got := overhead + tokenize(Text(1, 1, c.Words(asked)))
			if math.Abs(float64(got-asked)) > max(0.02*float64(asked), wordLength+1) {
				t.Fatalf("asked for %d tokens and got %d, with %+v", asked, got, c)
			}
		}
		if c.Words(0) < 1 {
			t.Fatal("an empty prompt")
		}
	})
}

func TestCalibrateWhenSomeWordsSplit(t *testing.T) {
	count := func(prompt string) (int, error) {
		return 20 + len(strings.Fields(prompt)) + strings.Count(prompt, " b") + strings.Count(prompt, " f"), nil
	}
	for salt := range uint64(200) {
		for _, typical := range []int{30, 100, 300, 1000, 4000} {
			c, err := Calibrate(count, salt, typical)
			got, _ := count(Text(salt, 0, c.Words(typical)))
			if err != nil || typical >= 1000 && math.Abs(float64(got-typical)) > 0.02*float64(typical) {
				t.Errorf("salt %d: %d tokens for %d, %v", salt, got, typical, err)
			}
		}
	}
}

func TestCalibrateRefusesCountsThatDoNotGrow(t *testing.T) {
	for limit := 0; limit < 3900; limit += 25 {
		_, err := Calibrate(func(prompt string) (int, error) {
			tokens := 30 + len(strings.Fields(prompt))
			if tokens > 4400 {
				t.Errorf("limit %d: a probe of %d tokens", limit, tokens)
			}
			return min(tokens, limit), nil
		}, 1, 4000)
		if err == nil {
			t.Errorf("a server that cuts prompts at %d tokens was accepted", limit)
		}
	}
	down := errors.New("down")
	if _, err := Calibrate(func(string) (int, error) { return 0, down }, 1, 100); !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkText(b *testing.B) {
	for k := 0; b.Loop(); k++ {
		Text(1, k, 1000)
	}
}

func TestCalibrateMakesDoWithTwoCounts(t *testing.T) {
	for counts, want := range []bool{false, false, true, true} {
		asked := 0
		got, err := Calibrate(func(prompt string) (int, error) {
			if asked++; asked > counts {
				return 0, ErrNoTime
			}
			return 30 + len(strings.Fields(prompt)), nil
		}, 1, 256)
		if want != (err == nil && got == Calibration{Overhead: 30, PerWord: 1}) {
			t.Errorf("%d counts give %+v and %v", counts, got, err)
		}
	}
}
