package race

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A point of 100 requests on one launch has an allowance of 1.1 × 1.1.
func at(load, perS, strain float64) Point {
	p := Point{Load: load, Verdict: "pass", PerS: perS, Strain: strain, Sample: 100, Launches: 1}
	if strain > 1 {
		p.Verdict = "slow"
	}
	return p
}

func shaky(p Point) Point {
	p.Shaky = true
	return p
}

func cached(p Point) Point {
	p.Cached = true
	return p
}

var (
	streams = Loads{Least: 1, First: 1, Most: 64}
	rates   = Loads{Least: 1.0 / 16, First: 1, Most: 64, Rates: true}
	given   = Loads{Least: 4, First: 16, Most: 32, Only: []float64{4, 8, 16, 32}}
	offline = Loads{Least: 1, First: 1, Most: 64, Offline: true}
)

func TestBound(t *testing.T) {
	failed := Point{Load: 16, Verdict: "failed", Sample: 1, Launches: 1}
	for name, c := range map[string]struct {
		loads  Loads
		points []Point
		// want is before the allowance.
		want float64
	}{
		"nothing measured":                     {streams, nil, unbounded},
		"a miss bounds by its throughput":      {streams, []Point{at(16, 10, 2)}, 10},
		"a far miss may be thrashing":          {streams, []Point{at(16, 10, 3.1)}, 20},
		"and more so the farther it is":        {streams, []Point{at(16, 10, 16)}, 40},
		"conversations may have lost a cache":  {streams, []Point{cached(at(16, 10, 1.2))}, unbounded},
		"so it takes a pass below":             {streams, []Point{cached(at(8, 10, 0.5)), cached(at(24, 10, 1.2))}, 30},
		"a failure has no throughput":          {streams, []Point{failed}, unbounded},
		"but closes the gap above a pass":      {streams, []Point{at(8, 10, 0.5), failed}, 20},
		"a pass grows in proportion":           {streams, []Point{at(16, 10, 0.5)}, 40},
		"a pass at the highest load":           {streams, []Point{at(64, 10, 0.5)}, 10},
		"the nearer of the two sides":          {streams, []Point{at(8, 10, 0.5), at(10, 15, 2)}, 12.5},
		"a fall shows thrashing":               {streams, []Point{at(8, 10, 0.5), at(32, 5, 2)}, 40},
		"a miss under a pass closes nothing":   {streams, []Point{at(8, 10, 1.2), at(16, 12, 0.9)}, 48},
		"nor does one shaky miss":              {streams, []Point{shaky(at(16, 10, 1.2))}, 40},
		"nor two that are close":               {streams, []Point{shaky(at(16, 10, 1.2)), shaky(at(20, 10, 1.3))}, 32},
		"two that are apart do":                {streams, []Point{shaky(at(16, 10, 1.2)), shaky(at(24, 11, 1.3))}, 11},
		"the client's miss says nothing":       {streams, []Point{{Load: 16, Verdict: "client_limited", PerS: 1, Strain: 2, Sample: 100, Launches: 1}}, unbounded},
		"a miss at one stream is no capacity":  {streams, []Point{at(1, 10, 2)}, unbounded},
		"a rate that misses":                   {rates, []Point{at(5, 5, 20)}, 5},
		"a rate that passes":                   {rates, []Point{at(5, 5, 0.5)}, 64},
		"given loads have no loads between":    {given, []Point{at(8, 10, 0.5), at(16, 19, 1.1)}, 10},
		"but may have one that is not tried":   {given, []Point{at(8, 10, 0.5), at(32, 30, 1.1)}, 20},
		"offline, one point may be past peak":  {offline, []Point{at(64, 10, 0)}, unbounded},
		"a second that is close shows nothing": {offline, []Point{at(60, 10, 0), at(64, 10, 0)}, unbounded},
		"and a second shows that it is not so": {offline, []Point{at(32, 10, 0), at(64, 11, 0)}, 11},
	} {
		if got := c.loads.Bound(Record{Points: c.points}); got != c.want && !(math.Abs(got/1.21-c.want) < 1e-9) {
			t.Errorf("%s: the bound is %g × 1.21, want %g", name, got/1.21, c.want)
		}
	}
}

func TestLaterLaunchesNarrowOrOverturnABound(t *testing.T) {
	r := Record{Points: []Point{at(10, 10, 2)}, Rechecks: []Point{{Load: 10, Verdict: "slow", PerS: 10, Strain: 2, Sample: 400, Launches: 4}}}
	if got := rates.Bound(r); math.Abs(got-10*1.05*1.05) > 1e-9 {
		t.Errorf("four launches bound it at %g", got)
	}
	if r.Rechecks = []Point{at(12, 12, 0.9)}; rates.Overturned(r) {
		t.Error("a pass inside the allowance overturns it")
	}
	if r.Rechecks = []Point{at(12.2, 12.2, 0.9)}; !rates.Overturned(r) || rates.Bound(r) != unbounded {
		t.Error("a pass over the bound leaves it standing")
	}
}

// server has so many slots. Each request takes a time that grows with the batch, and the rest queue.
type server struct{ base, each, slots, limit float64 }

func (s server) try(l Loads, load float64) Point {
	batch := min(load, s.slots)
	perS := batch / (s.base + s.each*batch)
	if l.Rates {
		return at(load, load, load*s.base/s.slots/s.limit)
	}
	return at(load, perS, load/perS/s.limit)
}

func (s server) capacity(l Loads) (perS float64) {
	if l.Rates {
		return min(l.Most, s.slots*s.limit/s.base)
	}
	for load := 1.0; load <= l.Most; load++ {
		if p := s.try(l, load); p.passes() && (l.Only == nil || slices.Contains(l.Only, load)) {
			perS = max(perS, p.PerS)
		}
	}
	return perS
}

// play takes a turn to its end.
func (s server) play(t interface{ Fatalf(string, ...any) }, l Loads, turn Turn, r Record) Record {
	points := &r.Points
	if turn.Kind != Search {
		points = &r.Rechecks
	}
	for n := 0; ; n++ {
		load, more := turn.Next(l, r)
		if !more {
			return r
		}
		i, tried := place(*points, load)
		if n > 30 || load < l.Least || load > l.Most || tried && turn.Kind != Retry || l.Only != nil && !slices.Contains(l.Only, load) || !l.Rates && load != math.Floor(load) {
			t.Fatalf("trial %d is at %g, after %+v", n, load, r)
		}
		if *points = slices.Clone(*points); tried {
			(*points)[i].Launches, (*points)[i].Sample = (*points)[i].Launches+1, (*points)[i].Sample+100
		} else {
			*points = slices.Insert(*points, i, s.try(l, load))
		}
	}
}

func TestATurnDropsOnlyWhatCannotWinAndOtherwiseFindsTheEdge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, least, most float64) float64 {
			return math.Exp(rapid.Float64Range(math.Log(least), math.Log(most)).Draw(t, name))
		}
		l := rapid.SampledFrom([]Loads{streams, rates, given}).Draw(t, "loads")
		s := server{draw("base", 0.1, 2), draw("each", 0.001, 0.1), math.Round(draw("slots", 1, 100)), 1}
		turn := Turn{Kind: Search, Need: draw("need", 0.1, 500), Guess: Edge{draw("load", 0.1, 500), draw("perS", 0.1, 500), 100, 0.2}}
		r, truth := s.play(t, l, turn, Record{}), s.capacity(l)
		switch bound := l.Bound(r); {
		case bound < truth:
			t.Fatalf("the bound %g is under the capacity %g: %+v", bound, truth, r)
		case !Drops(bound, turn.Need) && (!l.Searched(r) || r.Best()*resolution < truth):
			t.Fatalf("it is not dropped, and its best is %g of %g: %+v", r.Best(), truth, r)
		}
		for _, turn.Kind = range []Kind{Retry, Recheck} {
			if again := s.play(t, l, turn, r); l.Overturned(again) || l.Bound(again) < truth {
				t.Fatalf("a %s of a steady server gives %+v, for a capacity of %g", turn.Kind, again, truth)
			}
		}
	})
}

func TestAShakyMissDoesNotEndTheSearch(t *testing.T) {
	r := Record{Points: []Point{at(4, 5, 0.5), at(8, 9, 0.8), shaky(at(16, 15, 1.2))}}
	if load, more := (Turn{Kind: Search}).Next(given, r); load != 32 || !more {
		t.Errorf("next is %g, %v; want 32", load, more)
	}
}

func TestTooFewRequestsCallForMoreLoadUnlessTheyAreFarTooSlow(t *testing.T) {
	for strain, want := range map[float64]float64{0.5: 16, 1.5: 16, 5: 2} {
		r := Record{Points: []Point{{Load: 8, Verdict: "too_few", PerS: 1, Strain: strain, Sample: 3, Launches: 1}}}
		if load, _ := (Turn{Kind: Search, Need: 100}).Next(streams, r); load != want {
			t.Errorf("at a strain of %g the next load is %g, want %g", strain, load, want)
		}
	}
}
