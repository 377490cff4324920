package tabular

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// column reads the cells as the size column of a file with that separator.
func column[T any](t *testing.T, separator string, read func(*Reader, int) (T, error), cells ...string) ([]T, error) {
	t.Helper()
	content := "who" + separator + "size\n"
	for _, cell := range cells {
		content += "x" + separator + `"` + cell + "\"\n"
	}
	r, err := Open(write(t, "a.csv", content), pair...)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var values []T
	for r.Next() {
		v, err := read(r, 1)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, r.Err()
}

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
	r, err := Open(write(t, "a.csv", "who;size\n0,25;1.200\n"), pair...)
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

func TestElapsed(t *testing.T) {
	const day = 24 * time.Hour
	for cells, want := range map[string]time.Duration{
		"2024-02-28 23:59:59.9999999|2024-02-29 00:00:00":      100,
		"2024-02-28T10:00:00Z|2024-02-28T12:30:00+02:00":       30 * time.Minute,
		"2024-02-28 10:00:00+00|2024-02-28 10:00:01,5 UTC":     1500 * time.Millisecond,
		"2024/02/28 10:00|2024/03/01 10:00":                    2 * day,
		"28 Feb 2024 10:00:00|Mar 1, 2024 10:00:00":            2 * day,
		"01.02.2024 10:00:00|02.02.2024 10:00:00":              day,
		"1/2/2024 11:00:00 AM|1/2/2024 1:00:00 PM":             2 * time.Hour,
		"01/02/2024 10:00|02/02/2024 10:00|13/02/2024 10:00":   day,
		"01/02/2024 10:00|02/02/2024 10:00|02/13/2024 10:00":   31 * day,
		"31/01/2024 10:00:00|01/02/2024 10:00|01/02/2024 9:00": day,
	} {
		if got, err := column(t, ",", (*Reader).Elapsed, strings.Split(cells, "|")...); err != nil || got[1] != want {
			t.Errorf("%s: got %v, %v; want %v", cells, got, err, want)
		}
	}
	for cells, want := range map[string]string{
		"01/02/2024 10:00|02/02/2024 10:00":        "the day or the month first",
		"13/02/2024 10:00|02/14/2024 10:00":        "the day or the month first",
		"2024-01-31T10:00:00Z|2024-01-31T10:00:00": "only some times have a zone",
		"2024-01-31|0001-01-01":                    "over a century",
		"2024-01-31 10:00:00 CST":                  "not a date",
		"23/11/16 10:00":                           "not a date",
		"15:46.7":                                  "not a date",
	} {
		_, err := column(t, ",", (*Reader).Elapsed, strings.Split(cells, "|")...)
		wantError(t, err, want)
	}
}

func TestInert(t *testing.T) {
	for _, text := range []string{"=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " \r\n=1", "\u200b=1", "＝1", "-1\n+A1"} {
		if got := EscapeFormula(text); got != "'"+text {
			t.Errorf("EscapeFormula(%q) = %q", text, got)
		}
	}
	for _, text := range []string{"", "a=1", "-1.5e-3", "12", "'=1"} {
		if got := EscapeFormula(text); got != text {
			t.Errorf("EscapeFormula(%q) = %q", text, got)
		}
	}
}
