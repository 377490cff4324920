package main

import (
	"strings"
	"testing"
)

func TestToolsAlternate(t *testing.T) {
	var names []string
	for _, each := range turns([]tool{{name: "assay"}, {name: "baseline"}, {name: "peer", oneRound: true}}, 3) {
		names = append(names, each.name)
	}
	if got, want := strings.Join(names, " "), "assay baseline peer baseline assay assay baseline"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCPUIsComparedWithinEachRound(t *testing.T) {
	rounds := func(micros ...float64) (rounds []round) {
		for _, x := range micros {
			rounds = append(rounds, round{cpuPerChunk: x})
		}
		return rounds
	}
	// The ratios are 0.9, 1.1 and 0.5, while that of the medians is 20 / 20.
	if got := cpuRatio(rounds(9, 22, 20), rounds(10, 20, 40)); !strings.HasSuffix(got, ": 0.90 (median of 3 rounds, from 0.50 to 1.10)") {
		t.Error(got)
	}
	if got := cpuRatio(rounds(9, -1), rounds(10, -1)); !strings.Contains(got, "lost in the noise") {
		t.Error(got)
	}
}
