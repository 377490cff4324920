package telemetry

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Power that rises in a straight line stays on that line, however its readings are averaged.
func TestCoverKeepsTheLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := time.Unix(1_700_000_000, 0)
		length := time.Duration(rapid.Int64Range(1, 20_000).Draw(t, "ms")) * time.Millisecond
		step := time.Duration(rapid.Int64Range(2, 2500).Draw(t, "step")) * time.Millisecond
		line := func(at time.Time) float64 { return 1000 + 10*at.Sub(from).Seconds() }
		var all []Reading
		for at := from.Add(length + 3*time.Second); at.After(from.Add(-3 * time.Second)); at = at.Add(-step) {
			all = append(all, wallPower(at, line(at)))
		}
		got, err := cover(all, from, from.Add(length))
		if err != nil || got[0].At.After(from) || got[len(got)-1].At.Before(from.Add(length)) || len(got) > 3+int(length/interval(length)) {
			t.Fatalf("%v, %v", got, err)
		}
		for _, r := range got {
			if math.Abs(r.Value-line(r.At)) > 1e-6 {
				t.Fatalf("%v is off the line", r)
			}
		}
	})
}

func TestParseWatts(t *testing.T) {
	for text, want := range map[string]float64{
		"2000": 2000, " 1250.5 W": 1250.5, "2kW": 2000, "+1.5E+03": 1500, "4500 mW": 4.5,
		"0": 0, "-5": 0, "1,250": 0, "230 V": 0, "3 kWh": 0, "error 12": 0, "12 34": 0, "NaN": 0, "1e999": 0,
	} {
		if got, _, ok := parseWatts(text); ok != (want != 0) || ok && got != want {
			t.Errorf("%q: %v, %v", text, got, ok)
		}
	}
}

func TestOutletsReadInTurnAreRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, rounds := rapid.IntRange(2, 8).Draw(t, "outlets"), rapid.IntRange(3, 40).Draw(t, "rounds")
		apart := time.Duration(rapid.IntRange(0, 50).Draw(t, "ms")) * time.Millisecond
		var all []Reading
		for i := range count * rounds {
			all = append(all, wallPower(noon.Add(time.Duration(i/count)*time.Second+time.Duration(i%count)*apart), 1000))
		}
		if got, err := cover(all, noon, noon.Add(2*time.Second)); got != nil || !strings.Contains(err.Error(), "add up") {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestOneStallIsNotSeveralOutlets(t *testing.T) {
	var all []Reading
	for _, ms := range []time.Duration{0, 100, 500, 500, 500, 500, 600, 700} {
		all = append(all, wallPower(noon.Add(ms*time.Millisecond), 2000))
	}
	if got, err := cover(all, noon, noon.Add(700*time.Millisecond)); err != nil || got[1].Value != 2000 {
		t.Errorf("got %v, %v", got, err)
	}
}
