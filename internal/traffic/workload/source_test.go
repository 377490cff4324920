package workload

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/traffic/load"
)

func testTrial(salt uint64, keep bool) Trial {
	return Trial{Salt: salt, Keep: keep}
}

// commonWords counts the words with which two requests both start. Unrelated texts can agree on a few.
func commonWords(a, b load.Request) int {
	words := func(r load.Request) []string {
		text := r.Prompt
		for _, m := range r.Messages {
			text += " " + m.Text()
		}
		return strings.Fields(text)
	}
	x, y, n := words(a), words(b), 0
	for n < min(len(x), len(y)) && x[n] == y[n] {
		n++
	}
	return n
}

func TestBlocksAreSharedWithinALapOfATrial(t *testing.T) {
	w, err := readText(t, `{"timestamp":9,"input_length":60,"output_length":1,"hash_ids":[7,8,10,11]}
		{"timestamp":2,"input_length":40,"output_length":1,"hash_ids":[7,8,9]}`, TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	keep, other, unique := w.Source(testTrial(1, true)), w.Source(testTrial(2, true)), w.Source(testTrial(1, false))
	first, second := keep(load.Measured, 0), keep(load.Measured, 1)
	if n := commonWords(first, second); n != 32 || first.Asked != 40 || len(strings.Fields(second.Prompt)) != 60 {
		t.Errorf("%d words shared by %+v and %+v", n, first, second)
	}
	for name, pair := range map[string][2]load.Request{
		"laps": {first, keep(load.Measured, 2)}, "trials": {first, other(load.Measured, 0)},
		"warm-up": {first, keep(load.Warmup, 1)}, "cool-down": {first, keep(load.Cooldown, 0)},
		"unique": {unique(load.Measured, 0), unique(load.Measured, 1)},
	} {
		if n := commonWords(pair[0], pair[1]); n > 3 {
			t.Errorf("%s share %d words", name, n)
		}
	}
	if share, _ := w.SharedPrefixes(); share != 0.32 {
		t.Errorf("the file shares %v, want 32 of 100", share)
	}
}

func TestAWalkNeverRepeatsARowInALap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWalk(rapid.IntRange(1, 9).Draw(t, "rows"), rapid.Uint64().Draw(t, "seed"), 1)
		seen := map[[2]int]bool{}
		for _, phase := range phases {
			for k := range 30 {
				lap, row := w.at(phase, k)
				if seen[[2]int{lap, row}] || row < 0 || row >= w.n {
					t.Fatalf("%s %d takes row %d of lap %d", phase, k, row, lap)
				}
				seen[[2]int{lap, row}] = true
			}
		}
	})
}

func TestGapsFollowTheRowsOfASlice(t *testing.T) {
	const log = "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n" +
		"5,a,1,1,2,API log\n15,a,2,1,3,API log\n16,a,9,0,9,API log\n17,a,3,1,4,API log\n23,a,4,1,5,API log\n25,a,5,1,6,API log\n"
	w, err := readText(t, log, TraceOptions{From: 10 * time.Second, To: 20 * time.Second})
	if err != nil || w.UnitAssumed {
		t.Fatal(w, err)
	}
	trial := testTrial(1, true)
	trial.InOrder = true
	source, gap := w.Source(trial), w.Gaps(trial.Seed)
	var got []float64
	for k := range 4 {
		got = append(got, float64(source(load.Measured, k).Asked), gap(load.Measured, k)/1e9)
	}
	if want := []float64{2, 2, 3, 6, 4, 4, 2, 2}; !slices.Equal(got, want) {
		t.Errorf("lengths and gaps %v, want %v", got, want)
	}
}

func TestSystemPromptsAndTurns(t *testing.T) {
	w := Synthetic([]Length{{20, 1}}, []Length{{5, 1}})
	w.System, w.Systems, w.Turns = 30, 1, 2
	for keep, shared := range map[bool][2]int{true: {30, 50}, false: {0, 0}} {
		source := w.Source(testTrial(1, keep))
		first := source(load.Measured, 0)
		second := after(first, "the reply")
		if got := [2]int{commonWords(first, source(load.Measured, 1)), commonWords(first, second)}; got != shared {
			t.Errorf("keep %v: words shared with another conversation and the next turn: %v, want %v", keep, got, shared)
		}
		if first.Asked != 50 || second.Turn != 2 || second.Next != nil || second.Messages[1].Text() != "the reply" {
			t.Errorf("%+v, then %+v", first, second)
		}
	}
}

func TestRealPromptsAreKeptApartBySaltOrElseAnOpening(t *testing.T) {
	w, err := readPromptText(t, "file", `{"turns":["a b c","d"]}`, PromptOptions{})
	if err != nil {
		t.Fatal(err)
	}
	trial := testTrial(1, true)
	source := w.Source(trial)
	first := source(load.Measured, 0)
	if commonWords(first, after(first, "x")) != 4 || commonWords(first, source(load.Measured, 1)) != 0 {
		t.Errorf("with an opening: %+v", first)
	}
	trial.TakesSalt = true
	source = w.Source(trial)
	first = source(load.Measured, 0)
	if first.Messages[0].Text() != "a b c" || first.Salt != after(first, "x").Salt || first.Salt == source(load.Measured, 1).Salt {
		t.Errorf("with a salt: %+v", first)
	}
	trial.Keep = false
	if first = w.Source(trial)(load.Measured, 0); first.Salt == after(first, "x").Salt {
		t.Error("unique turns share a salt")
	}
}

func TestDistributionsHaveTheirMoments(t *testing.T) {
	for name, c := range map[string]struct {
		lengths      []Length
		mean, stddev float64
	}{
		"normal":     {Normal(1000, 100, 0, 0), 1000, 100},
		"log-normal": {LogNormal(1000, 500, 0, 0), 1000, 500},
		"upper half": {Normal(1000, 100, 1000, 0), 1000 + 100*math.Sqrt(2/math.Pi), 100 * math.Sqrt(1-2/math.Pi)},
	} {
		var mean, square float64
		for _, l := range shares(c.lengths) {
			mean, square = mean+l.Weight*float64(l.Tokens), square+l.Weight*float64(l.Tokens*l.Tokens)
		}
		if stddev := math.Sqrt(square - mean*mean); math.Abs(mean/c.mean-1) > 0.005 || math.Abs(stddev/c.stddev-1) > 0.03 {
			t.Errorf("%s: %v ± %v, want %v ± %v", name, mean, stddev, c.mean, c.stddev)
		}
	}
}

func FuzzReadBlocks(f *testing.F) {
	f.Add("[1, 2]")
	f.Add("['a' 'b']")
	f.Fuzz(func(t *testing.T, list string) {
		w, err := readText(t, "input_length\toutput_length\thash_ids\n20\t1\t"+list, TraceOptions{})
		if err != nil {
			return
		}
		if r := w.Source(testTrial(1, true))(load.Measured, 0); len(strings.Fields(r.Prompt)) != r.Asked {
			t.Fatalf("%+v", r)
		}
	})
}

func TestLongTurnsLeavesOutOnePercentOfRequests(t *testing.T) {
	// Of 200 requests, 190 stand alone and ten are one conversation. Its last two are the 1 %.
	w := &Workload{Scripts: []Script{make(Script, 10)}}
	for range 190 {
		w.Scripts = append(w.Scripts, make(Script, 1))
	}
	if got := w.LongTurns(); got != 8 {
		t.Errorf("%d turns, want 8", got)
	}
}

func TestSeedKeepsItsForm(t *testing.T) {
	h := fnv.New64a()
	h.Write([]byte("7/chat/order/2"))
	if got, want := (Seed{Experiment: 7, Workload: "chat", Repeat: 2}).For("order"), rand.NewPCG(h.Sum64(), 2).Uint64(); got != want {
		t.Errorf("%d, want %d: a resumed run would meet other work", got, want)
	}
}
