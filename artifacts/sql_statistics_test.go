package artifacts_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestSQLStatisticsAgainstSciPy(t *testing.T) {
	// The expressions are grouped by macro, since binding a macro costs far more than a row does.
	calls, want := map[string][]string{}, fromSciPy(t).Values["macros"]
	for _, call := range slices.Sorted(maps.Keys(want)) {
		macro, arguments, _ := strings.Cut(call, "(")
		calls[macro] = append(calls[macro], fmt.Sprintf("('%s', %s", call, arguments))
	}
	var parts []string
	for macro, parameters := range map[string]string{"t_tail": "a, b", "t_critical": "a, b", "wilson": "a, b, c", "binomial_cdf": "a, b, c", "nearest_rank": "a, b"} {
		parts = append(parts, fmt.Sprintf("select call, %s(%s)::double as got from (values %s) v(call, %[2]s)", macro, parameters, strings.Join(calls[macro], ", ")))
	}
	got, err := newCannedRun().write(t).Records(t.Context(), strings.Join(parts, " union all "))
	if err != nil || len(got) != len(want) {
		t.Fatalf("%d values of %d: %v", len(got), len(want), err)
	}
	for _, r := range got {
		if x := want[r.Text("call")].(float64); r["got"] == nil || !(math.Abs(r.Number("got")-x) <= 1e-7*x+1e-11) {
			t.Errorf("%s = %v, want %v", r["call"], r["got"], x)
		}
	}
}

func TestSQLRequestsThatProveAPercentile(t *testing.T) {
	var cases []string
	for percentile, least := range map[int][]int{
		90: {44, 64, 81, 127, 197, 681, 1246},
		95: {90, 130, 165, 259, 398, 1372, 2504},
		99: {459, 662, 838, 1307, 2010, 6898, 12571},
	} {
		for i, late := range []int{0, 1, 2, 5, 10, 50, 100} {
			cases = append(cases, fmt.Sprintf("(%d, %d, %d)", percentile, late, least[i]))
		}
	}
	got, err := newCannedRun().write(t).Records(t.Context(), `
		select *, binomial_cdf(late, n, 1 - p / 100) <= 0.01 and binomial_cdf(late, n - 1, 1 - p / 100) > 0.01 as is_least,
			[fewest_requests(x) for x in [50, 70, 90, 95, 99, 99.9]] = [2, 4, 10, 20, 100, 1000] as fewest
		from (values `+strings.Join(cases, ", ")+") v(p, late, n)")
	if err != nil || len(got) != len(cases) {
		t.Fatalf("%d rows: %v", len(got), err)
	}
	for _, r := range got {
		if !r.Is("is_least") || !r.Is("fewest") {
			t.Error(r)
		}
	}
}
