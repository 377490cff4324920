package tabular

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNumbers(t *testing.T) {
	for _, c := range []struct {
		separator, cells string
		want             []float64
	}{
		{",", "75.0| 12 |1.5E+03|-.5|１２|−3", []float64{75, 12, 1500, -0.5, 12, -3}},
		{",", "1,234|1.234|1,234,567.5|12,34,567", []float64{1234, 1.234, 1234567.5, 1234567}},
		{",", "1,250|0,5", []float64{1.25, 0.5}},
		{";", "1.234|1,234|2,5", []float64{1234, 1.234, 2.5}},
		{";", "1.234|1,234|0.125", []float64{1.234, 1234, 0.125}},
		{";", "1\u00a0234,5|1'234.5|1.234.567", []float64{1234.5, 1234.5, 1234567}},
	} {
		got, err := column(t, c.separator, (*Reader).Float, strings.Split(c.cells, "|")...)
		if err != nil || !cmp.Equal(c.want, got) {
			t.Errorf("%s: got %v, %v", c.cells, got, err)
		}
	}
}

func TestAnotherColumnShowsTheDecimalMark(t *testing.T) {
	r, err := Open(write(t, "a.csv", "who;size\n0,25;1.200\n"), unnamed, pair...)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	r.Next()
	if n, err := r.Count(1); n != 1200 {
		t.Errorf("got %d, %v", n, err)
	}
}

func TestBadCounts(t *testing.T) {
	for cell, want := range map[string]string{
		"1.000": `a.csv:2: size "1.000" could be 1 or 1000`,
		"1,234": "could be 1.234 or 1234",
		"-3":    "is negative",
		"2,5":   "is not a whole number",
		"3e9":   "too large",
		"":      "a.csv:2: size has no value",
		"NaN":   "not a number", "Inf": "not a number", "0x10": "not a number", "1_000": "not a number",
		"1e999": "not a number", "10²": "not a number", "12 34": "not a number", ".": "not a number",
	} {
		_, err := column(t, ";", (*Reader).Count, cell)
		wantError(t, err, want)
	}
}
