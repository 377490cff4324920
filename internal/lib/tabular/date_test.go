package tabular

import (
	"strings"
	"testing"
	"time"
)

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
		"23/11/16 10:00":                           "a year of two digits",
		"15:46.7":                                  "not a date",
	} {
		_, err := column(t, ",", (*Reader).Elapsed, strings.Split(cells, "|")...)
		wantError(t, err, want)
	}
}
