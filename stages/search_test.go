package stages

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// script is a server whose verdicts depend on the load alone. A zero threshold is never reached.
type script struct {
	tooFewTo, passTo, failFrom, plateau float64
	tried                               []float64
}

func (c *script) drive(s *search) *search {
	s.try = func(at float64) (reading, error) {
		c.tried = append(c.tried, at)
		r := reading{at, "slow", 100 * at}
		if c.plateau > 0 {
			r.tokensPerS = 100 * min(at, c.plateau)
		}
		switch {
		case c.failFrom > 0 && at >= c.failFrom:
			r.verdict, r.tokensPerS = "failed", 0
		case at <= c.tooFewTo:
			r.verdict = "too_few"
		case at <= c.passTo:
			r.verdict = "pass"
		}
		return r, nil
	}
	return s
}

func TestCurve(t *testing.T) {
	for name, c := range map[string]struct {
		search search
		script script
		want   []float64
	}{
		"doubles up to maxLoad":           {search{maxLoad: 20}, script{passTo: 4}, []float64{1, 2, 4, 8, 16, 20}},
		"by four after two flat steps":    {search{maxLoad: 1024}, script{plateau: 4}, []float64{1, 2, 4, 8, 16, 64, 256, 1024}},
		"a gain of 4 % is flat":           {search{maxLoad: 64}, script{plateau: 4.16}, []float64{1, 2, 4, 8, 16, 64}},
		"a gain of 6 % is not":            {search{maxLoad: 64}, script{plateau: 4.24}, []float64{1, 2, 4, 8, 16, 32, 64}},
		"stops at failed":                 {search{maxLoad: 1024}, script{failFrom: 7}, []float64{1, 2, 4, 8}},
		"too_few stops nothing":           {search{maxLoad: 8}, script{tooFewTo: 8}, []float64{1, 2, 4, 8}},
		"streams are never halved":        {search{maxLoad: 8}, script{failFrom: 1}, []float64{1}},
		"a slow rate is halved":           {search{maxLoad: 2, rates: true}, script{passTo: 0.3}, []float64{1, 0.5, 0.25, 2}},
		"but only four times":             {search{maxLoad: 8, rates: true}, script{failFrom: 0.01}, []float64{1, 0.5, 0.25, 0.125, 0.0625}},
		"a too_few rate is not halved":    {search{maxLoad: 2, rates: true}, script{tooFewTo: 1}, []float64{1, 2}},
		"maxLoad under one is obeyed":     {search{maxLoad: 0.4, rates: true}, script{passTo: 9}, []float64{0.4}},
		"a given sweep is never extended": {search{grid: []float64{3, 5}, maxLoad: 64, rates: true}, script{}, []float64{3, 5}},
		"a given sweep stops at failed":   {search{grid: []float64{3, 5, 9}, maxLoad: 64}, script{failFrom: 4}, []float64{3, 5}},
	} {
		if err := c.script.drive(&c.search).curve(); err != nil || !slices.Equal(c.script.tried, c.want) {
			t.Errorf("%s: tried %v (error %v), want %v", name, c.script.tried, err, c.want)
		}
	}
}

func TestOneFlatDoublingIsForgotten(t *testing.T) {
	tokens := map[float64]float64{1: 100, 2: 101, 4: 200, 8: 201, 16: 400, 32: 800}
	s := &search{maxLoad: 32, try: func(at float64) (reading, error) { return reading{at, "pass", tokens[at]}, nil }}
	if err := s.curve(); err != nil || len(s.readings) != len(tokens) {
		t.Errorf("read %v (error %v), want every doubling", s.readings, err)
	}
}

func TestBisection(t *testing.T) {
	for name, c := range map[string]struct {
		grid     []float64
		rates    bool
		script   script
		bisected []float64
	}{
		"to one stream":   {[]float64{8, 16}, false, script{passTo: 13}, []float64{12, 14, 13}},
		"to 3 %":          {[]float64{256, 512}, false, script{passTo: 300}, []float64{384, 320, 288, 304, 296}},
		"rates":           {[]float64{2, 4}, true, script{passTo: 2.6}, []float64{3, 2.5, 2.75, 2.625, 2.562}},
		"nothing misses":  {[]float64{100}, false, script{passTo: 100}, nil},
		"nothing passes":  {[]float64{1, 2}, false, script{}, nil},
		"below a failure": {[]float64{4, 8}, false, script{passTo: 5, failFrom: 6}, []float64{6, 5}},
	} {
		s := c.script.drive(&search{grid: c.grid, rates: c.rates})
		if err := errors.Join(s.curve(), s.bisect()); err != nil || !slices.Equal(c.script.tried, slices.Concat(c.grid, c.bisected)) {
			t.Errorf("%s: tried %v (error %v), want %v after the grid", name, c.script.tried, err, c.bisected)
		}
	}
}

func TestMethod1StepsDown(t *testing.T) {
	got := [][]float64{stepsDown(100, false), stepsDown(10, false), stepsDown(2, false), stepsDown(4, true)}
	if diff := cmp.Diff([][]float64{{100, 97, 94, 88, 76}, {10, 9, 8, 7, 6}, {2, 1}, {4, 3.88, 3.76, 3.52, 3.04}}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestSearchStopsAtTheFirstError(t *testing.T) {
	broken := errors.New("broken")
	for failAt := 1; failAt <= 8; failAt++ {
		s, calls := (&script{passTo: 13}).drive(&search{maxLoad: 16}), 0
		try := s.try
		s.try = func(at float64) (reading, error) {
			if calls++; calls == failAt {
				return reading{}, broken
			}
			return try(at)
		}
		err := s.curve()
		if err == nil {
			err = s.bisect()
		}
		if !errors.Is(err, broken) || calls != failAt {
			t.Errorf("trial %d broke: got error %v after %d trials", failAt, err, calls)
		}
	}
}

func TestSearchFindsAnyThreshold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rates, threshold := rapid.Bool().Draw(t, "rates"), rapid.Float64Range(0.0625, 1000).Draw(t, "threshold")
		if !rates {
			threshold = math.Ceil(threshold)
		}
		c := &script{passTo: threshold, plateau: rapid.Float64Range(1, 2000).Draw(t, "plateau")}
		s := c.drive(&search{maxLoad: 1024, rates: rates})
		if err := errors.Join(s.curve(), s.bisect()); err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(c.tried, func(at float64) bool { return at <= threshold && threshold <= 1.03*at }) {
			t.Fatalf("no load within 3 %% below the threshold: %v", c.tried)
		}
		if loads := slices.Sorted(slices.Values(c.tried)); len(slices.Compact(loads)) != len(c.tried) || slices.Max(c.tried) > 1024 {
			t.Fatalf("a load was repeated or passed maxLoad: %v", c.tried)
		}
	})
}
