package main

import (
	"testing"
	"time"
)

func TestRank(t *testing.T) {
	var values []float64
	for i := 200; i > 0; i-- {
		values = append(values, float64(i))
	}
	for thousandths, want := range map[int]float64{1: 1, 500: 100, 990: 198, 999: 200} {
		if got := rank(values, thousandths); got != want {
			t.Errorf("%d thousandths of 1 to 200: %v, want %v", thousandths, got, want)
		}
	}
	if values[0] != 200 {
		t.Error("the order of sending was lost")
	}
}

func TestExcess(t *testing.T) {
	reported, truth := []float64{90, 53, 51}, []float64{50, 52, 50}
	if all, later := excess(reported, truth, 990), excess(after(reported, 1), after(truth, 1), 990); all != 38 || later != 1 {
		t.Errorf("%v and %v, want 90 - 52 and 53 - 52", all, later)
	}
	if got := excess(reported, after(nil, 1), 990); known(got) {
		t.Errorf("%v without the server's clock", got)
	}
}

func TestStartUpCancels(t *testing.T) {
	// Each run has 7 s of start-up, and 10 us for each chunk.
	if got := microsPerChunk(8*time.Second, 10*time.Second, 100_000, 300_000); got != 10 {
		t.Errorf("%v us", got)
	}
}

func TestPeaks(t *testing.T) {
	readings := []reading{{time.Unix(1, 0), 5e6}, {time.Unix(2, 0), 3e6}, {time.Unix(3, 0), 9e6}, {time.Unix(4, 0), 1e6}}
	if until, later := peakMB(readings, time.Unix(2, 0)); until != 5 || later != 9 {
		t.Errorf("%v and %v MB", until, later)
	}
}
