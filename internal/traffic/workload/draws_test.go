package workload

import (
	"math"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// grid has every pair of lengths from 1 to 40, each shifted so that no two rows share an output length.
func grid() *Workload {
	w := &Workload{}
	for i := range int32(1600) {
		w.Rows = append(w.Rows, Row{Input: i*7%40 + 1, Output: 1600 - i, Weight: 1})
	}
	return w
}

func TestEachBlockCoversEveryFortieth(t *testing.T) {
	w := grid()
	rapid.Check(t, func(t *rapid.T) {
		draw, block := w.Draws(rapid.Uint64().Draw(t, "seed")), rapid.IntRange(0, 1<<40).Draw(t, "block")
		outputs, inputs := map[int32]bool{}, map[int32]bool{}
		for k := range 40 {
			r := draw(40*block + k)
			outputs[(r.Output-1)/40], inputs[r.Input] = true, true
		}
		if len(outputs) != 40 || len(inputs) != 40 {
			t.Fatalf("a block covers %d fortieths of the outputs and %d of the inputs", len(outputs), len(inputs))
		}
	})
}

// Each row's count must lie within six binomial standard deviations of its weight, both along one
// sequence and at one place across seeds.
func TestDrawsAreUnbiased(t *testing.T) {
	const draws = 4000
	rapid.Check(t, func(t *rapid.T) {
		w, total := &Workload{}, 0.0
		for i := range rapid.IntRange(1, 90).Draw(t, "rows") {
			weight := rapid.Float32Range(0.01, 100).Draw(t, "weight")
			w.Rows = append(w.Rows, Row{Input: int32(i), Output: rapid.Int32Range(1, 9).Draw(t, "output"), Weight: weight})
			total += float64(weight)
		}
		along, across := make([]float64, len(w.Rows)), make([]float64, len(w.Rows))
		draw := w.Draws(1)
		for k := range draws {
			along[draw(k).Input]++
			across[w.Draws(uint64(k))(0).Input]++
		}
		for i, r := range w.Rows {
			want := draws * float64(r.Weight) / total
			if slack := 6*math.Sqrt(want*(1-want/draws)) + 4; math.Abs(along[i]-want) > slack || math.Abs(across[i]-want) > slack {
				t.Fatalf("row %d came %v and %v times, want %v", i, along[i], across[i], want)
			}
		}
	})
}

func TestDrawsAreAPureFunction(t *testing.T) {
	w, reference := grid(), grid().Draws(7)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			draw, other, same := w.Draws(7), w.Draws(8), 0
			for k := 200; k >= -200; k-- {
				if draw(k) != reference(k) {
					t.Errorf("request %d differs between two sequences of one seed", k)
				}
				if draw(k) == other(k) {
					same++
				}
			}
			if same > 6 {
				t.Errorf("two seeds agree on %d of 401 requests; chance is 1 in 1600", same)
			}
		})
	}
	wg.Wait()
}

func TestDrawsFollowClip(t *testing.T) {
	w := grid()
	w.Draws(1)
	w.Clip(0, 1)
	fresh := &Workload{Rows: w.Rows}
	for k := range 40 {
		if got, want := w.Draws(1)(k), fresh.Draws(1)(k); got != want {
			t.Fatalf("request %d is %v, want %v", k, got, want)
		}
	}
}

// The first outputs of SplitMix64's reference implementation for the seed 1234567.
func TestSplitMix(t *testing.T) {
	s := splitMix(1234567)
	for _, want := range []uint64{6457827717110365317, 3203168211198807973, 9817491932198370423} {
		if got := s.next(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func BenchmarkDraws(b *testing.B) {
	draw := grid().Draws(1)
	for k := 0; b.Loop(); k++ {
		draw(k)
	}
}
