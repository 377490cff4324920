package demand

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// drawFile writes counts a step apart, in a drawn notation and order.
func drawFile(t *rapid.T, start time.Time, step time.Duration, counts []int) string {
	notations := []func(time.Time) string{
		func(at time.Time) string { return at.Format(time.RFC3339) },
		func(at time.Time) string { return at.In(time.FixedZone("", -5*3600)).Format(time.RFC3339) },
		func(at time.Time) string { return at.Format("2.1.2006 15:04:05") },
		func(at time.Time) string { return fmt.Sprint(at.Unix()) },
		func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) },
	}
	write := notations[rapid.IntRange(0, len(notations)-1).Draw(t, "notation")]
	var rows []string
	for i, n := range counts {
		rows = append(rows, fmt.Sprintf("%s;%d", write(start.Add(time.Duration(i)*step)), n))
	}
	return "time;requests|" + strings.Join(rapid.Permutation(rows).Draw(t, "order"), "|")
}

var midnight = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

func TestSplittingHoursChangesNoHour(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SampledFrom([]int{1, 2, 4, 12, 60}).Draw(t, "parts")
		var counts []int
		var want []float64
		for range rapid.IntRange(2, 6).Draw(t, "hours") {
			hour, sum := rapid.SliceOfN(rapid.IntRange(0, 1e6), parts, parts).Draw(t, "hour"), 0
			for _, n := range hour {
				sum += n
			}
			counts, want = append(counts, hour...), append(want, float64(sum))
		}
		demands, err := readText(dir, drawFile(t, midnight, time.Hour/time.Duration(parts), counts), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := rates(demands[0]); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// The expected hours come from dealing each row out minute by minute.
func TestAnyStepFromAnyMinute(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		step, first := rapid.IntRange(1, 200).Draw(t, "step"), rapid.IntRange(0, 59).Draw(t, "first")
		if step >= 60 {
			first = 0
		}
		counts := rapid.SliceOfN(rapid.IntRange(0, 1e6), 2, 40).Draw(t, "counts")
		hours := (first + step*len(counts) + 59) / 60
		requests, minutes := make([]float64, hours), make([]float64, hours)
		for m := range step * len(counts) {
			requests[(first+m)/60] += float64(counts[m/step]) / float64(step)
			minutes[(first+m)/60]++
		}
		demands, err := readText(dir, drawFile(t, midnight.Add(time.Duration(first)*time.Minute), time.Duration(step)*time.Minute, counts), Options{})
		if err != nil || len(demands[0].Hours) != hours {
			t.Fatalf("got %v, %v; want %d hours", demands, err, hours)
		}
		for i, h := range demands[0].Hours {
			if got, want := []float64{h.Rate, h.Share}, []float64{60 * requests[i] / minutes[i], minutes[i] / 60}; !cmp.Equal(got, want, nearly) {
				t.Fatalf("hour %d has the rate and share %v, want %v", i, got, want)
			}
		}
	})
}
