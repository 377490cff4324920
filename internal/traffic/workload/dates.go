package workload

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/lib/tabular"
)

const orNoTimes = `; to leave the times unread, set columns.time: "none"`

const day = 24 * time.Hour

// timeOfDay is the time since midnight, if the record's time has no date.
func timeOfDay(r *tabular.Reader) (time.Duration, bool) {
	v, _ := r.Value(timeColumn)
	text := strings.ToUpper(strings.Join(strings.Fields(v.Text), ""))
	for _, layout := range []string{"15:04:05", "3:04:05PM", "15:04", "3:04PM"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Sub(t.Truncate(day)), true
		}
	}
	return 0, false
}

// dateAndTime is the time since the midnight that began the first record's day.
func dateAndTime(r *tabular.Reader) (time.Duration, error) {
	since, ok := timeOfDay(r)
	switch {
	case !ok:
		return 0, r.Errorf(timeColumn, "is not a time of day, as the first row's is; write it as 18:05:00.250, or delete the row")
	case r.Name(dateColumn) == "":
		// Rows need not be in order, so nothing tells where midnight falls.
		return 0, r.Errorf(timeColumn, `is a time of day with no date; add a column headed "date"`)
	}
	days, err := r.Elapsed(dateColumn)
	if err == nil && days%day != 0 {
		return 0, r.Errorf(dateColumn, "has a time of its own; name the column to be read with columns.time")
	}
	return days + since, err
}

// disguisedDates says what numbers in this range look like, if that is dates from 2014 to 2049.
func disguisedDates(earliest, latest float64) string {
	const excel2014, excel2050 = 41640, 54789
	switch {
	case earliest >= excel2014 && latest < excel2050:
		return "a spreadsheet's serial dates"
	case isCompactDate(earliest) && isCompactDate(latest):
		return "dates without separators"
	}
	return ""
}

func isCompactDate(x float64) bool {
	const layout = "20060102150405"
	digits, _, _ := strings.Cut(strconv.FormatFloat(x, 'f', -1, 64), ".")
	// Up to the day, the minute, the second, or a fraction of it, whose last digit a float64 may have rounded.
	if !slices.Contains([]int{8, 12, 14, 17, 20}, len(digits)) {
		return false
	}
	n := min(len(digits), len(layout))
	t, err := time.Parse(layout[:n], digits[:n])
	return err == nil && t.Year() >= 2014 && t.Year() < 2050
}
