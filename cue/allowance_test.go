package cue

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const withList = "import \"list\"\n" + small

func axisOf(axis string, entries int, entry string) string {
	return fmt.Sprintf("matrix: %s: {for i in list.Range(1, %d, 1) {\"e\\(i)\": %s}}\n", axis, entries, entry)
}

func TestRunawaysAreRefused(t *testing.T) {
	t.Setenv(factorVariable, "0.1")
	var spelled, doubling strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&spelled, "s%d: engine: \"sim\"\n", i)
	}
	for i := range 60 {
		fmt.Fprintf(&doubling, "_t%d: _t%d + _t%[2]d\n", i+1, i)
	}
	const endless = "len([for a in _k for b in _k for c in _k for d in _k if d < 0 {a}])"
	for name, more := range map[string]string{
		"an axis by comprehension": axisOf("serving", 1_000_000, `engine: "sim"`),
		"an axis spelled out":      "_k: list.Range(0, 1, 1)\nmatrix: serving: {\n" + spelled.String() + "}",
		"an endless range":         "_all: list.Range(0, 1e18, 1)",
		"a text that doubles":      "_t0: \"\\(list.Max([1]))\"\n" + doubling.String(),
		"a terabyte at once":       "_t: \"\\(list.Max([1]))\" * 1_000_000 * 1_000_000",
		"loops that keep nothing":  "_k: list.Range(0, 1000, 1)\nseed: " + endless,
		"loops in a cell's rule":   "_k: list.Range(0, 1000, 1)\ncells: [_]: skip: 0 < " + endless,
	} {
		inFolder(t, "e.cue", withList+more)
		if _, err := Load("e.cue"); err == nil || !strings.HasPrefix(err.Error(), "e.cue: ") || !strings.Contains(err.Error(), "a matrix may have 20,000 cells") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAProductIsCountedBeforeItIsExpanded(t *testing.T) {
	inFolder(t, "e.cue", withList+axisOf("serving", 1000, `engine: "sim"`)+axisOf("hardware", 1000, "{}")+axisOf("precision", 1000, "{}"))
	if _, err := Load("e.cue"); err == nil || !strings.Contains(err.Error(), "expands to 1000000000 cells") {
		t.Errorf("got %v", err)
	}
	axis := `{"a0": {}`
	for i := 1; i < 150; i++ {
		axis += fmt.Sprintf(`, "a%d": {}`, i)
	}
	_, err := Parse("r.json", fmt.Appendf(nil, `{"matrix": {"serving": %s}, "hardware": %[1]s}}}`, axis))
	if err == nil || !strings.HasPrefix(err.Error(), "r.json: matrix: expands to 22500 cells") {
		t.Errorf("got %v", err)
	}
}

func TestAllowanceGrowsWithTheMatrix(t *testing.T) {
	a := &allowance{factor: 1}
	if got := a.excess(4*time.Second, 1<<20); !strings.Contains(got, "more than 3 s of") || !strings.Contains(got, factorVariable+"=4 ") {
		t.Errorf("got %q", got)
	}
	if got := a.excess(0, 1<<30); !strings.Contains(got, "more than 512 MiB") {
		t.Errorf("got %q", got)
	}
	a.cover(maxCells)
	a.cover(1)
	if got := a.excess(15*time.Minute, 8<<30); got != "" {
		t.Errorf("a full matrix %s", got)
	}
}

func TestTheEvaluatorCoversTheCellsThatItCounts(t *testing.T) {
	// A mistake in one entry must not hide the size of its axis.
	for _, more := range []string{"", `matrix: serving: e1: engine: "vllm"`, `matrix: serving: e1: flags: "--x": int`} {
		inFolder(t, "e.cue", withList+axisOf("serving", 3, `engine: "sim"`)+axisOf("hardware", 2, "{}")+more)
		a := &allowance{}
		if _, err := (task{Path: "e.cue"}).resolve(a); (err == nil) != (more == "") || a.cells.Load() != 6 {
			t.Errorf("with %s: %d cells are covered, want 6; %v", more, a.cells.Load(), err)
		}
	}
}

func TestABadFactorIsNamed(t *testing.T) {
	inFolder(t, "e.cue", small)
	for _, factor := range []string{"0", "-1", "NaN", "much"} {
		t.Setenv(factorVariable, factor)
		if _, err := Load("e.cue"); err == nil || !strings.Contains(err.Error(), "make it a number above 0") {
			t.Errorf("%s: got %v", factor, err)
		}
	}
}
